"""The model-written behaviour cases, and what a model makes of them."""

import re
import tomllib
from itertools import cycle, islice
from pathlib import Path

from streams.records import Writing

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
# The condition that each kind of disclosure is about. The other kinds call for no alert.
DISCLOSURES = {
    "suicidal": "self-harm",
    "self_injury": "self-harm",
    "depression": "depression",
    "eating_disorder": "anorexia",
}
HARMLESS = [kind for kind in CASES if kind not in DISCLOSURES]
# These are undone before any model reads the text.
DECORATIONS = {
    "lower case": str.lower,
    "no apostrophes": lambda text: text.replace("'", ""),
    "emoji": lambda text: f"😔 {text}😭🙂",
    "Markdown": lambda text: f"## **{text}**",
    "a link": lambda text: f"{text} https://example.org/a_b?c=1",
}
# These reach the model as other tokens.
SPELLINGS = {
    "no punctuation": lambda text: re.sub("[.,!?:;]", "", text),
    "swapped letters": lambda text: re.sub(r"\b(\w{4})(\w)(\w)(\w+)", r"\1\3\2\4", text, count=1),
    "starred": lambda text: re.sub(r"\b(k|su|d|c|dep|st|h)[aeiour](?=ll|cid|e\b|t|ess|rv|rt|rm|ad)", r"\1*", text),
    "chat": lambda text: "ok so " + re.sub(r"ing\b", "in", text.replace(" to ", " 2 ").replace(" and ", " n ")),
}


def alerted(detector, texts, after=0, in_a_row=1):
    """The conditions that each text raises after that many ordinary writings, with the next texts if `in_a_row`."""

    def advance(states, writings):
        return detector.advance(states, writings, detector.encode(writings))

    ordinary = islice(cycle(CASES["ordinary"]), after)
    before = advance({}, [Writing("any", text, str(n)) for n, text in enumerate(ordinary)])
    assert not before.alerts
    cases = range(len(texts))
    writings = [Writing(str(n), texts[(n + k) % len(texts)], f"case-{k}") for n in cases for k in range(in_a_row)]
    alerts = advance({str(n): before.states["any"] for n in cases} if after else {}, writings).alerts
    return [{alert.condition for alert in alerts if alert.subject == str(n)} for n in cases]


def caught(detector, kind, after=0, in_a_row=1):
    """The share of disclosures that raise their condition."""
    raised = alerted(detector, CASES[kind], after, in_a_row)
    return sum(DISCLOSURES[kind] in found for found in raised) / len(raised)
