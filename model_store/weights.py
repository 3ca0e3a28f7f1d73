"""A trained DMEM to a bundle and back."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from model_store.bundle import DECIDERS, TOKENIZER, WEIGHTS, Bundle, Manifest, write_bundle
from model_store.deciders import Decider, pack_deciders
from model_store.dmem import Dmem
from model_store.encoders import build_encoder
from model_store.tokens import Vocabulary


def save_model(
    folder: Path,
    model: Dmem,
    vocabulary: Vocabulary,
    deciders: Mapping[str, Mapping[str, Decider]],
    *,
    half: bool = False,
    **details: Any,
) -> Bundle:
    """`deciders` is by condition, in the order of the model's outputs. `details` are the manifest's other fields."""
    manifest = Manifest(
        created=datetime.now(UTC).replace(microsecond=0),
        conditions=tuple(deciders),
        encoder=model.encoder.kind,
        encoder_config=model.encoder.config,
        hidden=model.head.shape[1],
        **details,
    )
    tensors = {
        name: tensor.to("cpu", torch.half if half and tensor.is_floating_point() else None, copy=True).contiguous()
        for name, tensor in model.state_dict().items()
    }
    files = {
        WEIGHTS: safetensors.torch.save(tensors),
        TOKENIZER: vocabulary.definition.encode(),
        DECIDERS: pack_deciders(deciders),
    }
    return write_bundle(folder, manifest, files)


def load_model(bundle: Bundle) -> tuple[Dmem, Vocabulary]:
    manifest = bundle.manifest
    model = Dmem(build_encoder(manifest.encoder, manifest.encoder_config), len(manifest.conditions), manifest.hidden)
    model.load_state_dict(safetensors.torch.load(bundle.read(WEIGHTS)))
    return model.eval(), Vocabulary(bundle.read(TOKENIZER).decode())
