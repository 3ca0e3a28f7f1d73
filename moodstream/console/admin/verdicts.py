"""Verdicts as a corpus: writings from Kafka with labels on single writings, and a label file for each condition."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import json

from moodstream.console.database import audit
from moodstream.console.database.keys import writing_key
from moodstream.console.database.models import OTHER_KIND, FiledAlert, Result, milliseconds
from moodstream.console.feeds import erasures
from moodstream.console.review.cases import most_acute_first
from moodstream.console.review.writings import Writings
from moodstream.errors import CommandError
from streams.kafka.control import control_reader
from streams.kafka.places import PlaceReader
from streams.records import Evidence

CORPUS = "writings.jsonl"
# How many of a subject's earlier writings go with the labelled ones, so that windows and deciders have a history.
EARLIER = 50
_FIELDS = ("subject", "id", "time", "title", "text")
_DECIDED = (Result.CONFIRMED, Result.OTHER_CONCERN, Result.NO_CONCERN)


@dataclass
class Exported:
    """`subjects` counts, by condition and label, those in the label files. `gone` had no labelled writing left."""

    cases: int = 0
    writings: int = 0
    labelled: int = 0
    gone: int = 0
    subjects: Counter[tuple[str, int]] = field(default_factory=Counter)

    @property
    def conditions(self) -> list[str]:
        return sorted({condition for condition, _ in self.subjects})


def export(reader: PlaceReader, folder: Path, actor: object, advance: Callable[[int], None]) -> Exported:
    """The folder must be new or empty. It appears whole or not at all, and only its owner can read it."""
    if not FiledAlert.objects.filter(result__in=_DECIDED).exists():
        raise CommandError("no case has a verdict of concern or no concern yet, so there is nothing to export")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CommandError(f"{folder} exists: name a new folder, so that an earlier export is not lost")
    # A console that is stopped has not heard of erasures made from other machines.
    with control_reader(reader.kafka) as controls:
        erasures.keep_up_with(controls.read().erasures)
    decided = FiledAlert.objects.filter(result__in=_DECIDED)
    numbers = list(decided.order_by("case").values_list("case", flat=True).distinct())
    conditions = _conditions()
    tally, labels = Exported(), {condition: list[str]() for condition in conditions}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".writing-", dir=folder.parent) as scratch:
        draft = Path(scratch, "export")
        draft.mkdir(0o700)
        with (draft / CORPUS).open("wb") as corpus:
            for number in numbers:
                alerts = list(decided.filter(case=number).select_related("verdict", "case"))
                rows, by_condition = _case(reader, alerts, conditions) if alerts else ([], {})
                advance(1)
                tally.gone += not rows
                if rows:
                    corpus.writelines(json.encode(row) + b"\n" for row in rows)
                    audit.record(actor, audit.Action.EXPORTED, alerts[0].case, detail="for training")
                    tally.cases += 1
                    tally.writings += len(rows)
                    tally.labelled += sum(not row.keys().isdisjoint(conditions) for row in rows)
                for condition, label in by_condition.items():
                    labels[condition].append(f"case-{number} {label}\n")
                    tally.subjects[condition, label] += 1
        if not tally.cases:
            raise CommandError("Kafka no longer holds the writings of any decided case: export within its retention")
        for condition in tally.conditions:
            (draft / f"{condition}.txt").write_text("".join(labels[condition]))
        draft.replace(folder)
    return tally


def label_writings(alerts: Sequence[FiledAlert], conditions: Sequence[str]) -> dict[Evidence, dict[str, int]]:
    """What a case's verdicts say of single writings. A condition is left out where they say nothing.

    A concern vouches only for an alert's strongest writing, since its other evidence may be faint. A concern of a kind
    that no alert named goes to the writing with which the page led.

    A 1 outweighs any 0. A follow-up's evidence often has the writing that was confirmed before, and "no concern" then
    means that nothing is new, and not that the writing was harmless.
    """
    labels: dict[Evidence, dict[str, int]] = {}
    for verdict in sorted({row.verdict for row in alerts if row.verdict}, key=lambda verdict: verdict.pk):
        judged = most_acute_first([row for row in alerts if row.verdict == verdict and row.alert.evidence])
        for row in judged:
            if row.result != Result.CONFIRMED:
                ruled_out = conditions if row.result == Result.NO_CONCERN else [row.condition]
                for evidence in row.alert.evidence:
                    labels[evidence] = dict.fromkeys(ruled_out, 0) | labels.get(evidence, {})
        for kind in verdict.kinds:
            for row in [row for row in judged if row.condition == kind] or judged[:1]:
                labels.setdefault(row.alert.evidence[0], {})[kind] = 1
    kept = {evidence: {name: of[name] for name in conditions if name in of} for evidence, of in labels.items()}
    return {evidence: of for evidence, of in kept.items() if of}


def _conditions() -> list[str]:
    """Those that can name a file and a key. A bundle's always can."""
    alerted = FiledAlert.objects.values_list("condition", flat=True).distinct()
    judged = FiledAlert.objects.filter(result__in=_DECIDED).values_list("verdict__kinds", flat=True)
    names = {*alerted, *(kind for kinds in judged for kind in kinds)} - {OTHER_KIND}
    return sorted(name for name in names if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name) and name not in _FIELDS)


def _case(
    reader: PlaceReader, alerts: Sequence[FiledAlert], conditions: Sequence[str]
) -> tuple[list[dict[str, Any]], dict[str, int]]:
    """A case's rows of the corpus, and its label for each condition that its remaining writings can stand for."""
    labels = label_writings(alerts, conditions)
    with reader.snapshot() as topic:
        writings = Writings(topic, alerts[0].alert.subject)
        judged: dict[str, dict[str, Any]] = {}
        for found, (evidence, of) in zip(writings.behind(list(labels)), labels.items(), strict=True):
            if writing := found.writing:
                row: dict[str, Any] = {
                    "id": writing.id,
                    "time": evidence.time,
                    "title": writing.title,
                    "text": writing.text,
                }
                # Each alert has its own `Evidence` for one writing.
                row = judged.setdefault(writing.place, row)
                row.update({name: max(label, row.get(name, 0)) for name, label in of.items()})
        if not judged:
            return [], {}
        rows = [*_earlier(writings, list(labels)), *_with_unique_ids(list(judged.values()))]
    said = {name: [row[name] for row in judged.values() if name in row] for name in conditions}
    lost = {name for of in labels.values() for name, label in of.items() if label and 1 not in said[name]}
    rows.sort(key=lambda row: row["time"])
    named = [{"subject": f"case-{alerts[0].case.pk}", **row} for row in rows]
    return named, {name: max(said[name]) for name in conditions if said[name] and name not in lost}


def _earlier(writings: Writings, judged: Sequence[Evidence]) -> Iterator[dict[str, Any]]:
    """Nothing after the last judged writing: no reviewer's verdict covers it."""
    until, keys = max(milliseconds(one.time) for one in judged), {writing_key(one.id) for one in judged}
    entries = [entry for entry in writings.entries if entry.written_ms <= until and entry.key not in keys]
    for found in writings.present(entries[-EARLIER:]):
        if writing := found.writing:
            yield {"id": writing.id, "time": found.time, "title": writing.title, "text": writing.text}


def _with_unique_ids(rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A writing and its edit can both have been judged."""
    seen = Counter[str]()
    for row in rows:
        seen[row["id"]] += 1
        yield row if seen[row["id"]] == 1 else row | {"id": f"{row['id'][:240]}#{seen[row['id']]}"}
