"""Everything that shapes a training run, and the presets. A bundle records the settings that made it."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from model_store.errors import ModelError

AWD_LSTM = "awd-lstm"
USUAL_BUDGET = 5.0

Count = Annotated[int, Meta(ge=1)]
Epochs = Annotated[int, Meta(ge=0)]
Even = Annotated[int, Meta(ge=2, multiple_of=2)]
Rate = Annotated[float, Meta(gt=0, le=1)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """docs/training.md explains each. Steps are the most in an epoch, which is otherwise one pass over its data."""

    encoder: Annotated[str, Meta(min_length=1)] = "sentence-transformers/all-MiniLM-L6-v2"
    window: Literal["pooled", "concat"] = "pooled"
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 0
    held_out: Annotated[float, Meta(gt=0, lt=1)] = 0.25
    # False alerts per 1,000 ordinary writings. With none, a new bundle stays within `USUAL_BUDGET`.
    budget: Annotated[float, Meta(gt=0, le=1000)] | None = None

    loss: Literal["highest", "every"] = "highest"
    epochs: Count = 4
    steps: Count | None = 30  # for each condition
    batch: Count = 24  # windows
    candidates: Count = 16
    rate: Rate = 0.002
    encoder_rate: Rate = 0.0002
    decay: Annotated[float, Meta(ge=1)] = 1.25
    gradual: bool = False
    freeze: bool = False
    writing_tokens: Count = 256

    # For a new AWD-LSTM only.
    width: Even = 400
    hidden: Even = 1150
    words: Annotated[int, Meta(ge=2)] = 60_000
    piece: Count = 4096
    general_epochs: Epochs = 14
    general_steps: Count | None = None
    task_epochs: Epochs = 14
    task_steps: Count | None = None
    language_batch: Count = 128
    language_rate: Rate = 0.004


PRESETS = {
    "default": Settings(),
    "paper": Settings(
        encoder=AWD_LSTM,
        window="concat",
        loss="every",
        epochs=30,
        steps=None,
        batch=128,
        rate=0.01,
        encoder_rate=0.01 / 2.6,
        decay=2.6,
        gradual=True,
        writing_tokens=1400,
    ),
    "small": Settings(
        encoder=AWD_LSTM,
        epochs=8,
        steps=40,
        batch=32,
        rate=0.005,
        encoder_rate=0.005,
        gradual=True,
        width=128,
        hidden=256,
        words=10_000,
        piece=256,
        general_epochs=1,
        general_steps=200,
        task_epochs=3,
        task_steps=300,
        language_batch=32,
        language_rate=0.02,
    ),
}


def choose_settings(preset: str | None, changes: Mapping[str, object]) -> Settings:
    """A preset with `changes`, which may be text as typed. With no preset, the one that suits the encoder."""
    preset = preset or ("small" if changes.get("encoder") == AWD_LSTM else "default")
    if preset not in PRESETS:
        raise ModelError(f"unknown preset {preset!r}: choose one of {', '.join(PRESETS)}")
    if unknown := changes.keys() - Settings.__struct_fields__:
        raise ModelError(f"unknown setting {min(unknown)!r}: choose from {', '.join(Settings.__struct_fields__)}")
    try:
        return msgspec.convert({**msgspec.structs.asdict(PRESETS[preset]), **changes}, Settings, strict=False)
    except msgspec.ValidationError as error:
        problem, _, field = str(error).partition(" - at `$.")
        raise ModelError(f"the setting {field.rstrip('`')} is wrong: {problem}") from None
