"""What a label says: a number, yes or no, or a study's own words, such as `suicide` and `non-suicide`."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from streams.corpus.readers.columns import plain

LABEL_NAMES = ("label", "class", "risk", "atrisk", "target", "truth", "decision", "y")
_WORDS = {"true": 1, "yes": 1, "pos": 1, "positive": 1, "false": 0, "no": 0, "neg": 0, "negative": 0}
_NEGATED = re.compile(r"(?:non|not|no)[ _-]?(.+)", re.IGNORECASE)


class LabelWords:
    """Reads the labels of one file or column, given everything `written` in it and the words that mean `positive`."""

    def __init__(self, written: Iterable[str], positive: Collection[str] = ()) -> None:
        self._positive = {_key(word) for word in positive}
        short = {word for word in written if len(word) < 64}
        keys = set(map(_key, short))
        pairs = {_key(word): _key(match[1]) for word in short if (match := _NEGATED.fullmatch(word))}
        pairs = {negated: word for negated, word in pairs.items() if word in keys and not word.isdecimal()}
        self._words = _WORDS | dict.fromkeys(pairs, 0) | dict.fromkeys(pairs.values(), 1)
        # A word that never occurs was mistyped, or is meant for another condition's labels.
        self.absent = sorted(word for word in positive if _key(word) not in keys)
        if not self._positive & keys:
            self._positive = set()

    def number(self, word: str) -> float | None:
        """The number that a word spells or usually means, whatever was called positive."""
        with suppress(ValueError):
            return float(word.replace(",", "."))
        return self._words.get(plain(word))

    def label(self, word: str) -> int | None:
        """1, 0, or None for a word that is neither."""
        if self._positive and word:
            return int(_key(word) in self._positive)
        number = self.number(word)
        return int(number) if number is not None and number in (0, 1) else None


def _key(word: str) -> str:
    with suppress(ValueError):
        return f"{float(word.replace(',', '.')):.15g}"
    return plain(word)
