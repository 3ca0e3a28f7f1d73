import os
import subprocess
import sys

import pytest

from model_store.devices import choose_device
from model_store.errors import ModelError

# PyTorch lists a GPU, and its first real kernel fails, as with a card or driver that is too old for the build.
WITH_AN_UNUSABLE_GPU = """
import torch
from model_store.devices import choose_device
from model_store.errors import ModelError

torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 1
print(choose_device(None))
try:
    choose_device("cuda")
except ModelError as error:
    print(error)
"""


@pytest.mark.parametrize("name", ["gpu", "cuda:99"])
def test_a_device_that_is_not_there_is_named(name):
    with pytest.raises(ModelError, match=name):
        choose_device(name)


def test_an_unusable_gpu_is_passed_over_with_a_line_or_refused_if_it_was_named():
    environ = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-c", WITH_AN_UNUSABLE_GPU]
    done = subprocess.run(command, env=environ, capture_output=True, text=True, check=True)
    chosen, refusal = done.stdout.splitlines()
    assert (chosen, refusal.startswith("this PyTorch cannot use 'cuda' (")) == ("cpu", True)
    (line,) = done.stderr.splitlines()
    assert line.startswith("Using the CPU, because this PyTorch cannot use the GPU: ")
