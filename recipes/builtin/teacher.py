"""Fine-tune a Hugging Face encoder under DMEM's head, on weakly labelled writings and on rated subjects."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from model_store.dmem import Dmem
from model_store.encoders.hugging_face import HuggingFace
from model_store.tokens import Vocabulary
from recipes.builtin import texts
from recipes.builtin.packing import MASK, Packed
from recipes.builtin.sampling import Sampler
from recipes.builtin.settings import TEACHER_SHARES, Settings
from recipes.builtin.texts import CONDITIONS, VIEWS, Subject, Targets


def schedule(optimiser: torch.optim.Optimizer, steps: int) -> torch.optim.lr_scheduler.LambdaLR:
    return torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / (0.06 * steps), 1 - step / steps))


def train_teacher(
    encoder: HuggingFace, vocabulary: Vocabulary, sampler: Sampler, rated: Sequence[Subject], settings: Settings
) -> Dmem:
    device = encoder.model.device
    model = Dmem(encoder, len(VIEWS), dropout=0.1).to(device).train()
    # Frozen, so that words which training never shows stay where their neighbours are.
    encoder.model.get_input_embeddings().requires_grad_(False)
    groups = [{"params": encoder.parameters()}, {"params": model.head.parameters(), "lr": 1e-3}]
    optimiser = torch.optim.AdamW(groups, settings.teacher_rate, weight_decay=0.01, fused=True)
    rates = schedule(optimiser, settings.teacher_steps)
    histories = [
        ([texts.sentences(texts.without_substitutions(text)) for text in one.texts if text], one.labels["self-harm"])
        for one in rated
        if any(one.texts)
    ]

    def make() -> tuple[list[bytes], list[Targets], list[tuple[int, int]]]:
        drawn, targets = sampler.draw(settings.teacher_batch, TEACHER_SHARES)
        bags = []
        for writings, label in sampler.random.sample(histories, settings.bags):
            bag = sampler.random.sample(writings, min(len(writings), settings.bag_size))
            drawn += [sampler.vary(sampler.excerpt(writing, 120)) for writing in bag]
            targets += [texts.RATED_POSITIVE if label else texts.RATED_CONTROL] * len(bag)
            bags.append((len(bag), label))
        return vocabulary.encode(drawn), targets, bags

    for tokens, targets, bags in sampler.batches(settings.teacher_steps, make):
        packed, wanted = Packed(tokens, device), torch.from_numpy(np.array(targets, np.float32)).to(device)
        hidden = packed.real & (torch.rand(packed.ids.shape, device=device) < settings.masked)
        packed.ids = packed.ids.masked_fill(hidden, MASK)
        logits = model.head(packed.pool(model.head, packed.by_teacher(encoder)))
        shown = logits[settings.teacher_batch :, VIEWS.index("rated/shown")]
        # A rating is of the subject: some writing of a positive shows it, and none of a negative does.
        rating_loss = sum(
            functional.softplus(bag.logsumexp(0) * (-1 if label else 1))
            for bag, (_, label) in zip(shown.split([size for size, _ in bags]), bags, strict=True)
        )
        (view_loss(logits, wanted, settings.blank) + settings.bag_weight * rating_loss / len(bags)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        rates.step()
    return model.eval().requires_grad_(False)


def view_loss(logits: Tensor, wanted: Tensor, blank: float) -> Tensor:
    """An excerpt that shows nothing of its post's community is let go, instead of being learnt by heart."""
    blanks = torch.where(torch.arange(len(VIEWS), device=logits.device) < len(CONDITIONS), blank, 0.0)
    missed = -torch.logaddexp(blanks.log(), (-blanks).log1p() + functional.logsigmoid(logits))
    return (wanted.abs() * torch.where(wanted > 0, missed, functional.softplus(logits))).mean()
