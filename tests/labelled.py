"""A small labelled corpus whose alerts under the keyword bundle are known, and a way to run commands in process."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from unittest.mock import patch

from model_store.deciders import NAMES, decider_kind
from model_store.deciders.count import Count5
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


def paper_deciders():
    """With a keyword bundle's own, these are all the deciders that a trained bundle has and `evaluate` measures."""
    return {name: decider_kind(name).fit(*population(), "depression", 0) for name in NAMES if name != "sequential"}


def write_labelled(folder):
    """-> the arguments that evaluate it."""
    keyword_bundle(folder / "bundle", deciders={**paper_deciders(), "count-5": Count5(1, 0.4)})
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
