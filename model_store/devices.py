"""Choosing between the CPU and a GPU, and how precisely a GPU computes."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from model_store.errors import ModelError

log = logging.getLogger(__name__)


def choose_device(name: str | None) -> torch.device:
    """`cpu`, `cuda` or `cuda:N`; by default a GPU if one works. Raises `ModelError` if a named one does not."""
    if name is None:
        if not torch.cuda.is_available():
            return torch.device("cpu")
        if fault := _fault(torch.device("cuda")):
            log.warning("Using the CPU, because this PyTorch cannot use the GPU: %s", fault, extra={"event": "device"})
        return torch.device("cpu" if fault else "cuda")
    if not (parsed := re.fullmatch(r"cpu|cuda(?::(\d+))?", name.lower())):
        raise ModelError(f"unknown device {name!r}: use cpu, cuda or cuda:N")
    if parsed[0] != "cpu":
        if int(parsed[1] or 0) >= torch.cuda.device_count():
            raise ModelError(f"there is no device {name!r}: PyTorch sees {torch.cuda.device_count()} GPUs")
        if fault := _fault(torch.device(parsed[0])):
            raise ModelError(f"this PyTorch cannot use {name!r} ({fault}): install a build for that GPU and driver")
    return torch.device(parsed[0])


def _fault(gpu: torch.device) -> str | None:
    """Why a small computation fails there, in one line. A GPU or driver that is too old is listed all the same."""
    try:
        with warnings.catch_warnings(action="ignore"):
            square = torch.ones(8, 8, device=gpu)
            (square @ square).sum().item()
    except (RuntimeError, AssertionError) as error:  # A build without CUDA raises the second.
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


@contextmanager
def mixed_precision(device: torch.device, dtype: torch.dtype) -> Iterator[None]:
    """Computes in `dtype` on a GPU. On a CPU it changes nothing."""
    if device.type != "cuda":
        yield
        return
    # cuDNN's attention plans anew for every shape of batch, which costs far more than running it.
    with torch.autocast("cuda", dtype), sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        yield
