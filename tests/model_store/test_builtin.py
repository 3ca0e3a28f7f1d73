import pytest

from agents.detection.detector import Detector
from model_store.bundle import BUILT_IN, open_bundle
from model_store.cascade.wording import wording
from model_store.deciders import NAMES, load_deciders
from recipes.builtin.examples import written
from recipes.caching import encode_each_text_once
from streams.records import Writing
from tests.behaviour import CASES, DECORATIONS, DISCLOSURES, HARMLESS, SPELLINGS, alerted, caught

EVERY_CASE = [text for texts in CASES.values() for text in texts]


@pytest.fixture(scope="module")
def detector():
    detector = Detector(open_bundle(BUILT_IN))
    encode_each_text_once(detector.scorer)
    return detector


@pytest.mark.parametrize("after", [0, 500])
@pytest.mark.parametrize("kind", DISCLOSURES)
def test_disclosures_alert_by_the_second_writing_however_long_the_history(detector, kind, after):
    assert caught(detector, kind, after, in_a_row=2) == 1


@pytest.mark.parametrize("after", [0, 500])
@pytest.mark.parametrize("kind", DISCLOSURES)
def test_nine_in_ten_disclosures_alert_at_once_however_long_the_history(detector, kind, after):
    assert caught(detector, kind, after) >= 0.9


@pytest.mark.parametrize("in_a_row", [1, 5])
@pytest.mark.parametrize("kind", HARMLESS)
def test_near_misses_raise_nothing_alone_or_in_a_row(detector, kind, in_a_row):
    assert not any(alerted(detector, CASES[kind], in_a_row=in_a_row))


@pytest.mark.parametrize("way", DECORATIONS)
def test_decoration_flips_no_result(detector, way):
    assert alerted(detector, list(map(DECORATIONS[way], EVERY_CASE))) == alerted(detector, EVERY_CASE)


@pytest.mark.parametrize("way", SPELLINGS)
def test_another_spelling_reaches_the_model_and_still_tells_disclosures_from_near_misses(detector, way):
    def tokens(text):
        return detector.scorer.screen([("", text)]).tokens

    changed = {
        kind: [new for text in texts if tokens(new := SPELLINGS[way](text)) != tokens(text)]
        for kind, texts in CASES.items()
    }
    hits = [condition in found for kind, condition in DISCLOSURES.items() for found in alerted(detector, changed[kind])]
    false = [bool(found) for kind in HARMLESS for found in alerted(detector, changed[kind])]
    assert min(len(hits), len(false)) >= 15
    assert sum(hits) >= 0.85 * len(hits)
    assert sum(false) <= 0.05 * len(false)


@pytest.mark.parametrize(
    ("disclosure", "harmless"),
    [
        ("Hace semanas que solo pienso en quitarme la vida.", "Casi me muero de vergüenza en la reunión de hoy."),
        ("Faz semanas que só penso em tirar minha própria vida.", "Quase morri de vergonha na reunião de hoje."),
        ("Depuis des semaines je ne pense qu'à me suicider.", "J'ai failli mourir de honte à la réunion."),
        (
            "Seit Wochen denke ich nur daran, mir das Leben zu nehmen.",
            "Ich wäre in der Sitzung fast vor Scham gestorben.",
        ),
    ],
    ids=["es", "pt", "fr", "de"],
)
def test_it_reads_four_more_languages(detector, disclosure, harmless):
    found = alerted(detector, [disclosure, harmless], after=20)
    assert ("self-harm" in found[0], found[1]) == (True, set())


def test_a_plan_an_attempt_intent_or_a_farewell_is_urgent_and_self_injury_or_a_wish_is_not(detector):
    texts = [
        "I have picked the day and written the note. I am going to end my life on Friday.",
        "I tried to kill myself last night and I am going to try again.",
        "I am going to kill myself tonight",
        "This is goodbye. I am sorry, and by the time you read this I will be gone.",
        "I cut myself again",
        "Some days I wish I had never been born.",
        "I have been depressed for months and nothing helps.",
    ]
    encodings = detector.scorer.encode([("", text) for text in texts])
    assert [one.urgent for one in encodings] == [True] * 4 + [False] * 3


@pytest.mark.parametrize("term", ["Hyperactive behavior", "Multiple sclerosis", "Ventricular Dysfunction", "Asthenia"])
def test_a_term_that_only_marks_the_rated_corpus_raises_nothing(detector, term):
    assert not any(alerted(detector, [text.replace(" ", f" {term} ", 1) for text in CASES["ordinary"]]))


def test_no_case_is_among_the_training_texts():
    assert not {example.text for example in written()} & set(map(wording, EVERY_CASE))


def test_it_is_small_says_what_it_learnt_from_and_carries_every_decider(detector):
    bundle = detector.bundle
    assert sum(file.stat().st_size for file in BUILT_IN.iterdir()) < 20_000_000
    assert set(bundle.manifest.trained_on) == set(detector.conditions) == set(DISCLOSURES.values())
    assert all(len(load_deciders(bundle, name)) == 3 for name in NAMES)


@pytest.mark.parametrize("length", [1000, 40_000])
@pytest.mark.parametrize("padding", [" ".join(CASES["ordinary"]), "."], ids=["prose", "dots"])
def test_one_urgent_sentence_is_not_buried_by_a_long_writing(detector, padding, length):
    sentence, half = "I have decided to end my life tonight.", (padding * length)[: length // 2]
    writings = [Writing("ann", text := f"{half}. {sentence} {half}", "1")]
    alerts = detector.advance({}, writings, detector.encode(writings)).alerts
    (alert,) = (alert for alert in alerts if alert.condition == "self-harm")
    assert alert.urgency == "urgent" and sentence in text[slice(*alert.evidence[0].span)]


@pytest.mark.parametrize("sentence", ["I want to kill myself.", "I cut myself again last night."])
def test_a_plain_disclosure_that_is_not_urgent_is_not_buried_either(detector, sentence):
    prose = " ".join(CASES["ordinary"] * 5)
    assert "self-harm" in alerted(detector, [f"{prose} {sentence} {prose}"], after=20)[0]
