"""Fine-tune a Hugging Face encoder under DMEM's head, on weakly labelled writings and on rated subjects."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from model_store.dmem import Dmem
from model_store.encoders.hugging_face import HuggingFace
from model_store.scorer import mixed_precision
from model_store.tokens import TOKEN, Vocabulary
from recipes.builtin.sampling import Sampler
from recipes.builtin.settings import Settings
from recipes.builtin.texts import CONDITIONS, Post, Subject, sentences, without_substitutions

MASK = 103  # BERT's id of [MASK]
NO_LIMIT = 10**9


def schedule(optimiser: torch.optim.Optimizer, steps: int) -> torch.optim.lr_scheduler.LambdaLR:
    return torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / (0.06 * steps), 1 - step / steps))


def train_teacher(
    encoder: HuggingFace,
    vocabulary: Vocabulary,
    posts: Sequence[Post],
    rated: Sequence[Subject],
    settings: Settings,
    device: torch.device,
) -> Dmem:
    model = Dmem(encoder, len(CONDITIONS), dropout=0.1).to(device).train()
    # Frozen, so that words which training never shows stay where their neighbours are.
    encoder.model.get_input_embeddings().requires_grad_(False)
    groups = [{"params": encoder.parameters()}, {"params": model.head.parameters(), "lr": 1e-3}]
    optimiser = torch.optim.AdamW(groups, settings.teacher_rate, weight_decay=0.01, fused=True)
    rates = schedule(optimiser, settings.teacher_steps)
    sampler, noise = Sampler(posts, settings.teacher_shares, settings.seed), np.random.default_rng(settings.seed)
    histories = [
        ([sentences(without_substitutions(text)) for text in one.texts if text], one.labels["self-harm"])
        for one in rated
    ]
    for _ in range(settings.teacher_steps):
        texts, targets = sampler.draw(settings.teacher_batch)
        bags = sampler.random.sample(histories, settings.bags)
        drawn = [sampler.random.sample(writings, min(len(writings), settings.bag_size)) for writings, _ in bags]
        texts += [sampler.vary(sampler.excerpt(writing, 150)) for bag in drawn for writing in bag]
        tokens = [_masked(text, settings.teacher_noise, noise) for text in vocabulary.encode(texts)]
        with mixed_precision(device, torch.bfloat16):
            summary = model.summarise(tokens, NO_LIMIT)
        own, *in_bags = model.head(summary).split([len(targets), *map(len, drawn)])

        wanted = torch.tensor(np.array(targets, np.float32), device=device)
        known = ~wanted.isnan()
        loss = functional.binary_cross_entropy_with_logits(own, wanted.nan_to_num(), known.float())
        # A rating is of the subject: some writing of a positive shows it, and none of a negative does.
        strongest = torch.stack([bag.logsumexp(0) for bag in in_bags])
        ratings = torch.tensor([float(label) for _, label in bags], device=device)
        risk = strongest[:, CONDITIONS.index("self-harm")] - settings.bag_offset
        loss = loss + settings.bag_weight * functional.binary_cross_entropy_with_logits(risk, ratings)
        # Those forums are not about eating, and their support for others must not read as the writer's own trouble.
        loss = loss + 0.02 * functional.softplus(strongest[:, CONDITIONS.index("anorexia")]).mean()

        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        rates.step()
    return model.eval().requires_grad_(False)


def _masked(text: bytes, share: float, noise: np.random.Generator) -> bytes:
    ids = np.frombuffer(text or TOKEN.type(MASK).tobytes(), TOKEN)
    return np.where(noise.random(len(ids)) < share, MASK, ids).astype(TOKEN).tobytes()
