"""Which examples each model is trained on. Nothing that is held out is among them."""

import random
from collections import Counter
from functools import cached_property
from pathlib import Path

from model_store.cascade.wording import ENGLISH
from recipes.builtin import examples
from recipes.builtin.examples import Example
from recipes.builtin.noise import variants
from recipes.builtin.settings import SEED


class Selection:
    def __init__(self, data: Path) -> None:
        self._posts = examples.read_posts(data)
        self.labelled = [one for one in examples.labelled(self._posts) if not one.held_out]
        self.written = [one for one in examples.written() if not one.held_out]

    @cached_property
    def ordinary(self) -> list[Example]:
        return [one for one in examples.unlabelled(self._posts) if not one.held_out]

    def for_screen(self) -> list[Example]:
        """Copies cost the screen little, and it must not clear a disclosure for its spelling."""
        signs = [one for one in self.labelled if max(one.targets[:3]) > 0.5]
        copies = variants(self.written, self.ordinary, 1.0, SEED + 1) + variants(signs, self.ordinary, 0.3, SEED + 1)
        return self.labelled + self.written + copies

    def for_reader(self, name: str) -> list[Example]:
        """A reader meets few ordinary passages in English, since the screen clears them, and all in other languages."""
        english, foreign = ([one for one in self.written if one.foreign == side] for side in (False, True))
        if name == ENGLISH:
            real = [one for one in self.labelled if not one.foreign]
            return real + english + variants(english, self.ordinary, 0.2, SEED) + self._some(600, foreign=False)
        real = [one for one in self.labelled if not one.later and (one.foreign or len(one.text) < 240)]
        written = english + 2 * foreign + variants(foreign, self.ordinary, 0.8, SEED)
        # Code and chat shorthand often look foreign to the screen.
        chat = [one for one in self.ordinary if one.community == "chat" and len(one.text) < 60][::6]
        return real + written + self._some(6000, foreign=True) + chat

    def counts(self) -> dict[str, int]:
        kinds = [f"written, {'other languages' if one.foreign else 'English'}" for one in self.written]
        return dict(Counter(kinds), labelled=len(self.labelled))

    def _some(self, count: int, foreign: bool) -> list[Example]:
        return random.Random(SEED).sample([one for one in self.ordinary if one.foreign == foreign], count)
