from model_store.training.job import Corpus, assemble, general_texts, job_settings, read_histories
from model_store.training.settings import Settings
from model_store.training.subjects import LabelFile
from streams.records import Writing
from tests import trainable
from tests.bundles import keyword_bundle


def test_histories_keep_their_order_and_their_empty_writings():
    writings = [
        Writing("ada", "I **don't**", "1", title="So"),
        Writing("bo", "tea", "2"),
        Writing("ada", "[deleted]", "3"),
    ]
    assert read_histories(writings) == {"ada": ["So I dont", ""], "bo": ["tea"]}


def test_general_text_loses_wikitexts_marks_and_blank_lines():
    assert general_texts(["a <unk> well @-@ known road\n", " \n"]) == ["a well - known road"]


def test_a_job_keeps_the_window_of_its_starting_bundle_unless_told_otherwise(tmp_path):
    start = keyword_bundle(tmp_path / "start", window="concat")
    assert [job_settings(None, changes, start).window for changes in ({}, {"window": "pooled"})] == ["concat", "pooled"]


def test_a_job_names_its_sources_and_counts_the_subjects_left_out():
    labelled, notes = trainable.histories(), []
    files = [LabelFile("depression", "labels.txt", trainable.labels_of(labelled))]
    job = assemble(
        "mine", [Corpus("posts.zip", {**labelled, "stranger": ["tea"]})], files, Settings(), note=notes.append
    )
    assert job.sources == {"depression": "The labels in labels.txt, on posts.zip."}
    assert len(job.subjects.texts) == len(labelled)
    assert notes == ["Left out 1 subjects with no label, no text, or a place in two corpora."]
