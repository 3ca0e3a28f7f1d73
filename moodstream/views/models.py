"""What `models list` and `models show` print."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from model_store.bundle import Bundle, Cascade, open_bundle
from model_store.errors import ModelError
from model_store.store import bundle_folders, find_bundle
from model_store.training import seen
from moodstream.evaluation.figures import MEASURES, written
from moodstream.plain_text import aligned, printable
from moodstream.views.terminal import note

_VALIDATION = ("f_latency", "f1", "precision", "recall", "latency", "erde_50", "auc")
_LISTED = ("name", "version", "created", "conditions", "encoder", "window", "decider", "checksum", "folder")


def as_json(bundle: Bundle) -> dict[str, Any]:
    return {**to_builtins(bundle.manifest), "checksum": bundle.checksum, "folder": str(bundle.folder)}


def entries(home: Path) -> list[dict[str, Any]]:
    """A bundle that cannot be opened is listed with its `error`, and hides no other."""
    try:
        default = find_bundle(home).checksum
    except ModelError as error:
        default = None
        note(str(error))
    found: dict[str, dict[str, Any]] = {}
    for folder in bundle_folders(home):
        try:
            bundle = open_bundle(folder)
            bundle.verify()
        except ModelError as error:
            found[str(folder)] = {"folder": str(folder), "error": str(error)}
            continue
        details = as_json(bundle)
        entry = {key: details[key] for key in _LISTED} | {"default": bundle.checksum == default}
        # A promoted built-in bundle also has a copy in the store.
        found.setdefault(bundle.checksum, entry)
    return list(found.values())


def listing(listed: Sequence[Mapping[str, Any]]) -> str:
    rows = [["", "bundle", "created", "encoder", "window", "decider", "checksum", "conditions"]]
    rows += [
        [
            "*" * one["default"],
            f"{one['name']}@{one['version']}",
            one["created"][:10],
            *(one[key] for key in ("encoder", "window", "decider")),
            one["checksum"][:12],
            ", ".join(one["conditions"]),
        ]
        for one in listed
        if "error" not in one
    ]
    return "\n".join(map(printable, [*aligned(rows), *(f"!  {one['error']}" for one in listed if "error" in one)]))


def description(bundle: Bundle) -> str:
    return "\n".join(map(printable, _lines(bundle)))


def _lines(bundle: Bundle) -> Iterator[str]:
    manifest = bundle.manifest
    yield from aligned(
        [
            ["Bundle", bundle.label],
            ["Created", f"{manifest.created:%Y-%m-%d %H:%M} UTC"],
            ["Folder", str(bundle.folder)],
            ["Checksum", f"{bundle.checksum} (every file matches)"],
            ["Encoder", manifest.encoder],
            *_cascade_rows(manifest.cascade),
            ["Window", f"{manifest.window}, of {manifest.window_size} writings"],
            ["Decider", manifest.decider],
        ]
    )
    for condition in manifest.conditions:
        yield from ("", condition)
        if trained_on := manifest.trained_on.get(condition):
            yield from textwrap.wrap(f"Trained on: {trained_on}", 100, initial_indent="  ", subsequent_indent="  ")
        if figures := manifest.validation.get(condition):
            rows = [["  Validation", *(MEASURES[name].label for name in _VALIDATION)]]
            rows += [[f"  {name}", *(written(n, one.get(n)) for n in _VALIDATION)] for name, one in figures.items()]
            yield from aligned(rows, left=1)
    data = {key: value for key, value in manifest.data.items() if key != seen.KEY}
    for title, values in (("Data", data), ("Settings", manifest.settings)):
        if values:
            yield from ("", title)
            yield from _outline(values, "  ")


def _cascade_rows(cascade: Cascade | None) -> Iterator[list[str]]:
    if cascade:
        for name, reader in cascade.readers.items():
            yield [f"Pretrained, {name}", f"{reader.repository} at {reader.revision[:12]}"]
        yield ["Languages", ", ".join(cascade.languages)]


def _outline(values: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{key}:"
            yield from _outline(value, f"{indent}  ")
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield f"{indent}{key}:"
            yield from (f"{indent}  - {_inline(item)}" for item in value)
        else:
            yield f"{indent}{key}: {_inline(value)}"


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_inline(item)}" for key, item in value.items())
    if isinstance(value, float):
        return f"{value:.4g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
