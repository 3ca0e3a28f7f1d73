"""Exports as platforms and scraping tools shape them: all of their text is read, and nobody is merged."""

import json
import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.corpus.corpus import Options, read_corpus
from streams.corpus.labels import find_labels, read_labels
from streams.errors import StreamError
from tests.streams.samples import ROWS, as_lines, as_records, rows_of, save

LONG = "The marker ferry was late again this morning, so we walked."
ADA, BO = {"author": "ada", "body": "Tea"}, {"author": "bo", "body": LONG}


def read(tmp_path, files, **options):
    corpus = read_corpus(save(tmp_path / "in", files), Options(**options))
    return [(one.subject, one.text) for one in corpus], corpus.tally


def listing(*items):
    return {"kind": "Listing", "data": {"children": [{"kind": "t1", "data": item} for item in items]}}


def chat(name, id, text):
    return {"id": text, "content": text, "author": {"id": id, "name": name}}


SHAPES = {
    "a wrapper": json.dumps({"title": "Chat", "about": {"topic": LONG}, "messages": [ADA, BO]}, indent=1),
    "a wrapper on one line": json.dumps({"padding": ["x" * 1000] * 1100, "data": {"items": [ADA, BO]}}),
    "pages of a wrapper": as_lines([{"data": [ADA], "meta": {"count": 1}}, {"data": [BO]}]),
    "replies": json.dumps(ADA | {"comments": [{"author": None, "body": "Gone", "replies": [BO]}]}),
    "replies in a dump": as_lines([ADA | {"subreddit_id": "t5", "created_utc": 1e9, "replies": [BO]}]),
    "replies in listings": json.dumps([listing(ADA | {"replies": listing(BO | {"replies": ""})})]),
    "replies under any key": json.dumps(ADA | {"stream": {"items": [BO]}, "attachments": [ADA | {"body": "Link"}]}),
    "histories": json.dumps([{"user": "ada", "posts": [{"text": "Tea"}]}, {"user": "bo", "tweets": [{"text": LONG}]}]),
    "text in pieces": json.dumps([{"from_id": "ada", "text": ["T", {"type": "bold", "text": "ea"}]}, BO]),
    "authors as objects": json.dumps([chat("ada", 1, "Tea"), chat("bo", 2, LONG)]),
    "a shortened tweet": as_lines(
        [
            {"user": {"name": "A", "screen_name": "ada"}, "text": "Tea", "quoted_status": {"user": {}, "text": LONG}},
            {"user": {"screen_name": "bo"}, "text": f"{LONG[:30]}…", "extended_tweet": {"full_text": LONG}},
        ]
    ),
    "remarks beside the text": json.dumps([ADA | {"user_description": LONG, "link_title": LONG, "html": LONG}, BO]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_writings_are_found_wherever_they_sit(tmp_path, shape):
    assert read(tmp_path, {"a.json": SHAPES[shape]})[0] == [("ada", "Tea"), ("bo", LONG)]


trees = st.recursive(st.just([]), lambda replies: st.lists(replies, max_size=3), max_leaves=12)


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(trees, st.sampled_from([list, lambda items: listing(*items)]))
def test_every_reply_at_any_depth_is_read_once_and_has_its_own_place(tmp_path_factory, tree, wrap):
    authors = []

    def post(replies):
        authors.append(name := f"u{len(authors)}")
        return {"author": name, "body": name, "replies": wrap([post(one) for one in replies])}

    writings = list(read_corpus(save(tmp_path_factory.mktemp("tree"), {"a.json": json.dumps(post(tree))})))
    assert [(one.subject, one.text) for one in writings] == [(name, name) for name in sorted(authors)]
    assert len({one.place for one in writings}) == len(authors)


def test_metadata_beside_the_data_is_passed_over_and_listed(tmp_path):
    files = {
        "channels.json": json.dumps([{"name": "general", "purpose": {"value": LONG}, "description": LONG}]),
        "users.json": json.dumps([{"id": "U1", "name": "ada", "deleted": True, "profile": {"title": "Cook"}}]),
        "export.json": json.dumps({"title": "Export", "note": LONG}),
        "statistics.csv": "statistic,value\naccount name,ada\n",
        "general/2.json": json.dumps([{"user": "U1", "text": "Later", "ts": "1709380000.000200"}]),
        "random/1.json": json.dumps([{"user": "U1", "text": "First", "ts": "1709290000.000100"}]),
    }
    writings, tally = read(tmp_path, files)
    assert writings == [("U1", "First"), ("U1", "Later")]
    assert tally.other_files == ["channels.json", "export.json", "statistics.csv", "users.json"]


GOOD = {"good.csv": "user,text\nann,Tea\n"}
UNREAD = {
    "a second column": ({"a.csv": "author,selftext,comment_body\nada,Tea,\nbo,,marker\n"}, "line 3: comment_body"),
    "both filled": ({"a.csv": f'user,text,answer 2\nada,"{LONG}",marker tea\n'}, "answer 2 holds"),
    "beside a title": ({"a.jsonl": as_lines([{"user": "bo", "title": "Hi", "raw": LONG}])}, "--column text=raw"),
    "beside our own": ({"a.jsonl": as_lines([{"subject": "bo", "text": "Hi", "raw": LONG}])}, "text=text.raw"),
    "in an object": ({"a.jsonl": as_lines([ADA | {"note": {"text": LONG}}])}, "note.text holds"),
    "in a reply": ({"a.json": json.dumps(ADA | {"replies": [{"by": "bo", "said": LONG}]})}, "said holds"),
    "replies as bare text": ({"a.json": json.dumps(ADA | {"comments": [LONG]})}, "replies holds"),
    "an unknown table named as text": (GOOD | {"b.txt": f"who\tsaid\nbo\t{LONG}\n"}, r"b\.txt holds text in said"),
    "without spaces": ({"a.csv": "user,text,raw\nbo,,今朝もフェリーが遅れていました\n"}, "raw holds"),
    "an unknown table": (GOOD | {"b.csv": f'who,said\nbo,"{LONG}"\n'}, r"b\.csv holds text in said.*--ignore b\.csv"),
    "no header": (GOOD | {"b.csv": f'bo,"{LONG}"\n'}, r"b\.csv holds text in column 2"),
    "unknown records": (GOOD | {"b.json": json.dumps([{"who": "bo", "said": LONG}])}, r"b\.json, record 1: said"),
    "no author at all": (GOOD | {"b.json": json.dumps([{"text": "marker"}])}, r"b\.json: no subject.*--subject-from"),
}


@pytest.mark.parametrize("case", UNREAD)
def test_text_that_would_be_left_behind_stops_the_run_with_its_name(tmp_path, case):
    files, cause = UNREAD[case]
    with pytest.raises(StreamError, match=cause) as caught:
        read(tmp_path, files, skip_broken=True)
    assert "marker" not in str(caught.value).replace(str(tmp_path), "")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    ("column", "text"), [("body+more", "Tea and cake"), ("body", "Tea"), ("none|more", "and cake")]
)
def test_the_ways_on_that_the_message_gives_work(tmp_path, name, column, text):
    content = "author,body,more\nada,Tea,and cake\n" if name == "a.csv" else as_lines([ADA | {"more": "and cake"}])
    files = {f"data/{name}": content, "notes/b.csv": f'who,said\nbo,"{LONG}"\n'}
    assert read(tmp_path, files, columns={"text": column}, ignore=("notes",))[0] == [("ada", text)]


@pytest.mark.parametrize(
    "nobody", ["", "None", "nan", "NULL", "NA", "[removed]", "u/[deleted]", "Deleted User", "<NA>"]
)
def test_a_missing_author_is_skipped_and_counted_and_a_name_like_one_is_not(tmp_path, nobody):
    writings, tally = read(tmp_path, {"a.csv": f"author,body\n{nobody},One\n{nobody},Two\nNan,Tea\n"})
    assert (writings, tally.skipped.total()) == ([("Nan", "Tea")], 2)


@pytest.mark.parametrize("more", [{}, {"subreddit_id": "t5_1"}])
def test_an_old_dump_may_leave_the_author_out(tmp_path, more):
    post = {"title": "Hi", "selftext": "Tea", "created_utc": 1_300_000_000} | more
    writings, tally = read(tmp_path, {"RS_2011-01": as_lines([post, post | {"author": "ada"}])})
    assert (writings, tally.skipped) == ([("ada", "Tea")], {"with no author": 1})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.csv": "user;text\n9,06E+17;Tea\n"}, "rounded"),
        ({"a.csv": "from,subject,body\nada,Re: tea,Yes\n"}, "from and subject could each be"),
        ({"a.jsonl": '{"user": 9.06e17, "text": "Tea"}'}, "rounded"),
        ({"a.json": json.dumps([chat("ada", 1, "Tea"), chat("ada", 2, "Cake")])}, "two authors with different ids"),
    ],
)
def test_ids_that_may_stand_for_several_people_are_refused(tmp_path, files, cause):
    with pytest.raises(StreamError, match=cause):
        read(tmp_path, files)


