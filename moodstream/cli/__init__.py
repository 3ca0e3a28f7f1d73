"""The `moodstream` command. Each command imports what it needs when it runs, so that `--help` stays quick."""

import atexit
import gc
import sys
from io import TextIOWrapper
from typing import Annotated

from typer import Exit, Option, Typer

from moodstream.cli.demo import demo
from moodstream.cli.detect import detect
from moodstream.cli.erisk import erisk
from moodstream.cli.evaluate import evaluate
from moodstream.cli.models import models
from moodstream.cli.redis import redis
from moodstream.cli.replay import replay
from moodstream.cli.review.alerts import alerts
from moodstream.cli.review.console import console
from moodstream.cli.review.subject import subject
from moodstream.cli.review.verdicts import verdicts
from moodstream.cli.services import services
from moodstream.cli.status import status
from moodstream.cli.train import train
from moodstream.cli.worker import worker
from streams.errors import MoodstreamError

app = Typer(
    help="Early alerts, for a person to review, on signs of anorexia, self-harm and depression in a stream of "
    "writings. A screening aid, never a diagnosis. Start with `moodstream demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # Typer's own tracebacks can print local variables, which may hold a writing's text or a password.
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(replay)
app.command()(alerts)
app.add_typer(console, name="console")
app.command()(detect)
app.add_typer(services, name="services")
app.command()(worker)
app.command()(status)
app.add_typer(redis, name="redis")
app.add_typer(verdicts, name="verdicts")
app.command()(train)
app.command()(evaluate)
app.add_typer(models, name="models")
app.add_typer(erisk, name="erisk")
app.add_typer(subject, name="subject")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"moodstream {version('moodstream')}")
        raise Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # The garbage collector's passes over PyTorch's objects, most of them at exit, are a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        # A locale that lacks a character must not cost a result.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="moodstream")
    except (MoodstreamError, OSError) as error:
        about_file = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        sys.exit(f"moodstream: {about_file or error}")
