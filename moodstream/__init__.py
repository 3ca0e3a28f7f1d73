"""Early alerts, for a person to review, from a stream of writings.

Names are imported on first use, so that `import moodstream` and the command's `--help` stay instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moodstream.api import (
        Alert,
        CommandError,
        Comparison,
        Evaluation,
        Model,
        ModelError,
        Preview,
        SkippedWarning,
        Step,
        StreamError,
        Writing,
        compare,
        evaluate,
        evaluate_alerts,
        load_model,
        outcomes,
        promote,
        read_corpus,
        read_labels,
        to_frame,
        train,
        write_report,
    )

__all__ = [
    "Alert",
    "CommandError",
    "Comparison",
    "Evaluation",
    "Model",
    "ModelError",
    "Preview",
    "SkippedWarning",
    "Step",
    "StreamError",
    "Writing",
    "compare",
    "evaluate",
    "evaluate_alerts",
    "load_model",
    "outcomes",
    "promote",
    "read_corpus",
    "read_labels",
    "to_frame",
    "train",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'moodstream' has no attribute {name!r}")
    return getattr(import_module("moodstream.api"), name)


def __dir__() -> list[str]:
    return __all__
