"""`moodstream models`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from agents.defaults import DEFAULT_HOME
from moodstream.cli.options import Brokers, Home, Json, Prefix
from moodstream.errors import CommandError

if TYPE_CHECKING:
    from model_store.bundle import Bundle

models = Typer(
    help="List, inspect and promote bundles: the trained, versioned models.",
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
def promote(
    name: Annotated[str, Argument(metavar="BUNDLE", help=_BUNDLE)],
    brokers: Brokers = None,
    prefix: Prefix = None,
    home: Home = DEFAULT_HOME,
) -> None:
    """Make a bundle the default, and with --kafka or MOODSTREAM_KAFKA, the one that every worker runs.

    Each worker needs the bundle in its own store. To go back, promote the earlier one.

    \b
    Examples:
      moodstream models promote mine@2
      moodstream models promote builtin --kafka broker:9092
    """
    from agents.settings import load_settings
    from model_store import store
    from moodstream.views.terminal import printable
    from streams.errors import StreamError

    kafka = load_settings(brokers=brokers, prefix=prefix).kafka if brokers else None
    # Workers that share this store must find the bundle there as soon as they hear of it.
    bundle = store.keep(home, store.find_bundle(home, name))
    if kafka:
        from streams.kafka import control

        try:
            control.promote(kafka, bundle.checksum)
        except StreamError as error:
            raise CommandError(f"{bundle.label} was not promoted: {error}") from None
    dropped = _dropped_conditions(home, bundle)
    store.promote(home, bundle)
    print(printable(f"{bundle.label} ({bundle.checksum[:12]}) is now the default in {home}."))
    if dropped:
        print(printable(f"Unlike the earlier default, it raises no alerts for {' or '.join(dropped)}."))
    if kafka:
        print(f"Every worker of {kafka.prefix} at {kafka.brokers} is told to switch to it: see `moodstream status`.")
    else:
        print("No worker was told, since no Kafka is set. To switch workers too, repeat this with --kafka HOST:PORT.")


def _dropped_conditions(home: Path, bundle: "Bundle") -> list[str]:
    from model_store.errors import ModelError
    from model_store.store import find_bundle

    # Promoting is also the way out of a damaged default.
    with suppress(ModelError):
        return sorted(set(find_bundle(home).manifest.conditions) - set(bundle.manifest.conditions))
    return []
