"""A very small pre-norm transformer, meant to be distilled from a larger encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from model_store.encoders import Encoder


class Block(nn.Module):
    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.feed_norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, inner)
        self.down = nn.Linear(inner, width)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        projected = self.query_key_value(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # each [pieces, heads, tokens, width / heads]
        x = x + self.mix(functional.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2))
        states: Tensor = x + self.down(self.up(self.feed_norm(x)).relu_())
        return states


class Compact(Encoder):
    kind = "compact"

    def __init__(self, vocabulary: int, width: int, layers: int, heads: int, inner: int, longest: int) -> None:
        super().__init__()
        self.config = {"vocabulary": vocabulary, "width": width, "layers": layers, "heads": heads, "inner": inner}
        self.config["longest"] = self.longest = longest
        self.width = width
        self.words = nn.Embedding(vocabulary, width)
        self.positions = nn.Parameter(torch.zeros(longest, width))
        self.blocks = nn.ModuleList(Block(width, heads, inner) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.read(self.words(ids) + self.positions[: ids.shape[1]], mask[:, None, None])

    def read(self, x: Tensor, visible: Tensor) -> Tensor:
        """`x` is embedded already. `visible` [pieces, 1, tokens or 1, tokens] says which tokens each one may see."""
        bias = torch.where(visible, 0.0, -torch.inf).to(x.dtype)
        for block in self.blocks:
            x = block(x, bias)
        states: Tensor = self.norm(x)
        return states
