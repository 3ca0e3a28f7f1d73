"""Order, ids and the tally."""

import os
import random
import shutil
import tracemalloc
from threading import Thread

import pytest

from streams.corpus import sorting
from streams.corpus.corpus import Options, read_corpus
from streams.corpus.ordering import by_round, by_time
from streams.corpus.tally import Tally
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
    rows_of,
    save,
)

UNTIMED = [("ann", None, "", "Thanks"), ("bob", None, "", "Hello"), ("ann", None, "", "Thanks")]


def test_untimed_ids_follow_the_content_and_not_the_path_packing_or_format(tmp_path):
    ids = ids_of(save(tmp_path / "here", {"a.csv": as_table(UNTIMED)}))
    assert len(set(ids)) == 3
    assert ids_of(save(tmp_path / "there", {"b.jsonl": as_lines(as_records(UNTIMED))})) == ids
    assert ids_of(shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "here")) == ids


def test_two_files_of_one_name_share_no_untimed_id_though_they_begin_alike(tmp_path):
    monday = save(tmp_path / "monday", {"a.csv": as_table(UNTIMED)})
    tuesday = save(tmp_path / "tuesday", {"a.csv": as_table([*UNTIMED, ("cy", None, "", "Hi")])})
    assert not set(ids_of(monday)) & set(ids_of(tuesday))


def test_a_writing_with_no_date_keeps_its_position(tmp_path):
    rows = [ANN[0], ("ann_1", "", "", "Undated"), *ANN[1:]]
    assert [row[3] for row in rows_of(save(tmp_path, {"a.xml": as_xml(rows[::-1])}))] == [row[3] for row in rows]


def test_the_tally_accounts_for_all_that_is_left_out(tmp_path):
    nobody = ("[deleted]", *ANN[0][1:])
    files = {
        "RC_1.jsonl": as_lines(as_reddit([*ROWS, nobody, nobody, BOB[0]])) + "{broken\n",
        "more.csv": "subject,text\nANN_1,Hello\n",
        "cy.xml": as_xml([], "cy"),
        "notes.txt": "Collected in spring",
    }
    warnings = []
    corpus = read_corpus(save(tmp_path, files), Options(skip_broken=True), warnings.append)
    assert list(corpus) == list(corpus)
    assert str(corpus.tally) == (
        "Read 3 subjects and 7 writings (1 with no time); skipped 1 subject and 4 writings "
        "(2 by deleted authors, 1 broken, 1 repeated); ignored 1 other file (notes.txt); "
        "took ids that look alike as different subjects (ANN_1 and ann_1)."
    )
    assert ["RC_1.jsonl, line 10: skipped" in warning for warning in warnings] == [True]


def test_padding_and_the_two_spellings_of_an_accent_are_one_subject(tmp_path):
    records = [{"subject": subject, "text": "Hi"} for subject in ("zo\u00eb", " zoe\u0308 ")]
    assert [row[0] for row in rows_of(save(tmp_path, {"a.jsonl": as_lines(records)}))] == ["zoë", "zoë"]


def test_rounds_and_time_order_keep_each_subjects_order(tmp_path):
    corpus = read_corpus(save(tmp_path, {"a.csv": as_table(ROWS)}))
    writings = list(corpus)
    assert [writings.index(one) for one in by_round(corpus)] == [0, 4, 1, 5, 2, 3]
    assert [writings.index(one) for _, one in by_time(corpus)] == [4, 0, 1, 2, 3, 5]


@pytest.fixture
def shuffled(tmp_path):
    """Many small subjects, and one that wrote a third of it all."""
    records = [
        {"author": f"s{n % 200}" if n % 3 else "bot", "body": f"{n} " + "word " * 400, "created_utc": 1_500_000_000 + n}
        for n in range(6000)
    ]
    expected = sorted((record["author"], record["created_utc"]) for record in records)
    random.Random(0).shuffle(records)
    return save(tmp_path, {"RC_1": as_lines(records)}), expected


