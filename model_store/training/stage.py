"""The loop that every stage shares: slanted triangular and discriminative rates, gradual unfreezing, the best epoch."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from model_store.devices import mixed_precision
from model_store.dmem import Dmem
from model_store.errors import ModelError
from model_store.training.checkpoint import Checkpoint, Epoch

_RISE, _RATIO = 0.1, 32  # ULMFiT's share of the steps in which the rate rises, and its highest rate over its lowest
_BETAS = (0.8, 0.99)


@dataclass(frozen=True)
class Display:
    """How a run shows itself. `progress(name, total)` opens a bar and gives the function that advances it."""

    progress: Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
    note: Callable[[str], None]


@dataclass(frozen=True)
class Stage:
    """One stage of training, such as the language model or the classifier, for `run_stage` to run."""

    name: str
    epochs: int
    steps: int  # in an epoch
    groups: Sequence[tuple[list[nn.Parameter], float]]  # what learns, with its highest rate, from the output down
    losses: Callable[[np.random.Generator], Iterable[Tensor]]  # parts that add up to one step's loss
    validate: Callable[[], float] | None = None  # the epoch that ends lowest is kept
    gradual: bool = False  # the first epoch trains the first group, and each epoch adds one
    clip: float = 1.0
    rates: str = "rate and encoder_rate"  # the settings to lower if training diverges


def slanted_triangle(step: int, steps: int) -> float:
    """The share of its highest rate at which a step learns."""
    peak = max(1, int(steps * _RISE))
    height = step / peak if step < peak else 1 - (step - peak) / max(1, steps - peak)
    return (1 + height * (_RATIO - 1)) / _RATIO


def layer_groups(encoder: nn.Module) -> list[list[nn.Parameter]]:
    """From the input up: whatever precedes the encoder's stack of layers, then each layer with what follows it."""
    stacks = [module for module in encoder.modules() if isinstance(module, nn.ModuleList)]
    stack = max(stacks, key=lambda layers: sum(weight.numel() for weight in layers.parameters()), default=())
    openers = {next(layer.parameters(), None) for layer in stack}
    groups: list[list[nn.Parameter]] = []
    for weight in encoder.parameters():
        if weight in openers or not groups:
            groups.append([])
        groups[-1].append(weight)
    return groups


def run_stage(model: Dmem, stage: Stage, checkpoint: Checkpoint, seed: int, display: Display) -> None:
    """Carries on from wherever `checkpoint` stands in this stage."""
    position, total = checkpoint.position, stage.epochs * stage.steps
    optimiser = torch.optim.Adam([{"params": weights} for weights, _ in stage.groups], betas=_BETAS, fused=True)
    checkpoint.restore_optimiser(optimiser)
    scaler = torch.amp.GradScaler("cuda", position.scale, enabled=model.device.type == "cuda")
    with display.progress(stage.name, total) as advance:
        advance(position.step)
        for epoch in range(position.step // stage.steps, stage.epochs):
            began, first = time.monotonic(), position.step
            model.train().requires_grad_(False)
            for weights, _ in stage.groups[: epoch + 1 if stage.gradual else None]:
                for weight in weights:
                    weight.requires_grad_(True)
            for step in range(first, (epoch + 1) * stage.steps):
                checkpoint.save_if_due(model, optimiser)
                for group, (_, rate) in zip(optimiser.param_groups, stage.groups, strict=True):
                    group["lr"] = rate * slanted_triangle(step, total)
                # Seeded step by step, so that a resumed run draws what an unbroken one would.
                rng = np.random.default_rng([seed, position.stage, step])
                torch.manual_seed(rng.integers(2**63))
                position.loss += _take_step(model, stage, optimiser, scaler, rng) / stage.steps
                position.step, position.scale = step + 1, scaler.get_scale() if scaler.is_enabled() else position.scale
                advance(1)
            pace = (time.monotonic() - began) / (position.step - first)
            done = _end_epoch(model, stage, checkpoint)
            held_out = "" if done.held_out_error is None else f", held-out error {done.held_out_error:.3f}"
            display.note(
                f"{stage.name}, epoch {epoch + 1} of {stage.epochs}: loss {done.loss:.3f}{held_out} "
                f"({stage.steps} steps of {pace:.3f} s)"
            )
    if checkpoint.best:
        model.load_state_dict(checkpoint.best)
    checkpoint.next_stage()


def _take_step(
    model: Dmem, stage: Stage, optimiser: torch.optim.Optimizer, scaler: torch.amp.GradScaler, rng: np.random.Generator
) -> float:
    parts, total = iter(stage.losses(rng)), 0.0
    while True:
        with _half_precision(model.device):
            if (part := next(parts, None)) is None:
                break
        torch.autograd.backward(scaler.scale(part))
        total += part.item()
    _check_finite(total, model, stage)
    scaler.unscale_(optimiser)
    nn.utils.clip_grad_norm_(model.parameters(), stage.clip)
    scaler.step(optimiser)
    scaler.update()
    optimiser.zero_grad()
    return total


def _half_precision(device: torch.device) -> AbstractContextManager[object]:
    """On a CPU with bfloat16 built in, it halves the time of a step. On any other it would be slower."""
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.autocast("cpu", torch.bfloat16)
    return mixed_precision(device, torch.half)


def _check_finite(loss: float, model: Dmem, stage: Stage) -> None:
    if not math.isfinite(loss):
        overflow = ", or use --device cpu if this encoder overflows half precision" * (model.device.type == "cuda")
        raise ModelError(f"training diverged ({stage.name.lower()}): lower {stage.rates} with --set{overflow}")


def _end_epoch(model: Dmem, stage: Stage, checkpoint: Checkpoint) -> Epoch:
    position, held_out = checkpoint.position, None
    if stage.validate:
        model.eval()
        with torch.no_grad(), _half_precision(model.device):
            held_out = stage.validate()
        _check_finite(held_out, model, stage)
        if all(held_out <= epoch.held_out_error for epoch in position.epochs if epoch.held_out_error is not None):
            checkpoint.best = {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}
    position.epochs.append(Epoch(stage.name, stage.steps, position.loss, held_out))
    position.loss = 0.0
    return position.epochs[-1]
