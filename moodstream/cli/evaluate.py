"""`moodstream evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from moodstream.cli.corpus import CorpusOptions, CorpusPath, Labels, open_corpus, open_labels
from moodstream.cli.options import Json, ModelOptions, with_option_groups
from moodstream.errors import CommandError


@with_option_groups
def evaluate(
    corpus: CorpusPath,
    labels: Labels = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write a page with charts and subjects' timelines.")
    ] = None,
    text: Annotated[
        bool, Option("--text", help="Put the writings behind each alert in the report, shaded by attention.")
    ] = False,
    alerts: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Score these alerts and run no model: JSON Lines or a table, with subject and writings_seen.",
        ),
    ] = None,
    rounds: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The number of rounds, if known. The paper's threshold drops in the last 5."),
    ] = None,
    as_json: Json = False,
    *,
    scoring: ModelOptions,
    reading: CorpusOptions,
) -> None:
    """Measure a bundle, or a file of alerts, as the eRisk lab does.

    Every decider is measured in one pass, beside flagging everyone; --decider picks the one that leads. Only labelled
    subjects are scored, each by its first alert.

    \b
    Examples:
      moodstream evaluate test.zip --labels depression=golden_truth.txt
      moodstream evaluate test.zip --labels anorexia --model mine --report mine.html
      moodstream evaluate test.zip --labels anorexia --alerts alerts.jsonl --json
    """
    import json

    from model_store.store import find_bundle
    from moodstream.views.terminal import note

    _check(report, text, alerts, rounds)
    labelled = open_labels(labels, corpus, reading.encoding)
    with open_corpus(corpus, reading) as writings:
        if alerts:
            from moodstream.evaluation.alerts_file import read_decisions
            from moodstream.evaluation.of_alerts import evaluate_decisions

            evaluation = evaluate_decisions(
                alerts.name, read_decisions(alerts, labelled, reading.encoding), writings, labelled
            )
        else:
            bundle = find_bundle(scoring.home, scoring.model)
            from moodstream.evaluation.of_bundle import evaluate_bundle

            evaluation = evaluate_bundle(
                bundle,
                writings,
                labelled,
                decider=scoring.decider,
                budget=scoring.budget,
                device=scoring.device,
                rounds=rounds,
                text=text,
            )
    print(json.dumps(evaluation.as_json(), indent=2) if as_json else evaluation, flush=True)
    if report:
        from moodstream.views.report import write_report

        write_report(evaluation, report, title=corpus.name)
        note(f"Wrote {report}" + (", which holds subjects' own words." if text else "."))


def _check(report: Path | None, text: bool, alerts: Path | None, rounds: int | None) -> None:
    if report:
        from moodstream.views.pages import check_page_path

        check_page_path("--report", report)
    if text and not report:
        raise CommandError("--text puts writings in the report: add --report FILE.html")
    if alerts and (text or rounds):
        raise CommandError(f"{'--text' if text else '--rounds'} needs a model, and --alerts runs none")
