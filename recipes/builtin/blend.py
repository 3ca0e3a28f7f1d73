"""Give a student its final head: one mood for each condition, blended from its views, for writings and windows."""

import numpy as np
import torch
from torch import Tensor

from model_store.dmem import Dmem, Head, Padded, Summary
from model_store.tokens import Vocabulary, cut
from recipes.builtin.sampling import Sampler
from recipes.builtin.settings import ALONE, BLEND, STUDENT_SHARES, Settings
from recipes.builtin.student import agreement
from recipes.builtin.teacher import schedule
from recipes.builtin.texts import VIEWS

WINDOW = 5
_BATCH, _HIDDEN = 400, 48
States = list[tuple[Tensor, Tensor]]  # padded token states, each with its mask


def blended(views: Tensor) -> Tensor:
    def term(names: list[str], slope: float, level: float) -> Tensor:
        return ALONE + slope * (views[:, [VIEWS.index(name) for name in names]].mean(1) - level)

    return torch.stack([torch.stack([term(*one) for one in terms]).logsumexp(0) for terms in BLEND.values()], 1)


def blend(student: Dmem, vocabulary: Vocabulary, sampler: Sampler, settings: Settings) -> Dmem:
    torch.manual_seed(settings.seed)
    batches = [_encoded(student, vocabulary, sampler) for _ in range(settings.blend_texts // _BATCH)]
    model = Dmem(student.encoder, len(BLEND), _HIDDEN, dropout=0).to(student.device)
    head = model.head
    head.attention.weight.data = student.head.attention.weight.data[: len(BLEND)].clone()
    optimiser = torch.optim.AdamW(head.parameters(), 4e-3, (0.9, 0.98), weight_decay=0.01)
    rates = schedule(optimiser, settings.blend_steps)
    for step in range(settings.blend_steps):
        states, target = batches[step % len(batches)]
        summary = _pooled(head, states)
        (agreement(head(summary), target) + 0.2 * _window_loss(head, summary, target)).backward()
        optimiser.step()
        optimiser.zero_grad()
        rates.step()
    return model.eval()


@torch.no_grad()
def _encoded(student: Dmem, vocabulary: Vocabulary, sampler: Sampler) -> tuple[States, Tensor]:
    pieces = cut(vocabulary.encode(sampler.draw(_BATCH, STUDENT_SHARES)[0]), student.encoder.longest)
    padded = Padded(pieces, student.device)
    states = [(student.encoder(ids, mask), mask) for ids, mask in (padded[run] for run in pieces.batches(8192))]
    return states, blended(student.head(_pooled(student.head, states)))


def _pooled(head: Head, states: States) -> Summary:
    return Summary.joined(head.pool(*batch) for batch in states)


def _window_loss(head: Head, summary: Summary, target: Tensor) -> Tensor:
    """A window's odds are the sum of its writings'. Half are of calm writings alone, as most real windows are."""
    count = len(target)
    calm = target.amax(1).argsort()[: count // 2].cpu()
    rows = torch.cat([torch.randperm(count)[: count // 2], calm[torch.randperm(len(calm))]]).to(target.device)
    last = np.arange(WINDOW - 1, len(rows))
    wanted = target[rows].unfold(0, WINDOW, 1).logsumexp(-1)
    return agreement(head(summary.take(rows).windows(last - WINDOW + 1, last)), wanted)
