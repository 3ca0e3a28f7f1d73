from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.dmem import Dmem
from model_store.encoders.awd_lstm import AwdLstm, locked_dropout
from model_store.encoders.lstm_serving import WORTH_ROUNDING, CpuLstm
from model_store.encoders.products import exact, has_int8, in_bfloat16, in_int8, quickest_product
from model_store.scorer import Scorer
from model_store.training.language import contexts, learn_vocabulary
from model_store.training.rounding import int8_error
from tests.bundles import ORDINARY, WORDS, word_vocabulary
from tests.trainable import histories

LENGTHS = st.lists(st.integers(1, 20), min_size=1, max_size=40)


@pytest.fixture(autouse=True, scope="module")
def round_small_matrices_too():
    with patch("model_store.encoders.lstm_serving.WORTH_ROUNDING", 0):
        yield


def lively(width=10, hidden=22):
    """With weights as large as training makes them, and the directions joined."""
    torch.manual_seed(0)
    encoder = AwdLstm(len(WORDS), width, hidden).eval().requires_grad_(False)
    for weight in encoder.parameters():
        weight.normal_(0, 0.4)
    return encoder


@torch.no_grad()
def stock_moods(model, text):
    """The paper's equations on one text, through PyTorch's own bidirectional layers."""
    head, states = model.head, model.encoder.words(torch.tensor([WORDS.index(word) for word in text.split()]))
    for layer in model.encoder.layers:
        states = layer(states)[0]
    attended = torch.einsum("tc,td,cdh->ch", head.attention(states).softmax(0), states, head.from_attended)
    hidden = attended + (head.from_peak(states.amax(0)) + head.from_mean(states.mean(0))).view(head.shape)
    return ((hidden.relu() * head.out).sum(1) + head.out_bias).sigmoid().numpy()


def on_cpu(encoder, product):
    return CpuLstm(encoder.words, encoder.weights(), encoder.longest, product)


def batch(lengths):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return torch.randint(len(WORDS), mask.shape), mask


def test_the_default_sizes_are_the_papers():
    sizes = [(layer.input_size, layer.hidden_size, layer.bidirectional) for layer in AwdLstm(8).layers]
    assert sizes == [(400, 575, True), (1150, 575, True), (1150, 200, True)]


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize(("sharpness", "rounded"), [(0.2, True), (60, False)])
def test_served_moods_are_stock_pytorchs_however_sharp_the_classifier(monkeypatch, sharpness, rounded, bfloat16):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bfloat16)
    model, subjects = Dmem(lively(), 2), [[*texts, ""] for texts in histories(4, words=ORDINARY).values()]
    model.head.out.data.normal_(0, sharpness)
    model.encoder.config["int8_error"] = error = int8_error(model, word_vocabulary(), "concat", subjects)
    assert (quickest_product(error) is in_int8) == (rounded and has_int8())
    windows = [" ".join(texts[max(0, n - 4) : n + 1]) for texts in subjects for n, text in enumerate(texts) if text]
    expected = np.array([stock_moods(model, window) for window in windows])
    served = Scorer(model, word_vocabulary(), "concat").series(subjects)
    moods = np.array([np.concatenate([one.moods for one in condition]) for condition in served]).T
    assert np.ptp(expected, axis=0).max() > 0.02
    np.testing.assert_allclose(moods, expected, atol=0.01 if rounded else 1e-3)


@pytest.mark.parametrize(
    ("processor", "bfloat16", "products"),
    [
        ("DEFAULT", False, [exact, exact, exact, exact]),
        ("AVX2", False, [in_int8, exact, exact, exact]),
        ("AVX512", True, [in_int8, in_bfloat16, exact, exact]),
    ],
)
def test_products_are_rounded_only_as_the_processor_and_the_model_allow(monkeypatch, processor, bfloat16, products):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: processor)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bfloat16)
    assert [quickest_product(error) for error in (0.001, 0.02, 0.2, None)] == products


@pytest.mark.parametrize(("product", "tolerance"), [(exact, 1e-5), (in_bfloat16, 0.01), (quickest_product(0), 0.03)])
@settings(derandomize=True, max_examples=5, deadline=None)
@given(LENGTHS)
def test_served_states_are_the_trained_ones_whatever_the_batch(product, tolerance, lengths):
    encoder, (ids, mask) = lively(), batch(lengths)
    served, first = on_cpu(encoder, product), (slice(1), slice(lengths[0]))
    torch.testing.assert_close(served(ids, mask)[first], served(ids[first], mask[first]), atol=tolerance / 10, rtol=0)
    torch.testing.assert_close(served(ids, mask)[mask], encoder(ids, mask)[mask], atol=tolerance, rtol=0)


def test_a_small_model_is_not_rounded(monkeypatch):
    monkeypatch.setattr("model_store.encoders.lstm_serving.WORTH_ROUNDING", WORTH_ROUNDING)
    encoder, (ids, mask) = lively(128, 256), batch([3, 3])
    assert torch.equal(on_cpu(encoder, in_bfloat16)(ids, mask), on_cpu(encoder, exact)(ids, mask))


def test_the_largest_weights_and_states_do_not_overflow_when_served():
    encoder, (ids, mask) = lively(), batch([6, 6])
    for weight in encoder.parameters():
        weight.fill_(0.05)
    torch.testing.assert_close(on_cpu(encoder, quickest_product(0))(ids, mask), encoder(ids, mask), atol=1e-4, rtol=0)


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
