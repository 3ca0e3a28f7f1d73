"""Many pieces to a row, unseen by each other. A training step is then one pass, where a GPU would wait on five."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from model_store.dmem import Head, Summary
from model_store.encoders.compact import Compact
from model_store.encoders.hugging_face import HuggingFace
from model_store.scorer import mixed_precision
from model_store.tokens import cut
from recipes.builtin.settings import STUDENT

CLS, SEP, MASK = 101, 102, 103  # BERT's ids
_ROW = STUDENT["longest"] + 2


class Packed:
    def __init__(self, texts: Sequence[bytes], device: torch.device) -> None:
        pieces = cut([text or np.int32(MASK).tobytes() for text in texts], STUDENT["longest"])
        slots = _slots((pieces.lengths + 2).tolist())
        piece = np.repeat(np.arange(len(slots)), pieces.lengths)
        nth = np.arange(len(piece)) - (np.cumsum(pieces.lengths) - pieces.lengths)[piece]
        grid = np.zeros((3, (slots.max() // _ROW + 1) * _ROW), np.int64)
        grid[:, slots[piece] + 1 + nth] = pieces.tokens[pieces.starts[piece] + nth], nth + 1, piece + 1
        # The special tokens take their piece's number with a minus, as only the teacher reads them.
        grid[0, slots], grid[2, slots] = CLS, -1 - np.arange(len(slots))
        ends = slots + pieces.lengths + 1
        grid[0, ends], grid[1, ends], grid[2, ends] = SEP, pieces.lengths + 1, grid[2, slots]
        self.ids, self.places, self.piece = torch.from_numpy(grid).to(device).view(3, -1, _ROW)
        self.slots, self.lengths, self.owners = torch.from_numpy(np.stack([slots, pieces.lengths, pieces.owners])).to(
            device
        )
        self.real, self.count, self.device = self.piece > 0, len(texts), device

    def by_teacher(self, encoder: HuggingFace) -> Tensor:
        inputs = {"input_ids": self.ids, "position_ids": self.places, "token_type_ids": torch.zeros_like(self.ids)}
        with mixed_precision(self.device, torch.bfloat16):
            return encoder.model(**inputs, attention_mask=_together(self.piece.abs()))[0]

    def by_student(self, encoder: Compact, words: Tensor) -> Tensor:
        positions = encoder.positions.index_select(0, ((self.places - 1) * self.real).flatten())
        embedded = (words.index_select(0, self.ids.flatten()) + positions).unflatten(0, self.ids.shape)
        with mixed_precision(self.device, torch.bfloat16):
            return encoder.read(embedded, _together(self.piece))

    def pool(self, head: Head, states: Tensor) -> Summary:
        """One summary for each text."""
        steps = torch.arange(STUDENT["longest"], device=self.device)
        rows = (self.slots[:, None] + 1 + steps) % self.ids.numel()
        padded = states.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)
        return head.pool(padded, steps < self.lengths[:, None]).merge(self.owners, self.count)


def _together(piece: Tensor) -> Tensor:
    return (piece[:, :, None] == piece[:, None, :])[:, None]


def _slots(sizes: list[int]) -> np.ndarray:
    """Where each of these ascending sizes starts: a row takes the longest that are left, then the shortest."""
    slots, low, high, row = [0] * len(sizes), 0, len(sizes) - 1, 0
    while low <= high:
        used = 0
        while low <= high and used + sizes[high] <= _ROW:
            slots[high], used, high = row + used, used + sizes[high], high - 1
        while low <= high and used + sizes[low] <= _ROW:
            slots[low], used, low = row + used, used + sizes[low], low + 1
        row += _ROW
    return np.array(slots)
