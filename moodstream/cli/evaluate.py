"""`moodstream evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from agents.defaults import DEFAULT_HOME
from moodstream.cli.corpus import CorpusPath, LabelledOptions, Labels, open_corpus, open_labels
from moodstream.cli.options import Budget, Decider, Device, Home, Json, with_option_groups
from moodstream.errors import CommandError


@with_option_groups
def evaluate(
    corpus: CorpusPath,
    labels: Labels = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write a page with charts and subjects' timelines.")
    ] = None,
    text: Annotated[
        bool, Option("--text", help="Put the writings behind each alert in the report, unless they were deleted.")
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
    model: Annotated[
        list[str] | None,
        Option(
            help="A bundle: NAME, NAME@VERSION or its folder. Repeat it to set each later one against the first. By "
            "default MOODSTREAM_MODEL, the promoted one, or else the built-in one.",
        ),
    ] = None,
    decider: Decider = None,
    budget: Budget = None,
    device: Device = None,
    home: Home = DEFAULT_HOME,
    *,
    reading: LabelledOptions,
) -> None:
    """Measure a bundle, or a file of alerts, as the eRisk lab does.

    Every decider is measured in one pass, beside flagging everyone; --decider picks the one that leads. Only labelled
    subjects are scored, each by its first alert.

    \b
    Examples:
      moodstream evaluate test.zip --labels depression=golden_truth.txt
      moodstream evaluate test.zip --labels anorexia --model mine --report mine.html
      moodstream evaluate test.zip --labels anorexia --model builtin --model mine
      moodstream evaluate test.zip --labels anorexia --alerts alerts.jsonl --json
    """
    import json

    from agents.settings import load_settings
    from model_store.store import find_bundle
    from moodstream.evaluation.comparison import Comparison
    from moodstream.evaluation.evaluation import Evaluation
    from moodstream.views.terminal import note

    _check(report, text, alerts, rounds)
    if alerts and model and len(model) > 1:
        raise CommandError("--alerts runs no model: leave it out to compare bundles")
    labelled = open_labels(labels, corpus, reading)
    evaluation: Evaluation | Comparison
    with open_corpus(corpus, reading) as writings:
        if alerts:
            from moodstream.evaluation.alerts_file import read_decisions
            from moodstream.evaluation.of_alerts import evaluate_decisions

            evaluation = evaluate_decisions(
                alerts.name, read_decisions(alerts, labelled, reading.encoding), writings, labelled
            )
        else:
            bundles = [find_bundle(home, name) for name in model or [load_settings().model or ""]]
            from moodstream.evaluation.of_bundle import Candidate, evaluate_bundles

            candidates = [Candidate(bundle, decider, budget, device) for bundle in bundles]
            found = evaluate_bundles(candidates, writings, labelled, rounds=rounds, text=text)
            evaluation = Comparison(found) if len(found) > 1 else found[0]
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
