"""Measures how far 8-bit arithmetic moves a trained AWD-LSTM's scores, so that serving knows whether to use it."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from scipy.special import logit

from model_store.deciders import Floats
from model_store.dmem import Dmem
from model_store.encoders.products import has_int8
from model_store.scorer import Scorer
from model_store.tokens import Vocabulary
from model_store.training.windows import WINDOW

_SUBJECTS, _WRITINGS, _CHARACTERS = 24, 5, 500


def int8_error(model: Dmem, vocabulary: Vocabulary, window: str, histories: Sequence[Sequence[str]]) -> float | None:
    """The root mean square of how far 8-bit products move log-odds, in the condition where they move most."""
    if not has_int8():
        return None
    chosen = histories[:: -(-len(histories) // _SUBJECTS)]
    sample = [[text[:_CHARACTERS] for text in texts if text][-_WRITINGS:] for texts in chosen]

    def log_odds(assumed: float | None) -> Floats:
        copy = deepcopy(model).cpu()
        copy.encoder.config["int8_error"] = assumed
        series = Scorer(copy, vocabulary, window, WINDOW).series(sample)
        moods = [np.concatenate([np.append(one.moods, one.solo) for one in condition]) for condition in series]
        found: Floats = logit(np.clip(moods, 1e-12, 1 - 1e-12))
        return found

    return float(np.sqrt(np.square(log_odds(0.0) - log_odds(None)).mean(1).max()))
