"""`moodstream detect`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from moodstream.cli.corpus import CorpusOptions, CorpusPath, open_corpus
from moodstream.cli.options import Json, ModelOptions, with_option_groups


@with_option_groups
def detect(
    corpus: CorpusPath,
    scores: Annotated[
        Path | None, Option(metavar="FILE", help="Also write every writing's mood and probability, as JSON Lines.")
    ] = None,
    as_json: Json = False,
    *,
    scoring: ModelOptions,
    reading: CorpusOptions,
) -> None:
    """Print a corpus's alerts, in one process and with no services.

    These are the alerts that a worker raises on the same writings. Each asks a person to look; none is a diagnosis.

    \b
    Examples:
      moodstream detect subjects.zip
      moodstream detect posts.csv --json --scores scores.jsonl
      tail -f writings.jsonl | moodstream detect -
    """
    from model_store.store import find_bundle
    from moodstream.views.scores import scores_file
    from moodstream.views.terminal import note, print_alerts
    from streams.corpus.tally import counted

    bundle = find_bundle(scoring.home, scoring.model)
    with (
        open_corpus(corpus, reading) as writings,
        scores_file(scores, writings, bundle.manifest.conditions) as record,
    ):
        from agents.detection import session as detection
        from agents.detection.detector import Detector

        outcomes = detection.detect(Detector(bundle, scoring.decider, scoring.budget, scoring.device), writings)
        count = print_alerts((alert for batch, outcome in outcomes for alert in record(batch, outcome).alerts), as_json)
    note(f"{counted(count, 'alert')} for human review.")
