"""A bundle's readers and skimmer: pretrained encoders from the hub, with the bundle's adapters and heads."""

import threading
from collections.abc import Sequence
from itertools import compress

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from model_store.bundle import READERS, Bundle, Cascade, Reader
from model_store.cascade.wording import for_reader
from model_store.deciders import Floats
from model_store.dmem import Dmem
from model_store.encoders.adapted import Adapted
from model_store.errors import ModelError
from model_store.hub import hub_file
from model_store.scorer import Scorer
from model_store.tokens import Vocabulary


class Readers:
    """A cascade's readers by name. Each is built when it is first needed. Several threads may call it at once."""

    def __init__(self, bundle: Bundle, cascade: Cascade, device: torch.device) -> None:
        """Fetches the pretrained models if need be, or raises `ModelError`."""
        for reader in cascade.readers.values():
            fetch(reader)
        self._shapes, self._conditions, self._device = cascade.readers, len(bundle.manifest.conditions), device
        self._weights = safetensors.torch.load(bundle.read(READERS))
        self._building = {name: threading.Lock() for name in cascade.readers}
        self.built: dict[str, Scorer] = {}

    def __getitem__(self, name: str) -> Scorer:
        with self._building[name]:
            if name not in self.built:
                model, prefix = untrained(self._shapes[name], self._conditions), f"{name}."
                model.load_state_dict(
                    {key.removeprefix(prefix): one for key, one in self._weights.items() if key.startswith(prefix)}
                )
                self.built[name] = Scorer(model.to(self._device), reader_vocabulary(self._shapes[name]))
            return self.built[name]

    def log_odds(self, name: str, passages: Sequence[str]) -> Floats:
        """-> [passages, conditions + 1], acuity last. Minus infinity for one in which that reader finds no token."""
        found = np.full((len(passages), self._conditions + 1), -np.inf)
        if passages:
            tokens = self[name].vocabulary.encode([for_reader(name, passage) for passage in passages])
            has_tokens = list(map(bool, tokens))
            found[has_tokens] = self[name].log_odds(list(compress(tokens, has_tokens)))
        return found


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
    encoder = Adapted(reader.repository, reader.revision, reader.frozen, reader.tuned, reader.rank, reader.marks)
    return Dmem(encoder, conditions + 1, reader.hidden, dropout)


def reader_vocabulary(reader: Reader) -> Vocabulary:
    return Vocabulary(hub_file(reader.repository, reader.revision, "tokenizer.json").read_text(encoding="utf-8"))
