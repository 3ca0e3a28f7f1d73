"""A batch's writings, regrouped subject by subject, so that each step can work on whole arrays.

Two numberings are in use. A *row* is a writing's place in the batch. A *step* is its place among the writings that
have words, laid out subject by subject. A writing without words counts as seen, and takes no step.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from model_store.deciders import longest_first
from model_store.encoding import Encoding
from model_store.tokens import Ints, runs
from streams.records import Writing


@dataclass(frozen=True)
class Groups:
    subjects: list[str]  # those with the most steps first, which is the order that deciders take them in
    rows: Ints  # every row, subject by subject
    row_counts: Ints  # for each subject
    step_rows: Ints  # the row of each step
    step_counts: Ints  # for each subject

    def count_from(self, seen: Sequence[int]) -> Ints:
        """For each row, how many writings its subject has had by then, given how many it had `seen` before."""
        counts = np.empty(len(self.rows), np.int64)
        counts[self.rows] = runs(np.array(seen, np.int64) + 1, self.row_counts)
        return counts


def group(writings: Sequence[Writing], encodings: Sequence[Encoding]) -> Groups:
    numbers: dict[str, int] = {}
    owners = np.array([numbers.setdefault(writing.subject, len(numbers)) for writing in writings], np.int64)
    has_words = np.array([encoding.summary != b"" for encoding in encodings], bool)
    step_counts = np.bincount(owners[has_words], minlength=len(numbers))
    order = longest_first(step_counts)
    rows = np.argsort(np.argsort(order)[owners], kind="stable")
    subjects = list(map(list(numbers).__getitem__, order.tolist()))
    return Groups(subjects, rows, np.bincount(owners)[order], rows[has_words[rows]], step_counts[order])
