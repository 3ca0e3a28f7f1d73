"""What the screen made of some writings, and which of their passages it passes on to each reader."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from model_store.bundle import Cascade
from model_store.cascade.pooling import soft_maximum, strongest
from model_store.cascade.wording import ENGLISH, MULTILINGUAL
from model_store.deciders import Floats
from model_store.encoding import Span
from model_store.tokens import Flags, Ints

_SURELY_FOREIGN = 2.0  # Between log-odds of 0 and this, the screen is unsure of the language, and both readers read.


@dataclass(frozen=True)
class Screened:
    """The passages of some writings, one writing's after another."""

    texts: list[str]  # in the models' wording
    spans: list[Span]
    tokens: list[bytes]  # the screen's
    log_odds: Floats  # [passages, conditions]
    foreign: Floats  # [passages]: the log-odds that it is not in English
    sizes: Ints  # [writings]: how many passages each has, which may be none
    cut: Flags  # [writings]
    unreadable: Flags  # [writings]

    @cached_property
    def owners(self) -> Ints:
        """[passages]: the writing that each is from."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def in_writings_with(self, passages: Flags) -> Flags:
        """[writings]: whether each has one of those passages."""
        return np.bincount(self.owners[passages], minlength=len(self.sizes)) > 0


def passed_on(screened: Screened, cascade: Cascade) -> tuple[dict[str, Flags], Flags]:
    """Which passages each reader is to read, and which writings have more such passages than the limit.

    The screen is not trusted to clear any language but English. One that no reader was trained on still goes to
    the multilingual reader, whose pretraining may have covered it.
    """
    wanted = {
        ENGLISH: _alarming(screened, cascade) & (screened.foreign < _SURELY_FOREIGN),
        MULTILINGUAL: (screened.foreign > 0) | screened.unreadable[screened.owners],
    }
    divisor = np.where(screened.sizes > cascade.very_long, 2, 1)[screened.owners]
    chosen = {
        name: strongest(passages, screened.log_odds, screened.sizes, cascade.most_passages[name] // divisor)
        for name, passages in wanted.items()
    }
    unread = (wanted[ENGLISH] | wanted[MULTILINGUAL]) & ~(chosen[ENGLISH] | chosen[MULTILINGUAL])
    return chosen, screened.in_writings_with(unread)


def _alarming(screened: Screened, cascade: Cascade) -> Flags:
    """The passages over their level, except in a long writing where they are too few and too faint to matter."""
    margins, sizes = screened.log_odds - cascade.pass_levels, screened.sizes[screened.sizes > 0]
    as_a_whole = soft_maximum(margins, sizes, cascade.temperature).max(1) >= cascade.pass_penalty * np.log(sizes)
    one_is_plain = screened.in_writings_with(screened.log_odds.max(1) >= cascade.sentence_level)
    alarming: Flags = (margins.max(1) >= 0) & (np.repeat(as_a_whole, sizes) | one_is_plain[screened.owners])
    return alarming
