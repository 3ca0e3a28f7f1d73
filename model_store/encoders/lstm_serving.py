"""The AWD-LSTM on a CPU, with its loop written out so that its matrix products can be rounded.

Shapes: P tokens of a batch packed step by step, N pieces, H a direction's units.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from model_store.encoders import Encoder
from model_store.encoders.products import Product, exact

# By layer and direction: the input and recurrent weights, then their biases.
LstmWeights = list[list[list[Tensor]]]

_ROWS = 256  # of inputs projected at once: enough for a product to run at full speed, and few enough to stay in cache
WORTH_ROUNDING = 2**19  # weights in a matrix. For a smaller one, rounding its input costs more than it saves.


class CpuLstm(Encoder):
    """Gives the states of a trained `AwdLstm`, and cannot train. Nothing is rounded but by `product`."""

    cpu_batch = 16_384

    def __init__(
        self, words: nn.Embedding, weights: LstmWeights, longest: int, product: Callable[[Tensor], Product]
    ) -> None:
        super().__init__()
        self.words, self.width, self.longest = words, words.embedding_dim, longest
        self.units = [layer[0][1].shape[1] for layer in weights]
        # A sigmoid is far quicker than a tanh, and tanh(x) = 2 sigmoid(2x) - 1.
        doubled = [[[_double_cell_gate(one) for one in direction] for direction in layer] for layer in weights]

        def rounded(weight: Tensor) -> Product:
            return product(weight) if weight.numel() >= WORTH_ROUNDING else exact(weight)

        self.layers = [
            [
                ((rounded if depth else exact)(incoming), a + b, rounded(recurrent))
                for incoming, recurrent, a, b in layer
            ]
            for depth, layer in enumerate(doubled)
        ]

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        grid = torch.arange(ids.numel()).view_as(ids)
        places = pack_padded_sequence(grid, mask.sum(1), batch_first=True, enforce_sorted=False)
        states = self._states(ids.flatten()[places.data], places, mask)
        return states.new_zeros(ids.numel(), self.width).index_copy_(0, places.data, states).view(*ids.shape, -1)

    def _states(self, ids: Tensor, places: PackedSequence, mask: Tensor) -> Tensor:
        """[P] -> [P, width]. `places` says where each token stands in the flattened batch."""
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


def mirrored(mask: Tensor) -> Tensor:
    """[N, T] positions that reverse each row's tokens and leave its padding where it is."""
    places = torch.arange(mask.shape[1], device=mask.device)
    return torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)


def _double_cell_gate(weight: Tensor) -> Tensor:
    input_gate, forget_gate, cell_gate, output_gate = weight.chunk(4)
    return torch.cat([input_gate, forget_gate, 2 * cell_gate, output_gate])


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
        input_gate, forget_gate, cell_gate, output_gate = recurrent(state[:size], gates).sigmoid_().chunk(4, 1)
        twice_cell = twice_cell[:size].mul_(forget_gate).addcmul_(input_gate, cell_gate.sub_(0.5), value=4)
        state = twice_cell.sigmoid().sub_(0.5).mul_(output_gate).mul_(2)
        out.index_copy_(0, order[start : start + size], state)
        start += size
