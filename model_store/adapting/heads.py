"""Adding hidden units to a trained head, which changes none of its outputs until they are given weights."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from model_store.adapting.correction import Correction
from model_store.deciders import Floats
from model_store.dmem import Dmem, Head
from model_store.tokens import turns

_TEXTS_AT_ONCE = 512


@torch.no_grad()
def widened(head: Head, units: int) -> Head:
    (outputs, hidden), width = head.shape, head.attention.in_features
    wider = Head(width, outputs, hidden + units).to(head.out.device).eval()
    for weight in wider.parameters():
        weight.zero_()
    wider.attention.weight.copy_(head.attention.weight)
    wider.out_bias.copy_(head.out_bias)
    wider.from_attended[..., :hidden], wider.out[:, :hidden] = head.from_attended, head.out
    for new, old in zip(
        (*wider.from_peak.parameters(), wider.from_mean.weight),
        (*head.from_peak.parameters(), head.from_mean.weight),
        strict=True,
    ):
        new.view(*wider.shape, -1)[:, :hidden] = old.view(*head.shape, -1)
    return wider


@torch.no_grad()
def corrected(head: Head, corrections: Mapping[int, Correction]) -> Head:
    """The head with a correction to some of its outputs. The others stay as they are."""
    wider = widened(head, 2)
    for output, correction in corrections.items():
        wider.from_mean.weight.view(*wider.shape, -1)[output, -2:] = torch.tensor(correction.weights)
        wider.from_peak.bias.view(wider.shape)[output, -2:] = torch.tensor(correction.biases)
        wider.out[output, -2:] = torch.tensor(correction.gains)
    return wider


@torch.no_grad()
def states_and_log_odds(model: Dmem, tokens: Sequence[bytes]) -> tuple[Floats, Floats]:
    """Each text's mean token state [N, D] and log-odds [N, outputs], from one pass of the encoder."""
    width, (outputs, hidden) = model.encoder.width, model.head.shape
    # Further hidden units that copy the mean state bring it out with the summary.
    tapped = Dmem(model.encoder, outputs)
    tapped.head = widened(model.head, width)
    tapped.head.from_mean.weight[hidden : hidden + width] = torch.eye(width)
    states, log_odds = [np.zeros((0, width))], [np.zeros((0, outputs))]
    for turn in turns([1] * len(tokens), _TEXTS_AT_ONCE) if tokens else ():
        summary = tapped.summarise(tokens[turn], model.encoder.cpu_batch)
        states.append(summary.mean[:, 0, hidden:].double().cpu().numpy())
        log_odds.append(tapped.head(summary).double().cpu().numpy())
    return np.concatenate(states), np.concatenate(log_odds)
