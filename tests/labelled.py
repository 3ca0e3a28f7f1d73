"""A small labelled corpus whose alerts under the keyword bundle are known, and a way to run commands in process."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from unittest.mock import patch

from model_store.deciders.count import Count5, Count10
from model_store.deciders.mlp import Mlp
from moodstream.cli import main
from tests.bundles import MARKERS, STRONG, keyword_bundle
from tests.series import population

SIGN = f"the bus {MARKERS['depression']} a walk"
HISTORIES = {
    "early": [SIGN, *["tea"] * 9],
    "late": ["tea", "[deleted]", "", "book", SIGN, *["tea"] * 5],
    "missed": ["tea"] * 10,
    "false": ["tea", SIGN, *["tea"] * 6, STRONG["depression"], "tea"],
    "quiet": ["dog"] * 39,
    "silent": ["[removed]"],
    "unlabelled": [SIGN],
}
LABELS = {"early": 1, "late": 1, "missed": 1, "false": 0, "quiet": 0, "silent": 0, "absent": 1}


def records(histories=HISTORIES):
    return [
        {"subject": subject, "text": text, "time": f"2024-03-01T10:{minute:02}:00Z"}
        for subject, texts in histories.items()
        for minute, text in enumerate(texts)
    ]


def write_labelled(folder):
    """-> the arguments that evaluate it."""
    deciders = {"mlp": Mlp.fit(*population(), "depression", 0), "count-5": Count5(1, 0.4), "count-10": Count10(1, 1)}
    keyword_bundle(folder / "bundle", deciders=deciders)
    (folder / "corpus.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records()))
    (folder / "labels.txt").write_text("".join(f"{subject} {label}\n" for subject, label in LABELS.items()))
    return [folder / "corpus.jsonl", "--labels", f"depression={folder / 'labels.txt'}", "--model", folder / "bundle"]


def command(*arguments, environ=None):
    """-> standard output, and the one-line error if there was one. In process, which saves importing PyTorch."""
    out = StringIO()
    with (
        patch("sys.argv", ["moodstream", *map(str, arguments)]),
        patch.dict("os.environ", environ or {}, clear=True),
        redirect_stdout(out),
        redirect_stderr(StringIO()),
    ):
        try:
            main()
        except SystemExit as end:
            return out.getvalue(), end.code or None
