"""Which reader a file needs."""

import re
from collections.abc import Iterator

from streams.corpus.files import File
from streams.corpus.readers.erisk_xml import read_xml
from streams.corpus.readers.lines import MAX_LINE, open_text
from streams.corpus.readers.reading import Reading, UnreadTable
from streams.corpus.readers.records.json_text import read_json_document, read_json_lines
from streams.corpus.readers.tables import TABLES, read_table
from streams.records import Writing

_JSON = (".json", ".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
RECORDS = (*_JSON, *_PARQUET)
# Tables that no reader takes. One may hold writings, so it is never passed over unasked.
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".fods", ".numbers")
_OTHER_TABLES = (
    *(".feather", ".arrow", ".orc", ".avro", ".h5", ".hdf5", ".pkl", ".pickle", ".bson"),
    *(".sav", ".dta", ".sas7bdat", ".rds", ".rda", ".rdata", ".arff"),
    *(".sqlite", ".sqlite3", ".db", ".duckdb", ".mdb", ".accdb", ".dbf", ".sql", ".mbox"),
)
# Reddit's dumps have no suffix but their compression's.
_UNTELLING = ("", ".txt")
_LABELS = re.compile(r"(golden|ground)[ _-]?truth|(?<![a-z])labels?(?![a-z])", re.IGNORECASE)
_ONLY_LABELS = re.compile(r"labels?|.*(golden|ground)[ _-]?truth.*", re.IGNORECASE)  # unlike `posts with labels`


def is_label_file(file: File, condition: str = "") -> bool:
    if file.suffix == ".txt" and file.name.stem.lower() == condition:
        return True
    return file.suffix in TABLES + _UNTELLING and bool(_LABELS.search(file.name.name))


def may_hold_writings(file: File) -> bool:
    if file.suffix in _WORKBOOKS + _OTHER_TABLES:
        return not _ONLY_LABELS.fullmatch(file.name.stem)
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
        raise UnreadTable(f"{file.shown} is a workbook, which cannot be read: save it as CSV UTF-8")
    if file.suffix in _OTHER_TABLES:
        raise UnreadTable(f"{file.shown} is in a format that cannot be read: export it as CSV, JSON Lines or Parquet")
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
