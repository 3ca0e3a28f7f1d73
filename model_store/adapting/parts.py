"""The models within a bundle that adapting corrects: its only one, or a cascade's screen and English reader.

A cascade's multilingual reader is left as it is. The reference text is English, and could not hold it in place.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.adapting.correction import Passages
from model_store.adapting.heads import states_and_log_odds
from model_store.cascade.pooling import pooled, strongest
from model_store.cascade.scorer import CascadeScorer
from model_store.cascade.screening import passed_on
from model_store.cascade.wording import ENGLISH
from model_store.deciders import Floats
from model_store.scorer import Scorer
from model_store.text import normalise
from model_store.tokens import Ints

_SURELY_READ = 2  # passages of a writing, where the screen's verdict is not to be relied on


class Read(NamedTuple):
    """What one model makes of N passages."""

    writings: Ints  # [N]: the writing that each is from
    states: Floats  # [N, D]
    log_odds: Floats  # [N, outputs]

    def passages(self, condition: int, rows: NDArray[np.bool_]) -> Passages:
        return Passages(self.states[rows], self.log_odds[rows, condition])


class Parts(NamedTuple):
    judge: Read  # of the model whose scores raise alerts
    passed: NDArray[np.bool_]  # which of those passages it is given when served
    screen: Read | None = None  # of the same passages
    screen_share: float = 0  # of the judge's log-odds
    foreign: int = 0  # writings with a passage in another language


def read_parts(scorer: Scorer, writings: Sequence[tuple[str, str]], surely: NDArray[np.bool_]) -> Parts:
    """A reader reads what its screen passes on, and something of each writing that is `surely` to be read."""
    if isinstance(scorer, CascadeScorer):
        return _cascade_parts(scorer, writings, surely)
    tokens = [one.ids for one in scorer.tokenise([normalise(*writing) for writing in writings])]
    rows = np.flatnonzero(list(map(bool, tokens)))
    return Parts(Read(rows, *states_and_log_odds(scorer.model, list(filter(None, tokens)))), np.ones(len(rows), bool))


def _cascade_parts(scorer: CascadeScorer, writings: Sequence[tuple[str, str]], surely: NDArray[np.bool_]) -> Parts:
    screened = scorer.screen(writings)
    by_reader, _ = passed_on(screened, scorer.cascade)
    passed, owners = by_reader.pop(ENGLISH), screened.owners
    foreign = np.any(list(by_reader.values()), 0) & ~passed
    wanted = passed | strongest(surely[owners] & ~foreign, screened.log_odds, screened.sizes, _SURELY_READ)
    tokens, rows = list(compress(screened.tokens, wanted)), owners[wanted]
    screen = Read(rows, *states_and_log_odds(scorer.model, tokens))
    states, log_odds = states_and_log_odds(scorer.reader(ENGLISH).model, tokens)
    share = scorer.cascade.screen_share
    log_odds[:, :-1] = (1 - share) * log_odds[:, :-1] + share * screen.log_odds[:, :-1]
    # Shift each writing's passages, so that its highest has the log-odds that pooling gives the whole writing.
    read, sizes = np.unique(rows, return_counts=True)
    whole, highest = pooled(log_odds, sizes, scorer.cascade)
    whole -= np.log(screened.sizes[read] / sizes)[:, None] * np.array(scorer.cascade.length_penalties)
    log_odds += np.repeat(whole - np.take_along_axis(log_odds, highest, 0), sizes, 0)
    return Parts(Read(rows, states, log_odds), passed[wanted], screen, share, len(set(owners[foreign])))
