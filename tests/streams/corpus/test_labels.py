import shutil

import pytest

from moodstream.cli.corpus import open_labels
from moodstream.errors import CommandError
from streams.corpus.labels import find_labels, read_labels
from streams.errors import StreamError
from tests.streams.samples import ANN, BOB, as_xml, save

LABELS = {"ann_1": 1, "bob_2": 0}
TEXT = "ann_1 1\nbob_2 0\n"
XML = {"DATA/ann_1.xml": as_xml(ANN), "DATA/bob_2.xml": as_xml(BOB)}


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        "\ufeffann_1\t1\r\n\r\nbob_2 \t\t0",
        "  ann_1    1 \nbob_2 0\nann_1 1\n",
        TEXT.encode("utf-16"),
        "Golden truth for task 1\n" + TEXT,
        "Our cohort,\nSubject,Label\nann_1,TRUE\nbob_2,FALSE\nTotal,1\n",
        '"Risk";"Notes";"User ID"\n1,0;"a, b";ann_1\n0,0;;bob_2\n',
        "subject,anorexia,depression\nann_1,0,1\nbob_2,1,0\n",
    ],
)
def test_a_label_file_as_people_save_it_gives_the_clean_labels(content, tmp_path):
    assert read_labels(save(tmp_path, {"a.txt": content}), condition="depression") == LABELS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("ann_1 2\nbob_2 0\n", "line 1: expected"),
        ("ann_1 n/a\nbob_2 0\n", "line 1: expected"),
        ("subject,label\nann_1,\nbob_2,0\n", "line 2: expected"),
        (TEXT + "cy\n", "line 3: expected"),
        (TEXT + "ann_1 0\n", "line 3: this subject has the other label"),
        ("\n", "holds no labels"),
    ],
)
def test_a_broken_label_is_named_by_its_line(content, cause, tmp_path):
    with pytest.raises(StreamError, match=cause):
        read_labels(save(tmp_path, {"a.txt": content}))


@pytest.mark.parametrize(
    "files",
    [
        XML | {"risk_golden_truth.txt": TEXT, "writings_all_test_users.txt": "ann_1 4\n"},
        XML | {"test/risk-golden-truth-test.txt": TEXT, "__MACOSX/._risk-golden-truth-test.txt": b"\0\5"},
        XML | {"T1_erisk_golden_truth.txt": TEXT, "shuffled_ground_truth_labels.txt": "bob_2 0\nann_1 1\n"},
        {"pos/a.xml": as_xml(ANN), "neg/b.xml": as_xml(BOB)},
        {
            "positive_examples_anonymous_chunks/chunk_1/ann_1_1.xml": as_xml(ANN),
            "negative_examples_anonymous_chunks/chunk_1/bob_2_1.xml": as_xml(BOB),
        },
    ],
)
def test_labels_that_lie_in_a_corpus_are_found_zipped_or_not(files, tmp_path):
    folder = save(tmp_path / "corpus", files)
    assert find_labels(folder) == find_labels(shutil.make_archive(tmp_path / "a", "zip", folder)) == LABELS


def test_a_tables_label_column_and_a_file_named_after_the_condition_are_found(tmp_path):
    table = save(tmp_path, {"a.csv": 'user,text,label\nann_1,"Tea; two\nlines",1\nbob_2,Hi,0\nann_1,Hi,1\n'})
    folder = save(tmp_path / "corpus", XML | {"depression.txt": TEXT, "anorexia.txt": "ann_1 0\n"})
    assert open_labels(["depression"], table) == open_labels(["depression"], folder) == {"depression": LABELS}


def test_rival_labels_are_listed_and_one_can_be_chosen_inside_the_archive(tmp_path):
    files = XML | {"T1_golden_truth.txt": TEXT, "T2_golden_truth.txt": "ann_1 0\n"}
    archive = shutil.make_archive(tmp_path / "a", "zip", save(tmp_path / "corpus", files))
    with pytest.raises(StreamError, match=r"a\.zip/T1_golden_truth\.txt, .*a\.zip/T2_golden_truth\.txt"):
        open_labels(["depression"], archive)
    assert open_labels([f"Self harm={archive}/T1_golden_truth.txt"], archive) == {"self-harm": LABELS}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(None, "add --labels"), (["data/a.txt"], "must start with a condition"), (["a", "b"], "each needs its file")],
)
def test_a_mistyped_labels_option_says_how_to_write_it(arguments, cause, tmp_path):
    with pytest.raises((CommandError, StreamError), match=cause):
        open_labels(arguments, save(tmp_path, XML))
