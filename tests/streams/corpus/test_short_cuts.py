"""The quick ways of reading give just what the thorough ones do."""

from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from streams.corpus.corpus import Options, Rows, read_corpus
from streams.corpus.readers import erisk_xml
from streams.corpus.readers.records.shapes import Shapes
from streams.errors import StreamError
from tests.streams.samples import ANN, as_xml, save

LONG = "The ferry was late again this morning, so we all walked."
KEYS = ["author", "User", "subject", "text", "Body", "title", "time", "date", "id", "url", "deleted"]
KEYS += ["note", "message", "likes", "replies", "account", "answer"]
SCALARS = st.sampled_from([None, True, 7, 7.5, "", "ada", "None", "2024-03-01", "Two words", LONG])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=3,
)
RECORDS = st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3).map(
    lambda more: {"author": "bo", "text": "Tea"} | more
)
COLUMNS = [
    {},
    {},
    {"text": "answer"},
    {"text": "text+note"},
    {"text": "note|text"},
    {"id": ""},
    {"subject": "account.id"},
]


def outcome(corpus):
    try:
        return list(corpus), corpus.tally, corpus.labels
    except StreamError as error:
        return str(error)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(RECORDS, min_size=1, max_size=2), st.sampled_from(COLUMNS), st.booleans())
def test_a_record_is_read_by_its_shape_as_by_a_search(records, columns, by_row):
    subject_from = "row" if by_row and "subject" not in columns else None
    corpus = Rows(records, Options(columns, subject_from=subject_from, label_keys=("likes",)))
    quickly = outcome(corpus)
    with patch.object(Shapes, "parts", return_value=None):
        assert outcome(corpus) == quickly


def test_an_exports_plain_record_takes_the_short_cut():
    record = {"username": "ada", "content": "Tea", "channel": "general", "tags": ["daily"], "counts": {"up": 2}}
    assert Shapes(Options()).parts(record) == ("ada", "Tea", None, None, None, None, False)


def test_xml_is_read_a_field_at_a_time_as_a_writing_at_a_time(tmp_path):
    changes = {
        "Thanks": ["", " ", "a &amp; &lt;", "<![CDATA[a]]> <![CDATA[b]]>", "<i>a</i> <i>b</i>", "é" * 600_000],
        "2018-02-03 09:00:00": ["", "1970-01-01", "2999-01-01", "03/02/2018", "23/02/2018", "soon"],
        "ann_1": ["", "None", "9.06E+17", "a" * 300],
    }
    for old, new in ((old, new) for old, some in changes.items() for new in some):
        corpus = read_corpus(save(tmp_path, {"a.xml": as_xml(ANN).replace(old, new)}))
        quickly = outcome(corpus)
        with patch.object(erisk_xml, "_in_lab_layout", return_value=None):
            assert outcome(corpus) == quickly
