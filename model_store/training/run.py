"""One training run: subjects in, a bundle in the model store out."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import chain, compress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from xxhash import xxh3_64

from model_store.bundle import Bundle
from model_store.deciders import Series
from model_store.dmem import Dmem
from model_store.encoders.awd_lstm import AwdLstm
from model_store.scorer import Scorer
from model_store.store import next_version
from model_store.tokens import Vocabulary, turns
from model_store.training import checkpoint as checkpoints
from model_store.training import seen
from model_store.training.classifier import classifier_stage
from model_store.training.job import Job
from model_store.training.language import language_stages
from model_store.training.rounding import int8_error
from model_store.training.settings import USUAL_BUDGET
from model_store.training.stage import Display, Stage, run_stage
from model_store.training.start import continued_model, new_model
from model_store.training.subjects import UNKNOWN, Subjects, hold_out
from model_store.training.windows import WINDOW, Windows
from model_store.validation import validate
from model_store.weights import save_model

_WRITINGS_AT_ONCE = {"cpu": 1024, "cuda": 16_384}  # when scoring the held-out subjects


def train(job: Job, home: Path, device: torch.device, display: Display, save_every: float = 60) -> Bundle:
    """Train DMEM and every decider, and add the bundle to the model store in `home`.

    A checkpoint is saved every `save_every` seconds, and the same job, run again after a kill, carries on from it.
    Raises `ModelError` if the encoder cannot be loaded or training diverges.
    """
    subjects, settings = job.subjects, job.settings
    held = hold_out(subjects, settings.held_out, settings.seed)
    task = list(chain.from_iterable(compress(subjects.texts, ~held)))
    torch.manual_seed(settings.seed)
    if job.start:
        if job.start.manifest.cascade:
            display.note(
                f"Starting from the screen of {job.start.label}. Its readers are not carried over, so the new bundle "
                "reads English alone and cannot tell what is urgent: compare the two before you promote it."
            )
        model, vocabulary = continued_model(job.start, subjects.conditions)
    else:
        model, vocabulary = new_model(settings, len(subjects.conditions), chain(job.general, task))
    fingerprint = _fingerprint(job, model, vocabulary)
    model.to(device)

    path = home.expanduser() / "training" / f"{job.name}-{fingerprint}.safetensors"
    checkpoint = checkpoints.Checkpoint(path, save_every)
    if checkpoint.resume(model):
        display.note(f"Resuming from {path}")
    for nth, stage in enumerate(_stages(job, model, vocabulary, held, task)):
        if nth == checkpoint.position.stage:
            run_stage(model, stage, checkpoint, settings.seed, display)
    checkpoint.save(model)

    if isinstance(model.encoder, AwdLstm):
        unseen = list(compress(subjects.texts, held))
        model.encoder.config["int8_error"] = int8_error(model, vocabulary, settings.window, unseen)
    scorer = Scorer(deepcopy(model), vocabulary, settings.window, WINDOW)
    validation = validate(
        _held_out_series(scorer, subjects, held, display), settings.seed, most=settings.budget or USUAL_BUDGET
    )
    for condition, wanted in validation.limited.items():
        display.note(
            f"{condition} is held to a budget of {settings.budget or USUAL_BUDGET:g} false alerts per 1,000 writings. "
            f"On these subjects {wanted:g} gives a better F1: if you mean to allow that many, add --budget {wanted:g}."
        )
    folder, version = next_version(home, job.name)
    bundle = save_model(
        folder,
        model,
        vocabulary,
        validation.deciders,
        name=job.name,
        version=version,
        window=settings.window,
        window_size=WINDOW,
        decider=validation.best,
        trained_on=job.sources,
        settings=msgspec.structs.asdict(settings) | ({"encoder": job.start.label} if job.start else {}),
        data={**_data_summary(job, held), "fingerprint": fingerprint, "epochs": checkpoint.position.epochs}
        | seen.packed(job.seen, job.start),
        validation=validation.figures,
        mood_histogram=validation.mood_histogram,
    )
    checkpoint.discard()
    return bundle


def _stages(job: Job, model: Dmem, vocabulary: Vocabulary, held: NDArray[np.bool_], task: list[str]) -> Iterator[Stage]:
    if isinstance(model.encoder, AwdLstm) and not job.start:
        yield from language_stages(model.encoder, vocabulary, job.general, task, job.settings)
    yield classifier_stage(model, Windows(job.subjects, held, vocabulary, job.settings), job.settings)


def _held_out_series(
    scorer: Scorer, subjects: Subjects, held: NDArray[np.bool_], display: Display
) -> dict[str, tuple[list[Series], list[int]]]:
    histories = list(compress(subjects.texts, held))
    series: list[list[Series]] = [[] for _ in subjects.conditions]
    with display.progress("Held-out writings", sum(map(len, histories))) as advance:
        for turn in turns(map(len, histories), _WRITINGS_AT_ONCE[scorer.model.device.type]):
            for known, found in zip(series, scorer.series(histories[turn]), strict=True):
                known += found
            advance(sum(map(len, histories[turn])))
    return {
        condition: (list(compress(found, labels != UNKNOWN)), labels[labels != UNKNOWN].tolist())
        for condition, found, labels in zip(subjects.conditions, series, subjects.labels[held].T, strict=True)
    }


def _fingerprint(job: Job, start: Dmem, vocabulary: Vocabulary) -> str:
    """A hash of everything that the weights depend on, so that a run never resumes another's checkpoint."""
    digest = xxh3_64(
        msgspec.json.encode([checkpoints.FORMAT, job.settings, job.subjects.conditions, vocabulary.definition])
    )
    for weight in start.parameters():
        digest.update(weight.detach().numpy().tobytes())
    digest.update(job.subjects.labels.tobytes() + msgspec.json.encode(list(job.subjects.marks.items())))
    for texts in chain(job.subjects.texts, zip(job.general)):
        digest.update(msgspec.json.encode(texts))
    return digest.hexdigest()


def _data_summary(job: Job, held: NDArray[np.bool_]) -> dict[str, Any]:
    subjects = job.subjects
    return {
        "subjects": len(set(subjects.people)),
        "writings": sum(len(subjects.texts[person]) for person in set(subjects.people)),
        "general_lines": len(job.general),
        **{
            side: {
                condition: {"at_risk": int(np.sum(labels == 1)), "controls": int(np.sum(labels == 0))}
                for condition, labels in zip(subjects.conditions, subjects.labels[chosen].T, strict=True)
            }
            for side, chosen in (("trained", ~held), ("held_out", held))
        },
    }
