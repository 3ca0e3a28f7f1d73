"""Rebuild the built-in bundle from the train parts of the data.

    python -m recipes.builtin DATA WORK OUT [--encoder FOLDER]

WORK keeps each fold's models, and what it already holds is not made again. OUT is the new bundle's folder.
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from model_store.bundle import open_bundle
from model_store.scorer import choose_device
from model_store.weights import load_model
from moodstream.views.terminal import note
from recipes.builtin.blend import blend
from recipes.builtin.finish import finish
from recipes.builtin.folds import EVERYTHING, Data, Trainer, keep
from recipes.builtin.refine import refine
from recipes.builtin.settings import ENCODER, VALIDATED, Settings
from recipes.builtin.texts import CONDITIONS, VIEWS

_STAGES = (("fold", "refined", refine, VIEWS), ("refined", "blended", blend, CONDITIONS))


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    for name in ("data", "work", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument(
        "--encoder", default=ENCODER, help="the teacher's pretrained encoder: a BERT, by name or folder"
    )
    options, settings = parser.parse_args(), Settings()
    data, folds = Data(options.data), (EVERYTHING, *VALIDATED)

    if missing := [fold for fold in folds if not (options.work / f"fold{fold}").exists()]:
        trainer = Trainer(data, options.encoder, settings)
        general = trainer.general_student()
        for fold in missing:
            note(f"Fold {fold}: teacher and student")
            trainer.student(general, trainer.teacher(fold), fold, options.work / f"fold{fold}")
    for nth, (source, made, stage, outputs) in enumerate(_STAGES):
        for fold in folds:
            if not (folder := options.work / f"{made}{fold}").exists():
                note(f"Fold {fold}: {stage.__name__}")
                model, vocabulary = load_model(open_bundle(options.work / f"{source}{fold}"))
                sampler = data.sampler(fold, settings.seed + 2 + nth)
                keep(folder, stage(model.to(choose_device(None)), vocabulary, sampler, settings), vocabulary, outputs)
    final, *by_fold = (open_bundle(options.work / f"blended{fold}") for fold in folds)
    finish(data, final, by_fold, settings, options.out)


if __name__ == "__main__":
    main()
