"""The paper's encoder: an embedding and three Bi-LSTM layers, with the dropouts of AWD-LSTM (Merity et al., 2018).

Shapes: N pieces, T tokens. A direction's hidden size is half of its layer's.
"""

import warnings
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from model_store.encoders import Encoder
from model_store.encoders.lstm_serving import CpuLstm, LstmWeights, mirrored
from model_store.encoders.products import quickest_product

# Weight drop and input dropout are the paper's. It leaves the others unstated, so they are ULMFiT's.
WEIGHT_DROP, INPUT_DROPOUT, WORD_DROPOUT, HIDDEN_DROPOUT = 0.2, 0.25, 0.02, 0.15
_GPU_BYTES_PER_TOKEN = 80_000


class AwdLstm(Encoder):
    kind = "awd-lstm"

    def __init__(
        self,
        vocabulary: int,
        width: int = 400,
        hidden: int = 1150,
        longest: int = 4096,
        int8_error: float | None = None,
    ) -> None:
        """`int8_error` is how far 8-bit products move the trained model's log-odds, where that has been measured."""
        super().__init__()
        self.config = {"vocabulary": vocabulary, "width": width, "hidden": hidden, "longest": longest}
        self.config["int8_error"] = int8_error
        self.width, self.longest = width, longest
        self.words = nn.Embedding(vocabulary, width)
        nn.init.uniform_(self.words.weight, -0.1, 0.1)
        sizes = pairwise((width, hidden, hidden, width))
        self.layers = nn.ModuleList(nn.LSTM(wide, out // 2, bidirectional=True) for wide, out in sizes)
        for depth, directions in enumerate(self.weights()):
            for side, (incoming, _, *biases) in enumerate(directions):
                # PyTorch's default weights are so small that little reaches the third layer, and learning stalls.
                nn.init.normal_(incoming, std=2 / (hidden // 2) ** 0.5 if depth else 5 / width**0.5)
                # Pretraining keeps the two directions apart. The weights that link them start at zero, so that
                # joining the directions afterwards changes no state.
                for unused in (*biases, incoming.detach().chunk(2, 1)[1 - side]) if depth else biases:
                    nn.init.zeros_(unused)

    def weights(self) -> LstmWeights:
        return [layer.all_weights for layer in self.layers]  # type: ignore[misc]

    def forward(self, ids: Tensor, mask: Tensor, apart: bool = False) -> Tensor:
        """With `apart`, the first half of a state depends on no later token, and the second on no earlier one."""
        # Reversing each row within its length keeps padding last in both directions, so nothing needs packing.
        mirror = mirrored(mask)[..., None]
        x: Tensor = self.words(ids)
        if self.training:
            x = x * functional.dropout(x.new_ones(self.words.num_embeddings, 1), WORD_DROPOUT)[ids]
        for depth, (forward, backward) in enumerate(self.weights()):
            x = locked_dropout(x, HIDDEN_DROPOUT if depth else INPUT_DROPOUT, self.training)
            half = x.shape[-1] // 2
            left, right = (slice(half), slice(half, None)) if apart and depth else (slice(None), slice(None))
            ahead = self._run(x, left, forward)
            behind = self._run(x.gather(1, mirror.expand_as(x)), right, backward)
            x = torch.cat([ahead, behind.gather(1, mirror.expand_as(behind))], -1)
        return x

    @torch.no_grad()
    def for_serving(self) -> Encoder:
        if (device := self.words.weight.device).type == "cuda":
            self.gpu_batch = min(2**19, torch.cuda.get_device_properties(device).total_memory // _GPU_BYTES_PER_TOKEN)
            return self
        return CpuLstm(self.words, self.weights(), self.longest, quickest_product(self.config["int8_error"]))

    def _run(self, x: Tensor, columns: slice, weights: list[Tensor]) -> Tensor:
        incoming, recurrent, *biases = weights
        used = [incoming[:, columns].contiguous(), functional.dropout(recurrent, WEIGHT_DROP, self.training), *biases]
        zeros = x.new_zeros(1, len(x), recurrent.shape[1])
        with warnings.catch_warnings():
            # cuDNN warns that the weights are not in one block of memory. Weight drop makes new ones on every call.
            warnings.filterwarnings("ignore", "RNN module weights")
            x = x[..., columns].contiguous()
            return torch.lstm(x, (zeros, zeros), used, True, 1, 0.0, torch.is_grad_enabled(), False, True)[0]


def locked_dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """Drops the same units at every token of a piece."""
    return x * functional.dropout(x.new_ones(len(x), 1, x.shape[2]), rate) if training else x
