import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.encoding import Span
from model_store.text import MAX_CHARACTERS, own_words, passages
from model_store.text.words import MAX_MARKS

PIECES = [
    *"<>[]()*_`~#|\\@\n\r\t\0 \"'=/!.:;&é😭ｋоﬁ\u200b\ud83d",
    *(
        "word",
        "I ",
        "\n> ",
        "\n\n",
        "](/a)",
        "![",
        "```",
        "<p>",
        "</p>",
        "<a href='",
        "<!--",
        "<![",
        "&gt;",
        "RT @bo: ",
    ),
    *("<blockquote>", "</blockquote>", "<img alt=x>", "[quote=", "[quote]", "[/quote]", "[b:1a2b3c]", "http://"),
]
MARKED_UP = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def read(text):
    return own_words("", text).text


@pytest.mark.parametrize(
    "text",
    [
        "I don’t know, café 😭 👩\u200d👧 ❤\ufe0f",
        "i <3 you </3 but a < b and b > c",
        "x<b and y>z",
        "<i want to sleep> <sigh> [i want to sleep] [sigh] [b and c]",
        "i am s*icidal and want to k*ll, su*c*de, f*** this sh**",
        "don`t and can`t",
        "snake_case_name, 2 * 3 * 4, #sad",
        "awww.that is kind",
        "please RT @bo it matters",
        "Я не хочу жить, а сор в доме",
        "Δεν θέλω να ζω, και το ΚΑΤΙ",
        "生きたくない，もう",
        "5 μg, x², 1ª, Q&A; fine",
    ],
)
def test_what_only_looks_like_markup_stays_as_typed(text):
    assert read(text) == text


@pytest.mark.parametrize(
    "line",
    [">_> so tired", ">.< ugh", ">:( so tired", ">:D ha", ">w< hi", ">5 years of this", "> 10 kg down", ">>1234 me."],
)
def test_a_face_or_a_number_starts_no_quotation(line):
    assert read(f"{line}\n\nand more") == f"{line} and more"


@pytest.mark.parametrize(
    "text",
    [
        "> Theirs.\n\nmine",
        "> Theirs.\nmine",
        ">Theirs\r\nmine",
        "> theirs\rmine",
        "> I wrap my\n> lines here.\n>\n> > Older.\n\nmine",
        "\ufeff&gt; Theirs.\n\nmine",
        "mine\n\n> Theirs.",
        "<blockquote><p>theirs</p></blockquote><p>mine</p>",
        "<BLOCKQUOTE\nclass=a>theirs<blockquote>older</blockquote>theirs</BLOCKQUOTE>mine",
        '<aside class="quote no-group"><div>bo:</div><blockquote>theirs</blockquote></aside>mine',
        "&lt;blockquote&gt;theirs&lt;/blockquote&gt;mine",
        "<p><span>&gt; Theirs.</span></p><p>mine</p>",
        "<style>p {color: red}</style><!-- SC_OFF -->mine",
        "[quote]theirs[/quote]mine",
        "[quote=O'Neil]it's theirs\r\n[/quote]\r\nmine",
        '[QUOTE="bo, post: 1, member: 2"]theirs [quote=cy]older[/quote] theirs[/QUOTE] mine',
        "[quote author=bo link=topic=1.msg2#msg2 date=3]theirs[/quote]mine",
        '[quote:1x9kq2ab="bo"]theirs[/quote:1x9kq2ab]mine',
        "mine RT @bo: theirs",
        "RT @bo: theirs // mine",
        "RT @bo theirs &lt;-- mine",
        "RT @bo: theirs\nmine",
        "“@bo: theirs” mine",
    ],
)
def test_a_quotation_with_a_reply_is_dropped(text):
    assert read(text) == "mine"


