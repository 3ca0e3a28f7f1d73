"""A batch's writings, regrouped subject by subject, so that each step can work on whole arrays.

Two numberings are in use. A *row* is a writing's place in the batch. A *step* is its place among the writings that
have words, laid out subject by subject. A writing without words counts as seen, and takes no step.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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
    rows: dict[str, list[int]] = {}
    for row, writing in enumerate(writings):
        rows.setdefault(writing.subject, []).append(row)
    steps = {subject: [row for row in its_rows if encodings[row].summary] for subject, its_rows in rows.items()}
    subjects = sorted(rows, key=lambda subject: -len(steps[subject]))
    return Groups(
        subjects,
        rows=np.array([row for subject in subjects for row in rows[subject]], np.int64),
        row_counts=np.array([len(rows[subject]) for subject in subjects], np.int64),
        step_rows=np.array([row for subject in subjects for row in steps[subject]], np.int64),
        step_counts=np.array([len(steps[subject]) for subject in subjects], np.int64),
    )
