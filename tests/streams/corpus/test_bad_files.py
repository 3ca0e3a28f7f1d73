"""What is broken, ambiguous or hostile gets one line with the file, the place and the cause, and none of the text."""

import gzip
import json
import shutil
import tarfile
import tracemalloc
import zipfile
from contextlib import suppress

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.codec import decode_writing, encode
from streams.corpus.corpus import Options, read_corpus
from streams.corpus.labels import read_labels
from streams.errors import StreamError
from tests.streams.samples import ANN, ROWS, as_lines, as_records, as_table, as_xml, save

HEADER = "subject,date,text\nann,2024-01-31,Tea\n"
LINE = '{"subject": "ann", "text": "marker"}\n'
XML = as_xml(ANN).replace("Thanks", "marker")
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))

BROKEN = {
    "bare ampersand": ({"a.xml": XML.replace("marker", "a &marker b")}, r"a\.xml, line 13: .*&amp;"),
    "bare bracket": ({"a.xml": XML.replace("marker", "a <marker> b")}, r"a\.xml, line 13: .*&lt;"),
    "xml cut short": ({"a.xml": XML[:-14]}, "cut short"),
    "xml in cp1252": ({"a.xml": XML.encode("cp1252")}, "line 4: .*--encoding"),
    "xml date": ({"a.xml": XML.replace("2018-02-03 09:00:00", "marker")}, "line 22: the time is not a date"),
    "xml with other fields": ({"a.xml": XML.replace("TEXT", "BODY").replace("TITLE", "HEAD")}, "neither TEXT nor"),
    "other xml": ({"a.xml": "<rss>marker</rss>"}, "no INDIVIDUAL"),
    "billion laughs": ({"a.xml": f'<!DOCTYPE x [<!ENTITY e0 "ha">{LAUGHS}]>{XML.replace("marker", "&e10;")}'}, "entit"),
    "outside entity": (
        {"a.xml": f'<!DOCTYPE x [<!ENTITY e SYSTEM "b.txt">]>{XML.replace("marker", "&e;")}'},
        "refused",
    ),
    "outside dtd": ({"a.xml": f'<!DOCTYPE x SYSTEM "b.dtd">{XML}'}, "refused"),
    "deep xml": ({"a.xml": "<a>" * 100_000}, "nested too deeply"),
    "a flood of tags": ({"a.xml": "<INDIVIDUAL>" + "<a/>" * 2_000_001}, "over the limit"),
    "one id in two collections": ({"2017/ann.xml": XML, "2018/ann.xml": XML}, "2017.*2018.*may be two people"),
    "ambiguous date": ({"a.csv": HEADER + "ann,01/02/2024,marker\n"}, "line 3: the date 01/02/2024 is ambig.*--dates"),
    "mixed date orders": ({"a.csv": HEADER + "ann,13/02/2024,a\nann,02/13/2024,b\n"}, "line 4: .*does not fit"),
    "partial date": ({"a.csv": HEADER + "ann,March 2024,marker\n"}, "line 3: the time is not a date"),
    "ambiguous zone": ({"a.csv": HEADER + "ann,2024-01-31 10:00 CST,marker\n"}, "line 3: the time zone is ambig"),
    "unquoted comma": ({"a.csv": HEADER + "ann,2024-02-01,Tea, marker\n"}, "line 3: the row has 4 cells"),
    "open quote": ({"a.csv": HEADER + 'ann,2024-02-01,"marker\nbob,2024-02-01,Hi\n'}, "line 3: a quoted cell"),
    "a rounded subject": ({"a.csv": HEADER + "9.06E+17,2024-02-01,marker\n"}, "line 3: .*has been rounded"),
    "csv in cp1252": ({"a.csv": (HEADER + "ann,2024-02-01,marker é\n").encode("cp1252")}, "line 3: .*--encoding"),
    "no header": ({"a.csv": "ann,2024-02-01,marker\n"}, "--column subject=NAME"),
    "two text columns": ({"a.csv": "user,text,message\nann,marker,b\n"}, "line 1: text and message could each"),
    "workbook": ({"a.xlsx": b"PK\3\4"}, "save it as CSV"),
    "broken json line": ({"a.jsonl": LINE + LINE[:-4] + "\n"}, r"a\.jsonl, line 2: "),
    "text of another type": ({"a.jsonl": LINE.replace('"marker"', '["marker"]')}, "line 1: .*not a string"),
    "writing too large": ({"a.csv": HEADER + "ann,2024-02-01," + "é" * 500_000}, "line 3: .*over the limit"),
    "broken json array": ({"a.json": f"[\n{LINE},\n{LINE}{LINE}]"}, r"a\.json, line 5: "),
    "deep json array": ({"a.json": "[" * 100_000}, "nested over the limit"),
    "gzip cut short": ({"a.jsonl.gz": gzip.compress(LINE.encode())[:-9]}, "cut short"),
    "zstd cut short": ({"RC_1.zst": zstandard.compress(LINE.encode()) + zstandard.compress(LINE.encode())[:-9]}, "cut"),
    "a flood of blank lines": ({"a.jsonl": "\n" * 2_000_001}, "over the limit"),
    "nothing but deleted authors": ({"a.csv": "user,text\n[deleted],marker\n"}, "1 by deleted authors"),
    "no zip": ({"a.zip": "marker"}, "not what its name says"),
    "no writings": ({"data/paper.pdf": "marker"}, "holds no writings, only data/paper.pdf"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_file_gets_one_line_with_its_cause_and_no_text(case, tmp_path):
    files, cause = BROKEN[case]
    with pytest.raises(StreamError, match=cause) as caught:
        list(read_corpus(save(tmp_path, files)))
    assert str(tmp_path) in str(caught.value)
    assert "marker" not in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_missing_corpus_is_named_before_any_work(tmp_path):
    with pytest.raises(StreamError, match=r"nowhere\.zip: no such file"):
        read_corpus(tmp_path / "nowhere.zip")


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("a.xml", "w") as entry:
        for _ in range(80):
            entry.write(b" " * 2**20)


def zstd_bomb(path, start=b"", filler=b"\0"):
    with zstandard.open(path, "wb") as file:
        file.write(start)
        for _ in range(200):
            file.write(filler * 2**20)


def tar_bomb(path):
    entry = tarfile.TarInfo("a.xml")
    entry.size = 200 * 2**20
    zstd_bomb(path, entry.tobuf())


BOMBS = {"a.zip": zip_bomb, "a.tar.zst": tar_bomb, "a.xml.zst": zstd_bomb, "a.jsonl.zst": zstd_bomb}


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_before_it_fills_memory(name, tmp_path):
    BOMBS[name](tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(StreamError, match=r"over 500 times|over the limit"):
            list(read_corpus(tmp_path / name, Options(skip_broken=True)))
        assert tracemalloc.get_traced_memory()[1] < 100 * 2**20
    finally:
        tracemalloc.stop()


def test_a_zip_whose_method_has_no_bound_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.xml", XML)
    with pytest.raises(StreamError, match="unpack it"):
        list(read_corpus(tmp_path / "a.zip"))


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    thread = {"submission": {"user_id": "ann", "body": "Tea", "created_utc": "2024-05-08 02:55:38 UTC", "target": True}}
    folder = save(
        tmp_path_factory.mktemp("sound"),
        {
            "in/a.xml": XML,
            "a.csv": as_table(ROWS).replace("2018-01-21", "21/1/2018"),
            "a.jsonl": as_lines(as_records(ROWS)),
            "a.json": json.dumps([thread]),
            "labels.csv": "subject,label\nann,1\nbob,0\n",
        },
    )
    for kind in ("zip", "tar"):
        shutil.make_archive(folder / "a", kind, folder / "in")
    return {path: path.read_bytes() for path in sorted(folder.rglob("*.*"))}


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.integers(0, 6), st.integers(0, 700), st.binary(max_size=4), st.booleans())
def test_a_damaged_file_gives_writings_that_a_worker_accepts_or_a_plain_error(sound, which, at, junk, overwrite):
    path, data = list(sound.items())[which]
    at %= len(data)
    path.write_bytes(data[:at] + junk + data[at + overwrite * len(junk) :])
    with suppress(StreamError):
        if path.stem == "labels":
            assert set(read_labels(path).values()) <= {0, 1}
        for writing in read_corpus(path):
            assert decode_writing(encode(writing), "", 0).id == writing.id
