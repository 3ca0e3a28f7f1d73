"""Results as data frames. Only this module imports pandas, and only when a frame is asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from moodstream.api.inputs import FrameRows
from moodstream.errors import CommandError
from moodstream.evaluation.comparison import Comparison
from moodstream.evaluation.evaluation import Evaluation
from moodstream.evaluation.figures import MEASURES
from moodstream.preview import Preview
from streams.corpus.corpus import Corpus
from streams.corpus.readers.mapping import parts_of
from streams.corpus.readers.records.reader import as_json
from streams.records import Alert, Writing

if TYPE_CHECKING:
    import pandas as pd

_ALERT = [name for name in Alert.__struct_fields__ if name != "schema"]


@dataclass(frozen=True)
class Step:
    """A subject just after one writing. `moods` and `probabilities` are by condition."""

    writing: Writing
    writings_seen: int
    moods: dict[str, float]
    probabilities: dict[str, float]
    alerts: list[Alert]


def to_frame(results: Iterable[Alert | Step | Writing] | Evaluation | Comparison | Preview) -> "pd.DataFrame":
    """A row for each alert, step or writing; for each measure of an evaluation; or for each alert of a preview."""
    if isinstance(results, Evaluation | Comparison):
        return _frame(_measures(results))
    if isinstance(results, Preview):
        return _frame([_row(one) | {"model": name} for name, some in results.alerts.items() for one in some], _ALERT)
    return _frame(map(_row, results.shown() if isinstance(results, Corpus) else results), _ALERT)


def outcomes(evaluation: Evaluation | Comparison) -> "pd.DataFrame":
    """A row for each bundle, condition and subject: its label, outcome, and the writings seen at its first alert."""
    rows = (
        {"model": name, "condition": condition, "subject": subject, **outcome}
        for name, one in _by_name(evaluation).items()
        for condition, result in one.results.items()
        for subject, outcome in result.run.by_subject(result.cohort).items()
    )
    return _frame(rows).astype({"first_alert": "Int64"})


def like_input(frame: "pd.DataFrame", corpus: object) -> "pd.DataFrame":
    """For a frame that was made from another: steps get their rows' index, and subjects that were numbers are again."""
    if not isinstance(corpus, FrameRows):
        return frame
    if "place" in frame:
        rows = frame["place"].str.extract(r":(\d+)")[0].astype(int).to_numpy()
        order = rows.argsort(kind="stable")
        frame = frame.iloc[order].set_axis(corpus.index[rows[order]]).drop(columns="place")
    subjects = (parts_of(row, corpus.options.chosen)[0].get("subject") for row in corpus.rows)
    if type(next((one for one in map(as_json, subjects) if one is not None), None)) in (int, float):
        frame = frame.assign(subject=[int(one) if one.lstrip("-").isdecimal() else one for one in frame["subject"]])
    return frame


def _row(item: Alert | Step | Writing) -> dict[str, Any]:
    if isinstance(item, Writing):
        return asdict(item)
    if isinstance(item, Alert):
        return {name: getattr(item, name) for name in _ALERT}
    writing, alerted = item.writing, {alert.condition for alert in item.alerts}
    row = {"subject": writing.subject, "time": writing.time, "writing_id": writing.id, "place": writing.place}
    by_condition = {
        f"{condition}_{name}": value
        for condition, mood in item.moods.items()
        for name, value in (
            ("mood", mood),
            ("probability", item.probabilities[condition]),
            ("alert", condition in alerted),
        )
    }
    return {**row, "writings_seen": item.writings_seen, **by_condition}


def _by_name(evaluation: Evaluation | Comparison) -> dict[str, Evaluation]:
    if isinstance(evaluation, Evaluation):
        return {evaluation.source: evaluation}
    return dict(zip(evaluation.names, evaluation.evaluations, strict=True))


def _measures(evaluation: Evaluation | Comparison) -> Iterable[dict[str, Any]]:
    estimates = [
        (name, condition, decider, estimate)
        for name, one in _by_name(evaluation).items()
        for condition, result in one.results.items()
        for decider, estimate in result.estimates.items()
    ]
    if isinstance(evaluation, Comparison):
        estimates += [
            (f"{name} - {evaluation.names[0]}", condition, "difference", estimate)
            for condition in evaluation.conditions
            for name, estimate in evaluation.differences(condition).items()
        ]
    for name, condition, decider, estimate in estimates:
        for measure in MEASURES:
            low, high = estimate.intervals.get(measure) or (None, None)
            figures = {"value": estimate.values.get(measure), "low": low, "high": high}
            yield {"model": name, "condition": condition, "decider": decider, "measure": measure, **figures}


def _frame(rows: Iterable[Mapping[str, Any]], columns_if_empty: list[str] | None = None) -> "pd.DataFrame":
    try:
        import pandas as pd
    except ModuleNotFoundError:
        raise CommandError("data frames need pandas: install it, or moodstream[frames]") from None
    listed = list(rows)
    frame = pd.DataFrame(listed, columns=None if listed else columns_if_empty)
    return frame.assign(time=pd.to_datetime(frame["time"], utc=True)) if "time" in frame else frame
