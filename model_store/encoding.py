"""What a model makes of one writing, before any subject's state is involved."""

from typing import Literal

from msgspec import Struct


class Span(Struct, frozen=True, array_like=True, gc=False):
    """Characters `start` to `end` of a writing's text or title, as its author sent it."""

    start: int
    end: int
    part: Literal["text", "title"] = "text"


class Encoding(Struct, frozen=True, gc=False):
    """It depends on that writing alone, so it can be worked out ahead of its subject's state, and only once."""

    summary: bytes = b""  # what a window keeps of the writing; empty if it has no words, and so is no evidence
    acuity: float = 0.0  # the probability of a method, intent, plan, preparation, farewell or attempt
    urgent: bool = False  # whether that is over the bundle's threshold
    spans: tuple[Span, ...] = ()  # for each condition, the passage that weighed most; empty if the model cannot tell
    cut: bool = False  # whether a part was left unread, for its length
    unreadable: bool = False  # whether it is in a language or script that the model cannot read
