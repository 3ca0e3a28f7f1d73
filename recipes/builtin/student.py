"""Distil into the compact encoder: first the pretrained encoder's token states, then a teacher's states and views."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from model_store.dmem import Dmem, Head
from model_store.encoders.compact import Compact
from model_store.encoders.hugging_face import HuggingFace
from model_store.tokens import Vocabulary
from recipes.builtin.packing import Packed
from recipes.builtin.sampling import Sampler
from recipes.builtin.settings import STUDENT, Settings
from recipes.builtin.teacher import schedule
from recipes.builtin.texts import VIEWS

_NEIGHBOURS = 12
_TEMPERATURE = 2.0


class Student(nn.Module):
    def __init__(self, words: Tensor) -> None:
        """`words` is the pretrained encoder's word table."""
        super().__init__()
        self.dmem = Dmem(Compact(len(words), **STUDENT), len(VIEWS), hidden=32, dropout=0)
        self.lift = nn.Linear(STUDENT["width"], words.shape[1])
        # Its word table is a learnt map of that one plus a correction, so that rare words move with common ones.
        centred = words - words.mean(0)
        self.source = centred / centred.std()
        axes = torch.linalg.eigh((self.source.T @ self.source).cpu())[1][:, -STUDENT["width"] :]
        self.map = nn.Parameter(0.3 * axes.contiguous())
        nn.init.zeros_(self.dmem.encoder.words.weight)
        self.to(words.device)

    def words(self) -> Tensor:
        return self.source @ self.map + self.dmem.encoder.words.weight

    def finished(self) -> Dmem:
        self.dmem.encoder.words.weight.data = self.words().detach()
        return self.dmem.eval()


def distil(
    student: Student,
    encoder: HuggingFace,
    head: Head | None,
    vocabulary: Vocabulary,
    sampler: Sampler,
    shares: Mapping[str, float],
    settings: Settings,
) -> None:
    """With no `head`, only token states are learnt, and no label is involved."""
    steps = settings.general_steps if head is None else settings.student_steps
    matrices = {name: p for name, p in student.named_parameters() if ".blocks." in name and p.ndim == 2}
    others = [p for name, p in student.named_parameters() if name not in matrices]
    optimisers = [
        torch.optim.Muon(matrices.values(), settings.student_rate, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, settings.student_rate, (0.9, 0.98), weight_decay=0.02, fused=True),
    ]
    rates = [schedule(optimiser, steps) for optimiser in optimisers]
    neighbours, ours = _neighbours(student.source), student.dmem
    for tokens in sampler.batches(steps, lambda: vocabulary.encode(sampler.draw(settings.student_batch, shares)[0])):
        packed = Packed(tokens, ours.device)
        packed.ids = torch.where(packed.real, _reworded(packed.ids, neighbours), packed.ids)
        with torch.no_grad():
            wanted = packed.by_teacher(encoder)
        states, real = packed.by_student(ours.encoder, student.words()), packed.real[..., None]
        loss = settings.state_weight * ((student.lift(states) - wanted).square() * real).sum()
        loss = loss / ((wanted - wanted.mean((0, 1))).square() * real).sum()
        if head is not None:
            loss = loss + agreement(ours.head(packed.pool(ours.head, states)), head(packed.pool(head, wanted)))
        loss.backward()
        for optimiser, rate in zip(optimisers, rates, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            rate.step()


def agreement(logits: Tensor, target: Tensor) -> Tensor:
    """Softened, because alerts turn on log-odds far from zero."""
    soft = functional.binary_cross_entropy_with_logits(logits / _TEMPERATURE, (target / _TEMPERATURE).sigmoid())
    return 2 * _TEMPERATURE**2 * soft + 0.02 * functional.mse_loss(logits, target)


def _neighbours(words: Tensor) -> Tensor:
    unit = functional.normalize(words, dim=1)
    return torch.cat([(rows @ unit.T).topk(_NEIGHBOURS + 1).indices[:, 1:] for rows in unit.split(2048)])


def _reworded(ids: Tensor, neighbours: Tensor) -> Tensor:
    """Swap some tokens for related ones or for other texts', so that the teacher is asked what it was not told."""
    share = (torch.rand(len(ids), 1, device=ids.device) * 0.5 - 0.15).clamp(min=0)
    chance = torch.rand(ids.shape, device=ids.device)
    related = neighbours[ids, torch.randint_like(ids, _NEIGHBOURS)]
    return torch.where(chance < share / 4, ids.roll(1, 0), torch.where(chance < share, related, ids))
