"""Rebuild the built-in bundle, on a CPU.

    python -m recipes.builtin DATA WORK OUT

DATA holds posts/, rated/, cssrs/, composed/ and wild/. No test split is read, and wild/ only sets thresholds. WORK
keeps what is done so far: after a stop, the same command carries on. OUT is the new bundle's folder.
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from moodstream.views.terminal import note
from recipes.builtin.finish import finish
from recipes.builtin.reader import train_reader
from recipes.builtin.screen import train_screen
from recipes.builtin.selection import Selection
from recipes.builtin.settings import READERS
from recipes.builtin.work import once


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    for name in ("data", "work", "out"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists, and a bundle is never replaced: move it away first")
    work, selection = options.work, Selection(options.data)

    screen = once(
        work / "screen.safetensors",
        lambda: train_screen(selection.for_screen(), selection.ordinary + selection.pieces, note),
    )
    readers = {
        name: once(
            work / f"{name}.safetensors",
            lambda name=name: train_reader(name, selection.for_reader(name, screen), work, note),
        )
        for name in READERS
    }
    finish(options.data, work, screen, readers, selection.counts(), options.out, note)


if __name__ == "__main__":
    main()
