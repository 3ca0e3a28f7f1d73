import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from model_store import tokens
from model_store.bundle import BUILT_IN, TOKENIZER, open_bundle
from model_store.text import normalise
from model_store.tokens import TOKEN, Vocabulary, cut

DEFINITION = open_bundle(BUILT_IN).read(TOKENIZER).decode()
VOCABULARY, WHOLE = Vocabulary(DEFINITION), Tokenizer.from_str(DEFINITION)
WHOLE.encode_special_tokens = True
WHOLE.no_padding()
WHOLE.no_truncation()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text() | st.text("ab, .é\u0301日\x00"), max_size=5))
def test_looking_words_up_gives_the_tokenizers_own_tokens(raw):
    texts = [normalise("", text) for text in raw]
    found = [np.frombuffer(text, TOKEN).tolist() for text in VOCABULARY.encode(texts)]
    assert found == [WHOLE.encode(text, add_special_tokens=False).ids for text in texts]


def test_texts_tokenised_in_turns_keep_their_order(monkeypatch):
    texts = ["", "one two three", "four", "", "five six seven eight nine", "ten"]
    together = VOCABULARY.encode(texts)
    monkeypatch.setattr(tokens, "_CHARACTERS_AT_ONCE", 8)
    assert VOCABULARY.encode(texts) == together


def test_a_full_word_cache_starts_again_with_the_same_tokens(monkeypatch):
    monkeypatch.setattr(tokens, "_MANY_CORES", 10_000)
    monkeypatch.setattr(tokens, "_CACHED_CHARACTERS", 3)
    vocabulary = Vocabulary(DEFINITION)
    first = vocabulary.encode(["unusual words here"])
    vocabulary.encode(["others"])
    assert "unusual" not in vocabulary._words
    assert vocabulary.encode(["unusual words here"]) == first


@settings(derandomize=True)
@given(st.lists(st.integers(0, 300), max_size=20), st.integers(1, 130), st.integers(1, 500))
def test_pieces_cover_every_token_once_in_batches_within_the_budget(sizes, longest, budget):
    pieces = cut([np.full(size, owner, TOKEN).tobytes() for owner, size in enumerate(sizes)], longest)
    covered = []
    for run in pieces.batches(budget):
        lengths = pieces.lengths[run]
        assert 0 < lengths.min() <= lengths.max() <= longest
        assert len(lengths) == 1 or len(lengths) * lengths.max() <= budget
        for start, length, owner in zip(pieces.starts[run], lengths, pieces.owners[run], strict=True):
            assert set(pieces.tokens[start : start + length]) == {owner}
            covered += range(start, start + length)
    assert sorted(covered) == list(range(sum(sizes)))


def test_batches_of_a_real_spread_of_lengths_are_under_a_tenth_padding():
    sizes = np.random.default_rng(0).lognormal(3.3, 0.8, 1000).astype(int) + 1
    pieces = cut([bytes(TOKEN.itemsize * size) for size in sizes], 128)
    padded = sum(len(pieces.lengths[run]) * pieces.lengths[run].max() for run in pieces.batches(2048))
    assert padded < 1.1 * sizes.sum()


@settings(derandomize=True)
@given(st.lists(st.integers(1, 126), min_size=1, max_size=20), st.integers(1, 8))
def test_shares_cover_every_piece_once_and_are_even_to_within_a_piece(sizes, count):
    pieces = cut([bytes(size * TOKEN.itemsize) for size in sizes], 126)
    shares = [pieces.lengths[run].tolist() for run in reversed(pieces.shares(count))]
    assert [length for share in shares for length in share] == sorted(sizes) and len(shares) <= count
    assert all(0 < sum(share) <= sum(sizes) / count + max(sizes) for share in shares)
