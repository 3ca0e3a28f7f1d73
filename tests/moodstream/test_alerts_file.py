import gzip

import pytest

import moodstream
from moodstream import CommandError
from tests.labelled import LABELS, records

LINES = '{"subject": "early", "writings_seen": 3}\n{"subject": "false", "writings_seen": 2}\n'
SAVED = {
    "lines.jsonl": LINES.encode(),
    "resent.jsonl": (LINES + "\n" + LINES + '{"subject": "early", "writings_seen": 8}').encode(),
    "powershell.jsonl": LINES.replace("\n", "\r\n").encode("utf-16"),
    "lines.jsonl.gz": gzip.compress(LINES.encode()),
    "list.json": b'[\n {"nick": "early", "k": 3.0},\n {"nick": "false", "k": "2"}\n]',
    "excel.csv": "Subject;Writings seen;Condition\r\nearly;3;Depression\r\nfalse;2;\r\n;;\r\n".encode("utf-8-sig"),
    "pandas.csv": b",subject,decision,k\n0,early,True,3.0\n1,false,True,2.0\n2,late,False,\n",
    "rounds.tsv": b"nick\tdecision\tk\nearly\t0\t2\nearly\t1\t3\nfalse\t1\t2\nfalse\t1\t3\nlate\t0\t3\n",
    "typed.txt": b"subject   delay\n  early   3\nfalse 2 \n",
}


def evaluated(path, content, labels=None):
    path.write_bytes(content)
    return moodstream.evaluate_alerts(records(), labels or {"depression": LABELS}, path).as_json()["depression"]


@pytest.mark.parametrize("name", SAVED)
def test_alerts_as_other_tools_save_them_give_the_same_figures(tmp_path, name):
    found = evaluated(tmp_path / name, SAVED[name])
    names = ("true_positives", "false_positives", "latency", "false_alerts_per_1000")
    assert [found[name] for name in names] == [1, 1, 3, 20]


def test_a_score_for_every_subject_gives_the_rankings_of_the_highest(tmp_path):
    rows = "".join(f"{subject},0,1,{label}\n{subject},0,2,-1\n" for subject, label in LABELS.items())
    found = evaluated(tmp_path / "scores.csv", f"nick,decision,k,score\n{rows}".encode())
    assert (found["auc"], found["ndcg_at_10"], found["recall"]) == (1, 1, 0)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (b"", "The file has no alert for depression."),
        (b"subject,k,condition\nearly,1,anorexia", "The file has no alert for depression, only for anorexia."),
        (b"subject,k\nEarly,1", "Left out, alerted but with no label or no writings: 1 (Early)."),
    ],
)
def test_alerts_that_match_nothing_score_zero_and_say_why(tmp_path, content, note):
    found = evaluated(tmp_path / "alerts", content)
    assert (found["f_latency"], found["latency"], found["notes"][0]) == (0, None, note)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"subject,k\nearly,0", "line 2: an alert needs writings_seen, a whole number counted from 1"),
        (b"subject,k\nearly,2.5", "line 2: an alert needs writings_seen"),
        (b"subject,k,decision\nearly,2,maybe", "line 2: the decision must be 1 or 0"),
        (b"subject,k,score\nearly,2,nan", "line 2: the score must be a number"),
        (b"subject,k\n\xe9arly,2", "is not UTF-8"),
        (b'{"subject": "early", "k": 2, "decision": null}', "line 1: the decision must be 1 or 0"),
        (b'{"k": 1}', "line 1: there is no subject"),
        (LINES.encode() + b'{"subject": ', "line 3"),
        (b'{"k": ' + b"[" * 100_000, "line 1"),
        (b"early 3", "needs a header"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_broken_file_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(CommandError, match=message):
        evaluated(tmp_path / "alerts", content)


def test_alerts_with_no_condition_are_ambiguous_under_several(tmp_path):
    with pytest.raises(CommandError, match="there is no condition"):
        evaluated(tmp_path / "alerts", LINES.encode(), {"depression": LABELS, "anorexia": LABELS})
