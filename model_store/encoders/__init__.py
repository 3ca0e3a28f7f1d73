"""Encoders give every token of a piece a state. DMEM does not care which one it sits on."""

from importlib import import_module
from typing import Any

from torch import Tensor, nn

from model_store.errors import ModelError

# Imported on demand: transformers alone takes seconds.
_KINDS = {
    "compact": ("compact", "Compact"),
    "convolutional": ("convolutional", "Convolutional"),
    "adapted": ("adapted", "Adapted"),
    "awd-lstm": ("awd_lstm", "AwdLstm"),
    "hugging-face": ("hugging_face", "HuggingFace"),
}


class Encoder(nn.Module):
    kind: str
    config: dict[str, Any]  # the JSON keyword arguments that build this encoder again, without its weights
    width: int  # of a token's state
    longest: int  # tokens in a piece
    cpu_batch: int = 2048  # tokens in a batch, when serving
    gpu_batch: int = 131_072
    skips_padding: bool = False  # whether padding costs it next to nothing

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        """[pieces, tokens] -> [pieces, tokens, width]. Padding is on the right, false in `mask`, and any valid id."""
        raise NotImplementedError

    def for_serving(self) -> "Encoder":
        """This encoder, or a quicker equivalent that cannot train. Called once it is on its device."""
        return self


def build_encoder(kind: str, config: dict[str, Any]) -> Encoder:
    if kind not in _KINDS:
        raise ModelError(f"unknown encoder {kind!r}: this release has {', '.join(_KINDS)}")
    module, name = _KINDS[kind]
    encoder: Encoder = getattr(import_module(f"{__name__}.{module}"), name)(**config)
    return encoder
