"""Small real bundles for tests and benchmarks."""

import numpy as np
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from model_store.deciders import Series
from model_store.deciders.sequential import Sequential
from model_store.dmem import Dmem
from model_store.encoders.compact import Compact
from model_store.tokens import Vocabulary
from model_store.weights import save_model

# For each condition, a word that alerts at once, a stronger one that escalates, and a weak one that takes two or three.
MARKERS = {"self-harm": "thunder", "depression": "drizzle", "anorexia": "frost"}
STRONG = {condition: f"{word}most" for condition, word in MARKERS.items()}
WEAK = {condition: f"{word}ish" for condition, word in MARKERS.items()}
# Words that move a mood a little, so that series differ between subjects.
ORDINARY = ("the", "a", "bus", "tea", "book", "walk", "game", "work", "dog", "song", "film", "road")
WORDS = ("[UNK]", *ORDINARY, *WEAK.values(), *MARKERS.values(), *STRONG.values())


def word_vocabulary():
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return Vocabulary(tokenizer.to_str())


def keyword_model(conditions):
    """A DMEM with no layers, whose log-odds for a condition are set by the strongest word in the window."""
    model = Dmem(Compact(len(WORDS), width=8, layers=0, heads=1, inner=1, longest=128), len(conditions), hidden=1)
    with torch.no_grad():
        for parameter in model.head.parameters():
            parameter.zero_()
        words = model.encoder.words.weight.zero_()
        for c, condition in enumerate(conditions):
            levels = {word: 0.15 * ((n + 5 * c) % 12) for n, word in enumerate(ORDINARY)}
            levels |= {WEAK[condition]: 9.5, MARKERS[condition]: 11.5, STRONG[condition]: 16}
            for word, level in levels.items():
                words[WORDS.index(word), c] = level
            model.head.from_peak.weight[c, c] = 1
        # Balanced to zero mean and equal length, so that the encoder's layer norm changes nothing.
        words[:, 3] = -words.sum(1)
        words[:, 4] = ((8 * 16**2 - words.square().sum(1)) / 2).sqrt()
        words[:, 5] = -words[:, 4]
        model.encoder.norm.weight.fill_(16)
        model.head.out.fill_(1)
        model.head.out_bias.fill_(-8)
    return model


def keyword_bundle(folder, conditions=tuple(MARKERS), name="keyword", version=1, window="pooled", deciders=None):
    """`deciders` are further ones by name, given to every condition."""
    solo = 1 / (1 + np.exp(-np.random.default_rng(0).normal(-6, 2.5, (20, 50))))
    controls = [Series(row, row, np.arange(1, 51)) for row in solo]
    sequential = Sequential.untrained().calibrated(controls)
    sequential = Sequential(**{**vars(sequential), "shift": 4.0, "threshold": 0.6, "last_threshold": 0.6})
    return save_model(
        folder,
        keyword_model(conditions),
        word_vocabulary(),
        {condition: {"sequential": sequential, **(deciders or {})} for condition in conditions},
        name=name,
        version=version,
        window=window,
        decider="sequential",
        mood_histogram={condition: (0.97, *[0.0] * 8, 0.03) for condition in conditions},
    )
