"""Where a run stands, saved now and then as one safetensors file, so that a killed run can carry on."""

import shutil
import time
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from model_store.errors import ModelError
from streams.atomic import atomic_write

FORMAT = 1
_FIRST_SCALE = 2.0**14  # The loss is multiplied by this, so that small gradients survive half precision.


class Epoch(msgspec.Struct, frozen=True):
    stage: str
    steps: int
    loss: float
    held_out_error: float | None


class Position(msgspec.Struct):
    """How far a run has come."""

    stage: int = 0
    step: int = 0
    loss: float = 0.0  # of the epoch so far
    scale: float = _FIRST_SCALE
    epochs: list[Epoch] = []


class Checkpoint:
    def __init__(self, path: Path, every: float) -> None:
        """Saves at most once in `every` seconds."""
        self.path, self.position = path, Position()
        self.best: dict[str, Tensor] = {}  # the weights of the stage's best epoch
        self._moments: dict[int, dict[str, Tensor]] = {}
        self._every, self._saved = every, time.monotonic()

    def resume(self, model: nn.Module) -> bool:
        """Loads the saved weights into `model`, if there are any."""
        if not self.path.exists():
            return False
        parts: dict[str, dict[str, Tensor]] = {"model": {}, "best": {}}
        try:
            with safe_open(self.path, "pt") as file:
                self.position = msgspec.json.decode(file.metadata()["position"], type=Position)
                for key, tensor in safetensors.torch.load_file(self.path).items():
                    part, _, name = key.partition("/")
                    parts.setdefault(part, {})[name] = tensor.clone()
        except (SafetensorError, msgspec.DecodeError):
            raise ModelError(f"the checkpoint {self.path} is damaged: delete it to start afresh") from None
        model.load_state_dict(parts.pop("model"))
        self.best = parts.pop("best")
        self._moments = {int(index): moments for index, moments in parts.items()}
        return True

    def restore_optimiser(self, optimiser: torch.optim.Optimizer) -> None:
        optimiser.load_state_dict({**optimiser.state_dict(), "state": self._moments})
        self._moments = {}

    def next_stage(self) -> None:
        self.position, self.best = Position(stage=self.position.stage + 1, epochs=self.position.epochs), {}

    def save_if_due(self, model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        if time.monotonic() - self._saved >= self._every:
            self.save(model, optimiser)

    def save(self, model: nn.Module, optimiser: torch.optim.Optimizer | None = None) -> None:
        parts = {
            "model": model.state_dict(),
            "best": self.best,
            **(optimiser.state_dict()["state"] if optimiser else {}),
        }
        tensors = {
            f"{part}/{name}": tensor.to("cpu", copy=True).contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(self.path) as file:
            file.write(safetensors.torch.save(tensors, {"position": msgspec.json.encode(self.position).decode()}))
        self._saved = time.monotonic()

    def discard(self) -> None:
        """Delete the checkpoint, and any half-written one that a kill left in its scratch folder."""
        self.path.unlink(missing_ok=True)
        for draft in self.path.parent.glob(f".*/{self.path.name}"):
            shutil.rmtree(draft.parent)
