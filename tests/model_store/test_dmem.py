import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.dmem import Dmem
from model_store.encoders.compact import Compact
from model_store.tokens import TOKEN

torch.manual_seed(0)
LONGEST = 16
MODEL = Dmem(Compact(50, width=16, layers=2, heads=2, inner=32, longest=LONGEST), conditions=2, hidden=7).eval()
MODEL.requires_grad_(False).head.attention.weight.mul_(8)


def packed(ids):
    return np.array(ids, TOKEN).tobytes()


def by_the_paper(texts):
    """The paper's equations, over the token states of all these texts at once."""
    head = MODEL.head
    states = torch.cat([MODEL.encoder(torch.tensor([ids]), torch.ones(1, len(ids), dtype=bool))[0] for ids in texts])
    attended = head.attention(states).softmax(0).T @ states
    hidden = (head.from_peak(states.amax(0)) + head.from_mean(states.mean(0))).view(head.shape)
    hidden = hidden + torch.stack([row @ weights for row, weights in zip(attended, head.from_attended, strict=True)])
    return (hidden.relu() * head.out).sum(1) + head.out_bias


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.lists(st.integers(0, 49), min_size=1, max_size=LONGEST), min_size=1, max_size=8))
def test_merged_summaries_equal_pooling_over_the_windows_tokens(texts):
    last = np.arange(len(texts))
    first = np.maximum(last - 4, 0)
    merged = MODEL.head(MODEL.summarise([packed(ids) for ids in texts], 40).windows(first, last))
    expected = torch.stack([by_the_paper(texts[a : b + 1]) for a, b in zip(first, last, strict=True)])
    torch.testing.assert_close(merged, expected, atol=1e-5, rtol=1e-4)


def test_a_long_text_is_pooled_over_all_its_pieces():
    ids = np.random.default_rng(0).integers(50, size=3 * LONGEST).tolist()
    pieces = [ids[start : start + LONGEST] for start in range(0, len(ids), LONGEST)]
    torch.testing.assert_close(MODEL.head(MODEL.summarise([packed(ids)], 20))[0], by_the_paper(pieces))


def test_attention_has_a_score_for_each_token_and_condition():
    assert torch.cat(list(MODEL.attention(packed(range(41))))).shape == (41, 2)
