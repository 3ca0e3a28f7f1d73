"""The form in which the screen and the readers get a passage, in training and in serving alike."""

import re
import unicodedata

from model_store.text import OwnWords, Passage, passages

ENGLISH, MULTILINGUAL = "english", "multilingual"  # the readers
SKIMMER = "skimmer"  # the small reader that goes before the English one

# In characters. A few sentences tell whose state it is, and are too few to drown the one that matters.
_SHORTEST, _LONGEST = 200, 440
_APOSTROPHES = re.compile("[`\u2018\u2019\u02bc\u00b4]")
_EMOJI = re.compile("[\u2190-\u2bff\ufe00-\ufe0f\u200d\U0001f000-\U0001faff]+")
_ONLY_A_TONE = re.compile("FACE|HEART|MODIFIER|SELECTOR|JOINER|INDICATOR|ARROW|BOX|BLOCK|MALE")
_MOST_EMOJI = 3  # in a row
_REPEATED = re.compile(r"(\D)\1\1\1+")
SENTENCE_END = re.compile(r"(?<=[.!?]) ")  # within a passage


def split(words: OwnWords) -> list[Passage]:
    return passages(words, _SHORTEST, _LONGEST)


def wording(passage: str) -> str:
    """In lower case, with no character more than three times in a row, and with the names of emoji that are things.

    Such an emoji can stand for a word that its author will not type. Faces and hearts are dropped.
    """
    if not passage.isascii():
        passage = _EMOJI.sub(_names, _APOSTROPHES.sub("'", passage)).replace("\u201c", '"').replace("\u201d", '"')
    return _REPEATED.sub(r"\1\1\1", passage.lower())


def for_reader(reader: str, worded: str) -> str:
    """English goes without apostrophes, which many authors omit. The screen reads that form of every language."""
    return worded.replace("'", "") if reader != MULTILINGUAL else worded


def _names(emoji: re.Match[str]) -> str:
    names = (unicodedata.name(one, "") for one in dict.fromkeys(emoji[0]))
    things = [name for name in names if not _ONLY_A_TONE.search(name)]
    return f" {' '.join(things[:_MOST_EMOJI])} "
