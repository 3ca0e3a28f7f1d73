"""Batches of passages of like length, and the schedule that every model is trained on."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from model_store.tokens import TOKEN, Vocabulary


def tokenised(vocabulary: Vocabulary, texts: list[str], longest: int) -> list[np.ndarray]:
    return [np.frombuffer(tokens or bytes(TOKEN.itemsize), TOKEN)[:longest] for tokens in vocabulary.encode(texts)]


def by_length(rows: np.ndarray, lengths: np.ndarray, tokens: int, random: np.random.Generator) -> list[np.ndarray]:
    """`rows` in batches of about that many tokens, in random order."""
    rows = rows[np.argsort(lengths[rows] + 2 * random.random(len(rows)))]
    turns = np.cumsum(lengths[rows] + 2) // tokens
    batches = np.split(rows, np.flatnonzero(np.diff(turns)) + 1)
    return [batches[nth] for nth in random.permutation(len(batches))]


def padded(tokens: list[np.ndarray]) -> tuple[Tensor, Tensor]:
    """-> ids and mask."""
    ids = pad_sequence([torch.tensor(one, dtype=torch.long) for one in tokens], batch_first=True)
    return ids, torch.arange(ids.shape[1]) < torch.tensor([len(one) for one in tokens])[:, None]


def take_step(optimiser: torch.optim.Optimizer, rate: float, progress: float) -> None:
    """The rate rises for the first twentieth of training, and then falls to nothing."""
    for group in optimiser.param_groups:
        group["lr"] = rate * min(20 * progress + 0.01, (1 - progress) / 0.95)
        torch.nn.utils.clip_grad_norm_(group["params"], 1.0)
    optimiser.step()
    optimiser.zero_grad()
