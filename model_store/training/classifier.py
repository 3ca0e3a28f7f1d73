"""ULMFiT's third stage: DMEM learns to judge windows. Shapes: W windows, C conditions."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress
from math import ceil

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from model_store.deciders import Floats
from model_store.dmem import Dmem, Summary
from model_store.tokens import TOKEN
from model_store.training.settings import Settings
from model_store.training.stage import Stage, layer_groups
from model_store.training.windows import Window, Windows

_VALIDATION_STEPS = (4, 50)
# Tokens whose activations are held at once. A larger step adds up its gradient part by part.
_TOKENS_PER_PART = {"cpu": 3072, "cuda": 49_152}
_TOKENS_PER_BATCH = {"cpu": 512, "cuda": 98_304}


def classifier_stage(model: Dmem, windows: Windows, settings: Settings) -> Stage:
    whole_pass = ceil(windows.sizes[~windows.held].sum() / settings.batch)
    steps = min(settings.steps * model.head.shape[0], whole_pass) if settings.steps else whole_pass

    def losses(rng: np.random.Generator, held_out: bool = False) -> Iterator[Tensor]:
        if settings.loss == "every":
            drawn = windows.every(rng, held_out)
        else:
            drawn = windows.highest(partial(_solo_log_odds, model), rng, held_out)
        model.train(not held_out).encoder.train(not (held_out or settings.freeze))
        sizes = [sum(map(len, windows.tokens[one.first : one.last + 1])) // TOKEN.itemsize for one in drawn]
        parts = np.cumsum(sizes) // _TOKENS_PER_PART[model.device.type]
        for part in np.unique(parts):
            some = list(compress(drawn, parts == part))
            logits = _window_log_odds(model, windows, some, settings.window == "concat")
            yield _loss(logits, windows, some, held_out) / len(drawn)

    def validate() -> float:
        rng, repeats = np.random.default_rng(settings.seed), int(np.clip(steps // 4, *_VALIDATION_STEPS))
        return sum(part.item() for _ in range(repeats) for part in losses(rng, held_out=True)) / repeats

    groups = [(list(model.head.parameters()), settings.rate)]
    if not settings.freeze:
        layers = reversed(layer_groups(model.encoder))
        groups += [(layer, settings.encoder_rate / settings.decay**depth) for depth, layer in enumerate(layers)]
    return Stage("Classifier", settings.epochs, steps, groups, losses, validate, settings.gradual)


def _solo_log_odds(model: Dmem, texts: list[bytes]) -> Floats:
    with torch.no_grad():
        scores: Floats = (
            _log_odds(model, model.eval().summarise(texts, _TOKENS_PER_BATCH[model.device.type])).cpu().numpy()
        )
    # Autocast would otherwise keep weights cast here, with no gradient, for the pass that learns.
    torch.clear_autocast_cache()
    return scores


def _log_odds(model: Dmem, summary: Summary) -> Tensor:
    with torch.autocast(model.device.type, enabled=False):
        return model.head.forward(summary)


def _window_log_odds(model: Dmem, windows: Windows, drawn: Sequence[Window], concat: bool) -> Tensor:
    """-> [readings, W, C] log-odds: of each window and, except in the paper's own recipe, of its anchor alone."""
    *_, anchors, first, last = np.array(drawn).T
    budget = _TOKENS_PER_BATCH[model.device.type]
    if concat:
        texts = [b"".join(windows.tokens[one.first : one.last + 1]) for one in drawn]
        readings = [model.summarise(texts, budget)]
        if windows.settings.loss == "highest":
            # Candidates are scored alone, so the head must learn to. Alone, an anchor also shows which words are the
            # signs, where a small encoder would otherwise learn its ordinary neighbours by heart.
            readings.append(model.summarise([windows.tokens[row] for row in anchors], budget))
    else:
        rows = np.unique(np.concatenate([np.arange(one.first, one.last + 1) for one in drawn]))
        summary = model.summarise([windows.tokens[row] for row in rows], budget)
        # The sequential decider and an alert's evidence read writings alone, so the head learns that too.
        alone = summary.take(torch.from_numpy(rows.searchsorted(anchors)).to(model.device))
        readings = [summary.windows(*rows.searchsorted(np.stack([first, last]))), alone]
    return torch.stack([_log_odds(model, reading) for reading in readings])


def _loss(logits: Tensor, windows: Windows, drawn: Sequence[Window], held_out: bool) -> Tensor:
    """Summed over the windows: cross-entropy, or the Brier score of those held out."""
    subjects, conditions, *_ = np.array(drawn).T
    on_device = partial(torch.as_tensor, device=logits.device)
    labels = on_device(windows.labels[subjects]).float().expand_as(logits)
    weights = np.zeros(logits.shape[1:], np.float32)
    if windows.settings.loss == "highest" and not held_out:
        # A window is also a negative example for every other condition in which its subject is a control.
        weights[windows.labels[subjects] == 0] = 1 / weights.shape[1]
    weights[np.arange(len(drawn)), conditions] = 1
    if held_out:
        # Cross-entropy would be ruled by a few confident mistakes, and so prefer an early epoch that knows nothing.
        return ((logits.sigmoid() - labels).square() * on_device(weights)).sum() / len(logits)
    return binary_cross_entropy_with_logits(logits, labels, on_device(weights), reduction="sum") / len(logits)
