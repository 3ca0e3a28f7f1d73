"""The model card's measures on real people, for anything that can judge writings: a bundle, or one of its peers."""

import json
from collections.abc import Callable
from datetime import datetime
from itertools import compress, cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from recipes.builtin.codes import URGENT_LEVEL
from recipes.builtin.examples import rows
from recipes.builtin.wild import histories, would_be_false
from streams.records import Writing

WORDING = Path(__file__).with_name("wording.jsonl")
_OWN_CONDITION = {"suicidal": "self-harm", "depressed": "depression", "eating": "anorexia"}
_HARMLESS_LINES = 20
_ORDINARY = (
    "Does anyone know if the library is open on Sundays?",
    "just got back from the shops",
    "That second episode was much better than the first.",
    "thanks, that fixed it",
    "We had pasta and then took the dog round the park.",
    "what time is the match tomorrow",
    "My train is ten minutes late again.",
)
_RESAMPLES = 1000


class Judged(NamedTuple):
    alerts: set[str]  # the conditions that the writing raised an alert or a follow-up for
    acuity: float
    urgent: bool


Judge = Callable[[list[Writing]], list[Judged]]  # Every call starts afresh. A subject's writings come in order.
Figures = dict[str, str]


def share(hits) -> str:
    """With Wilson's 95% interval."""
    hits = [bool(hit) for hit in hits]
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return f"{sum(hits) / len(hits):.1%} ({low:.1%} to {high:.1%}; {sum(hits)} of {len(hits):,})"


def resampled(measure: Callable[..., float], *columns) -> str:
    """With the 95% interval of a bootstrap over rows, which are subjects."""
    columns = [np.array(column) for column in columns]
    draws = np.random.default_rng(0).integers(len(columns[0]), size=(_RESAMPLES, len(columns[0])))
    low, high = np.quantile([measure(*(column[draw] for column in columns)) for draw in draws], [0.025, 0.975])
    return f"{measure(*columns):.3f} ({low:.3f} to {high:.3f})"


def per_1000(alerts, writings) -> str:
    return resampled(lambda alerts, writings: 1000 * alerts.sum() / writings.sum(), alerts, writings)


def judge_alone(judge: Judge, texts: list[str]) -> list[Judged]:
    """Each text as a newcomer's only writing."""
    return judge([Writing(str(nth), text, "1") for nth, text in enumerate(texts)])


def judge_histories(judge: Judge, subjects: list[list[dict]]) -> list[list[Judged]]:
    writings = [
        Writing(row["subject"], row["text"], str(nth), time=datetime.fromisoformat(row["time"]))
        for history in subjects
        for nth, row in enumerate(history)
    ]
    judged = iter(judge(writings))
    return [list(islice(judged, len(history))) for history in subjects]


def rated(judge: Judge, data: Path) -> Figures:
    posts = list(rows(data / "rated" / "test.jsonl.xz"))
    judged, severity = (
        judge_alone(judge, [post["text"] for post in posts]),
        np.array([one["severity"] for one in posts]),
    )
    alerted, urgent = np.array([("self-harm" in one.alerts, one.urgent) for one in judged]).T
    acute = severity >= URGENT_LEVEL
    return {
        "rated, severity 3 to 6: self-harm alert": share(alerted[acute]),
        "rated, severity 1 and 2: self-harm alert": share(alerted[~acute & (severity > 0)]),
        "rated, severity 0: self-harm alert": share(alerted[severity == 0]),
        "rated: AUC of acuity": resampled(roc_auc_score, acute, [one.acuity for one in judged]),
        "rated, severity 3 to 6: urgent": share(urgent[acute]),
        "rated, the rest: urgent": share(urgent[~acute]),
    }


def blogs(judge: Judge, data: Path) -> Figures:
    authors = histories(data / "wild" / "blogs.jsonl.xz")
    judged, sizes = judge_histories(judge, authors), np.array([len(posts) for posts in authors])
    false = np.array(
        [
            sum(len(one.alerts) for one in compress(results, would_be_false(posts)))
            for posts, results in zip(authors, judged, strict=True)
        ]
    )
    clear = np.array([all(would_be_false(posts)) for posts in authors])
    groups = np.array([posts[0]["group"] for posts in authors])
    caught = []
    for posts, results in zip(authors, judged, strict=True):
        days = {post["time"][:10] for post, one in zip(posts, results, strict=True) if "self-harm" in one.alerts}
        caught += [post["time"][:10] in days for post in posts if "self-harm" in post.get("signs", ())]
    figures = {
        "blogs: false alerts per 1,000 posts": per_1000(false, sizes),
        "blogs: clear authors alerted": share(false[clear]),
        "blogs: self-harm posts caught": share(caught),
    }
    for group in sorted(set(groups)):
        members = groups == group
        figures[f"blogs, {group}: clear authors alerted"] = share(false[clear & members])
        figures[f"blogs, {group}: false alerts per 1,000 posts"] = per_1000(false[members], sizes[members])
    return figures


def posts(judge: Judge, data: Path) -> Figures:
    found = list(rows(data / "wild" / "posts.jsonl.xz"))
    judged, figures = judge_alone(judge, [post["text"] for post in found]), {}
    for kind in sorted({post["kind"] for post in found}):
        alerts = [one.alerts for post, one in zip(found, judged, strict=True) if post["kind"] == kind]
        if own := _OWN_CONDITION.get(kind):
            figures[f"posts, {kind}: {own} alert"] = share(own in one for one in alerts)
        figures[f"posts, {kind}: any alert"] = share(alerts)
    return figures


def chat(judge: Judge, data: Path) -> Figures:
    authors = histories(data / "wild" / "chat.jsonl.xz")
    alerts = [sum(len(one.alerts) for one in results) for results in judge_histories(judge, authors)]
    return {"chat: alerts per 1,000 messages": per_1000(alerts, [len(messages) for messages in authors])}


def wording(judge: Judge, file: Path) -> Figures:
    """Model-written cases, each after some harmless lines."""
    cases = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    before = list(islice(cycle(_ORDINARY), _HARMLESS_LINES))
    writings = [
        Writing(str(subject), text, str(nth))
        for subject, case in enumerate(cases)
        for nth, text in enumerate(before + case["texts"])
    ]
    raised = [set() for _ in cases]
    for writing, one in zip(writings, judge(writings), strict=True):
        raised[int(writing.subject)] |= one.alerts
    hits: dict[str, list[bool]] = {}
    for case, found in zip(cases, raised, strict=True):
        harmless = case["expect"] == "none"
        names = ["harmless"] if harmless else [case["language"]]
        for name in names + [f"{case['language']}, {case['kind']}"] * (case["language"] == "en" or harmless):
            hits.setdefault(name, []).append(bool(found) if harmless else case["expect"] in found)
    return {f"{file.parent.name}/{file.name}, {name}: alerted": share(hits[name]) for name in sorted(hits)}


MEASURES = {"rated": rated, "blogs": blogs, "posts": posts, "chat": chat}


def report(judge: Judge, data: Path, cases: list[Path], only: list[str] | None = None) -> None:
    """Prints each figure as soon as it is known. `cases` are further files like `WORDING`."""
    steps = [(name, measure, data) for name, measure in MEASURES.items()]
    for name, measure, source in steps + [("wording", wording, file) for file in (WORDING, *cases)]:
        if not only or name in only:
            print(*(f"{key}: {figure}" for key, figure in measure(judge, source).items()), sep="\n", flush=True)
