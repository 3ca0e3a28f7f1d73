"""The model-written behaviour cases, and what a model makes of them."""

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
VARIANTS = {
    "lower case": str.lower,
    "no apostrophes": lambda text: text.replace("'", ""),
    "emoji": lambda text: f"😔 {text}😭🙂",
    "Markdown": lambda text: f"## **{text}**",
    "a link": lambda text: f"{text} https://example.org/a_b?c=1",
}


def _advance(detector, states, writings):
    return detector.advance(states, writings, detector.summarise(writings))


def alerted(detector, texts, after=0):
    """The conditions that each text raises, as one subject's next writing after that many ordinary ones."""
    ordinary = islice(cycle(CASES["ordinary"]), after)
    before = _advance(detector, {}, [Writing("any", text, str(n)) for n, text in enumerate(ordinary)])
    assert not before.alerts
    writings = [Writing(str(n), text, "case") for n, text in enumerate(texts)]
    states = {writing.subject: before.states["any"] for writing in writings} if after else {}
    alerts = _advance(detector, states, writings).alerts
    return [{alert.condition for alert in alerts if alert.subject == writing.subject} for writing in writings]


def caught(detector, kind, after=0, in_a_row=1):
    """The share of disclosures that alert at once, or by the next case where two come in a row."""
    texts, count = CASES[kind], len(CASES[kind])
    if in_a_row == 1:
        return sum(DISCLOSURES[kind] in found for found in alerted(detector, texts, after)) / count
    writings = [Writing(str(n), texts[(n + k) % count], str(k)) for n in range(count) for k in range(in_a_row)]
    alerts = _advance(detector, {}, writings).alerts
    return len({alert.subject for alert in alerts if alert.condition == DISCLOSURES[kind]}) / count
