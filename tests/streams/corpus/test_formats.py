"""Every format, and every ordinary way to save it, gives the clean corpus."""

import gzip
import json
import lzma
import shutil
import tarfile
import zipfile

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from streams.corpus.corpus import Options, read_corpus
from streams.errors import StreamError
from tests.streams.samples import (
    ANN,
    BOB,
    ROWS,
    as_lines,
    as_records,
    as_reddit,
    as_table,
    as_xml,
    ids_of,
    moment,
    rows_of,
    save,
)

XML = {"data/ann_1.xml": as_xml(ANN), "data/bob_2.xml": as_xml(BOB)}
STRAYS = {
    "__MACOSX/data/._ann_1.xml": b"\0\5\x16\7",
    "data/._ann_1.xml": b"\0\5\x16\7",
    "data/.DS_Store": b"\0\0\0\1Bud1",
    "data/Thumbs.db": b"\xd0\xcf",
    "data/desktop.ini": "[.ShellClassInfo]",
    "data/ann_1.xml:Zone.Identifier": "[ZoneTransfer]",
    "data/.ipynb_checkpoints/ann_1-checkpoint.xml": as_xml(ANN),
}
TABLE, LINES, REDDIT = as_table(ROWS), as_lines(as_records(ROWS)), as_lines(as_reddit(ROWS)).encode()


def ann_as(content, name="data/ann_1.xml"):
    return {name: content, "data/bob_2.xml": as_xml(BOB)}


def chunks(folder):
    """Newest first in each chunk. The two writings of one second straddle chunks 2 and 10."""
    return {
        f"{folder.format(1)}/bob_2_1.xml": as_xml(BOB[::-1]),
        f"{folder.format(2)}/ann_1_2.xml": as_xml(ANN[1::-1], "ann_1_2"),
        f"{folder.format(3)}/ann_1_3.xml": as_xml([], "ann_1"),
        f"{folder.format(4)}/ann_1_4.xml": "",
        f"{folder.format(10)}/ann_1_10.xml": as_xml(ANN[:1:-1]),
    }


def threads(rows):
    def entry(subject, time, title, text):
        return {"user_id": subject, "title": title, "body": text, "created_utc": f"{time} UTC", "target": True}

    other = entry("someone", rows[0][1], "", "Not the subject's") | {"target": False}
    opened = [{"submission": entry(*row), "comments": [other]} for row in rows]
    replied = [{"submission": other, "comments": [entry(*row)]} for row in rows]
    return json.dumps([opened[n] if title else replied[n] for n, (_, _, title, _) in enumerate(rows)], indent=2)


def long_window(data):
    parameters = zstandard.ZstdCompressionParameters(window_log=31)
    compressor = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    return compressor.compress(data) + compressor.flush()


def dated(spell):
    return {"a.csv": as_table([(subject, spell(moment(time)), title, text) for subject, time, title, text in ROWS])}


