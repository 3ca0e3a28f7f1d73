import json

from moodstream.views.terminal import print_alerts, sparkline
from tests.streams.samples import alert

HOSTILE = "[red]ann\x1b[2J\x9b\u202e\nforged"


def test_a_hostile_subject_stays_text_on_one_row(capsys):
    assert print_alerts([alert("a1", HOSTILE)]) == 1
    _, row = capsys.readouterr().out.splitlines()
    assert r"[red]ann\x1b[2J\x9b\u202e\nforged" in row


def test_json_lines_keep_a_hostile_subject_whole_and_harmless(capsys):
    print_alerts([alert("a1", HOSTILE), alert("a2", "ann\x7f")], as_json=True)
    lines = capsys.readouterr().out.splitlines()
    assert all(line.isascii() and line.isprintable() for line in lines)
    assert json.loads(lines[0])["subject"] == HOSTILE


def test_a_sparkline_has_a_fixed_scale():
    assert sparkline([0, 0.3, 0.5, 1, float("nan")]) == "▁▃▅█▁"