def test_the_same_words_under_a_rounded_id_are_two_writings(tmp_path):
    rows = "id,user,date,text\n1.2E+18,ada,2020-04-14,Thanks\n1.2E+18,ada,2020-04-15,Thanks\n"
    assert len(read(tmp_path, {"a.csv": rows})[0]) == 2


def test_the_subject_can_be_a_folder_a_file_or_a_row(tmp_path):
    files = {"ada/posts.csv": "title,body\nHi,Tea\n", "ada/comments.json": json.dumps([{"body": "A"}, {"body": "B"}])}
    folder = save(tmp_path / "in", files)
    packed = shutil.make_archive(tmp_path / "ada", "zip", folder / "ada")

    def subjects(path, source):
        return [one.subject for one in read_corpus(path, Options(subject_from=source))]

    assert subjects(folder, "folder") == subjects(folder / "ada", "folder") == subjects(packed, "folder") == ["ada"] * 3
    assert subjects(folder, "file") == ["comments", "comments", "posts"]
    assert subjects(packed, "row") == ["comments.json:1", "comments.json:2", "posts.csv:2"]
    save(folder, {"bo/posts.csv": "body\nCake\n"})
    with pytest.raises(StreamError, match="would both be posts"):
        subjects(folder, "file")


def test_parquet_gives_what_json_does_packed_or_not(tmp_path):
    frame = pd.DataFrame(as_records(ROWS)).replace("", None)
    frame["time"] = pd.to_datetime(frame["time"]).dt.as_unit("ns").dt.tz_convert("Asia/Tokyo") + pd.Timedelta(1)
    (tmp_path / "in").mkdir()
    frame.to_parquet(path := tmp_path / "in/a.parquet")
    assert rows_of(path) == rows_of(shutil.make_archive(tmp_path / "a", "zip", path.parent)) == ROWS
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(StreamError, match="damaged, cut short, or not Parquet"):
        rows_of(path)


