import pytest

import moodstream
from model_store.deciders import load_deciders
from model_store.weights import load_model, save_model
from moodstream.views.report.curves import f1_by_writings, trade_off
from moodstream.views.report.timelines import WIDTH, groups
from tests.browser import open_page
from tests.bundles import MARKERS, keyword_bundle
from tests.labelled import HISTORIES, LABELS, SIGN, command, paper_deciders, records, write_labelled

HOSTILE_ID = '"><img src=x onerror=alert(1)></bdi></svg>{{ 7*7 }}\u202e' + "w" * 150
# A browser obeys these tags. With an attribute that has no value, they count as the author's words and reach the page.
HOSTILE_TEXT = f"</blockquote x><script x>alert(2)</script x><style x>p{{display:none}}</style x> {SIGN} <!-- \x1b"
HOSTILE_TEXT += "w" * 500


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    return write_labelled(tmp_path_factory.mktemp("labelled"))


def attentive_bundle(folder):
    """The keyword bundle, attending to its marker."""
    plain = keyword_bundle(folder / "plain", ("depression",))
    model, vocabulary = load_model(plain)
    model.head.attention.weight.data[0, 0] = 1
    deciders = {"depression": {"sequential": load_deciders(plain, "sequential")[0], **paper_deciders()}}
    details = {"name": "keyword", "version": 1, "decider": "sequential", "trained_on": {"depression": "<b>words</b>"}}
    return save_model(folder / "attentive", model, vocabulary, deciders, **details).folder


def test_in_chromium_hostile_ids_and_text_stay_text_and_the_page_needs_nothing_else(tmp_path):
    corpus = records({**HISTORIES, HOSTILE_ID: ["tea", HOSTILE_TEXT, "unrelatedword"]})
    labels = {"depression": {**LABELS, HOSTILE_ID: 1, "<iframe src=x>": 0}}
    evaluation = moodstream.evaluate(corpus, labels, attentive_bundle(tmp_path), text=True)
    moodstream.write_report(evaluation, tmp_path / "page.html", title="</title><h1>forged")
    with open_page(tmp_path / "page.html") as (page, trouble):
        assert page.locator("script, img, iframe, body style, link").count() == 0
        assert page.locator("h1").all_inner_texts() == ["keyword@1 on </title><h1>forged"]
        caught = page.locator(".true_positives .subject")
        assert caught.locator(".id").all_inner_texts() == ["early", HOSTILE_ID.replace("\u202e", "\\u202e"), "late"]
        assert "</blockquote x><script x>alert(2)</script x>" in caught.nth(1).locator("blockquote").inner_text()
        assert caught.nth(1).locator("mark").all_inner_texts() == [f"{MARKERS['depression']} "]
        assert (caught.locator("line.alert").count(), page.locator(".false_negatives line.alert").count()) == (3, 0)
        shown = page.inner_text("body")
        assert "Trained on: <b>words</b>" in shown
        assert "(<iframe src=x>, absent)" in shown
        assert "unrelatedword" not in shown
        f_latency = evaluation.as_json()["depression"]["f_latency"]
        assert page.locator("tr.chosen td span").first.inner_text() == f"{f_latency:.3f}"
        assert [
            line.evaluate("line => line.getTotalLength() > 400") for line in page.locator(".chart polyline").all()
        ] == [True] * 10
        for width in (1200, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert trouble == []


@pytest.mark.parametrize("more", [[], ["--text"]])
def test_the_page_is_private_and_holds_text_only_when_asked(arguments, tmp_path, more):
    assert command("evaluate", *arguments, "--report", tmp_path / "page.html", *more)[1] is None
    assert (MARKERS["depression"] in (tmp_path / "page.html").read_text()) == bool(more)
    assert (tmp_path / "page.html").stat().st_mode & 0o777 == 0o600


def test_a_file_of_alerts_gets_the_table_and_the_f1_curve(arguments, tmp_path):
    (tmp_path / "theirs.csv").write_text("subject,k\nearly,3\n")
    command("evaluate", *arguments, "--alerts", tmp_path / "theirs.csv", "--report", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "F1 against writings seen" in page
    assert "Threshold trade-off" not in page


@pytest.mark.parametrize("decider", ["sequential", "mlp", "count-5"])
def test_the_trade_off_at_the_setting_in_use_equals_the_served_figures(arguments, decider):
    model = moodstream.load_model(arguments[-1], decider=decider)
    result = moodstream.evaluate(records(), {"depression": LABELS}, model).results["depression"]
    (in_use,) = (setting for setting in trade_off(result).settings if setting.in_use)
    assert in_use.figures.items() <= result.run.figures.values.items()
    assert in_use.controls_alerted == 1


def test_curves_and_timelines_are_drawn_where_the_alerts_fell(arguments):
    histories = {"long": ["tea"] * 1500 + [SIGN] + ["tea"] * 1499, "short": ["tea"]}
    corpus = [{"subject": subject, "text": text} for subject, texts in histories.items() for text in texts]
    result = moodstream.evaluate(corpus, {"depression": {"long": 1, "short": 0}}, arguments[-1]).results["depression"]
    (row,) = next(group for group in groups(result) if group.key == "true_positives").rows
    peak = [float(point.split(",")[0]) for point in row.probabilities.split() if float(point.split(",")[1]) < 20]
    assert min(peak) <= row.mark <= max(peak)
    assert row.mark == pytest.approx(WIDTH / 2, abs=0.2)
    assert [point.split(",")[1] for point in f1_by_writings(result).lines["sequential"].split()] == ["220"] * 2 + [
        "0"
    ] * 2


def test_a_corpus_of_one_empty_writing_still_gets_a_page(arguments, tmp_path):
    evaluation = moodstream.evaluate([{"subject": "a", "text": ""}], {"depression": {"a": 0}}, arguments[-1], text=True)
    moodstream.write_report(evaluation, tmp_path / "page.html")
    assert "Quiet controls: 1" in (tmp_path / "page.html").read_text()
