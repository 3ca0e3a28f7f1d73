"""A pretrained BERT or MPNet from the Hugging Face hub, frozen, with low-rank adapters (LoRA) on its top layers.

Only the adapters are parameters, so only they go into a bundle. The forward pass is written out because importing
transformers takes seconds, and because training runs the frozen layers once and keeps their states.
"""

import json
import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from model_store.encoders import Encoder
from model_store.encoders.products import packed_linear
from model_store.hub import hub_file

# Each architecture's names for a layer's query, key, value, mixing and attention norm, and its first position.
_BERT = ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
_MPNET = ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm")
_ARCHITECTURES = {"bert": (_BERT, 0), "xlm-roberta": (_BERT, 2), "mpnet": (_MPNET, 2)}
_LONGEST = 126


def product_type(device: torch.device) -> torch.dtype:
    """The type of the matrix products. On a CPU, bfloat16 is several times quicker if it is built in, else slower."""
    if device.type == "cuda":
        return torch.half
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class AdaptedLinear(nn.Module):
    """x @ (weight + up @ down).T + bias, of which only `up` and `down` learn. With a rank of 0 nothing does."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor, rank: int) -> None:
        super().__init__()
        self.register_buffer("weight", weight, persistent=False)
        self.register_buffer("bias", bias, persistent=False)
        self.rank = rank
        self.packed: Callable[[Tensor], Tensor] | None = None
        if rank:
            self.down = nn.Parameter(torch.randn(rank, weight.shape[1]) * weight.shape[1] ** -0.5)
            self.up = nn.Parameter(torch.zeros(weight.shape[0], rank))

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.bias.dtype)
        if self.packed:
            return self.packed(x)
        out = functional.linear(x, self.weight, self.bias)
        if self.rank:
            out = out + functional.linear(functional.linear(x, self.down.to(x.dtype)), self.up.to(x.dtype))
        return out

    def fold_adapter(self) -> None:
        if self.rank:
            self.weight, self.rank = torch.addmm(self.weight, self.up.detach(), self.down.detach()), 0

    def pack(self) -> None:
        self.packed = packed_linear(self.weight, self.bias)
        del self.weight


class Unpadded(NamedTuple):
    """How a list of just the real tokens relates to the padded layout, which attention needs."""

    real: Tensor  # [real tokens]: where each is in the flattened padded layout
    padded: Tensor  # [pieces, tokens + 2]: where each is in the list. Padding repeats its piece's last token


class Layer(nn.Module):
    def __init__(self, weights: dict[str, Tensor], names: tuple[str, ...], heads: int, eps: float, rank: int) -> None:
        super().__init__()

        def linear(*parts: str) -> AdaptedLinear:
            weight, bias = ([weights[f"{part}.{kind}"] for part in parts] for kind in ("weight", "bias"))
            return AdaptedLinear(torch.cat(weight) if parts[1:] else weight[0], torch.cat(bias), rank)

        *projections, mix, attention_norm = (f"attention.{name}" for name in names)
        self.heads = heads
        self.query_key_value, self.mix = linear(*projections), linear(mix)
        self.up, self.down = linear("intermediate.dense"), linear("output.dense")
        self.attention_norm = FrozenNorm(weights, attention_norm, eps)
        self.feed_norm = FrozenNorm(weights, "output.LayerNorm", eps)

    def forward(self, x: Tensor, bias: Tensor, unpadded: Unpadded | None = None) -> Tensor:
        """`x` is [pieces, tokens, width], or [real tokens, width] if `unpadded`.

        It stays in float32 from layer to layer, so that rounding does not build up.
        """
        projected = self.query_key_value(x)
        projected = functional.embedding(unpadded.padded, projected) if unpadded else projected
        query, key, value = projected.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2)
        attended = attended.flatten(0, 1).index_select(0, unpadded.real) if unpadded else attended
        x = self.attention_norm(x + self.mix(attended))
        states: Tensor = self.feed_norm(x + self.down(functional.gelu(self.up(x))))
        return states


class FrozenNorm(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, weights: dict[str, Tensor], name: str, eps: float) -> None:
        super().__init__()
        self.register_buffer("weight", weights[f"{name}.weight"], persistent=False)
        self.register_buffer("bias", weights[f"{name}.bias"], persistent=False)
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, self.weight.shape, self.weight, self.bias, self.eps)


class Adapted(Encoder):
    kind = "adapted"
    longest = _LONGEST
    cpu_batch = 1024
    gpu_batch = 32_768
    words: Tensor
    positions: Tensor
    distances: Tensor

    def __init__(
        self, repository: str, revision: str, frozen: int, tuned: int, rank: int, marks: tuple[int, int]
    ) -> None:
        """The model's first `frozen` layers as they are, then `tuned` layers with adapters. Any above are left out.

        `marks` are the ids of the tokens that it expects before and after a text.
        """
        super().__init__()
        self.config = {"repository": repository, "revision": revision, "frozen": frozen, "tuned": tuned, "rank": rank}
        described = json.loads(hub_file(repository, revision, "config.json").read_bytes())
        names, first = _ARCHITECTURES[described["model_type"]]
        heads, eps = described["num_attention_heads"], described["layer_norm_eps"]
        # The file is mapped, so the rows of the word table that are never used are never read.
        with safe_open(hub_file(repository, revision, "model.safetensors"), "pt") as file:
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118

        def layer(nth: int) -> Layer:
            prefix = f"encoder.layer.{nth}."
            own = {name.removeprefix(prefix): one for name, one in weights.items() if name.startswith(prefix)}
            return Layer(own, names, heads, eps, rank if nth >= frozen else 0)

        self.width, self.marks = described["hidden_size"], marks
        self.lower = nn.ModuleList(map(layer, range(frozen)))
        self.upper = nn.ModuleList(map(layer, range(frozen, frozen + tuned)))
        self.norm = FrozenNorm(weights, "embeddings.LayerNorm", eps)
        positions = weights["embeddings.position_embeddings.weight"][first : first + _LONGEST + 2]
        segment = weights.get("embeddings.token_type_embeddings.weight", torch.zeros(1, 1))[0]
        self.register_buffer("words", weights["embeddings.word_embeddings.weight"], persistent=False)
        self.register_buffer("positions", positions + segment, persistent=False)
        by_bucket = weights.get("encoder.relative_attention_bias.weight", torch.zeros(32, 1))
        self.register_buffer("distances", by_bucket[_buckets(_LONGEST + 2)].permute(2, 0, 1), persistent=False)
        self.products = torch.float32

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        if not self.skips_padding or mask.all():
            return self.tuned_states(self.frozen_states(ids, mask), mask)
        visible = functional.pad(mask, (2, 0), value=True)
        unpadded = Unpadded(visible.flatten().nonzero()[:, 0], visible.flatten().cumsum(0).view_as(visible) - 1)
        x, bias = self._embedded(ids, mask)[visible], self._bias(mask)
        for layer in (*self.lower, *self.upper):
            x = layer(x, bias, unpadded)
        return x[unpadded.padded[:, 1:-1]]

    def frozen_states(self, ids: Tensor, mask: Tensor) -> Tensor:
        """-> [pieces, tokens + 2, width]: with the special tokens that stand before and after each piece."""
        x, bias = self._embedded(ids, mask), self._bias(mask)
        for layer in self.lower:
            x = layer(x, bias)
        states: Tensor = x
        return states

    def tuned_states(self, x: Tensor, mask: Tensor) -> Tensor:
        """From `frozen_states` to [pieces, tokens, width]."""
        bias = self._bias(mask)
        for layer in self.upper:
            x = layer(x, bias)
        return x[:, 1:-1]

    def with_products(self, dtype: torch.dtype) -> "Adapted":
        self.products = dtype
        for linear in self.modules():
            if isinstance(linear, AdaptedLinear):
                linear.weight, linear.bias = linear.weight.to(dtype), linear.bias.to(dtype)
        return self

    def for_serving(self) -> "Adapted":
        linears = [module for module in self.modules() if isinstance(module, AdaptedLinear)]
        for linear in linears:
            linear.fold_adapter()
        self.with_products(product_type(self.words.device))
        self.skips_padding = self.words.device.type == "cpu"
        if self.products == torch.bfloat16:
            for linear in linears:
                linear.pack()
        return self

    def _embedded(self, ids: Tensor, mask: Tensor) -> Tensor:
        start, end = self.marks
        ids = functional.pad(ids, (1, 1), value=start).scatter(1, mask.sum(1, keepdim=True) + 1, end)
        embedded: Tensor = self.norm(self.words[ids] + self.positions[: ids.shape[1]])
        return embedded

    def _bias(self, mask: Tensor) -> Tensor:
        """What is added to the attention scores: [pieces, heads or 1, tokens + 2, tokens + 2]."""
        visible = functional.pad(mask, (2, 0), value=True)
        size = visible.shape[1]
        return torch.where(visible[:, None, None], self.distances[:, :size, :size].to(self.products), -torch.inf)


def _buckets(size: int) -> Tensor:
    """MPNet's bucket for the distance between each two tokens: exact up to 8, then logarithmic, 16 to a side."""
    ahead = torch.arange(size)[None] - torch.arange(size)[:, None]
    distance = ahead.abs()
    far = 8 + (torch.log(distance.clamp(min=1) / 8) / math.log(128 / 8) * 8).long()
    return 16 * (ahead > 0) + torch.where(distance < 8, distance, far.clamp(max=15))
