"""The AWD-LSTM as it is served. Shapes: P tokens of a batch packed step by step, N pieces, H a direction's units."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from model_store.encoders import Encoder
from model_store.encoders.awd_lstm import AwdLstm, mirrored
from model_store.encoders.products import Product, exact

_ROWS = 256  # of inputs projected at once: enough for a product to run at full speed, and few enough to stay in cache
WORTH_ROUNDING = 2**19  # weights. For fewer, converting to and fro takes longer than the product saves.


class _Served(Encoder):
    def __init__(self, trained: AwdLstm) -> None:
        super().__init__()
        self.width, self.longest, self.words = trained.width, trained.longest, trained.words

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        grid = torch.arange(ids.numel(), device=ids.device).view_as(ids)
        places = pack_padded_sequence(grid, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        states = self.states(ids.flatten()[places.data], places, mask)
        return states.new_zeros(ids.numel(), self.width).index_copy_(0, places.data, states).view(*ids.shape, -1)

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
        return torch.unflatten(packed.data, 1, (2, -1))[..., : self.width // 2].flatten(1)


def _aligned(values: Tensor, dim: int) -> Tensor:
    return functional.pad(values.movedim(dim, -1), (0, -values.shape[dim] % 8)).movedim(-1, dim)


def _padded(weights: Sequence[Tensor], halves: int) -> list[Tensor]:
    incoming, recurrent, *biases = (
        _aligned(torch.unflatten(weight, 0, (4, -1)), 1).flatten(0, 1) for weight in weights
    )
    return [_aligned(torch.unflatten(incoming, 1, (halves, -1)), 2).flatten(1), _aligned(recurrent, 1), *biases]


class Stepped(_Served):
    """For a CPU. Only the products are rounded, and only as `product` rounds them."""

    cpu_batch = 16_384

    def __init__(self, trained: AwdLstm, product: Callable[[Tensor], Product]) -> None:
        super().__init__(trained)
        self.units = [layer[0][1].shape[1] for layer in trained.weights()]
        # A sigmoid is far quicker than a tanh, and tanh(x) = 2 sigmoid(2x) - 1.
        doubled = [[[_double_third_gate(one) for one in weights] for weights in layer] for layer in trained.weights()]

        def rounded(weight: Tensor) -> Product:
            return product(weight) if weight.numel() >= WORTH_ROUNDING else exact(weight)

        self.layers = [
            [
                ((rounded if depth else exact)(incoming), a + b, rounded(recurrent))
                for incoming, recurrent, a, b in layer
            ]
            for depth, layer in enumerate(doubled)
        ]

    def states(self, ids: Tensor, places: PackedSequence, mask: Tensor) -> Tensor:
        sizes, forwards = places.batch_sizes.tolist(), torch.arange(len(ids))
        packed_at = torch.zeros(mask.shape, dtype=torch.long).put_(places.data, forwards)
        orders = (forwards, packed_at.gather(1, mirrored(mask)).take(places.data))
        words, nth = torch.unique(ids, return_inverse=True)
        x: Tensor = self.words(words)
        for depth, layer in enumerate(self.layers):
            both = torch.empty(len(ids), 2, self.units[depth])
            for (incoming, bias, recurrent), order, out in zip(layer, orders, both.unbind(1), strict=True):
                if depth:
                    inputs = _projected(x, order, sizes, incoming, bias)
                else:
                    # The first layer's input depends on the word alone, and a batch holds few distinct words.
                    table = incoming(x, bias)
                    inputs = (table.index_select(0, rows) for rows in torch.split(nth[order], sizes))
                _recur(inputs, recurrent, order, out)
            x = both.flatten(1)
        return x


def _double_third_gate(weight: Tensor) -> Tensor:
    admit, keep, new, show = weight.chunk(4)
    return torch.cat([admit, keep, 2 * new, show])


def _projected(x: Tensor, order: Tensor, sizes: list[int], incoming: Product, bias: Tensor) -> Iterator[Tensor]:
    """The input's part of the gates, step by step."""
    ahead, start = torch.empty(0), 0
    for size in sizes:
        if len(ahead) < size:
            ahead = incoming(x.index_select(0, order[start : start + size * -(-_ROWS // size)]), bias)
        yield ahead[:size]
        ahead, start = ahead[size:], start + size


def _recur(inputs: Iterator[Tensor], recurrent: Product, order: Tensor, out: Tensor) -> None:
    """Takes each step's [N, 4H] gates from the input, and fills `out` [P, H]. Pieces that end are the last rows."""
    start = 0
    for gates in inputs:
        size = len(gates)
        if not start:
            state, twice_cell = gates.new_zeros(2, size, out.shape[1])
        admit, keep, new, show = recurrent(state[:size], gates).sigmoid_().chunk(4, 1)
        twice_cell = twice_cell[:size].mul_(keep).addcmul_(admit, new.sub_(0.5), value=4)
        state = twice_cell.sigmoid().sub_(0.5).mul_(show).mul_(2)
        out.index_copy_(0, order[start : start + size], state)
        start += size
