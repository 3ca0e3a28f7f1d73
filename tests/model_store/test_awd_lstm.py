import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.paper_baseline import stock_moods
from benchmarks.paper_speed import as_stock, served_moods
from model_store.dmem import Dmem
from model_store.encoders.awd_lstm import AwdLstm, locked_dropout
from model_store.encoders.lstm_serving import Aligned
from model_store.scorer import Scorer
from model_store.training.language import contexts, learn_vocabulary
from tests.bundles import WORDS, word_vocabulary
from tests.trainable import histories

LENGTHS = st.lists(st.integers(1, 20), min_size=1, max_size=40)


def lively(width=10, hidden=22):
    """With weights as large as training makes them, and the directions joined."""
    torch.manual_seed(0)
    encoder = AwdLstm(len(WORDS), width, hidden).eval().requires_grad_(False)
    for weight in encoder.parameters():
        weight.normal_(0, 0.4)
    return encoder


def batch(lengths):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return torch.randint(len(WORDS), mask.shape), mask


def test_the_default_sizes_are_the_papers():
    sizes = [(layer.input_size, layer.hidden_size, layer.bidirectional) for layer in AwdLstm(8).layers]
    assert sizes == [(400, 575, True), (1150, 575, True), (1150, 200, True)]


@pytest.mark.parametrize(("processor", "tolerance"), [("AVX2", 0.01), ("DEFAULT", 1e-5)])
def test_served_moods_are_those_of_stock_pytorch_with_the_same_weights(monkeypatch, processor, tolerance):
    if processor == "DEFAULT":
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: processor)
    model, subjects = Dmem(lively(), 2), [[*texts, ""] for texts in histories(4).values()]
    model.head.out.data.normal_()
    expected = stock_moods(subjects, model=as_stock(model, word_vocabulary()))
    moods = served_moods(Scorer(model, word_vocabulary(), "concat"), subjects)
    assert np.ptp(expected, axis=0).max() > 0.1
    np.testing.assert_allclose(moods, expected, atol=tolerance)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(LENGTHS)
def test_the_layout_for_a_gpu_gives_the_same_states(lengths):
    encoder, (ids, mask) = lively(), batch(lengths)
    torch.testing.assert_close(Aligned(encoder)(ids, mask)[mask], encoder(ids, mask)[mask])


@settings(derandomize=True, max_examples=10, deadline=None)
@given(LENGTHS)
def test_served_states_do_not_depend_on_the_batch(lengths):
    encoder, (ids, mask) = lively(), batch(lengths)
    served, first = encoder.for_serving(), (slice(1), slice(lengths[0]))
    torch.testing.assert_close(served(ids, mask)[first], served(ids[first], mask[first]), atol=2e-3, rtol=0)
    torch.testing.assert_close(served(ids, mask)[mask], encoder(ids, mask)[mask], atol=0.03, rtol=0)


def test_the_largest_weights_and_states_do_not_overflow_when_served():
    encoder, (ids, mask) = lively(), batch([6, 6])
    for weight in encoder.parameters():
        weight.fill_(0.05)
    torch.testing.assert_close(encoder.for_serving()(ids, mask), encoder(ids, mask), atol=1e-4, rtol=0)


@pytest.mark.parametrize("training", [False, True])
def test_pretraining_cannot_see_its_own_target(training):
    encoder, (ids, mask) = lively().train(training), batch([9])

    def moved(place, apart):
        """Which predictions change with the token at `place`."""
        other, found = ids.clone(), []
        other[0, place] = (ids[0, place] + 1) % len(WORDS)
        for tokens in (ids, other):
            torch.manual_seed(1)
            found.append(contexts(encoder(tokens, mask, apart=apart))[0])
        return (found[0] != found[1]).any(1).tolist()

    for target in range(7):
        assert moved(target + 1, apart=True) == [nth != target for nth in range(7)]
        assert moved(target + 1, apart=False)[target]


def test_joining_the_directions_after_pretraining_changes_no_state():
    encoder, (ids, mask) = AwdLstm(len(WORDS), 8, 12), batch([7, 4])
    optimiser = torch.optim.Adam(encoder.parameters(), 0.1)
    encoder(ids, mask, apart=True).sum().backward()
    optimiser.step()
    torch.testing.assert_close(encoder.eval()(ids, mask), encoder(ids, mask, apart=True))


def test_weight_drop_leaves_a_fifth_of_the_recurrent_weights_out_of_a_step():
    encoder = AwdLstm(len(WORDS), 8, 64)
    torch.manual_seed(0)
    encoder(*batch([9] * 8)).sum().backward()
    assert (encoder.layers[1].weight_hh_l0.grad == 0).float().mean() == pytest.approx(0.2, abs=0.03)


def test_locked_dropout_drops_the_same_units_at_every_token():
    dropped = locked_dropout(torch.ones(8, 5, 64), 0.25, training=True)
    assert (dropped == dropped[:, :1]).all()
    assert not (dropped == dropped[:1]).all()


def test_the_vocabulary_holds_the_tokens_seen_more_than_twice():
    thrice, twice, never = learn_vocabulary(["Tea tea bus", "tea bus"], 100).encode(["tea", "bus", "dog"])
    assert thrice != twice == never
