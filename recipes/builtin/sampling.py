"""Random training writings: runs of sentences from posts, varied in ways that must not change a mood."""

import os
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from torch.utils.data import DataLoader

from recipes.builtin.texts import CONTROL, SUBSTITUTED, TARGETS, Post, Targets

Batch = TypeVar("Batch")
_WORKERS = min(5, os.cpu_count() or 1)
_PUNCTUATION = re.compile(r"[.,!?;:\"()-]+")
_CONTRACTIONS = {"I am": "Im", "do not": "dont", "cannot": "cant", "I have": "Ive", "want to": "wanna"}
_CONTRACTIONS |= {"going to": "gonna", "because": "bc", "anymore": "any more", "self-harm": "self harm"}
_RESPELLINGS = [*_CONTRACTIONS.items(), *((short, long) for long, short in _CONTRACTIONS.items())]


class Sampler:
    def __init__(self, posts: Iterable[Post], seed: int) -> None:
        self.random = random.Random(seed)
        self.strata: dict[str, list[Post]] = defaultdict(list)
        for post in posts:
            self.strata[post.stratum].append(post)

    def draw(self, count: int, shares: Mapping[str, float]) -> tuple[list[str], list[Targets]]:
        strata = self.random.choices(list(shares), list(shares.values()), k=count)
        texts = [self.vary(self._writing(self.random.choice(self.strata[stratum]))) for stratum in strata]
        return texts, [TARGETS.get(stratum, CONTROL) for stratum in strata]

    def batches(self, steps: int, make: Callable[[], Batch]) -> Iterable[Batch]:
        """Made ahead in other processes, each from a seed of its own."""

        def seeded(seed: int) -> Batch:
            self.random.seed(seed)
            return make()

        seeds = [self.random.getrandbits(64) for _ in range(steps)]
        return DataLoader(seeds, None, num_workers=_WORKERS, collate_fn=seeded, multiprocessing_context="fork")

    def vary(self, text: str) -> str:
        chance = self.random.random
        if chance() < 0.15:
            text = _PUNCTUATION.sub(" ", text)
        elif chance() < 0.3:
            text = text.rstrip(".") if text.endswith(".") else f"{text}."
        if chance() < 0.3:
            for old, new in self.random.sample(_RESPELLINGS, 6):
                text = text.replace(f"{old} ", f"{new} ")
        if chance() < 0.05:
            words = text.split()
            words.insert(self.random.randint(0, len(words)), self.random.choice(SUBSTITUTED))
            text = " ".join(words)
        return text.strip() or "."

    def excerpt(self, sentences: list[str], words: float) -> str:
        """A run of whole sentences of about that many words. Openings are favoured, as a stream shows them first."""
        start = stop = 0 if self.random.random() < 0.25 else self.random.randrange(len(sentences))
        while words > 0 and stop - start < len(sentences):
            if stop < len(sentences):
                words, stop = words - sentences[stop].count(" ") - 1, stop + 1
            else:
                words, start = words - sentences[start - 1].count(" ") - 1, start - 1
        return " ".join(sentences[start:stop])

    def split(self, post: Post) -> Iterator[str]:
        """The whole post, as excerpts end to end."""
        start, words = 0, self.length()
        for stop, sentence in enumerate(post.sentences, 1):
            words -= sentence.count(" ") + 1
            if words <= 0 or stop == len(post.sentences):
                yield " ".join(post.sentences[start:stop])
                start, words = stop, self.length()

    def length(self) -> float:
        return self.random.lognormvariate(3.1, 0.8)

    def _writing(self, post: Post) -> str:
        text = self.excerpt(post.sentences, self.length())
        if not post.stratum.startswith("written/") or self.random.random() > 0.2:
            return text
        # Among real words, so that neither its style nor its brevity is what marks a disclosure.
        around = self.excerpt(self.random.choice(self.strata["ordinary"]).sentences, self.length())
        return f"{around} {text}" if self.random.random() < 0.5 else f"{text} {around}"
