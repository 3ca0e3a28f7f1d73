"""DMEM (Ragheb et al., eRisk 2019): attention, max and mean pooling over token states, then a small classifier.

All three poolings merge exactly, so a text is encoded once into a `Summary`, and a window is the merge of its
writings' summaries. Shapes: N texts, T tokens, D the encoder's width, C conditions, H hidden units.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from model_store.encoders import Encoder
from model_store.tokens import Ints, Pieces, cut, runs

Mapper = Callable[[Callable[[slice], "Summary"], Iterable[slice]], Iterable["Summary"]]


class Summary(NamedTuple):
    """The mean and attended parts are kept after the classifier's first layer, which is linear, to save space."""

    peak: Tensor  # [N, D]
    mean: Tensor  # [N, C, H]
    attended: Tensor  # [N, C, H]
    log_tokens: Tensor  # [N, 1], the weight of `mean` in a merge
    log_attention: Tensor  # [N, C], the weight of `attended`: the log-sum-exp of the attention scores

    @staticmethod
    def joined(parts: Iterable["Summary"]) -> "Summary":
        return Summary(*map(torch.cat, zip(*parts, strict=True)))

    def take(self, rows: Tensor) -> "Summary":
        return Summary(*(part.index_select(0, rows) for part in self))

    def merge(self, owners: Tensor, count: int) -> "Summary":
        """Pool the rows that share an owner, as if their tokens had been pooled together."""
        mean, log_tokens = _weighted_mean(self.mean, self.log_tokens, owners, count)
        attended, log_attention = _weighted_mean(self.attended, self.log_attention, owners, count)
        return Summary(_maximum(self.peak, owners, count), mean, attended, log_tokens, log_attention)

    def windows(self, first: Ints, last: Ints) -> "Summary":
        """The merge of rows `first[i]` to `last[i]`, both included, for each i."""
        sizes = last - first + 1
        rows, owners = runs(first, sizes), np.repeat(np.arange(len(last)), sizes)
        device = self.peak.device
        return self.take(torch.from_numpy(rows).to(device)).merge(torch.from_numpy(owners).to(device), len(last))


def _maximum(values: Tensor, owners: Tensor, count: int) -> Tensor:
    empty = values.new_zeros(count, values.shape[1])
    return empty.scatter_reduce(0, owners[:, None].expand_as(values), values, "amax", include_self=False)


def _weighted_mean(values: Tensor, log_weights: Tensor, owners: Tensor, count: int) -> tuple[Tensor, Tensor]:
    top = _maximum(log_weights.detach(), owners, count)
    weights = (log_weights - top[owners]).exp()
    total = torch.zeros_like(top).index_add_(0, owners, weights)
    shares = (weights / total[owners])[..., None]
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, owners, values * shares), top + total.log()


class Head(nn.Module):
    """One attention vector and one classifier for each condition."""

    def __init__(self, width: int, conditions: int, hidden: int = 100, dropout: float = 0.4) -> None:
        super().__init__()
        self.shape = (conditions, hidden)
        self.attention = nn.Linear(width, conditions, bias=False)
        # The paper's hidden layer over [attended, peak, mean], as its three blocks.
        self.from_attended = nn.Parameter(torch.randn(conditions, width, hidden) * (3 * width) ** -0.5)
        self.from_peak = nn.Linear(width, conditions * hidden)
        self.from_mean = nn.Linear(width, conditions * hidden, bias=False)
        self.dropout = nn.Dropout(dropout)
        self.out = nn.Parameter(torch.randn(conditions, hidden) * hidden**-1.0)
        self.out_bias = nn.Parameter(torch.zeros(conditions))

    def pool(self, states: Tensor, mask: Tensor) -> Summary:
        """[N, T, D] -> one summary a row. Always in full precision, so that merges stay exact."""
        with torch.autocast(states.device.type, enabled=False):
            states, padding = states.float(), torch.where(mask, 0.0, -torch.inf)
            scores = self.attention(states).transpose(1, 2) + padding[:, None]  # [N, C, T]
            # The mean is attention with equal scores, so one product serves both.
            pooled = torch.cat([padding[:, None], scores], 1).softmax(-1) @ states  # [N, 1 + C, D]
            return Summary(
                peak=(states + padding[..., None]).amax(1),
                mean=self.from_mean(pooled[:, 0]).unflatten(-1, self.shape),
                attended=torch.einsum("ncd,cdh->nch", pooled[:, 1:], self.from_attended),
                log_tokens=mask.sum(1, keepdim=True).log(),
                log_attention=scores.logsumexp(-1),
            )

    def forward(self, summary: Summary) -> Tensor:
        """-> [N, C] log-odds. Their sigmoid is the paper's softmax over two classes."""
        hidden = summary.attended + self.from_peak(summary.peak).unflatten(-1, self.shape) + summary.mean
        logits: Tensor = (self.dropout(hidden.relu()) * self.out).sum(-1) + self.out_bias
        return logits


class Padded:
    """Pieces moved to a device. Index it with a slice of the pieces to get them as a padded batch."""

    def __init__(self, pieces: Pieces, device: torch.device) -> None:
        self.pieces = pieces
        self.tokens, self.starts, self.lengths, self.owners = (
            torch.from_numpy(part).to(device) for part in (pieces.tokens, pieces.starts, pieces.lengths, pieces.owners)
        )

    def __getitem__(self, run: slice) -> tuple[Tensor, Tensor]:
        """-> ids and mask, both [pieces, T]."""
        steps = torch.arange(int(self.pieces.lengths[run][-1]), device=self.tokens.device)
        mask = steps < self.lengths[run, None]
        return self.tokens[self.starts[run, None] + steps * mask].long(), mask


class Dmem(nn.Module):
    """An encoder and a head: `summarise` texts, merge the summaries of a window, and give the result to `head`."""

    def __init__(self, encoder: Encoder, conditions: int, hidden: int = 100, dropout: float = 0.4) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = Head(encoder.width, conditions, hidden, dropout)

    @property
    def device(self) -> torch.device:
        return self.head.out.device

    def summarise(self, texts: Sequence[bytes], budget: int, each: Mapper = map, cores: int = 1) -> Summary:
        """One summary for each of `texts`, none of them empty, encoding at most `budget` tokens at a time.

        `each` maps the encoder over the batches: pass a thread pool's `map` to spread them over that many `cores`.
        """
        pieces = cut(texts, self.encoder.longest)
        padded = Padded(pieces, self.device)

        def encode(run: slice) -> Summary:
            ids, mask = padded[run]
            return self.head.pool(self.encoder(ids, mask), mask)

        # Every batch reads all the weights. So few pieces, as on a live stream, make just one batch for each core.
        few = self.encoder.skips_padding and len(pieces.lengths) * pieces.lengths[-1] <= 2 * self.encoder.cpu_batch
        parts = list(each(encode, pieces.shares(cores) if few else pieces.batches(budget)))[::-1]
        return Summary.joined(parts).merge(padded.owners, len(texts))

    def attention(self, text: bytes) -> Iterator[Tensor]:
        """The attention scores of a text, piece by piece in reading order, each [T, C]."""
        pieces = cut([text], self.encoder.longest)
        padded = Padded(pieces, self.device)
        for index in np.argsort(pieces.starts):
            yield self.head.attention(self.encoder(*padded[slice(index, index + 1)])[0].float())
