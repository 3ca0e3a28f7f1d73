import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.text import normalise


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        ("A title", "and a text", "A title and a text"),
        (" A title alone ", "", "A title alone"),
        ("A title", " [removed] ", "A title"),
        ("", "[deleted]", ""),
        ("", "I don #8217;t know", "I dont know"),
        ("", "I don’t know", "I dont know"),
        ("", "salt  amp; pepper, 1  lt; 2", "salt & pepper, 1 < 2"),
        ("", "salt &amp; pepper&amp;#x200B;", "salt & pepper"),
        ("", "a lamp; a volt; fine", "a lamp; a volt; fine"),
        ("", "> their words\nmy words\n  >> more of theirs", "my words"),
        ("", "gt; their words\n\nmy words\n gt; theirs again", "my words"),
        ("", "&gt; words with no reply", "words with no reply"),
        ("", "3 > 2", "3 > 2"),
        ("", ">!my secret!<", "my secret"),
        ("", ">.< oops", ">.< oops"),
        ("", "# **very** _bad_ ~~day~~ 😭😭", "very bad day"),
        ("", "see [this page](https://example.org/a_b) or www.example.org now", "see this page or now"),
        ("", "naïve 日本語", "naïve 日本語"),
    ],
)
def test_the_plain_form_has_no_apostrophes_emoji_or_marks(title, text, expected):
    assert normalise(title, text) == expected


@settings(derandomize=True)
@given(st.text(), st.text())
def test_any_text_becomes_one_trimmed_line(title, text):
    words = normalise(title, text)
    assert words == " ".join(words.split())


@settings(derandomize=True)
@given(st.text(st.characters(max_codepoint=127, exclude_characters=">;/")))
def test_a_letter_outside_ascii_does_not_change_how_the_rest_is_read(text):
    assert normalise("", f"é a {text}") == f"é {normalise('', f'a {text}')}"
