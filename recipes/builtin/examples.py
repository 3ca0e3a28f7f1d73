"""What the models learn from: labelled passages of real posts, model-written texts, and ordinary passages."""

import hashlib
import json
import lzma
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from model_store.cascade.wording import split, wording
from model_store.text import own_words
from recipes.builtin.codes import COMMUNITIES, OUTPUTS, URGENT_LEVEL, graded, level, targets
from streams.corpus.corpus import read_corpus

LABELS = Path(__file__).parent.parent / "labels"
WRITTEN = Path(__file__).parent.parent / "written"
SOURCES = ("rated/train", "posts/train", "posts/more", "posts/chat", "posts/pairs")
_FOREIGN_COMMUNITIES = {"argentina", "de", "france", "mexico", "portugal", "quebec", "pairs"}
_HELD_OUT = 8  # One subject in so many is set aside.
LAST_ROUND = 5


class Label(NamedTuple):
    start: int
    end: int
    codes: str
    round: int


@dataclass(frozen=True)
class Post:
    text: str
    community: str
    held_out: bool
    severity: int | None  # the C-SSRS level that the study's annotators gave a rated post
    round: int = 1  # the first in which a reader learns from it


@dataclass(frozen=True)
class Example:
    text: str  # a passage, in the models' wording
    codes: str  # empty if it has no label
    targets: tuple[float, ...]  # for each of `OUTPUTS`
    graded: tuple[float, ...]  # the same, by `codes.graded`
    community: str  # or "written"
    foreign: bool
    held_out: bool
    round: int = 1  # Each round of labelling and writing answered the errors of the models before it.


def rows(file: Path) -> Iterator[dict]:
    with lzma.open(file, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def post_key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def is_held_out(name: str, one_in: int = _HELD_OUT) -> bool:
    return xxh3_64_intdigest(name.encode()) % one_in == 0


def cssrs_held_out(subject: str) -> bool:
    return is_held_out(subject, 2)


def read_posts(data: Path) -> dict[str, Post]:
    """By the key that labels use. A post that went into a composed subject is set aside with that subject."""
    posts: dict[str, Post] = {}
    for source in SOURCES:
        rated = source == "rated/train"
        for row in rows(data / f"{source}.jsonl.xz"):
            community = "rated" if rated else row.get("community", source.removeprefix("posts/"))
            held_out = is_held_out(row.get("subject") or row["text"])
            # Half of the rated posts are kept from the readers until the last round, to check the earlier ones on.
            first = LAST_ROUND if rated and is_held_out(row["subject"], 2) else 1
            post = Post(row["text"], community, held_out, row.get("severity"), first)
            posts.setdefault(post_key(row["text"]), post)
    for writing in read_corpus(data / "cssrs" / "train.zip"):
        posts.setdefault(post_key(writing.text), Post(writing.text, "cssrs", cssrs_held_out(writing.subject), None))
    return posts


def read_labels() -> dict[str, list[Label]]:
    """The labelled passages of each post, by its key."""
    labels = defaultdict(list)
    for file in sorted(LABELS.glob("round-*.tsv")):
        for key, start, end, codes in (line.split("\t") for line in _lines(file)):
            labels[key].append(Label(int(start), int(end), codes, _round(file.stem)))
    return dict(labels)


def labelled(posts: dict[str, Post]) -> list[Example]:
    examples = []
    for key, passages in read_labels().items():
        post = posts[key]
        found = [
            replace(_example(post.text[one.start : one.end], one.codes, post), round=max(one.round, post.round))
            for one in passages
        ]
        examples += found if post.severity is None else _with_rating(found, post.severity)
    return [example for example in examples if example.text.strip()]


def written() -> list[Example]:
    examples = []
    for file in sorted(WRITTEN.rglob("*.tsv")):
        for codes, text in (line.split("\t") for line in _lines(file)):
            post = Post(text, "written", is_held_out(text, 2 * _HELD_OUT), None)
            example = _example(text.replace(" // ", "\n"), codes, post)
            examples.append(replace(example, foreign=not file.stem.startswith("en-"), round=_round(file.parent.name)))
    return [example for example in examples if example.text.strip()]


def unlabelled(posts: dict[str, Post]) -> list[Example]:
    """The passages of ordinary communities' posts that were never chosen for labelling, which count as harmless."""
    chosen, harmless = read_labels(), (0.0,) * len(OUTPUTS)
    return [
        Example(text, "", harmless, harmless, post.community, post.community in _FOREIGN_COMMUNITIES, post.held_out)
        for key, post in posts.items()
        if key not in chosen and post.community not in COMMUNITIES
        for passage in split(own_words("", post.text))
        if (text := wording(passage.text)).strip()
    ]


def _example(passage: str, codes: str, post: Post) -> Example:
    plain, by_community = (tuple(map(find(codes, post.community).__getitem__, OUTPUTS)) for find in (targets, graded))
    text, foreign = wording(own_words("", passage).text), post.community in _FOREIGN_COMMUNITIES
    return Example(text, codes, plain, by_community, post.community, foreign, post.held_out)


def _with_rating(passages: list[Example], severity: int) -> list[Example]:
    """The study's rating of a post counts for as much as the label of its gravest passage."""
    gravest = max(passages, key=lambda example: level(example.codes))
    rated = {"self-harm": severity > 0, "acuity": severity >= URGENT_LEVEL}
    plain, by_community = (
        tuple((value + rated.get(name, value)) / 2 for name, value in zip(OUTPUTS, values, strict=True))
        for values in (gravest.targets, gravest.graded)
    )
    return [replace(one, targets=plain, graded=by_community) if one is gravest else one for one in passages]


def _round(name: str) -> int:
    return int(name.removeprefix("round-"))


def _lines(file: Path) -> list[str]:
    return [line for line in file.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
