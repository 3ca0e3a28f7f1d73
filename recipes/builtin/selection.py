"""Which examples each model is trained on. Nothing that is held out is among them."""

import random
from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from model_store.cascade.wording import ENGLISH, MULTILINGUAL
from recipes.builtin import examples
from recipes.builtin.codes import OUTPUTS
from recipes.builtin.examples import LAST_ROUND, Example
from recipes.builtin.noise import pieces, variants
from recipes.builtin.screen import screen_log_odds
from recipes.builtin.settings import SEED
from recipes.builtin.work import Tensors

_ACUITY = OUTPUTS.index("acuity")
_PIECES = 200_000
_CONFUSING_PIECES, _CONFUSING_PASSAGES = 11_000, 1_500
_PERHAPS_A_SIGN = 0.5  # the screen's log-odds, over which a personal text without a label is not taken for harmless


class Selection:
    def __init__(self, data: Path) -> None:
        self._posts = examples.read_posts(data)
        self.labelled = [one for one in examples.labelled(self._posts) if not one.held_out]
        self.written = [one for one in examples.written() if not one.held_out]

    @cached_property
    def ordinary(self) -> list[Example]:
        return [one for one in examples.unlabelled(self._posts) if not one.held_out]

    @cached_property
    def pieces(self) -> list[Example]:
        return pieces(self.ordinary, _PIECES, SEED)

    def for_screen(self) -> list[Example]:
        """Copies cost the screen little, and it must not clear a disclosure for its spelling, or an acute one."""
        signs = [one for one in self.labelled if max(one.targets[:3]) > 0.5]
        copies = variants(self.written, self.ordinary, 1.0, SEED + 1) + variants(signs, self.ordinary, 0.3, SEED + 1)
        acute = [one for one in self.labelled + self.written if one.targets[_ACUITY] >= 0.5]
        return self.labelled + self.written + copies + acute + self._acute_again()

    def for_reader(self, name: str, screen: Tensors) -> list[Example]:
        """A reader meets few ordinary passages in English, since the screen clears them, and all in other languages.

        The skimmer learns from the same examples as the English reader.
        """
        english, foreign = ([one for one in self.written if one.foreign == side] for side in (False, True))
        if name != MULTILINGUAL:
            real = [one for one in self.labelled if not one.foreign]
            harmless = self._some(600, foreign=False) + self._confusing(screen, ENGLISH)
            return real + english + variants(english, self.ordinary, 0.2, SEED) + harmless + self._acute_again()
        real = [one for one in self.labelled if one.round == 1 and (one.foreign or len(one.text) < 240)]
        written = english + 2 * foreign + variants(foreign, self.ordinary, 0.8, SEED)
        # Code and chat shorthand often look foreign to the screen.
        chat = [one for one in self.ordinary if one.community == "chat" and len(one.text) < 60][::6]
        return real + written + self._some(6000, foreign=True) + chat + self._confusing(screen, MULTILINGUAL)

    def counts(self) -> dict[str, int]:
        kinds = [f"written, {'other languages' if one.foreign else 'English'}" for one in self.written]
        return dict(Counter(kinds), labelled=len(self.labelled))

    def _acute_again(self) -> list[Example]:
        """Copies for the last round. Real posts that tell only of a method or an attempt are few, and matter most."""
        acute = [one for one in self.labelled if one.targets[_ACUITY] >= 0.5 and not one.foreign]
        rated = [one for one in acute if one.community == "rated"]
        written = [one for one in self.written if one.round == LAST_ROUND]
        return [replace(one, round=LAST_ROUND) for one in acute + 3 * rated + written]

    def _confusing(self, screen: Tensors, name: str) -> list[Example]:
        """The harmless texts that the screen is likeliest to pass on to that reader, from round 3 on."""
        found = []
        for texts, count in ((self.pieces, _CONFUSING_PIECES), (self.ordinary[::4], _CONFUSING_PASSAGES)):
            distinct = list({one.text: one for one in texts}.values())
            log_odds = screen_log_odds(screen, distinct)
            alarm, to_english = log_odds[:, :-1].max(1), log_odds[:, -1] <= 0
            harmless = (alarm < _PERHAPS_A_SIGN) | [one.community == "chat" for one in distinct]
            rows = np.flatnonzero(harmless & (to_english == (name == ENGLISH)))
            most = count if name == ENGLISH else count // 2
            found += [replace(distinct[row], round=3) for row in rows[np.argsort(-alarm[rows])[:most]]]
        return found

    def _some(self, count: int, foreign: bool) -> list[Example]:
        return random.Random(SEED).sample([one for one in self.ordinary if one.foreign == foreign], count)