def test_a_dump_larger_than_the_memory_allowed_is_sorted_within_it(shuffled, monkeypatch):
    path, expected = shuffled
    monkeypatch.setattr(sorting, "RUN_BYTES", 2**20)
    tracemalloc.start()
    try:
        found = [(one.subject, one.time.timestamp()) for one in by_round(read_corpus(path))]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sorted(found, key=lambda pair: pair[0]) == expected
    assert peak < path.stat().st_size / 2


def test_a_live_source_yields_each_writing_without_waiting_and_outlives_a_broken_line(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    warnings = []
    corpus = read_corpus(path, warn=warnings.append)
    batches = corpus.batches(1000)
    with path.open("r+b", buffering=0) as pipe:
        for junk in (b"", b"{broken\n", b"\xff\n"):
            pipe.write(junk + b'{"subject": "ann", "text": "Thanks"}\n')
            assert [one.text for one in next(batches)] == ["Thanks"]
    assert corpus.live
    assert list(batches) == []
    assert (corpus.tally.writings, corpus.tally.skipped.total(), len(warnings)) == (3, 2, 2)


def streamed(folder, content):
    """The writings and the tally of a pipe that carries `content`."""
    folder.mkdir()
    os.mkfifo(path := folder / "pipe")
    Thread(target=path.write_text, args=[content]).start()
    corpus = read_corpus(path, warn=lambda message: None)
    return list(corpus), corpus.tally


def test_untimed_writings_of_a_live_stream_are_new_in_every_run_and_timed_ones_are_not(tmp_path):
    content = as_lines(as_records([*UNTIMED, ANN[0]]))
    first, second = ([one.id for one in streamed(tmp_path / run, content)[0]] for run in ("first", "second"))
    assert len({*first[:3], *second[:3]}) == 6
    assert first[3] == second[3]


def test_other_words_under_a_known_id_are_kept_in_order_and_the_same_words_count_once(tmp_path):
    versions = [("", "Tea"), ("", "Tea. EDIT: and cake"), ("", "Tea"), ("A title", "Tea")]
    rows = "".join(f"1.25018E+18,ann,2020-04-14 10:00:00,{title},{text}\n" for title, text in versions)
    corpus = read_corpus(save(tmp_path, {"a.csv": "id,user,date,title,text\n" + rows}))
    assert [(one.title, one.text) for one in corpus] == [*versions[:2], versions[3]]
    assert corpus.tally.skipped == {"repeated": 1}


@pytest.mark.parametrize("time", ["1970-01-01T00:00:00", "0001-01-01T00:00:00", "2999-01-01T00:00:00"])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.xml"])
def test_a_writing_from_a_wrong_clock_is_read_with_no_time_and_counted(tmp_path, name, time):
    rows = [ANN[0], ("ann_1", time, "", "Late"), ANN[1]]
    content = {"a.csv": as_table(rows), "a.jsonl": as_lines(as_records(rows)), "a.xml": as_xml(rows)}[name]
    corpus = read_corpus(save(tmp_path, {name: content}))
    assert [(one.text, one.time is None) for one in corpus] == [(row[3], row[3] == "Late") for row in rows]
    assert "3 writings (1 with no time; 1 whose wrong or unreadable time was left out)" in str(corpus.tally)


@pytest.mark.parametrize("time", ["soon", "01/02/2024", "2024-01-31 10:00 CST", [2024], True, 1e300])
def test_an_unreadable_time_costs_no_writing_where_reading_goes_on(tmp_path, time):
    content = as_lines([{"subject": "ann", "text": "Tea", "time": time}])
    live, tally = streamed(tmp_path / "live", content)
    from_file = list(read_corpus(save(tmp_path, {"a.jsonl": content}), Options(skip_broken=True)))
    assert [(one.text, one.time) for one in live + from_file] == [("Tea", None)] * 2
    assert (tally.bad_times, tally.skipped.total()) == (1, 0)


def test_the_tally_tells_what_the_scorer_cut_could_not_read_or_held_back():
    assert str(Tally(subjects=1, writings=9, cut=2, unreadable=3, held=1)) == (
        "Read 1 subject and 9 writings (2 too long to read whole; 3 whose words the model cannot "
        "read); skipped 0 subjects and 0 writings; 1 follow-up held back by the hourly limit."
    )
