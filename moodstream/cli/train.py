"""`moodstream train`."""

import json
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from agents.defaults import DEFAULT_HOME
from moodstream.cli.corpus import CorpusOptions, open_corpus, open_labels
from moodstream.cli.options import Device, Home, Json, with_option_groups
from moodstream.errors import CommandError

if TYPE_CHECKING:
    from model_store.training.subjects import LabelFile


class Window(StrEnum):
    POOLED = "pooled"
    CONCAT = "concat"


class Loss(StrEnum):
    HIGHEST = "highest"
    EVERY = "every"


@with_option_groups
def train(
    corpora: Annotated[
        list[Path], Argument(metavar="CORPUS...", help="One corpus or several, in any form that `detect` reads.")
    ],
    name: Annotated[str, Option(help="The bundle's name. Training under it again adds a version.")],
    labels: Annotated[
        list[str] | None,
        Option(
            metavar="CONDITION=FILE",
            help="A condition and a label file (a subject and 0 or 1 a line). Repeat it for more conditions, or for "
            "more files of one. CONDITION alone finds the labels inside each corpus.",
        ),
    ] = None,
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="default fine-tunes all-MiniLM-L6-v2; paper is the paper's recipe, for a GPU; small is an AWD-LSTM "
            "for two cores.",
        ),
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="awd-lstm, or a Hugging Face encoder by name or folder.")
    ] = None,
    start_from: Annotated[
        str | None, Option(metavar="BUNDLE", help="Carry on from a bundle's encoder, such as builtin.")
    ] = None,
    freeze: Annotated[bool, Option("--freeze", help="Train the classifier alone: quicker, and weaker.")] = False,
    window: Annotated[
        Window | None, Option(help="pooled encodes each writing once; concat joins the last five, as the paper does.")
    ] = None,
    loss: Annotated[
        Loss | None, Option(help="Which windows take their subject's label: its highest, or every one.")
    ] = None,
    general_text: Annotated[
        Path | None,
        Option(metavar="PATH", help="Plain text, such as WikiText-103, for an AWD-LSTM's first stage."),
    ] = None,
    epochs: Annotated[int | None, Option(help="Of the classifier. The best on held-out subjects is kept.")] = None,
    seed: Annotated[int | None, Option(help="For the held-out subjects, the weights and every draw [0].")] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="SETTING=VALUE", help="Any other setting in docs/training.md, as in --set batch=64."),
    ] = None,
    save_every: Annotated[float, Option(min=0, metavar="SECONDS", help="Time between checkpoints.")] = 60,
    device: Device = None,
    as_json: Json = False,
    home: Home = DEFAULT_HOME,
    *,
    reading: CorpusOptions,
) -> None:
    """Train DMEM and every decider on labelled subjects, and add the bundle to the model store.

    A quarter of the subjects is held out from DMEM, to choose its best epoch and to fit the deciders. If a run is
    killed, the same command carries on from its last checkpoint.

    \b
    moodstream train train.zip --labels depression=labels.txt --name mine
    moodstream evaluate test.zip --labels depression=test-labels.txt --model mine

    \b
    The paper's self-harm model, from two other collections:
    moodstream train depression/ anorexia/ --labels self-harm --name paper \\
        --preset paper --general-text wiki.train.tokens
    """
    from model_store.store import find_bundle, next_version
    from model_store.training.job import Corpus, assemble, general_texts, job_settings, pretrains, read_histories
    from moodstream.views.terminal import note, progress

    next_version(home, name)  # refuses a bad name before any work is done
    if start_from and encoder:
        raise CommandError("--start-from brings its own encoder: leave out --encoder")
    start = find_bundle(home, start_from) if start_from else None
    flags = {"encoder": encoder, "window": window and window.value, "loss": loss and loss.value, "epochs": epochs}
    flags |= {"seed": seed, "freeze": freeze or None}
    given = {key: value for key, value in flags.items() if value is not None}
    settings = job_settings(preset, given | _changes(changes or []), start)
    if general_text and not pretrains(settings, start):
        raise CommandError("--general-text pretrains a new AWD-LSTM: add --preset paper or --preset small")
    if pretrains(settings, start) and not general_text:
        note("No --general-text, so the first of the three stages is left out.")

    files = _label_files(labels, corpora, reading.encoding)
    general = general_texts(_utf8_lines(general_text)) if general_text else []
    if general_text and not general:
        raise CommandError(f"--general-text {general_text} holds no text")
    read = []
    for path in corpora:
        with open_corpus(path, reading) as writings:
            read.append(Corpus(path.resolve().name, read_histories(writings)))
    job = assemble(name, read, files, settings, general=general, start=start, note=note)

    # These load PyTorch, which takes seconds, so they wait until the flags and files have been checked.
    from model_store.scorer import choose_device
    from model_store.training import run
    from model_store.training.stage import Display

    bundle = run.train(job, home, choose_device(device), Display(progress, note), save_every)
    if as_json:
        manifest = bundle.manifest
        made = {"model": bundle.label, "folder": str(bundle.folder), "checksum": bundle.checksum}
        print(json.dumps(made | {"decider": manifest.decider, "validation": manifest.validation}))
    else:
        print(bundle.label)
    note(f"Saved {bundle.label}. See its figures with `moodstream models show {name}`, and use it with --model {name}.")


def _changes(arguments: list[str]) -> dict[str, str]:
    pairs = [argument.partition("=") for argument in arguments]
    if wrong := [key for key, equals, _ in pairs if not equals]:
        raise CommandError(f"--set {wrong[0]} must be SETTING=VALUE, as in --set batch=64")
    return {key.strip().replace("-", "_"): value.strip() for key, _, value in pairs}


def _label_files(arguments: list[str] | None, corpora: list[Path], encoding: str | None) -> list["LabelFile"]:
    from model_store.training.subjects import LabelFile

    if not arguments:
        raise CommandError("add --labels CONDITION=FILE, or --labels CONDITION if the corpus holds its labels")
    named = [argument.partition("=")[2].strip() for argument in arguments]
    if not all(named) and len(arguments) > 1:
        raise CommandError("with several --labels, each needs its file: --labels CONDITION=FILE")
    return [
        LabelFile(condition, (Path(file) if file else corpus.resolve()).name, found, None if file else nth)
        for argument, file in zip(arguments, named, strict=True)
        for nth, corpus in enumerate(corpora[:1] if file else corpora)
        for condition, found in open_labels([argument], corpus, encoding).items()
    ]


def _utf8_lines(path: Path) -> Iterator[str]:
    from streams.corpus.files import open_files
    from streams.corpus.readers.lines import lines, utf8
    from streams.errors import Malformed

    with open_files(path) as files:
        for file in files:
            for number, line in enumerate(lines(file, None), 1):
                try:
                    utf8(line)
                except Malformed:
                    raise CommandError(f"{file.shown}, line {number}: save the general text as UTF-8") from None
                yield line
