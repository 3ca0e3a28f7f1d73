"""When the scorer raises or runs out of memory: halve the work until it fits, or until one writing is to blame."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from agents.detection.detector import Detector
from agents.errors import WorkerError
from streams.records import Writing

T = TypeVar("T")
log = logging.getLogger(__name__)

KNOWN_GOOD = Writing(subject="known-good", text="I took the bus to work, and read a book on the way.", id="1")


def attempt(work: Callable[[Sequence[T]], None], items: Sequence[T], detector: Detector) -> list[tuple[T, str]]:
    """Do `work` on all the items, in order. Returns those that fail alone, each with the cause."""
    if not items or (cause := _failure(work, items)) is None:
        return []
    if len(items) > 1:
        log.warning("The scorer raised %s; splitting the batch", cause, extra={"event": "split"})
        half = len(items) // 2
        return attempt(work, items[:half], detector) + attempt(work, items[half:], detector)
    # If it fails again while an ordinary writing scores before and after, the fault is this writing's own.
    check_scorer(detector)
    if (cause := _failure(work, items)) is None:
        return []
    check_scorer(detector)
    return [(items[0], f"the scorer raised {cause}")]


def check_scorer(detector: Detector) -> None:
    """Score an ordinary writing. Raises `WorkerError` if that fails."""
    try:
        detector.advance({}, [KNOWN_GOOD], detector.encode([KNOWN_GOOD]))
    except Exception as error:
        raise WorkerError(
            f"the model {detector.bundle.label} cannot score even an ordinary writing "
            f"({type(error).__name__}); stopping, with nothing skipped"
        ) from None


def _failure(work: Callable[[Sequence[T]], None], items: Sequence[T]) -> str | None:
    """Only the error's type is kept: its message may quote a writing, and its traceback holds the memory."""
    try:
        work(items)
    except Exception as error:
        return type(error).__name__
    return None
