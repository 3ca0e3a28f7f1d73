"""`moodstream train`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.defaults import DEFAULT_HOME
from moodstream.cli.corpus import LabelledOptions, corpus_at, label_arguments, watched
from moodstream.cli.options import Device, Home, Json, with_option_groups
from moodstream.errors import CommandError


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
            "more files of one. CONDITION alone finds the labels inside each corpus, on subjects or on writings.",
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
        str | None,
        Option(metavar="BUNDLE", help="Adapt a bundle, such as builtin. It keeps its conditions, acuity and budgets."),
    ] = None,
    ordinary: Annotated[
        Path | None,
        Option(metavar="CORPUS", help="When adapting: your platform's everyday writings, whose scores must not rise."),
    ] = None,
    retrain: Annotated[
        bool,
        Option("--retrain", help="Do not adapt that bundle, but train on from its encoder, for these labels alone."),
    ] = False,
    budget: Annotated[
        float | None,
        Option(help="The most false alerts per 1,000 ordinary writings: by default 5, or an adapted bundle's own."),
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
    reading: LabelledOptions,
) -> None:
    """Train DMEM and every decider on labelled subjects, and add the bundle to the model store.

    A quarter of the subjects is held out from DMEM, to choose its best epoch and to fit the deciders. If a run is
    killed, the same command carries on from its last checkpoint.

    \b
    moodstream train train.zip --labels depression=labels.txt --name mine
    moodstream evaluate test.zip --labels depression=test-labels.txt --model mine

    \b
    Adapt the built-in bundle to labelled posts:
    moodstream train posts.csv --labels self-harm --subject-from row --start-from builtin --name ours

    \b
    The paper's self-harm model, from two other collections:
    moodstream train depression/ anorexia/ --labels self-harm --name paper \\
        --preset paper --general-text wiki.train.tokens
    """
    from model_store.store import find_bundle
    from moodstream import training
    from moodstream.views.terminal import note

    flags = {"encoder": encoder, "window": window and window.value, "loss": loss and loss.value, "epochs": epochs}
    flags |= {"seed": seed, "freeze": freeze or None}
    given = {key: value for key, value in {**flags, "budget": budget}.items() if value is not None}
    request = training.Request(
        name,
        home,
        preset,
        given | _changes(changes or []),
        find_bundle(home, start_from) if start_from else None,
        retrain,
        general_text,
        corpus_at(ordinary, reading) if ordinary else None,
        device,
        save_every,
    )
    bundle = training.train(request, [corpus_at(path, reading) for path in corpora], label_arguments(labels), watched)
    if as_json:
        manifest = bundle.manifest
        made = {"model": bundle.label, "folder": str(bundle.folder), "checksum": bundle.checksum}
        print(
            json.dumps(
                made
                | {
                    "decider": manifest.decider,
                    "validation": manifest.validation,
                    "adapted": manifest.data.get("adapted"),
                }
            )
        )
    else:
        print(bundle.label)
    note(f"Saved {bundle.label}. See its figures with `moodstream models show {name}`, and use it with --model {name}.")


def _changes(arguments: list[str]) -> dict[str, str]:
    pairs = [argument.partition("=") for argument in arguments]
    if wrong := [key for key, equals, _ in pairs if not equals]:
        raise CommandError(f"--set {wrong[0]} must be SETTING=VALUE, as in --set batch=64")
    return {key.strip().replace("-", "_"): value.strip() for key, _, value in pairs}
