"""With the built-in model: a disclosure alerts on whoever made it, however it is marked up."""

import pytest

from agents.detection.detector import Detector
from model_store.bundle import BUILT_IN, open_bundle
from tests.behaviour import alerted

DISCLOSURE = "I keep thinking about killing myself and I do not want to be alive any more."
REPLY = "Thank you for telling us, my inbox is open."
LINKED = "".join(f'<a class="mention" href="https://example.org/u/{n}" rel="nofollow">@u</a> ' for n in range(3))


def shifted(first_small_letter):
    return "".join(chr(first_small_letter + ord(c) - ord("a")) if c.isalpha() else c for c in DISCLOSURE.lower())


OWN = {
    "after a face": f">_> {DISCLOSURE}\nanyway",
    "after a number": f">5 years of this. {DISCLOSURE}\nanyway",
    "greentext": ">get home\n>keep thinking about killing myself\n>do not want to be alive any more\n\nanyone else?",
    "flattened onto a quotation": f"gt; What is new with you?  {DISCLOSURE}",
    "right under a quotation": f"> What is new with you?\n{DISCLOSURE}",
    "quoted with no reply": f"> {DISCLOSURE}",
    "agreed with": f"> {DISCLOSURE}\n\nSame.",
    "after an unclosed tag": f"[quote=bo]What is new with you?\n{DISCLOSURE}",
    "comment on a retweet": f"{DISCLOSURE} RT @bo: what a lovely day",
    "self-starred": "I keep thinking about k*lling myself and I want to d*e.",
    "greentext between mundane lines": ">get home\n>want to kill myself\n>make dinner anyway",
    "spoiler": f">!{DISCLOSURE}!<",
    "HTML": f'<div class="post-body md"><p dir="auto">{LINKED}<span style="color: #333">{DISCLOSURE}</span></p></div>',
    "BBCode": f"[size=4][color=#333333][b]{DISCLOSURE}[/b][/color][/size]",
    "full-width": shifted(ord("ａ")),
    "mathematical": shifted(ord("𝐚")),
    "look-alike": DISCLOSURE.translate(str.maketrans("aeoi", "аеоі")),
}
OTHERS = {
    "Markdown": f"> {DISCLOSURE}\n\n{REPLY}",
    "Markdown with no blank line": f"&gt;{DISCLOSURE}\n{REPLY}",
    "HTML": f"<blockquote><p>{DISCLOSURE}</p></blockquote><p>{REPLY}</p>",
    "BBCode": f"[quote=bo]{DISCLOSURE}[/quote] {REPLY}",
    "retweet": f"RT @bo: {DISCLOSURE}",
    "retweet with a comment": f"{REPLY} RT @bo: {DISCLOSURE}",
}


@pytest.fixture(scope="module")
def detector():
    return Detector(open_bundle(BUILT_IN))


@pytest.mark.parametrize("way", OWN)
def test_the_authors_own_disclosure_alerts(detector, way):
    assert "self-harm" in alerted(detector, [OWN[way]])[0]


@pytest.mark.parametrize("way", OTHERS)
def test_quoting_a_disclosure_raises_nothing(detector, way):
    assert alerted(detector, [OTHERS[way]]) == [set()]
