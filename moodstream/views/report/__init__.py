"""An evaluation as one HTML page, which runs no script and loads nothing."""

from pathlib import Path

from moodstream.evaluation import figures
from moodstream.evaluation.evaluation import Evaluation
from moodstream.evaluation.text import budget_line
from moodstream.views.pages import write_page
from moodstream.views.report import charts, curves, timelines


def write_report(evaluation: Evaluation, path: str | Path, title: str = "") -> None:
    """The page holds writings only if the evaluation was asked to keep their text."""
    write_page(
        Path(path),
        "report/report.html",
        evaluation=evaluation,
        title=title,
        has_text=any(one.passages for result in evaluation.results.values() for one in result.timelines),
        budget_line=budget_line,
        figures=figures,
        charts=charts,
        curves=curves,
        timelines=timelines,
    )
