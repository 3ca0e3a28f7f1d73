import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.text import own_words, passages

FIRST, SECOND = "The bus was late again on the way to work.", "I have not slept properly for about three weeks!"


def texts(title, text, **limits):
    return [passage.text for passage in passages(own_words(title, text), **limits)]


def test_short_sentences_join_their_neighbours():
    assert texts("Hello", f"Well. {FIRST} {SECOND} Bye.") == ["Hello", f"Well. {FIRST}", f"{SECOND} Bye."]


def test_a_wrapped_line_ends_no_passage():
    assert texts("", f"{FIRST[:-1]}\nand so on\n{SECOND}") == [f"{FIRST[:-1]} and so on", SECOND]


def test_no_passage_spans_a_quotation():
    text = "Hi &amp; hello.\n\n> Theirs.\n\n<i>Mine</i> again."
    found = passages(own_words("", text))
    assert [text[passage.span.start : passage.span.end] for passage in found] == ["Hi &amp; hello.", "Mine</i> again."]


def test_a_phrase_in_text_without_punctuation_is_whole_in_some_passage():
    phrase = "i do not want to be here any more"
    for before in range(150):
        assert any(phrase in text for text in texts("", "and " * before + phrase + " so" * 200))


def test_limits_that_could_not_advance_are_refused():
    with pytest.raises(ValueError, match="overlap"):
        texts("", FIRST, longest=50)


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["word", " ", "\n", ". ", "。", "x" * 50, " " * 50])).map("".join), st.integers(0, 10))
def test_passages_are_bounded_and_leave_nothing_out(text, overlap):
    covered = set()
    for passage in passages(own_words("", text), shortest=10, longest=40, overlap=overlap):
        start, end = passage.span.start, passage.span.end
        assert 0 < len(passage.text) <= 40
        assert passage.text == " ".join(text[start:end].split())
        covered.update(range(start, end))
    assert covered >= {position for position, character in enumerate(text) if not character.isspace()}
