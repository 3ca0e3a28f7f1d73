"""The AWD-LSTM as it is served. Shapes: P tokens of a batch packed step by step, N pieces, H a direction's units."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from model_store.encoders import Encoder
from model_store.encoders.awd_lstm import AwdLstm, mirrored

_ROWS = 256  # of inputs projected at once: enough for a product to run at full speed, and few enough to stay in cache


class _Served(Encoder):
    def __init__(self, trained: AwdLstm) -> None:
        super().__init__()
        self.width, self.longest, self.words = trained.width, trained.longest, trained.words

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        grid = torch.arange(ids.numel(), device=ids.device).view_as(ids)
        places = pack_padded_sequence(grid, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        states = self.states(ids.flatten()[places.data], places, mask)
        return states.new_zeros(ids.numel(), self.width).index_copy_(0, places.data, states).unflatten(0, ids.shape)

    def states(self, ids: Tensor, places: PackedSequence, mask: Tensor) -> Tensor:
        """[P] -> [P, width]. `places` says where each token stands in the flattened batch."""
        raise NotImplementedError


class Aligned(_Served):
    """For a GPU, whose tensor cores want sizes that are multiples of 8. The added units' states are always zero."""

    def __init__(self, trained: AwdLstm) -> None:
        super().__init__(trained)
        self.layers = nn.ModuleList()
        for depth, directions in enumerate(trained.weights()):
            padded = [_padded(weights, halves=2 if depth else 1) for weights in directions]
            layer = nn.LSTM(padded[0][0].shape[1], padded[0][1].shape[1], bidirectional=True).requires_grad_(False)
            for weight, value in zip(layer.parameters(), [*padded[0], *padded[1]], strict=True):
                weight.copy_(value)
            self.layers.append(layer.eval())
        if (device := self.words.weight.device).type == "cuda":
            self.layers.to(device, torch.half)
            self.gpu_batch = min(2**19, torch.cuda.get_device_properties(device).total_memory // 80_000)

    def states(self, ids: Tensor, places: PackedSequence, mask: Tensor) -> Tensor:
        x = _aligned(self.words(ids).to(next(self.layers.parameters()).dtype), -1)
        packed = PackedSequence(x, places.batch_sizes)
        with torch.autocast(x.device.type, enabled=False):
            for layer in self.layers:
                packed = layer(packed)[0]
        return packed.data.unflatten(1, (2, -1))[..., : self.width // 2].flatten(1)


def _aligned(values: Tensor, dim: int) -> Tensor:
    return functional.pad(values.movedim(dim, -1), (0, -values.shape[dim] % 8)).movedim(-1, dim)


def _padded(weights: Sequence[Tensor], halves: int) -> list[Tensor]:
    incoming, recurrent, *biases = (_aligned(weight.unflatten(0, (4, -1)), 1).flatten(0, 1) for weight in weights)
    return [_aligned(incoming.unflatten(1, (halves, -1)), 2).flatten(1), _aligned(recurrent, 1), *biases]


class _Bytes:
    """A linear layer in 8-bit integers. Each row of the input has a scale of its own, so no piece affects another."""

    def __init__(self, weight: Tensor) -> None:
        # With weights of 7 bits, the 16-bit sums of a processor without VNNI cannot overflow.
        self.steps = weight.abs().amax(1).clamp(1e-12) / 64
        self.packed = torch.ops.onednn.qlinear_prepack((weight / self.steps[:, None]).round().to(torch.int8), None)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, x: Tensor) -> Tensor:
        scales = x.abs().amax(1, keepdim=True).clamp_(1e-12).div_(127)
        rounded = (x / scales).add_(128.5).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, self.packed, self.steps, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return product.mul_(scales)


class Quantised(_Served):
    """For an x86 processor with AVX2 or later."""

    cpu_batch = 16_384

    def __init__(self, trained: AwdLstm) -> None:
        super().__init__(trained)
        self.directions = [
            [(_Bytes(incoming) if depth else incoming, _Bytes(recurrent), a + b) for incoming, recurrent, a, b in layer]
            for depth, layer in enumerate(trained.weights())
        ]

    def states(self, ids: Tensor, places: PackedSequence, mask: Tensor) -> Tensor:
        sizes, forwards = places.batch_sizes.tolist(), torch.arange(len(ids))
        packed_at = torch.zeros(mask.shape, dtype=torch.long).put_(places.data, forwards)
        backwards = packed_at.gather(1, mirrored(mask)).take(places.data)
        words, nth = ids.unique(return_inverse=True)
        x = self.words(words)
        for layer in self.directions:
            halves = []
            for (incoming, recurrent, bias), order in zip(layer, (forwards, backwards), strict=True):
                if isinstance(incoming, Tensor):
                    # The first layer's input depends on the word alone, and a batch holds few distinct words.
                    table = functional.linear(x, incoming, bias)
                    inputs = (table.index_select(0, rows) for rows in nth[order].split(sizes))
                else:
                    inputs = _projected(x, order, sizes, incoming, bias)
                halves.append(_recur(inputs, recurrent).index_select(0, order))
            x = torch.cat(halves, 1)
        return x


def _projected(x: Tensor, order: Tensor, sizes: list[int], incoming: _Bytes, bias: Tensor) -> Iterator[Tensor]:
    """The input's part of the gates, step by step."""
    ahead, start = torch.empty(0), 0
    for size in sizes:
        if len(ahead) < size:
            ahead = incoming(x.index_select(0, order[start : start + size * -(-_ROWS // size)])).add_(bias)
        yield ahead[:size]
        ahead, start = ahead[size:], start + size


def _recur(inputs: Iterator[Tensor], recurrent: _Bytes) -> Tensor:
    """Each step's [N, 4H] gates from the input -> [P, H]. The pieces that have ended are the last rows."""
    states: list[Tensor] = []
    for gates in inputs:
        if states:
            gates += recurrent(states[-1][: len(gates)])
        else:
            cell = gates.new_zeros(len(gates), gates.shape[1] // 4)
        admit, keep, new, show = gates.chunk(4, 1)
        cell = cell[: len(gates)].mul_(keep.sigmoid_()).addcmul_(admit.sigmoid_(), new.tanh_())
        states.append(cell.tanh().mul_(show.sigmoid_()))
    return torch.cat(states)
