"""Set the thresholds, fit the deciders on held-out subjects, and write the bundle."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import compress, groupby, pairwise
from pathlib import Path

import numpy as np
import torch

from model_store.bundle import Bundle
from model_store.cascade.readers import reader_vocabulary
from model_store.cascade.wording import ENGLISH
from model_store.deciders import Series
from model_store.deciders.sequential import Sequential
from model_store.scorer import Scorer
from model_store.validation import validate
from model_store.weights import load_scorer, save_model
from recipes.builtin import settings
from recipes.builtin.examples import is_held_out
from recipes.builtin.screen import new_screen
from recipes.builtin.settings import BUDGETS, CASCADE, CONDITIONS, READERS, SEED, STAGES
from recipes.builtin.wild import histories, would_be_false
from recipes.builtin.work import Tensors, once
from streams.corpus.corpus import read_corpus
from streams.corpus.labels import read_labels

TRAINED_ON = {
    "anorexia": "Eating disorders at large: model-labelled passages of real posts, and model-written text.",
    "depression": "The author's own present depression: model-labelled passages of real posts, and model-written text.",
    "self-harm": "The author's own suicidal thoughts or self-injury: model-labelled passages of real posts, and "
    "model-written text.",
}
History = list[tuple[str, str]]  # each writing's title and text


def finish(
    data: Path,
    work: Path,
    screen: Tensors,
    readers: dict[str, Tensors],
    counts: dict[str, int],
    out: Path,
    note: Callable[[str], None],
) -> None:
    untrained = {condition: {"sequential": Sequential.untrained()} for condition in CONDITIONS}
    with tempfile.TemporaryDirectory() as folder:
        scorer = load_scorer(_save(Path(folder, "draft"), screen, readers, untrained), "cpu")

    def series(name: str, subjects: list[History]) -> list[list[Series]]:
        note(f"Scoring {name}")
        found = once(work / f"moods-{name}.safetensors", lambda: _moods(scorer, subjects))
        bounds = [0, *found["sizes"].cumsum(0).tolist()]
        columns = [(found["moods"][:, c], found["solo"][:, c], found["seen"]) for c in range(len(CONDITIONS))]
        return [[Series(*(part[a:b].numpy() for part in parts)) for a, b in pairwise(bounds)] for parts in columns]

    controls = [series(name, _controls(data / "wild" / f"{name}.jsonl.xz")) for name in ("blogs", "chat")]
    sequential = {
        condition: {"sequential": _sequential(condition, *(streams[c] for streams in controls))}
        for c, condition in enumerate(CONDITIONS)
    }
    subjects, held_out = _held_out_subjects(data / "composed"), {}
    for condition, found in zip(CONDITIONS, series("composed", list(subjects.values())), strict=True):
        labels = read_labels(data / "composed" / f"train.{condition}.txt")
        known = [subject in labels for subject in subjects]
        held_out[condition] = list(compress(found, known)), [labels[subject] for subject in compress(subjects, known)]
    validation = validate(held_out, SEED, sequential)

    bundle = _save(
        out,
        screen,
        readers,
        validation.deciders,
        trained_on=TRAINED_ON,
        settings={"screen": asdict(settings.SCREEN)} | {name: list(map(asdict, STAGES[name])) for name in READERS},
        data={"passages": counts},
        validation=validation.figures,
        mood_histogram=validation.mood_histogram,
    )
    note(f"Wrote {bundle.label} to {out}")


def _sequential(condition: str, blogs: list[Series], chat: list[Series]) -> Sequential:
    """Each threshold's rate of false alerts is the highest of three kinds of stream, so a budget holds on all.

    Newcomers, here every blog post as if it were its author's first, are allowed up to `NEWCOMERS` times the budget.
    """
    decider = replace(Sequential.untrained(), **settings.SEQUENTIAL[condition])
    newcomers = [Series(*(part[nth : nth + 1] for part in one)) for one in blogs for nth in range(len(one.moods))]
    on_blogs, on_chat, on_newcomers = (decider.calibrated(controls) for controls in (blogs, chat, newcomers))
    rates = np.max([on_blogs.rates, on_chat.rates, on_newcomers.rates / settings.NEWCOMERS], 0)
    return replace(on_blogs, rates=rates).within(BUDGETS[condition])


def _controls(file: Path) -> list[History]:
    """Real histories, without the posts on which an alert would be right."""
    kept = ([("", post["text"]) for post in compress(posts, would_be_false(posts))] for posts in histories(file))
    return list(filter(None, kept))


def _held_out_subjects(folder: Path) -> dict[str, History]:
    subjects = groupby(read_corpus(folder / "train.zip"), lambda writing: writing.subject)
    return {name: [(one.title, one.text) for one in writings] for name, writings in subjects if is_held_out(name)}


def _moods(scorer: Scorer, subjects: list[History]) -> Tensors:
    """Every subject's series, end to end."""
    summaries = [[encoding.summary for encoding in scorer.encode(history)] for history in subjects]
    found = scorer.series_of(summaries)
    moods, solo, seen = (np.array([np.concatenate([one[part] for one in c]) for c in found]).T for part in range(3))
    sizes = np.array([len(one.moods) for one in found[0]])
    parts = {"moods": moods, "solo": solo, "seen": seen[:, 0], "sizes": sizes}
    return {name: torch.tensor(part) for name, part in parts.items()}


def _save(folder: Path, screen: Tensors, readers: dict[str, Tensors], deciders, **details) -> Bundle:
    model = new_screen(len(screen["encoder.words.weight"]))
    model.load_state_dict(screen)
    weights = {f"{name}.{key}": tensor.clone() for name, reader in readers.items() for key, tensor in reader.items()}
    for name, shifts in settings.SHIFTS.items():
        weights[f"{name}.head.out_bias"] += torch.tensor(shifts)
    vocabulary = reader_vocabulary(READERS[ENGLISH])
    details |= {"name": "builtin", "version": 2, "decider": "sequential", "cascade": CASCADE}
    return save_model(folder, model, vocabulary, deciders, half=True, readers=weights, **details)
