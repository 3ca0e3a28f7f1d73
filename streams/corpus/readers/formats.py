"""Which reader a file needs."""

import re
from collections.abc import Iterator

from streams.corpus.files import File
from streams.corpus.readers.erisk_xml import read_xml
from streams.corpus.readers.lines import MAX_LINE, open_text
from streams.corpus.readers.reading import NotACorpus, Reading
from streams.corpus.readers.records.json_text import read_json_document, read_json_lines
from streams.corpus.readers.tables import TABLES, read_table
from streams.records import Writing

_JSON = (".json", ".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
RECORDS = (*_JSON, *_PARQUET)
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
# Reddit's dumps have no suffix but their compression's.
_UNTELLING = ("", ".txt")
_LABELS = re.compile(r"(golden|ground)[ _-]?truth|(?<![a-z])labels?(?![a-z])", re.IGNORECASE)


def is_label_file(file: File, condition: str = "") -> bool:
    if file.suffix == ".txt" and file.name.stem.lower() == condition:
        return True
    return file.suffix in TABLES + _UNTELLING and bool(_LABELS.search(file.name.name))


def may_hold_writings(file: File) -> bool:
    return file.suffix in (".xml", *RECORDS, *TABLES, *_UNTELLING)


def read_file(file: File, reading: Reading) -> Iterator[Writing]:
    if file.suffix == ".xml":
        return read_xml(file, reading)
    if file.suffix in TABLES:
        return read_table(file, reading)
    if file.suffix in _PARQUET:
        from streams.corpus.readers.records.parquet import read_parquet  # Arrow is slow to import

        return read_parquet(file, reading)
    if file.suffix in _WORKBOOKS:
        raise NotACorpus(f"{file.shown} is a workbook: save it as CSV UTF-8")
    with open_text(file, reading.options.encoding) as text:
        start = text.read(4096).lstrip("\ufeff \t\n")
    if re.match(r"\[\s*[{\]]", start) or (start.startswith("[") and file.suffix == ".json"):
        return read_json_document(file, reading)
    if start.startswith("{") and _is_one_object(file, start, reading.options.encoding):
        return read_json_document(file, reading)
    if start.startswith("{") or file.suffix in _JSON:
        return read_json_lines(file, reading)
    if re.match(r"<(\?xml|individual)", start, re.IGNORECASE):
        return read_xml(file, reading)
    return read_table(file, reading)


def _is_one_object(file: File, start: str, encoding: str | None) -> bool:
    """As against JSON Lines, which is often named .json too."""
    if re.match(r"\{[ \t]*\n", start):
        return True
    if file.suffix != ".json":
        return False
    with open_text(file, encoding) as text:
        first = next((line for _ in range(100) if (line := text.readline(MAX_LINE).strip())), "")
        return not (first.endswith("}") and text.read(4096).strip())
