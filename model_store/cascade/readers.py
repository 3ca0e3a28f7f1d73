"""A bundle's readers: pretrained encoders from the hub, with the bundle's adapters and heads."""

from collections.abc import Mapping

from safetensors import SafetensorError, safe_open
from torch import Tensor

from model_store.bundle import Reader
from model_store.dmem import Dmem
from model_store.encoders.adapted import Adapted
from model_store.errors import ModelError
from model_store.hub import hub_file
from model_store.tokens import Vocabulary


def fetch(reader: Reader) -> None:
    """Make sure that the reader can be built, without the time that building takes. Raises `ModelError` if not."""
    for name in ("config.json", "tokenizer.json"):
        hub_file(reader.repository, reader.revision, name)
    weights = hub_file(reader.repository, reader.revision, "model.safetensors")
    try:
        safe_open(weights, "pt")
    except SafetensorError as error:
        raise ModelError(f"{weights.resolve()} is damaged ({error}): delete it, and it will be fetched again") from None


def untrained(reader: Reader, conditions: int, dropout: float = 0.0) -> Dmem:
    """Its outputs are the conditions, and then acuity."""
    encoder = Adapted(reader.repository, reader.revision, reader.frozen, reader.tuned, reader.rank)
    return Dmem(encoder, conditions + 1, reader.hidden, dropout)


def trained(reader: Reader, conditions: int, weights: Mapping[str, Tensor]) -> Dmem:
    model = untrained(reader, conditions)
    model.load_state_dict(weights)
    return model


def reader_vocabulary(reader: Reader) -> Vocabulary:
    return Vocabulary(hub_file(reader.repository, reader.revision, "tokenizer.json").read_text(encoding="utf-8"))
