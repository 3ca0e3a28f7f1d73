from unittest.mock import patch

import pytest

import moodstream
from agents.detection import session as detection
from agents.detection.detector import Detector
from streams.corpus.corpus import read_corpus
from streams.records import Writing
from tests.bundles import MARKERS, WEAK, keyword_bundle


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    monkeypatch.setattr(detection, "_CPU_BATCH", 3)
    monkeypatch.setattr(detection, "_GPU_BATCH", 3)
    return keyword_bundle(tmp_path / "bundle", ["depression"])


def test_feeding_again_after_a_failure_loses_and_repeats_no_alert(bundle):
    model, advance, calls = moodstream.load_model(bundle.folder), Detector.advance, iter(range(100))
    writings = [Writing(str(n), MARKERS["depression"], "only") for n in range(20)]

    def fail_the_third(*arguments, **options):
        if next(calls) == 2:
            raise MemoryError
        return advance(*arguments, **options)

    with patch.object(Detector, "advance", fail_the_third), pytest.raises(MemoryError):
        model.feed(writings)
    assert [alert.subject for alert in model.feed(writings * 2)] == [writing.subject for writing in writings]


def test_a_subject_of_a_file_keeps_its_state_across_batches(bundle, tmp_path):
    rows = "".join(
        f"{who},{text}\n" for who in "abcd" for text in (WEAK["depression"], "tea", "dog", WEAK["depression"])
    )
    (file := tmp_path / "corpus.csv").write_text(f"subject,text\n{rows}")
    alerts = [alert for _, outcome in detection.detect(Detector(bundle), read_corpus(file)) for alert in outcome.alerts]
    assert [(alert.subject, alert.writings_seen) for alert in alerts] == [(who, 4) for who in "abcd"]