def test_parquet_that_unpacks_too_far_is_refused(tmp_path):
    repeated = pd.Categorical(["x" * 100_000]).take([0] * 1000).astype(str)
    pd.DataFrame({"user": "ada", "text": repeated}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(StreamError, match="over 500 times"):
        rows_of(tmp_path / "a.parquet")


def test_a_labs_thread_is_one_writing_of_its_target_subject_alone(tmp_path):
    def entry(author, hour, body):
        return {"author": author, "date": f"2024-03-01T{hour}:00:00.000+00:00", "body": body}

    comments = [entry("ada", 11, "One"), entry("cy", 12, "Not hers"), entry("ada", 13, "Two")]
    threads = [
        entry("zed", 10, "Not hers") | {"title": "His", "targetSubject": "ada", "comments": comments},
        entry("ada", 14, "Three") | {"title": "Hers", "targetSubject": "ada", "comments": []},
        entry("zed", 15, "Not his") | {"title": "His", "targetSubject": "bo", "comments": None},
    ]
    corpus = read_corpus(save(tmp_path, {"round.json": json.dumps(threads)}))
    assert [(one.subject, one.time.hour, one.title, one.text) for one in corpus] == [
        ("ada", 11, "", "One\n\nTwo"),
        ("ada", 14, "Hers", "Three"),
        ("bo", 15, "", ""),
    ]
    assert corpus.tally.skipped.total() == 3


@pytest.mark.parametrize(
    ("yes", "no", "positive"),
    [
        ("suicide", "non-suicide", ()),
        ("Risk", "No risk", ()),
        ("1.0", "0", ()),
        ("ill", "well", ("Ill",)),
        ("3", "1", ("3", "4")),
    ],
)
def test_labels_may_be_words_in_a_file_or_on_the_writings(tmp_path, yes, no, positive):
    table = save(tmp_path, {"a.csv": f"user,text,class\nada,Tea,{no}\nada,Rain,{yes}\nada,Bus,\nbo,Hi,{no}\ncy,Hi,\n"})
    file = save(tmp_path, {"b.txt": f"ada\t{yes}\nbo\t{no}\n"})
    assert find_labels(read_corpus(table, Options(positive=positive))) == {"ada": 1, "bo": 0}
    assert read_labels(file, positive=positive) == {"ada": 1, "bo": 0}


@pytest.mark.parametrize(("positive", "cause"), [((), "are ill, well: .*--positive"), (("il",), "and never il")])
def test_words_whose_meaning_is_unknown_are_listed(tmp_path, positive, cause):
    table = save(tmp_path, {"a.csv": "user,text,label\nada,Tea,ill\nbo,Hi,well\n"})
    with pytest.raises(StreamError, match=cause):
        find_labels(read_corpus(table, Options(positive=positive)))


def test_a_collections_thread_counts_as_the_served_one_does(tmp_path):
    def entry(user, hour, body, **more):
        return {"user_id": user, "created_utc": f"2024-03-01 {hour}:00:00 UTC", "body": body, **more}

    def thread(id, *entries):
        first, *comments = ({**one, "target": one["user_id"] == "ada"} for one in entries)
        return {"submission": first | {"submission_id": id, "title": f"Title {id}"}, "comments": comments}

    threads = [
        thread("s0", entry("zed", "09", "Not hers")),
        thread("s1", entry("zed", 10, "His"), entry("ada", 11, "One"), entry("cy", 12, "No"), entry("ada", 13, "Two")),
        thread("s2", entry("ada", 14, "Three"), entry("ada", 15, "[removed]"), entry("ada", 16, "Four")),
    ]
    corpus = read_corpus(save(tmp_path, {"subject_7.json": json.dumps(threads)}))
    assert [(one.subject, one.id, one.time.hour, one.title, one.text) for one in corpus] == [
        ("ada", "s0", 9, "", ""),
        ("ada", "s1", 11, "", "One\n\nTwo"),
        ("ada", "s2", 14, "Title s2", "Three\n\nFour"),
    ]
    assert corpus.tally.skipped == {"by others in the subjects' threads": 3}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("May posts.xlsx", b"PK\3\4"),
        ("posts with labels.ods", b"PK\3\4"),
        ("posts.sav", b"$FL2"),
        ("forum.sqlite.gz", b""),
        ("Posts.xml", f'<posts><row OwnerUserId="1" Body="{LONG}"/></posts>'),
    ],
)
def test_a_table_that_cannot_be_read_stops_the_run_until_it_is_ignored(tmp_path, name, content):
    files = {"a.jsonl": as_lines([ADA]), "labels.xlsx": b"PK\3\4", "about.xml": "<about>Tea</about>", name: content}
    with pytest.raises(StreamError, match=f"{name}.*CSV.*--ignore '?{name}") as caught:
        read(tmp_path, files)
    assert "marker" not in str(caught.value)
    assert read(tmp_path, files, ignore=(name,))[0] == [("ada", "Tea")]


@pytest.mark.parametrize(
    "total", [",Total,,,7", "Total,,,,7", ",,Grand Total:,2,7", "2,TOTAL,2,2,7.5", "Total,2", ",Summe,,,"]
)
def test_a_row_of_totals_is_counted_and_is_nobody(tmp_path, total):
    table = f"id,user,date,text,likes\n1,Total,2024-01-31,Tea,3\n2,7,2024-01-31,total,4\n{total}\n"
    writings, tally = read(tmp_path, {"a.csv": table})
    assert writings == [("7", "total"), ("Total", "Tea")]
    assert tally.skipped == {"in a row of totals": 1}


def test_a_row_of_totals_is_nobody_in_records_either(tmp_path):
    writings, tally = read(tmp_path, {"a.jsonl": as_lines([ADA, {"author": "Total", "body": None}])})
    assert (writings, tally.skipped.total()) == ([("ada", "Tea")], 1)


@pytest.mark.parametrize("options", [{"dates": "monthfirst"}, {"columns": {"txt": "body"}}, {"encoding": "ansi-ish"}])
def test_a_mistyped_option_is_refused(options):
    with pytest.raises(StreamError, match=r"monthfirst|txt|ansi-ish"):
        Options(**options)
