"""Distil a teacher into the compact encoder: its token states, its writings' moods, and windows of those."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from model_store.dmem import Dmem, Padded, Summary
from model_store.encoders.compact import Compact
from model_store.scorer import mixed_precision
from model_store.tokens import Vocabulary, cut
from recipes.builtin.sampling import Sampler
from recipes.builtin.settings import Settings
from recipes.builtin.teacher import NO_LIMIT, schedule
from recipes.builtin.texts import CONDITIONS, Post

WINDOW = 5
_NEIGHBOURS = 12
_TEMPERATURE = 2.0


def train_student(teacher: Dmem, vocabulary: Vocabulary, posts: Sequence[Post], settings: Settings) -> Dmem:
    device, words = teacher.device, teacher.encoder.model.get_input_embeddings().weight
    encoder = Compact(len(words), settings.width, settings.layers, settings.heads, settings.inner, settings.longest)
    student = Dmem(encoder, len(CONDITIONS), settings.hidden, dropout=0).to(device).train()
    # The word table is a learnt map of the teacher's plus a correction, so that rare words move with common ones.
    table = _WordTable(words, settings.width).to(device)
    lift = nn.Linear(settings.width, teacher.encoder.width).to(device)
    neighbours = _neighbours(words)

    matrices = [p for p in encoder.blocks.parameters() if p.ndim == 2]
    others = [p for p in (*student.parameters(), *table.parameters(), *lift.parameters()) if not _among(p, matrices)]
    optimisers = [
        torch.optim.Muon(matrices, settings.student_rate, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, settings.student_rate, (0.9, 0.98), weight_decay=0.02, fused=True),
    ]
    rates = [schedule(optimiser, settings.student_steps) for optimiser in optimisers]
    sampler = Sampler(posts, settings.student_shares, settings.seed + 1)
    for _ in range(settings.student_steps):
        pieces = cut(vocabulary.encode(sampler.draw(settings.student_batch)[0]), settings.longest)
        padded, weights = Padded(pieces, device), {"words.weight": table()}
        theirs, ours, state_loss = [], [], torch.zeros((), device=device)
        for run in pieces.batches(NO_LIMIT):
            ids, mask = padded[run]
            ids = _reworded(ids, neighbours)
            with mixed_precision(device, torch.bfloat16):
                wanted = teacher.encoder(ids, mask)
                states = torch.func.functional_call(encoder, weights, (ids, mask))
                lifted = lift(states)
            state_loss += ((lifted.float() - wanted).square().mean(-1) * mask).sum() / len(pieces.tokens)
            theirs.append(teacher.head.pool(wanted, mask))
            ours.append(student.head.pool(states, mask))
        target, summary = teacher.head(_joined(theirs)), _joined(ours)
        loss = _agreement(student.head(summary), target) + 0.3 * _window_loss(student, summary, target)
        (loss + settings.state_weight * state_loss / wanted[:, 0].var()).backward()
        for optimiser, rate in zip(optimisers, rates, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            rate.step()
    encoder.words.weight.data = table().detach()
    return student.eval()


class _WordTable(nn.Module):
    def __init__(self, words: Tensor, width: int) -> None:
        super().__init__()
        centred = words - words.mean(0)
        self.source = centred / centred.std()
        self.map = nn.Parameter(0.3 * torch.linalg.eigh(self.source.T @ self.source)[1][:, -width:].contiguous())
        self.correction = nn.Parameter(torch.zeros(len(words), width))

    def forward(self) -> Tensor:
        return self.source @ self.map + self.correction


def _among(parameter: Tensor, parameters: Sequence[Tensor]) -> bool:
    return any(parameter is other for other in parameters)


def _joined(parts: Sequence[Summary]) -> Summary:
    return Summary(*map(torch.cat, zip(*parts, strict=True)))


def _neighbours(words: Tensor) -> Tensor:
    unit = functional.normalize(words - words.mean(0), dim=1)
    return torch.cat([(rows @ unit.T).topk(_NEIGHBOURS + 1).indices[:, 1:] for rows in unit.split(2048)])


def _reworded(ids: Tensor, neighbours: Tensor) -> Tensor:
    """Swap some tokens for related ones or for other texts', so that the teacher is asked what it was not told."""
    share = (torch.rand(len(ids), 1, device=ids.device) * 0.5 - 0.2).clamp(min=0)
    chance = torch.rand(ids.shape, device=ids.device)
    related = neighbours[ids, torch.randint_like(ids, _NEIGHBOURS)]
    return torch.where(chance < share / 4, ids.roll(1, 0), torch.where(chance < share, related, ids))


def _agreement(logits: Tensor, target: Tensor) -> Tensor:
    soft = functional.binary_cross_entropy_with_logits(logits / _TEMPERATURE, (target / _TEMPERATURE).sigmoid())
    return _TEMPERATURE**2 * soft + 0.01 * functional.mse_loss(logits, target)


def _window_loss(student: Dmem, summary: Summary, target: Tensor) -> Tensor:
    """A window's odds are the sum of its writings'. Half are drawn from calm writings alone, as most real ones are."""
    count, device = len(target), target.device
    calm = target.amax(1).argsort()[: count // 2]
    rows = torch.cat([torch.randperm(count, device=device), calm[torch.randperm(len(calm), device=device)]])
    last = np.arange(WINDOW - 1, len(rows))
    wanted = target[rows].unfold(0, WINDOW, 1).logsumexp(-1)
    return _agreement(student.head(summary.take(rows).windows(last - WINDOW + 1, last)), wanted)
