import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from moodstream.cli.options import Brokers, with_option_groups
from moodstream.cli.review.console import Database

verdicts = Typer(help="Learn from what reviewers decided in the console.", no_args_is_help=True, rich_markup_mode=None)

# Of each class, for `train` to hold some out.
_FEWEST_SUBJECTS = 4


@verdicts.command()
@with_option_groups
def export(
    database: Database,
    folder: Annotated[Path, Argument(metavar="[FOLDER]", help="A new folder to write.")] = Path("verdicts"),
    brokers: Brokers = None,
) -> None:
    """Write the verdicts as a corpus with labels on writings, and a label file for each condition.

    The text comes from Kafka, so export within its retention. Deleted writings, erased subjects, and verdicts that
    were unsure or undone are left out. Subjects are named by their case's number.

    \b
    Example:
      moodstream verdicts export verdicts
      moodstream train verdicts/writings.jsonl --labels self-harm=verdicts/self-harm.txt --name mine
    """
    from moodstream.views.terminal import note, progress
    from streams.corpus.tally import counted
    from streams.kafka.places import PlaceReader

    with database.open(brokers=brokers) as config, PlaceReader(config.kafka) as reader, progress("Cases") as advance:
        from moodstream.console.admin import verdicts as corpus
        from moodstream.console.database import audit

        done = corpus.export(reader, folder, audit.command_line(), advance)
    print(
        f"Wrote {counted(done.writings, 'writing')} of {counted(done.cases, 'case')} to {folder / corpus.CORPUS}; "
        f"{done.labelled:,} have labels."
    )
    if done.gone:
        note(f"Left out {counted(done.gone, 'case')} whose writings were deleted, or removed by Kafka's retention.")
    labels = []
    for name in done.conditions:
        at_risk, controls = done.subjects[name, 1], done.subjects[name, 0]
        enough = min(at_risk, controls) >= _FEWEST_SUBJECTS
        labels += ["--labels", f"{name}={folder / name}.txt"] if enough else []
        shortfall = "" if enough else f"; `train` needs {_FEWEST_SUBJECTS} of each"
        print(f"{name}: {at_risk:,} at risk and {controls:,} not{shortfall}")
    if labels:
        command = ["moodstream", "train", str(folder / corpus.CORPUS), *labels, "--start-from", "builtin"]
        print(f"Next: {shlex.join(command)} --name reviewed")
