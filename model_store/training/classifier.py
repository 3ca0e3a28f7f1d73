"""ULMFiT's third stage: DMEM learns to judge windows. Shapes: B draws, W windows in a draw, C conditions."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from model_store.dmem import Dmem
from model_store.tokens import TOKEN
from model_store.training.settings import Settings
from model_store.training.stage import Stage, layer_groups
from model_store.training.windows import Draw, Windows

HIGHEST = 2  # of a draw's windows take the subject's label
_VALIDATION_STEPS = (4, 50)
# Tokens whose activations are held at once. A larger step adds up its gradient part by part.
_PART = {"cpu": 3072, "cuda": 49_152}
_BATCH = {"cpu": 1024, "cuda": 98_304}


def classifier_stage(model: Dmem, windows: Windows, settings: Settings) -> Stage:
    whole_pass = ceil(windows.sizes[~windows.held].sum() / settings.batch)
    steps = min(settings.steps * model.head.shape[0], whole_pass) if settings.steps else whole_pass

    def losses(rng: np.random.Generator, held_out: bool = False) -> Iterator[Tensor]:
        model.encoder.train(model.training and not settings.freeze)
        draws = windows.draw(settings.batch, rng, held_out)
        for part in _parts(draws, windows, _PART[model.device.type]):
            yield loss(model, windows, part, settings.window == "concat") * len(part) / len(draws)

    def validate() -> float:
        rng, repeats = np.random.default_rng(settings.seed), np.clip(steps // 3, *_VALIDATION_STEPS)
        return float(sum(part for _ in range(repeats) for part in losses(rng, held_out=True)) / repeats)

    groups = [(list(model.head.parameters()), settings.rate)]
    if not settings.freeze:
        layers = reversed(layer_groups(model.encoder))
        groups += [(layer, settings.encoder_rate / settings.decay**depth) for depth, layer in enumerate(layers)]
    return Stage("Classifier", settings.epochs, steps, groups, losses, validate, settings.gradual)


def loss(model: Dmem, windows: Windows, draws: Sequence[Draw], concat: bool) -> Tensor:
    first, last = np.concatenate([draw.first for draw in draws]), np.concatenate([draw.last for draw in draws])
    labels = torch.from_numpy(windows.labels[[draw.subject for draw in draws]]).to(model.device)  # [B, C]
    conditions = torch.tensor([draw.condition for draw in draws], device=model.device)
    budget = _BATCH[model.device.type]
    if concat:
        texts = [b"".join(windows.tokens[a : b + 1]) for a, b in zip(first, last, strict=True)]
        readings = [model.summarise(texts, budget)]
    else:
        rows = np.unique(np.concatenate([np.arange(a, b + 1) for a, b in zip(first, last, strict=True)]))
        summary = model.summarise([windows.tokens[row] for row in rows], budget)
        anchors = torch.from_numpy(rows.searchsorted(np.concatenate([draw.anchors for draw in draws])))
        # The sequential decider and an alert's evidence read writings alone, so the head learns that too.
        alone = summary.take(anchors.to(model.device))
        readings = [summary.windows(rows.searchsorted(first), rows.searchsorted(last)), alone]
    with torch.autocast(model.device.type, enabled=False):
        logits = [model.head(reading).unflatten(0, (len(draws), -1)) for reading in readings]
        return torch.stack([judge(one, labels, conditions, windows.every) for one in logits]).mean()


def judge(logits: Tensor, labels: Tensor, conditions: Tensor, every: bool) -> Tensor:
    """The loss of [B, W, C] log-odds, given [B, C] labels and the condition that each draw was made for."""
    draws = torch.arange(len(logits), device=logits.device)
    drawn = logits[draws, :, conditions]
    taken = drawn if every else drawn.topk(HIGHEST).values
    total = binary_cross_entropy_with_logits(taken, labels[draws, conditions, None].expand_as(taken).float())
    # The other windows of a subject at risk may be anything, but all of a control's are ordinary, in every condition.
    return total if every else total + (softplus(logits) * (labels == 0)[:, None]).mean() / 2


def _parts(draws: Sequence[Draw], windows: Windows, budget: int) -> Iterator[list[Draw]]:
    part: list[Draw] = []
    room = budget * TOKEN.itemsize
    for draw in draws:
        size = sum(len(text) for a, b in zip(draw.first, draw.last, strict=True) for text in windows.tokens[a : b + 1])
        if part and size > room:
            yield part
            part, room = [], budget * TOKEN.itemsize
        part.append(draw)
        room -= size
    yield part
