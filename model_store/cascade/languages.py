"""Which writings are in a language that the readers were not trained on."""

import re
from collections.abc import Collection

import pycld2

# CLD2 refuses control characters and noncharacters, and has no use for anything but letters.
_NOT_LETTERS = re.compile(r"[^\w' ]+")
_SAMPLE = 2000  # characters
_FEWEST_WORDS = 4  # Fewer, in plain Latin letters, are too often slang or a name that looks foreign.
_TAKEN_FOR = {"sco": "en", "gl": "pt"}


def is_unreadable(text: str, languages: Collection[str]) -> bool:
    """Whether `text` is clearly in none of `languages`, which are ISO 639-1 codes."""
    sample = text[:_SAMPLE]
    if sample.isascii() and sample.count(" ") < _FEWEST_WORDS - 1:
        return False
    if not sample.isprintable():
        sample = _NOT_LETTERS.sub(" ", sample)
    reliable, _, ((_, code, _, _), *_) = pycld2.detect(sample, isPlainText=True)
    return bool(reliable) and _TAKEN_FOR.get(code, code) not in languages
