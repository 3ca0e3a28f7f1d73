"""Marks by which an evaluation recognises the subjects that a bundle learnt from, under whatever ids they come."""

from collections.abc import Iterable

from xxhash import xxh3_64_hexdigest

from model_store.bundle import Bundle

KEY = "subject_marks"  # in a manifest's `data`
_DIGITS = 12
_DISTINCTIVE = 80  # characters. Many people write the same few words, so a shorter writing goes with its subject's id.


def mark(subject: str, title: str, text: str) -> str:
    """A short hash of a writing. A bundle keeps that of each subject's longest."""
    words = f"{title.strip()}\0{text.strip()}"
    return xxh3_64_hexdigest((words if len(words) > _DISTINCTIVE else f"{subject}\0{words}").encode())[:_DIGITS]


def marks_of(bundle: Bundle | None) -> set[str]:
    packed = bundle.manifest.data.get(KEY, "") if bundle else ""
    return {packed[at : at + _DIGITS] for at in range(0, len(packed), _DIGITS)}


def packed(marks: Iterable[str], start: Bundle | None) -> dict[str, str]:
    """For a manifest's `data`. What the bundle that it starts from has learnt from counts too."""
    return {KEY: "".join(sorted(marks_of(start).union(marks)))}
