"""An evaluation as terminal text."""

from collections.abc import Iterator, Mapping

from moodstream.evaluation.figures import MEASURES, RANKINGS, interval, written
from moodstream.evaluation.results import Result
from moodstream.plain_text import aligned, printable


def as_text(source: str, results: Mapping[str, Result]) -> str:
    blocks = (_lines(source, condition, result) for condition, result in results.items())
    return "\n\n\n".join("\n".join(map(printable, lines)) for lines in blocks)


def budget_line(result: Result) -> str | None:
    for name, run in result.runs.items():
        if run.budget is not None and (rate := run.figures.values["false_alerts_per_1000"]) is not None:
            return (
                f"{name} raised {rate:.2f} false alerts per 1,000 control writings "
                f"({interval('false_alerts_per_1000', run.figures)}); its budget is {run.budget:g}."
            )
    return None


def _lines(source: str, condition: str, result: Result) -> Iterator[str]:
    yield f"{condition}, by {source}: {result.cohort}"
    yield ""
    _, *others = result.compared.items()
    rows = [["", result.chosen, "95% interval", *(name for name, _ in others)]]
    for name, measure in MEASURES.items():
        first, *rest = (written(name, run.figures.values.get(name)) for run in result.compared.values())
        rows.append([measure.label, first, interval(name, result.run.figures), *rest])
    yield from aligned(rows, left=1, gap=1)
    if rankings := result.run.rankings:
        rows = [[f"Ranking by {result.chosen} after", *(f"{seen:,}" for seen in rankings), "writings"]]
        rows += [[MEASURES[n].label, *(written(n, one.values[n]) for one in rankings.values()), ""] for n in RANKINGS]
        yield ""
        yield from aligned(rows, left=1)
    counts = [members.sum() for members in result.run.outcomes(result.cohort).values()]
    yield ""
    yield "At risk: {:,} alerted, {:,} missed. Controls: {:,} alerted, {:,} not.".format(*counts)
    if result.urgency:
        yield str(result.urgency)
    yield from filter(None, [budget_line(result), *result.cohort.left_out(), *result.notes])
