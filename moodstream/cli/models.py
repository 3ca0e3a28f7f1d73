"""`moodstream models`."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from agents.defaults import DEFAULT_HOME
from moodstream.cli.corpus import CorpusOptions, open_corpus
from moodstream.cli.options import Brokers, Device, Home, Json, Prefix, Redis, with_option_groups
from moodstream.errors import CommandError

if TYPE_CHECKING:
    from streams.kafka.connection import Kafka

models = Typer(
    help="List, inspect, compare and promote bundles: the trained, versioned models.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
_BUNDLE = "NAME for its latest version, NAME@VERSION, or a bundle's folder."


@models.command("list")
def list_bundles(as_json: Json = False, home: Home = DEFAULT_HOME) -> None:
    """List the built-in bundle and those in the store. A star marks the one that commands use by default."""
    import json

    from moodstream.views import models as model_views

    entries = model_views.entries(home)
    print(json.dumps(entries, indent=2) if as_json else model_views.listing(entries))


@models.command()
def show(
    name: Annotated[str | None, Argument(metavar="[BUNDLE]", help=f"{_BUNDLE} By default the one in use.")] = None,
    as_json: Json = False,
    home: Home = DEFAULT_HOME,
) -> None:
    """Check a bundle's files, and show what it was trained on, its settings and its validation figures.

    \b
    Example:
      moodstream models show builtin
    """
    import json

    from model_store.store import find_bundle
    from moodstream.views import models as model_views

    bundle = find_bundle(home, name)
    bundle.verify()
    print(json.dumps(model_views.as_json(bundle), indent=2) if as_json else model_views.description(bundle))


@models.command()
@with_option_groups
def compare(
    first: Annotated[str, Argument(metavar="A", help=f"The bundle in use, as a rule. {_BUNDLE}")],
    second: Annotated[str, Argument(metavar="B", help="The candidate.")],
    corpus: Annotated[
        Path | None, Argument(metavar="[CORPUS]", help="As for `detect`. By default the writings topic's last day.")
    ] = None,
    hours: Annotated[float, Option(min=0, help="With no corpus, how far back to read the topic.")] = 24,
    as_json: Json = False,
    device: Device = None,
    brokers: Brokers = None,
    prefix: Prefix = None,
    home: Home = DEFAULT_HOME,
    *,
    reading: CorpusOptions,
) -> None:
    """Show the alerts that each of two bundles would raise, before you promote one. Nothing is sent or stored.

    It needs no labels. With labels, give `evaluate` both bundles to see which is right more often.

    \b
    Examples:
      moodstream models compare builtin mine last-week.jsonl
      moodstream models compare builtin mine --kafka broker:9092
    """
    import json

    from agents.settings import load_settings
    from model_store.store import find_bundle
    from moodstream.preview import preview
    from moodstream.views.terminal import progress
    from streams.kafka.recent import recent_writings

    bundles = [find_bundle(home, name) for name in (first, second)]
    if not (corpus or brokers):
        raise CommandError("name a corpus to compare them on, or add --kafka HOST:PORT for the topic's last day")
    from agents.detection.detector import Detector

    detectors = [Detector(bundle, device=device) for bundle in bundles]
    if corpus:
        with open_corpus(corpus, reading) as writings:
            found = preview(detectors, writings)
    else:
        kafka = load_settings(brokers=brokers, prefix=prefix).kafka
        with progress("Writings") as advance, recent_writings(kafka, timedelta(hours=hours), advance) as recent:
            found = preview(detectors, recent)
        if not found.writings:
            raise CommandError(
                f"{kafka.topic('writings')} has no writings from the last {hours:g} hours: raise --hours"
            )
    print(json.dumps(found.as_json(), indent=2) if as_json else found)


@models.command()
def promote(
    name: Annotated[str, Argument(metavar="BUNDLE", help=_BUNDLE)],
    drop: Annotated[
        list[str] | None,
        Option(metavar="CONDITION", help="Stop screening for this condition, which the bundle lacks. May be repeated."),
    ] = None,
    brokers: Brokers = None,
    redis: Redis = None,
    prefix: Prefix = None,
    home: Home = DEFAULT_HOME,
) -> None:
    """Make a bundle the default, and with --kafka or MOODSTREAM_KAFKA, the one that every worker runs.

    A bundle that lacks a condition which is screened for now is refused, unless --drop names that condition. Each
    worker needs the bundle in its own store. To go back, promote the earlier one.

    \b
    Examples:
      moodstream models promote mine@2
      moodstream models promote builtin --kafka broker:9092
    """
    from agents.settings import load_settings
    from model_store import store
    from moodstream import promotion
    from moodstream.plain_text import printable
    from streams.conditions import condition_names
    from streams.errors import StreamError
    from streams.kafka import control

    kafka = load_settings(brokers=brokers, prefix=prefix).kafka if brokers else None
    bundle = store.find_bundle(home, name)
    try:
        screened = _screened_by_workers(home, kafka, redis) if kafka else promotion.screened_by_default(home)
        dropped = promotion.check_drops(bundle, screened, condition_names(drop))
        # Workers that share this store must find the bundle there as soon as they hear of it.
        bundle = store.keep(home, bundle)
        if kafka:
            control.promote(kafka, bundle.checksum, bundle.manifest.conditions)
    except StreamError as error:
        raise CommandError(f"{bundle.label} was not promoted: {error}") from None
    store.promote(home, bundle)
    print(printable(f"{bundle.label} ({bundle.checksum[:12]}) is now the default in {home}."))
    ended = f", and raises no alerts for {' or '.join(dropped)}" if dropped else ""
    print(printable(f"It screens for {', '.join(bundle.manifest.conditions)}{ended}."))
    if kafka:
        print(f"Every worker of {kafka.prefix} at {kafka.brokers} is told to switch to it: see `moodstream status`.")
    else:
        print("No worker was told, since no Kafka is set. To switch workers too, repeat this with --kafka HOST:PORT.")


def _screened_by_workers(home: Path, kafka: "Kafka", redis: str | None) -> set[str]:
    from moodstream import promotion
    from streams.kafka.control import control_reader
    from streams.kafka.topics import ensure_topics

    ensure_topics(kafka, only="control")
    with control_reader(kafka) as controls:
        control = controls.read()
    return promotion.screened_by_workers(home, control, _reported_by_workers(kafka, redis) if redis else ())


def _reported_by_workers(kafka: "Kafka", redis: str) -> set[str]:
    from agents.admin.status import StatusReader
    from agents.settings import load_settings
    from moodstream.views.terminal import note
    from streams.errors import MoodstreamError

    try:
        with StatusReader(kafka, load_settings(redis_url=redis).redis_url) as status:
            return {condition for worker in status.read().workers for condition in worker.conditions}
    except MoodstreamError as error:
        # Going back to an earlier bundle must work during an outage too.
        note(f"The running workers could not be asked for their conditions: {error}")
        return set()
