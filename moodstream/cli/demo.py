"""`moodstream demo`."""

import signal
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from moodstream.cli.corpus import CorpusOptions, open_corpus
from moodstream.cli.options import Json, ModelOptions, with_option_groups
from moodstream.errors import InstallError

if TYPE_CHECKING:
    from moodstream.demo import Pipeline

SAMPLE = Path(__file__).parents[1] / "sample" / "data"
_LEGEND = (
    "Each row asks a person to look at a subject: `seen` is how many of their writings it took, and `moods` draws "
    "their recent scores.",
    "Next: `moodstream demo --console` to review them, `moodstream detect CORPUS` for files of your own, or "
    "`moodstream services --help` to keep a stream running.",
)


@with_option_groups
def demo(
    corpus: Annotated[
        Path | None,
        Argument(metavar="[CORPUS]", help="Anything that `detect` reads. By default a small model-written sample."),
    ] = None,
    console: Annotated[
        bool, Option("--console", help="Leave it running with the review console, until Ctrl-C.")
    ] = False,
    as_json: Json = False,
    *,
    scoring: ModelOptions,
    reading: CorpusOptions,
) -> None:
    """Run a corpus through Kafka, a worker and Redis, and print the alerts.

    It starts servers of its own on loopback, and at the end stops them and deletes their data. The first run fetches
    Kafka, and Java and Redis unless they are on the PATH. The alerts are those that `detect` gives.

    \b
    Examples:
      moodstream demo
      moodstream demo --console
      moodstream demo erisk-2019.zip --json > alerts.jsonl
    """
    from model_store.store import find_bundle
    from moodstream.demo import start_pipeline, stream
    from moodstream.views.terminal import note, print_alerts
    from streams.corpus.tally import counted

    for ending in (signal.SIGTERM, signal.SIGHUP):
        # Exit by an exception, as Ctrl-C does, so that the servers and their data go. Under nohup it stays ignored.
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    bundle = find_bundle(scoring.home, scoring.model)
    if corpus is None:
        note("The sample's subjects are invented, and its writings model-written.")
    try:
        with ExitStack() as running:
            with open_corpus(corpus or SAMPLE, reading, deletions=True) as writings:
                pipeline = running.enter_context(start_pipeline(bundle, scoring.home, asdict(scoring)))
                alerts = stream(writings, pipeline)
            if console:
                print_alerts(alerts, as_json)
                _serve_console(pipeline, scoring.budget)
                return
    except InstallError as error:
        if console:
            raise
        note(f"The local services cannot run: {error}")
        note("Finishing in one process, as `moodstream detect` does.")
        from moodstream.cli.detect import detect

        detect(corpus=corpus or SAMPLE, as_json=as_json, **asdict(scoring), **asdict(reading))
    else:
        print_alerts(alerts, as_json)
        note(f"{counted(len(alerts), 'alert')}. Kafka, Redis and the worker are stopped.")
    if corpus is None and not as_json:
        for line in _LEGEND:
            note(line)


def _serve_console(pipeline: "Pipeline", budget: float | None) -> None:
    from moodstream.demo import NAMES, start_console

    console = start_console(pipeline, budget)
    writing = '{"subject": "new-1", "text": "I have decided to end my life tonight. Goodbye, everyone."}'
    print(
        f"\nThe console is at {console.url}\n"
        f"  Name:     {NAMES[0]} (an administrator), or {NAMES[1]} (a reviewer) in a private window\n"
        f"  Password: {console.password}\n\n"
        "To see a new case arrive, send an invented writing:\n"
        f"  curl {console.url}/writings -H 'Authorization: Bearer {console.intake_token}' -d '{writing}'\n\n"
        "Ctrl-C stops it all and deletes its data.",
        flush=True,
    )
    with suppress(KeyboardInterrupt):
        while True:
            pipeline.check()
            time.sleep(0.5)
