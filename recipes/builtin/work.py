"""The work folder, which lets a stopped rebuild carry on."""

from collections.abc import Callable
from pathlib import Path

import safetensors.torch
from torch import Tensor

Tensors = dict[str, Tensor]


def keep(file: Path, tensors: Tensors) -> None:
    """The file appears whole or not at all."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".draft")
    safetensors.torch.save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, draft)
    draft.replace(file)


def once(file: Path, make: Callable[[], Tensors]) -> Tensors:
    """What `file` holds, made first if it is not there."""
    if not file.exists():
        keep(file, make())
    return safetensors.torch.load_file(file)
