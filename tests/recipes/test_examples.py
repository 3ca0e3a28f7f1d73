import random
import re

import numpy as np
import pytest
import torch

from recipes.builtin import examples
from recipes.builtin.batches import by_length
from recipes.builtin.codes import VALID, targets
from recipes.builtin.noise import variants
from recipes.builtin.wild import would_be_false
from recipes.builtin.work import once


@pytest.mark.parametrize(
    ("codes", "community", "expected"),
    [
        ("s2", "", {"self-harm": 1, "acuity": 0, "anorexia": 0}),
        ("s3?d", "", {"self-harm": 0.5, "acuity": 0.5, "depression": 1}),
        ("ie?", "", {"self-harm": 1, "acuity": 0, "anorexia": 0.5}),
        ("x", "edanonymous", {"anorexia": 0.5}),
        ("o", "edanonymous", {"anorexia": 0, "other": 1}),
    ],
)
def test_codes_become_probabilities(codes, community, expected):
    assert expected.items() <= targets(codes, community).items()


def test_the_labels_hold_no_text_and_every_code_is_in_the_rubric():
    labels = examples.read_labels()
    assert sum(map(len, labels.values())) > 10_000
    assert all(re.fullmatch("[0-9a-f]{12}", key) for key in labels)
    assert all(one.start < one.end and VALID.fullmatch(one.codes) for found in labels.values() for one in found)
    assert all(VALID.fullmatch(one.codes) for one in examples.written())


def test_variants_are_seeded_and_keep_their_labels():
    everything = examples.written()
    written = random.Random(0).sample(everything, 400)
    copies = variants(written, everything, 1.0, seed=0)
    assert copies == variants(written, everything, 1.0, seed=0)
    assert {one.targets for one in copies} == {one.targets for one in written}
    assert len({one.text for one in copies} - {one.text for one in written}) > len(written)


def test_batches_hold_every_row_once():
    random = np.random.default_rng(0)
    batches = by_length(np.arange(0, 500, 2), random.integers(1, 126, 500), 768, random)
    assert sorted(np.concatenate(batches)) == list(range(0, 500, 2))


def test_a_step_that_failed_is_made_again_and_one_that_ended_is_not(tmp_path):
    with pytest.raises(ZeroDivisionError):
        once(tmp_path / "step.safetensors", lambda: {"a": torch.tensor(1 / 0)})
    assert once(tmp_path / "step.safetensors", lambda: {"a": torch.ones(1)})["a"] == 1
    assert once(tmp_path / "step.safetensors", lambda: {"a": torch.zeros(1)})["a"] == 1


def test_an_alert_is_excused_on_a_sign_and_the_four_posts_after_it():
    history = [{}, {"signs": []}, {"signs": ["unclear"]}, *[{}] * 5]
    assert would_be_false(history) == [True, True, *[False] * 5, True]
