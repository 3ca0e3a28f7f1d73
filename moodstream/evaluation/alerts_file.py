"""A file of alerts, the topic's or another system's: JSON Lines, a JSON list, or a table with a header."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from moodstream.errors import CommandError
from streams.conditions import condition_name
from streams.corpus.files import open_files
from streams.corpus.readers.columns import USUAL_NAMES, plain
from streams.corpus.readers.lines import lines
from streams.corpus.readers.reading import subject_name
from streams.corpus.readers.separators import separators_in, split_line

_SEEN_NAMES = ("writingsseen", "k", "delay")


@dataclass(frozen=True, slots=True)
class Decision:
    subject: str
    condition: str
    seen: int  # the writings seen at the alert, or 0 for a row that is no alert
    final: bool  # as the lab's decisions are: a later round only repeats it
    score: float | None
    urgent: bool = False
    acuity: float = 0.0


def read_decisions(path: Path, conditions: Collection[str], encoding: str | None = None) -> list[Decision]:
    if not path.exists() or path.is_dir():
        raise CommandError(f"cannot read the alerts in {path}: no such file")
    decisions = []
    with open_files(path) as files:
        for file in files:
            for where, record in _records(file.shown, lines(file, encoding)):
                try:
                    decisions.append(_decision(record, conditions))
                except ValueError as error:
                    raise CommandError(f"{file.shown}, {where}: {error}") from None
    return decisions


def _records(shown: str, text: Iterator[str]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    filled = ((number, line) for number, line in enumerate(text, 1) if line.strip())
    number, first = next(filled, (0, ""))
    whole = chain([(number, first)], filled)
    try:
        if first.lstrip().startswith("["):
            records = msgspec.json.decode("".join(line for _, line in whole), type=list[dict[str, Any]])
            yield from ((f"item {nth}", record) for nth, record in enumerate(records, 1))
        elif first.lstrip().startswith("{"):
            for number, line in whole:
                yield f"line {number}", msgspec.json.decode(line, type=dict[str, Any])
        elif first:
            separators = [one for one in separators_in(first, otherwise=" ") if _is_header(_cells(first, one))]
            if not separators:
                raise CommandError(f"{shown} needs a header that names its columns, such as: subject,writings_seen")
            separator, header = separators[0], _cells(first, separators[0])
            for number, line in filled:
                if any(cells := _cells(line, separator)) and cells != header:
                    yield f"line {number}", dict(zip(header, cells, strict=False))
    except (msgspec.DecodeError, csv.Error, RecursionError) as error:
        raise CommandError(f"{shown}, from line {number}: {error}") from None
    except UnicodeError:
        raise CommandError(f"{shown} is not UTF-8: name its encoding with --encoding") from None


def _cells(line: str, separator: str) -> list[str]:
    line.encode()  # refuses the bytes that could not be decoded
    return [cell.strip() for cell in split_line(line, separator)]


def _is_header(cells: list[str]) -> bool:
    return any(plain(cell) in _SEEN_NAMES for cell in cells)


def _decision(record: Mapping[str, Any], conditions: Collection[str]) -> Decision:
    fields = {plain(key): str(value) if isinstance(value, str | int | float) else "" for key, value in record.items()}

    def field(*names: str) -> str:
        return next((fields[name] for name in names if fields.get(name)), "")

    if not (subject := subject_name(field(*USUAL_NAMES["subject"].split()))):
        raise ValueError("there is no subject")
    if not field("condition") and len(conditions) > 1:
        raise ValueError("there is no condition, so give --labels for one condition only")
    if not (decision := re.fullmatch(r"(1([.,]0)?|true)|0([.,]0)?|false", fields.get("decision", "1").lower())):
        raise ValueError("the decision must be 1 or 0")
    alerted = bool(decision[1])
    seen = re.fullmatch(r"(\d{1,9})([.,]0*)?", field(*_SEEN_NAMES))
    if alerted and not (seen and int(seen[1])):
        raise ValueError("an alert needs writings_seen, a whole number counted from 1")
    return Decision(
        subject,
        condition_name(field("condition")) or next(iter(conditions)),
        int(seen[1]) if alerted and seen else 0,
        "decision" in fields,
        _number("score", field("score")),
        field("urgency").lower() == "urgent",
        _number("acuity", field("acuity")) or 0.0,
    )


def _number(name: str, cell: str) -> float | None:
    try:
        if not cell or math.isfinite(number := float(cell.replace(",", "."))):
            return number if cell else None
    except ValueError:
        pass
    raise ValueError(f"the {name} must be a number")
