import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch

from model_store.dmem import Dmem
from model_store.encoders.awd_lstm import AwdLstm
from model_store.encoders.compact import Compact
from model_store.errors import ModelError
from model_store.training.checkpoint import Checkpoint
from model_store.training.classifier import classifier_stage
from model_store.training.language import language_stages
from model_store.training.settings import PRESETS, choose_settings
from model_store.training.stage import Display, Stage, layer_groups, run_stage, slanted_triangle
from model_store.training.subjects import LabelFile, gather, hold_out
from model_store.training.windows import Windows
from tests.bundles import ORDINARY, WORDS, word_vocabulary
from tests.trainable import histories, labels_of

SILENT = Display(lambda description, total: nullcontext(lambda count: None), lambda message: None)


@pytest.fixture
def model():
    torch.manual_seed(0)
    return Dmem(AwdLstm(len(WORDS), 16, 16), 1)


@pytest.fixture
def checkpoint(tmp_path):
    return Checkpoint(tmp_path / "run.safetensors", every=1000)


def paper_stage(model, **changes):
    subjects = gather([made := histories()], [LabelFile("depression", "labels.txt", labels_of(made))])
    chosen = choose_settings("paper", changes)
    return classifier_stage(model, Windows(subjects, hold_out(subjects, 0.25, 0), word_vocabulary(), chosen), chosen)


def test_the_rate_rises_32_fold_in_a_tenth_of_the_steps_and_then_falls_back():
    rates = np.array([slanted_triangle(step, 100) for step in range(101)])
    assert (rates.argmax(), rates.max(), rates[0], rates[-1]) == (10, 1, 1 / 32, 1 / 32)
    assert np.ptp(np.diff(rates[10:])) < 1e-9


def test_the_papers_rates_are_divided_by_2_6_from_the_head_down_to_the_embedding(model):
    groups = paper_stage(model).groups
    assert [rate for _, rate in groups] == pytest.approx([0.01 / 2.6**depth for depth in range(5)])
    assert groups[0][0][0] is next(model.head.parameters())
    assert groups[-1][0] == [model.encoder.words.weight]


@pytest.mark.parametrize(("loss", "alone"), [("highest", 4), ("every", 0)])
def test_a_joined_window_is_learnt_with_its_anchor_alone_except_in_the_papers_recipe(model, loss, alone):
    learnt, summarise = [], model.summarise

    def spy(texts, budget):
        learnt.extend(texts if torch.is_grad_enabled() else ())
        return summarise(texts, budget)

    model.summarise = spy
    list(paper_stage(model, loss=loss, batch=4).losses(np.random.default_rng(0)))
    windows, anchors = learnt[:4], learnt[4:]
    assert len(anchors) == alone
    assert all(anchor in window for anchor, window in zip(anchors, windows, strict=False))


def test_a_transformers_groups_are_its_embeddings_and_each_layer():
    encoder = Compact(8, 8, layers=2, heads=1, inner=8, longest=8)
    assert [len(group) for group in layer_groups(encoder)] == [2, 12, 14]


def test_each_epoch_unfreezes_one_more_group(model, checkpoint):
    stage, moved = paper_stage(model, epochs=5, steps=1, batch=4), []
    before = [weights[0].clone() for weights, _ in stage.groups]

    def look():
        moved.append([not torch.equal(old, new[0]) for old, (new, _) in zip(before, stage.groups, strict=True)])
        return 0.0

    run_stage(model, replace(stage, validate=look), checkpoint, 0, SILENT)
    assert moved == [[group <= epoch for group in range(5)] for epoch in range(5)]


def test_the_epoch_with_the_lowest_held_out_error_is_kept(model, checkpoint):
    weight, seen = model.head.out_bias, []

    def validate():
        seen.append(weight.item())
        return [0.5, 0.2, 0.3][len(seen) - 1]

    run_stage(model, Stage("a", 3, 2, [([weight], 0.1)], lambda rng: [weight.sum()], validate), checkpoint, 0, SILENT)
    assert seen[2] < weight.item() == seen[1] < seen[0]


def test_a_loss_that_is_no_number_stops_the_run(model, checkpoint):
    weight = model.head.out_bias
    with pytest.raises(ModelError, match="diverged"):
        run_stage(model, Stage("a", 1, 1, [([weight], 0.1)], lambda rng: [weight.sum() / 0]), checkpoint, 0, SILENT)


def test_the_language_model_learns_an_order_of_words_and_nothing_of_random_ones(model, checkpoint):
    random, ordered = " ".join(np.random.default_rng(0).choice(ORDINARY, 20_000)), " ".join(ORDINARY * 2000)
    steps = {"general_epochs": 2, "general_steps": 20, "task_epochs": 2, "task_steps": 20, "language_batch": 4}
    chosen = choose_settings("small", steps | {"language_rate": 0.05})
    for stage in language_stages(model.encoder, word_vocabulary(), [random], [ordered], chosen):
        run_stage(model, stage, checkpoint, 0, SILENT)
    _, general, _, task = (epoch.loss for epoch in checkpoint.position.epochs)
    assert general > 0.98 * np.log(len(ORDINARY))
    assert task < 0.7 * general


def test_a_damaged_checkpoint_is_named(model, checkpoint):
    checkpoint.save(model)
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-9])
    with pytest.raises(ModelError, match=r"run\.safetensors is damaged"):
        checkpoint.resume(model)


def test_an_awd_lstm_without_a_preset_is_the_small_one():
    assert choose_settings(None, {"encoder": "awd-lstm"}) == PRESETS["small"]


def test_a_finished_run_leaves_nothing_of_a_save_that_was_killed(model, checkpoint):
    checkpoint.save(model)
    killed = "import os, pathlib, sys, streams.atomic as a\nwith a.atomic_write(pathlib.Path(sys.argv[1])): os._exit(0)"
    subprocess.run([sys.executable, "-c", killed, checkpoint.path], check=True)
    assert len(list(checkpoint.path.parent.iterdir())) == 2
    checkpoint.discard()
    assert not list(checkpoint.path.parent.iterdir())
