"""The models within a bundle that adapting corrects: its only one, or a cascade's screen, skimmer and English reader.

A cascade's multilingual reader is left as it is. The reference text is English, and could not hold it in place.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from model_store.adapting.correction import Passages
from model_store.adapting.heads import states_and_log_odds
from model_store.cascade.judging import RAMP, as_counted, with_screen
from model_store.cascade.pooling import pooled, strongest
from model_store.cascade.scorer import CascadeScorer
from model_store.cascade.screening import passed_on
from model_store.cascade.wording import ENGLISH, SKIMMER, for_reader
from model_store.deciders import Floats
from model_store.scorer import Scorer
from model_store.text import normalise
from model_store.tokens import Flags, Ints

SCREEN = "screen"
_SURELY_READ = 2  # passages of a writing, where the screen's verdict is not to be relied on


class Read(NamedTuple):
    """What one model makes of N passages."""

    writings: Ints  # [N]: the writing that each is from
    states: Floats  # [N, D]
    log_odds: Floats  # [N, outputs]

    def passages(self, condition: int, rows: Flags) -> Passages:
        return Passages(self.states[rows], self.log_odds[rows, condition])


class Gate(NamedTuple):
    """A model that a passage must get past to reach the judge: a cascade's screen, or its skimmer."""

    read: Read  # of the same passages as the judge's. Its log-odds are less what the gate asks of a long writing.
    passed: Flags  # [N, outputs]: where the judge counts in full when served
    levels: Floats  # [outputs]: the log-odds from which it does
    own_share: float  # of `read.log_odds`, that come from this model's own head
    judge_share: float  # how far the judge's log-odds move for each step of `read.log_odds`


class Parts(NamedTuple):
    judge: Read  # of the model whose scores raise alerts
    own_share: float  # of those log-odds, that come from that model's own head
    gates: dict[str, Gate]  # by `SCREEN` or `SKIMMER`
    foreign: int = 0  # writings with a passage in another language


def read_parts(scorer: Scorer, writings: Sequence[tuple[str, str]], surely: Flags) -> Parts:
    """A reader reads what its screen passes on, and something of each writing that is `surely` to be read."""
    if isinstance(scorer, CascadeScorer):
        return _cascade_parts(scorer, writings, surely)
    tokens = [one.ids for one in scorer.tokenise([normalise(*writing) for writing in writings])]
    rows = np.flatnonzero(list(map(bool, tokens)))
    return Parts(Read(rows, *states_and_log_odds(scorer.model, list(filter(None, tokens)))), 1.0, {})


def _cascade_parts(scorer: CascadeScorer, writings: Sequence[tuple[str, str]], surely: Flags) -> Parts:
    cascade, screened = scorer.cascade, scorer.screen(writings)
    by_reader, _ = passed_on(screened, cascade)
    passed, owners = by_reader.pop(ENGLISH), screened.owners
    foreign = np.any(list(by_reader.values()), 0) & ~passed
    wanted = passed | strongest(surely[owners] & ~foreign, screened.log_odds, screened.sizes, _SURELY_READ)
    texts, rows = [for_reader(ENGLISH, text) for text in compress(screened.texts, wanted)], owners[wanted]
    screen, skimmed, read = (
        Read(rows, *states_and_log_odds(one.model, one.vocabulary.encode(texts)))
        for one in (scorer, scorer.readers[SKIMMER], scorer.readers[ENGLISH])
    )

    def mixed(log_odds: Floats) -> Floats:
        """For every passage, with the cleared ones."""
        everywhere = np.full((len(wanted), log_odds.shape[1]), -np.inf)
        everywhere[wanted] = log_odds
        return with_screen(everywhere, screened, cascade)

    rest, reader_share = 1 - cascade.screen_share, cascade.reader_share
    counted = as_counted(mixed(skimmed.log_odds), screened, cascade)[wanted]
    to_read, to_pass = np.array(cascade.read_levels) + RAMP, np.array(cascade.pass_levels) + RAMP
    screen = screen._replace(log_odds=screen.log_odds - cascade.pass_penalty * np.log(screened.sizes[rows])[:, None])
    gates = {
        SCREEN: Gate(screen, np.broadcast_to(passed[wanted, None], counted.shape), to_pass, 1, cascade.screen_share),
        SKIMMER: Gate(skimmed._replace(log_odds=counted), counted >= to_read, to_read, rest, 1 - reader_share),
    }
    log_odds = mixed(skimmed.log_odds + reader_share * (read.log_odds - skimmed.log_odds))
    # Shift each writing's passages, so that its highest has the log-odds that pooling gives the whole writing.
    sizes = screened.sizes[screened.sizes > 0]
    whole, highest = pooled(log_odds, sizes, cascade)
    log_odds += np.repeat(whole - np.take_along_axis(log_odds, highest, 0), sizes, 0)
    return Parts(read._replace(log_odds=log_odds[wanted]), rest * reader_share, gates, len(set(owners[foreign])))
