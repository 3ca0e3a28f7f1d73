"""eRisk's XML: an INDIVIDUAL with an ID and many WRITINGs, whole or as one of ten chunks."""

import codecs
import re
from collections.abc import Iterator
from io import StringIO
from itertools import chain

from lxml import etree

from streams.corpus.files import File
from streams.corpus.ordering import undo_newest_first
from streams.corpus.readers.columns import role_of
from streams.corpus.readers.reading import NotACorpus, Reading, UnreadTable, subject_name
from streams.corpus.readers.unread import is_prose
from streams.errors import Malformed, StreamError
from streams.records import Writing
from streams.times import Times

# A file is parsed whole. The lab's largest have 2,000 writings; these limits allow about 150,000.
MAX_XML_BYTES = 64 * 2**20
MAX_XML_MARKS = 2_000_000

_CHUNK = re.compile(r"chunk[ _-]?0*(\d+)", re.IGNORECASE)
_Row = tuple[str, str, str]  # title, date, text
_FIELDS = ("TITLE", "DATE", "TEXT")
_LAB_LAYOUT = etree.DTD(
    StringIO(
        "<!ELEMENT INDIVIDUAL (ID, WRITING+)> <!ELEMENT WRITING (TITLE, DATE, INFO, TEXT)>"
        + "".join(f"<!ELEMENT {tag} (#PCDATA)>" for tag in ("ID", "INFO", *_FIELDS))
    )
)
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
    data, encoding = file.read(MAX_XML_BYTES), reading.options.encoding
    if len(data) > MAX_XML_MARKS and sum(map(data.count, b"<=&")) > MAX_XML_MARKS:
        raise StreamError(f"{file.shown} is over the limit of {MAX_XML_MARKS:,} tags for one XML file: use JSON Lines")
    if len(data) < 100 and not data.removeprefix(codecs.BOM_UTF8).strip():
        if _chunk(file):
            return iter(())
        raise StreamError(f"{file.shown} is empty")

    if writings := _in_lab_layout(file, reading, _parse(data, file, encoding, keep_blanks=False)):
        return iter(undo_newest_first(writings))
    root = _parse(data, file, encoding, keep_blanks=True)
    if not (individuals := list(_named(root, "INDIVIDUAL"))):
        if name := _name_with_text(root):
            raise UnreadTable(f"{file.shown} holds text in {name}, but only eRisk's XML is read: export it as CSV")
        raise NotACorpus(f"{file.shown} holds no writings: it has no INDIVIDUAL element")
    return chain.from_iterable(_history(file, reading, individual) for individual in individuals)


def _history(file: File, reading: Reading, individual: etree._Element) -> list[Writing]:
    subject, name = _checked_subject(file, reading, individual), str(file.name)
    elements = list(_named(individual, "WRITING"))
    rows = list(map(_fields, elements))
    times = Times(reading.options.dates, lambda: (row[1] for row in rows if isinstance(row, tuple)))
    writings = []
    for number, row in enumerate(rows, 1):
        try:
            if isinstance(row, Malformed):
                raise row
            title, date, text = row
            time = reading.time(times, date)
            if writing := reading.writing(subject, text.strip(), "", title.strip(), time, f"{name}#{number}"):
                writings.append(writing)
        except Malformed as error:
            reading.broken(f"{file.shown}, line {elements[number - 1].sourceline}", error)
    return undo_newest_first(writings)


def _in_lab_layout(file: File, reading: Reading, root: etree._Element) -> list[Writing] | None:
    """Reads a file that is laid out just as the lab's are, a field at a time. None if anything needs a closer look."""
    if root.tag != "INDIVIDUAL" or not _LAB_LAYOUT.validate(root):
        return None
    subject, name = _checked_subject(file, reading, root), str(file.name)
    fields = [(one.text or "").strip() for one in root.iter(*_FIELDS)]
    titles, dates, texts = fields[::3], fields[1::3], fields[2::3]
    try:
        times = list(map(Times(reading.options.dates, lambda: dates).parse, dates))
    except Malformed:
        return None
    return reading.history(subject, titles, texts, times, [f"{name}#{nth}" for nth in range(1, len(texts) + 1)])


def _checked_subject(file: File, reading: Reading, individual: etree._Element) -> str:
    if reading.options.subject_from:
        raise StreamError(f"{file.shown} names its own subject: leave out --subject-from")
    subject = subject_name(_subject(_id(individual).strip(), file))
    _check_one_collection(subject, file, reading)
    return subject


def _name_with_text(root: etree._Element) -> str | None:
    """The first element or attribute that is named as a writing's text is, and holds prose."""
    named = (pair for one in root.iter("*") for pair in ((etree.QName(one).localname, one.text or ""), *one.items()))
    return next((name for name, value in named if role_of(name) == "text" and is_prose(value)), None)


def _parse(data: bytes, file: File, encoding: str | None, keep_blanks: bool) -> etree._Element:
    """It is quicker to drop the blanks between tags, but where a text has markup they are the spaces between words."""
    markup = data.lstrip()
    try:
        parser = etree.XMLParser(
            encoding=encoding,
            resolve_entities=False,
            remove_comments=True,
            remove_pis=True,
            remove_blank_text=not keep_blanks,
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


def _fields(element: etree._Element) -> _Row | Malformed:
    """Fields may be absent, in another case or a namespace, or have markup inside."""
    fields: dict[str, str] = {}
    for child in element:
        tag = _tag(child)
        if tag in fields and tag in _FIELDS:
            return Malformed("wrong_type", f"the writing has more than one {tag}")
        fields[tag] = "".join(child.itertext()) if len(child) else child.text or ""
    if not fields.keys() & {"TEXT", "TITLE"} and (fields.keys() - {"DATE", "INFO"} or (element.text or "").strip()):
        return Malformed("missing_field", "the writing's words are in neither TEXT nor TITLE")
    return fields.get("TITLE", ""), fields.get("DATE", ""), fields.get("TEXT", "")


def _id(individual: etree._Element) -> str:
    return next((child.text or "" for child in individual if _tag(child) == "ID"), "")


def _tag(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2].upper()


def _named(element: etree._Element, tag: str) -> Iterator[etree._Element]:
    return element.iter(f"{{*}}{tag}", f"{{*}}{tag.lower()}", f"{{*}}{tag.title()}")


def _subject(id: str, file: File) -> str:
    """The ID, or else the file's name, without a chunk's number."""
    stem = file.name.name[: file.name.name.lower().rfind(".xml")] if file.suffix == ".xml" else file.name.stem
    if id not in ("", stem) or not (chunk := _chunk(file)):
        return id or stem
    return re.sub(rf"_0*{chunk}$", "", stem)


def _chunk(file: File) -> str | None:
    return next((match[1] for part in file.name.parent.parts if (match := _CHUNK.fullmatch(part))), None)


def _check_one_collection(subject: str, file: File, reading: Reading) -> None:
    """Ids recur between the lab's collections, and two people must never become one subject."""
    first = reading.xml_files.setdefault(subject, file)
    if first is not file and _collection(first) != _collection(file):
        raise StreamError(
            f"{first.shown} and {file.shown} have the same ID, and may be two people: read one collection at a time"
        )


def _collection(file: File) -> list[str]:
    return [part for part in file.name.parent.parts if not _CHUNK.fullmatch(part)]