@pytest.mark.parametrize("text", ["RT @bo: theirs", "[quote=bo]theirs[/quote]", '<blockquote cite="/1">a</blockquote>'])
def test_a_quotation_that_names_its_source_needs_no_reply(text):
    assert read(text) == ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("> How are you?  Not well.", "How are you? Not well."),
        ("> Alone.\n\n:( https://example.org", "Alone. :("),
        ("<blockquote>Alone.</blockquote>", "Alone."),
        ("[quote]Alone.[/quote]", "Alone."),
        ("[quote=bo]Theirs.[/quote]\n> Alone.", "Alone."),
        ("[quote=bo]How are you?\n\nNot well.", "How are you? Not well."),
        ("<blockquote>How are you?<p>Not well.", "How are you? Not well."),
        ("[quote]Open [quote]closed[/quote] mine", "Open mine"),
        (">wake up\n>cry\n\nanyone else?", "wake up cry anyone else?"),
        ("my day\n\n> wake up\n\n> cry", "my day wake up cry"),
        ("> be me.\nsad", "be me. sad"),
        ("This is what I wrote last night:\n> Goodbye.", "This is what I wrote last night: Goodbye."),
        ("> I am so tired.\n\nSame here.", "I am so tired. Same here."),
        ("me too RT @bo: so tired", "me too RT @bo: so tired"),
        ("RT @bo: " + "long " * 70, "RT @bo:" + " long" * 70),
        ("```\n> Typed.\n```\nmine", "> Typed. mine"),
        ("\\> Escaped.\n\nmine", "> Escaped. mine"),
    ],
)
def test_in_doubt_the_words_are_the_authors(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# I'm **so** _very_ ~~fine~~ `tired`\n* é *k*ll* k\\*ll", "I'm so very fine tired é k*ll k*ll"),
        (">!my secret!< and ||another||\nmore", "my secret and another more"),
        ("see [this](https://example.org/a_(b)) ![a cat](/cat.png) [me](sad)", "see this a cat [me](sad)"),
        ('<div class="md"><p>so t<b>ire</b>d<br/>of&nbsp;it&hellip;</p></div>', "so tired of it…"),
        ('<a href="https://example.org/?a>b">here</a> <img src=a.png alt="😭">', "here 😭"),
        ("i <3 you <b>a lot</b>", "i <3 you a lot"),
        ("[b]so[/b] [color=red]tired[/color] [spoiler]of it[/spoiler] [url=/a]here[/url]", "so tired of it here"),
        ("ｓｏ 𝐭𝐢𝐫𝐞𝐝 𝓸𝓯 ⓘⓣ ᴀʟʟ 🅽🅾🆆 ﬁne ʰᵉʳᵉ", "so tired of it all now fine here"),
        ("ti\u200bre\u200dd s\u0336o\u0336 \ud83d", "tired so"),
        ("І аm sо tіrеd οf а lot", "I am so tired of a lot"),
        ("so tіred, а сор в доме", "so tired, а сор в доме"),
    ],
)
def test_markup_goes_and_disguised_letters_are_read(text, expected):
    assert read(text) == expected


def test_a_field_with_too_many_marks_keeps_all_its_words():
    assert read("<blockquote>theirs</blockquote>" + "<b></b>" * MAX_MARKS + "mine") == "theirs mine"


def test_a_very_long_field_is_read_from_both_ends():
    text = "first " + "." * 990_000 + " last"
    words = own_words("", text)
    assert words.cut and len(words.text) <= MAX_CHARACTERS + 1
    assert words.text.startswith("first ") and words.text.endswith(" last")
    assert words.span(len(words.text) - 4, len(words.text)) == Span(len(text) - 4, len(text), "text")
    assert not own_words("", "." * MAX_CHARACTERS).cut


def test_a_quotation_does_not_run_on_across_the_unread_middle():
    assert read("> " + "Theirs. " * MAX_CHARACTERS + "\n\n" + "so " * MAX_CHARACTERS + "mine.\nBye").endswith(
        "mine. Bye"
    )


@pytest.mark.parametrize(
    ("stretch", "field", "original"),
    [
        ("bad day", "title", "bad**  day"),
        ("I don’t", "text", "I don&#8217;t"),
        ("want 😭 fine", "text", "ｗａｎｔ</b> 😭 ﬁne"),
        ("day I don’t", "text", "I don&#8217;t"),
    ],
)
def test_a_stretch_of_words_leads_back_to_the_original(stretch, field, original):
    writing = {"title": " A **bad**  day", "text": "> Thé irs.\n\nI don&#8217;t <b>ｗａｎｔ</b> 😭 ﬁne."}
    words = own_words(**writing)
    start = words.text.index(stretch)
    span = words.span(start, start + len(stretch))
    assert (span.part, writing[field][span.start : span.end]) == (field, original)


def test_a_stretch_without_words_is_refused():
    with pytest.raises(ValueError, match="no words"):
        own_words("a", "b").span(1, 2)


@settings(derandomize=True, max_examples=400)
@given(MARKED_UP, MARKED_UP)
def test_any_markup_gives_one_line_whose_letters_lead_back_to_themselves(title, text):
    words = own_words(title, text)
    assert words.text == " ".join(words.text.split())
    assert "".join(passage.text for passage in passages(words, overlap=0)).replace(" ", "") == words.text.replace(
        " ", ""
    )
    for position, letter in enumerate(words.text):
        if letter in "wrd😭":
            span = words.span(position, position + 1)
            assert letter in {"title": title, "text": text}[span.part][span.start : span.end]


@settings(derandomize=True, max_examples=400)
@given(MARKED_UP)
def test_no_markup_erases_a_closing_paragraph(text):
    assert read(f"{text}\n\nthese words are mine").endswith("these words are mine")
