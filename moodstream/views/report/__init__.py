"""An evaluation as one HTML page, which runs no script and loads nothing."""

from pathlib import Path

from moodstream.evaluation import figures
from moodstream.evaluation.comparison import Comparison, difference
from moodstream.evaluation.evaluation import Evaluation
from moodstream.evaluation.text import budget_line
from moodstream.views.pages import write_page
from moodstream.views.report import charts, curves, timelines


def write_report(evaluation: Evaluation | Comparison, path: str | Path, title: str = "") -> None:
    """The page holds writings only if the evaluation was asked to keep their text.

    Of a comparison, it has the table of differences, and then everything on the last bundle.
    """
    comparison = evaluation if isinstance(evaluation, Comparison) else None
    if isinstance(evaluation, Comparison):
        evaluation = evaluation.evaluations[-1]
    write_page(
        Path(path),
        "report/report.html",
        evaluation=evaluation,
        comparison=comparison,
        difference=difference,
        title=title,
        has_text=any(one.passages for result in evaluation.results.values() for one in result.timelines),
        budget_line=budget_line,
        figures=figures,
        charts=charts,
        curves=curves,
        timelines=timelines,
    )
