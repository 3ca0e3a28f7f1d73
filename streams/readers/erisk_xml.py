"""eRisk's XML: an INDIVIDUAL with an ID and many WRITINGs, whole or as one of ten chunks."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from streams.errors import Malformed, StreamError
from streams.files import File
from streams.ordering import undo_newest_first
from streams.readers.reading import NotACorpus, Reading, subject_name
from streams.readers.times import Times
from streams.records import Writing

# A file is parsed whole. The lab's largest have 2,000 writings; these limits allow about 150,000.
MAX_XML_BYTES = 64 * 2**20
MAX_XML_MARKS = 2_000_000

_CHUNK = re.compile(r"chunk[ _-]?0*(\d+)", re.IGNORECASE)
_FIELDS = frozenset({"TITLE", "DATE", "INFO", "TEXT"})
_CAUSES = {
    "ENCODING": "its bytes are not in the encoding that it declares (UTF-8 if none): name it with --encoding",
    "ENTITY": "an & starts no known entity: write it as &amp;",
    "NAME_REQUIRED": "an & or a < is not escaped: write them as &amp; and &lt;",
    "TAG_NAME_MISMATCH": "a tag is not closed, or a < is not written as &lt;",
    "TAG_NOT_FINISHED": "the file is cut short",
    "INVALID_CHAR": "it holds a control character, which XML forbids",
    "RESOURCE_LIMIT": "it is nested too deeply, or a text or an entity is too large",
}


def read_xml(file: File, reading: Reading) -> Iterator[Writing]:
    root = _parse(file, reading.options.encoding)
    individuals = [] if root is None else list(_named(root, "INDIVIDUAL"))
    if root is None and _chunk(file):
        return
    if root is None or not individuals:
        raise NotACorpus(f"{file.shown} holds no writings: it has no INDIVIDUAL element")
    times = Times(reading.options.dates, lambda: (date.text for date in _named(root, "DATE")))
    for individual in individuals:
        subject = subject_name(_subject(individual, file))
        _claim(subject, file, reading)
        yield from undo_newest_first(_writings(individual, subject, file, reading, times))


def _parse(file: File, encoding: str | None) -> etree._Element | None:
    data = file.read(MAX_XML_BYTES)
    if not data.removeprefix(b"\xef\xbb\xbf").strip():
        return None
    if len(data) > MAX_XML_MARKS and sum(map(data.count, b"<=&")) > MAX_XML_MARKS:
        raise StreamError(f"{file.shown} is over the limit of {MAX_XML_MARKS:,} tags for one XML file: use JSON Lines")
    markup = data.lstrip()
    try:
        parser = etree.XMLParser(
            encoding=encoding, resolve_entities=False, remove_comments=True, remove_pis=True, collect_ids=False
        )
        # Blank lines are forbidden before a declaration only, and elsewhere they count towards line numbers.
        root = etree.fromstring(markup if markup.startswith(b"<?xml") else data, parser)
    except LookupError:
        raise StreamError(f"{file.shown}: XML cannot be read as {encoding}") from None
    except etree.XMLSyntaxError as error:
        # The parser's own message can quote the text.
        kind = parser.error_log[0].type_name if parser.error_log else ""
        cause = next((cause for key, cause in _CAUSES.items() if key in kind), kind.lower().replace("_", " "))
        raise StreamError(f"{file.shown}, line {error.lineno}: not well-formed XML, since {cause}") from None
    document = root.getroottree().docinfo
    if document.system_url or (document.internalDTD is not None and document.internalDTD.entities()):
        raise StreamError(
            f"{file.shown} declares XML entities or an outside DTD, which are refused: remove its DOCTYPE"
        )
    return root


def _writings(individual: etree._Element, subject: str, file: File, reading: Reading, times: Times) -> list[Writing]:
    writings, name = [], str(file.name)
    for element in _named(individual, "WRITING"):
        fields = {child.tag: child.text for child in element if not len(child)}
        try:
            if len(fields) != len(element) or not fields or not fields.keys() <= _FIELDS:
                fields = _unusual_fields(element)
            text, title = (fields.get("TEXT") or "").strip(), (fields.get("TITLE") or "").strip()
            time = times.parse(fields.get("DATE"))
            if writing := reading.writing(subject, text, "", title, time, f"{name}:{element.sourceline}"):
                writings.append(writing)
        except Malformed as error:
            reading.broken(f"{file.shown}, line {element.sourceline}", error)
    return writings


def _unusual_fields(element: etree._Element) -> dict[Any, str | None]:
    """Fields in another case or a namespace, or with markup inside."""
    fields: dict[Any, str | None] = {}
    for child in element:
        tag = str(child.tag).rpartition("}")[2].upper()
        if tag in fields and tag in _FIELDS:
            raise Malformed("wrong_type", f"the writing has more than one {tag}")
        fields[tag] = "".join(child.itertext())
    if not fields.keys() & {"TEXT", "TITLE"} and (fields.keys() - _FIELDS or (element.text or "").strip()):
        raise Malformed("missing_field", "the writing's words are in neither TEXT nor TITLE")
    return fields


def _named(element: etree._Element, tag: str) -> Iterator[etree._Element]:
    return element.iter(f"{{*}}{tag}", f"{{*}}{tag.lower()}", f"{{*}}{tag.title()}")


def _subject(individual: etree._Element, file: File) -> str:
    ids = (element.text for element in _named(individual, "ID") if element.getparent() is individual)
    subject = (next(ids, None) or "").strip()
    stem = file.name.name[: file.name.name.lower().rfind(".xml")] if file.suffix == ".xml" else file.name.stem
    if subject not in ("", stem) or not (chunk := _chunk(file)):
        return subject or stem
    return re.sub(rf"_0*{chunk}$", "", stem)


def _chunk(file: File) -> str | None:
    return next((match[1] for part in file.name.parent.parts if (match := _CHUNK.fullmatch(part))), None)


def _claim(subject: str, file: File, reading: Reading) -> None:
    """Ids recur between the lab's collections, and two people must never become one subject."""
    first = reading.homes.setdefault(subject, file)
    if first is not file and _collection(first) != _collection(file):
        raise StreamError(
            f"{first.shown} and {file.shown} have the same ID, and may be two people: read one collection at a time"
        )


def _collection(file: File) -> list[str]:
    return [part for part in file.name.parent.parts if not _CHUNK.fullmatch(part)]