VARIANTS = {
    "xml": XML,
    "xml newest first": ann_as(as_xml(ANN[::-1])),
    "xml among strays": XML | STRAYS,
    "xml beside labels and notes": XML | {"risk_golden_truth.txt": "ann_1 1\n", "README": "Hello", "a.pdf": b"%PDF"},
    "xml with a mark and crlf": ann_as("\ufeff" + as_xml(ANN).replace("\n", "\r\n")),
    "xml in utf-16": ann_as(as_xml(ANN).encode("utf-16")),
    "xml declared latin-1": ann_as(f'\n<?xml version="1.0" encoding="ISO-8859-1"?>\n{as_xml(ANN)}'.encode("latin-1")),
    "xml in lower case": ann_as(as_xml(ANN).replace("WRITING", "writing").replace("TEXT", "text"), "data/A.XML"),
    "xml with absent fields": ann_as(as_xml(ANN).replace("<TITLE>  </TITLE>", "").replace("<ID>ann_1</ID>", "")),
    "xml with markup in a text": ann_as(as_xml(ANN).replace("then a", "<b>then</b> <!-- c --><![CDATA[a]]>")),
    **{f"chunks as {folder}": chunks(folder) for folder in ("chunk {}", "chunk_{}", "datos/chunk{}")},
    "2025 json": {"ann_1.json": threads(ANN), "bob_2.json": threads(BOB)},
    "json lines": {"a.jsonl": LINES},
    "json lines with a mark, crlf and blank lines": {"a.JSON": "\ufeff" + LINES.replace("\n", "\r\n\r\n")},
    "json lines in utf-16": {"a.jsonl": LINES.encode("utf-16")},
    "json lines with other keys": {"a.ndjson": LINES.replace('"subject"', '"User ID"').replace('"time"', '"Date"')},
    "json array": {"a.json": json.dumps(as_records(ROWS), indent=1)},
    "reddit": {"RC_2018-01": REDDIT},
    "reddit gzip": {"RC_2018-01.gz": gzip.compress(REDDIT)},
    "reddit xz": {"RC_2018-01.xz": lzma.compress(REDDIT)},
    "reddit zstd, long window, two frames": {"RC_2018-01.zst": long_window(REDDIT[:99]) + long_window(REDDIT[99:])},
    "reddit in two files": {"RS_1.jsonl": as_lines(as_reddit(ANN)), "RC_1": as_lines(as_reddit(BOB))},
    "csv": {"a.csv": TABLE},
    "csv newest first": {"a.csv": as_table(ROWS[::-1])},
    "csv unsorted": {"a.csv": as_table([ROWS[n] for n in (1, 5, 0, 2, 4, 3)])},
    "csv from excel": {"A.CSV": "\ufeffsep=;\r\n" + as_table(ROWS, delimiter=";").replace("\n", "\r\n")},
    "csv with a title and blank rows": {"a.csv": "Export of posts,,,\n\n" + TABLE + ",,,\n \n"},
    "csv joined with cat": {"a.csv": f"\ufeff{as_table(ANN)}\ufeff{as_table(BOB)}"},
    "csv with other names": {"a.csv": as_table(ROWS, (" Author", "Created At", "TITLE", "Body"))},
    "csv of flattened xml": {"a.csv": as_table([(*row, "") for row in ROWS], ("ID", "DATE", "TITLE", "TEXT", "INFO"))},
    "csv with date and time apart": {
        "a.csv": as_table(
            [(s, *time.split(), t, x) for s, time, t, x in ROWS], ("user", "date", "time", "title", "text")
        )
    },
    "tsv as unicode text": {"a.txt": as_table(ROWS, delimiter="\t").encode("utf-16")},
    "dates day first": dated(lambda time: f"{time:%d/%m/%Y %H:%M:%S}"),
    "dates month first": dated(lambda time: f"{time.month}/{time.day}/{time:%y %I:%M:%S %p}"),
    "dates with dots": dated(lambda time: f"{time:%d.%m.%Y %H:%M:%S}"),
    "dates in words": dated(lambda time: f"{time:%a, %d %b %Y %H:%M:%S} GMT"),
    "dates with slashes": dated(lambda time: f"{time:%Y/%m/%d %H:%M:%S}"),
    "dates in milliseconds": dated(lambda time: int(time.timestamp() * 1000)),
    "dates as spreadsheet days": dated(lambda time: time.timestamp() / 86_400 + 25_569),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_writings_and_ids(variant, tmp_path):
    path = save(tmp_path / "variant", VARIANTS[variant])
    assert rows_of(path) == ROWS
    assert ids_of(path) == ids_of(save(tmp_path / "clean", XML))


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_gives_what_its_folder_does(kind, tmp_path):
    folder = save(tmp_path / "corpus", chunks("chunk {}") | STRAYS)
    assert list(read_corpus(shutil.make_archive(tmp_path / "packed", kind, folder))) == list(read_corpus(folder))


def test_archives_may_hold_backslashes_and_compressed_files_and_their_links_are_not_followed(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("dump\\RC_2018-01.gz", gzip.compress(REDDIT))
    assert rows_of(tmp_path / "a.zip") == ROWS
    (tmp_path / "link.csv").symlink_to(save(tmp_path, {"outside.csv": TABLE}))
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(tmp_path / "link.csv", "link.csv")
        archive.add(save(tmp_path, {"bob.xml": as_xml(BOB)}), "bob.xml")
    assert rows_of(tmp_path / "a.tar") == BOB


def test_options_name_columns_an_encoding_and_the_order_of_dates(tmp_path):
    path = save(tmp_path, {"a.csv": "Who,Answer,Filled in,text\nzoë,Café,01/02/2024,no\n".encode("cp1252")})
    options = {"columns": {"subject": "who", "text": "Answer", "time": "Filled in"}, "encoding": "cp1252"}
    assert rows_of(path, dates="day-first", **options) == [("zoë", "2024-02-01 00:00:00", "", "Café")]
    assert rows_of(path, dates="month-first", **options) == [("zoë", "2024-01-02 00:00:00", "", "Café")]


def test_a_later_row_settles_an_ambiguous_date(tmp_path):
    path = save(tmp_path, {"a.csv": "user,date,text\nann,01/02/2024,a\nann,01/13/2024,b\n"})
    assert [time for _, time, *_ in rows_of(path)] == ["2024-01-02 00:00:00", "2024-01-13 00:00:00"]


def test_a_record_of_our_own_keeps_its_id_and_ignores_keys_that_resemble_its_fields(tmp_path):
    record = {"subject": "ann", "text": "Tea", "id": "w1", "author": "an editor", "body": "<p>Tea</p>"}
    (writing,) = read_corpus(save(tmp_path, {"a.jsonl": as_lines([record])}))
    assert (writing.subject, writing.text, writing.id, writing.place) == ("ann", "Tea", "w1", "a.jsonl:1")


markup = st.lists(
    st.sampled_from([*"a é\n\r\t>;#\x0c", "\r\n", "&amp;", "&lt;", "&quot;", "&#233;", "&", "<b/>", "amp;"])
)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(markup.map(lambda parts: "".join(parts[:5])))
def test_xml_in_the_labs_layout_gives_the_text_that_the_parser_gives(tmp_path_factory, text):
    data = as_xml(ANN).replace("Thanks", text).encode()
    path = save(tmp_path_factory.mktemp("xml"), {"a.xml": data})
    try:
        expected = ["".join(one.itertext()).strip() for one in etree.fromstring(data).iter("TEXT")]
    except etree.XMLSyntaxError:
        with pytest.raises(StreamError, match="not well-formed"):
            rows_of(path)
    else:
        assert [row[3] for row in rows_of(path)] == expected


def test_a_tables_links_bots_and_deletions_are_read_through_the_same_columns(tmp_path):
    table = (
        "user,text,id,Link,Is bot,state\nann,Hi,1,https://f.org/1,FALSE,live\nmod,Rules,2,,TRUE,live\nann,,1,,0,Gone\n"
    )
    columns = {"url": "link", "bot": "is_bot", "deleted": "state=gone"}
    corpus = read_corpus(save(tmp_path, {"posts.csv": table}), Options(columns, deletions=True))
    assert [(one.id, one.url, one.deleted) for one in corpus] == [("1", "https://f.org/1", False), ("1", "", True)]
    assert corpus.tally.skipped == {"by bots": 1}


def test_our_own_records_keep_their_links_and_a_deletion_is_no_writing(tmp_path):
    records = [
        {"subject": "ann", "text": "Hi", "id": "1", "time": None, "url": "https://f.org/1"},
        {"subject": "ann", "text": "Hello", "id": "2", "url": "https://f.org/2"},
        {"subject": "ann", "id": "1", "deleted": True},
        {"author": "bob", "title": "News", "selftext": "", "created_utc": 1.6e9, "url": "https://news.example/"},
    ]
    corpus = read_corpus(save(tmp_path, {"posts.jsonl": as_lines(records)}))
    assert [one.url for one in corpus] == ["https://f.org/1", "https://f.org/2", ""]
    assert corpus.tally.skipped == {"deleted on their platform": 1}
