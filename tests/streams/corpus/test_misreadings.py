from datetime import UTC, datetime

import pytest

from streams.corpus.corpus import read_corpus
from streams.errors import StreamError


def read(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    return list(read_corpus(tmp_path / name))


def test_a_post_in_a_merged_reddit_export_keeps_its_text(tmp_path):
    (post,) = read(tmp_path, "a.jsonl", '{"author":"a","created_utc":1600000000,"body":null,"selftext":"tea"}')
    assert post.text == "tea"


def test_comments_under_one_post_id_are_all_kept(tmp_path):
    assert len(read(tmp_path, "a.csv", "author,post_id,comment\na,7,tea\na,7,dog\n")) == 2


def test_a_quote_in_an_unquoted_tsv_swallows_no_rows(tmp_path):
    with pytest.raises(StreamError, match="line 2"):
        read(tmp_path, "a.tsv", 'subject\ttext\na\t"tea\nb\tdog\nc\tbus"\n')


@pytest.mark.parametrize("zone", ["GMT+0100", "UTC+01:00"])
def test_an_offset_after_a_zone_name_is_ahead_of_utc(tmp_path, zone):
    (writing,) = read(tmp_path, "a.csv", f"subject,text,time\na,tea,5 Jan 2024 18:05 {zone}\n")
    assert writing.time == datetime(2024, 1, 5, 17, 5, tzinfo=UTC)


def test_a_body_under_an_unknown_name_is_asked_for(tmp_path):
    with pytest.raises(StreamError, match="--column text=NAME"):
        read(tmp_path, "a.csv", "author,title,description\na,tea,dog\n")
