"""A trained DMEM to a bundle and back."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from model_store.bundle import DECIDERS, READERS, TOKENIZER, WEIGHTS, Bundle, Manifest, write_bundle
from model_store.cascade.scorer import CascadeScorer
from model_store.deciders import Decider, pack_deciders
from model_store.devices import choose_device
from model_store.dmem import Dmem
from model_store.encoders import build_encoder
from model_store.scorer import Scorer
from model_store.tokens import Vocabulary


def save_model(
    folder: Path,
    model: Dmem,
    vocabulary: Vocabulary,
    deciders: Mapping[str, Mapping[str, Decider]],
    *,
    half: bool = False,
    readers: Mapping[str, Tensor] | None = None,
    **details: Any,
) -> Bundle:
    """`deciders` is by condition, in the order of the model's outputs. `details` are the manifest's other fields.

    With a `cascade` among those, `model` is its screen, and `readers` has its readers' weights as `NAME.KEY`.
    """
    manifest = Manifest(
        format=2 if readers else 1,
        created=datetime.now(UTC).replace(microsecond=0),
        conditions=tuple(deciders),
        encoder=model.encoder.kind,
        encoder_config=model.encoder.config,
        hidden=model.head.shape[1],
        **details,
    )
    files = {
        WEIGHTS: _packed(model.state_dict(), half),
        TOKENIZER: vocabulary.definition.encode(),
        DECIDERS: pack_deciders(deciders),
    }
    return write_bundle(folder, manifest, files | ({READERS: _packed(readers, half)} if readers else {}))


def load_model(bundle: Bundle) -> tuple[Dmem, Vocabulary]:
    """The bundle's own model. A cascade's is its screen, whose last output is that a passage is not in English."""
    manifest = bundle.manifest
    outputs = len(manifest.conditions) + bool(manifest.cascade)
    model = Dmem(build_encoder(manifest.encoder, manifest.encoder_config), outputs, manifest.hidden)
    model.load_state_dict(safetensors.torch.load(bundle.read(WEIGHTS)))
    return model.eval(), Vocabulary(bundle.read(TOKENIZER).decode())


def load_scorer(bundle: Bundle, device: str | None = None) -> Scorer:
    """The scorer of a bundle of any format. Raises `ModelError` if a file, a reader or the device is missing."""
    model, vocabulary = load_model(bundle)
    model, manifest = model.to(choose_device(device)), bundle.manifest
    if manifest.cascade:
        return CascadeScorer(model, vocabulary, bundle, manifest.cascade)
    return Scorer(model, vocabulary, manifest.window, manifest.window_size)


def _packed(tensors: Mapping[str, Tensor], half: bool) -> bytes:
    return safetensors.torch.save(
        {
            name: tensor.to("cpu", torch.half if half and tensor.is_floating_point() else None, copy=True).contiguous()
            for name, tensor in tensors.items()
        }
    )
