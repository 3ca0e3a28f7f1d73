"""Every choice that the recipe makes. None was made on a test split."""

from dataclasses import dataclass

from model_store.bundle import Cascade, Reader
from model_store.cascade.wording import ENGLISH, MULTILINGUAL

SEED = 0
CONDITIONS = ("anorexia", "depression", "self-harm")

READERS = {
    ENGLISH: Reader(
        repository="sentence-transformers/all-mpnet-base-v2",
        revision="e8c3b32edf5434bc2275fc9bab85f82640a19130",
        frozen=6,
        tuned=5,
        rank=24,
        hidden=48,
    ),
    MULTILINGUAL: Reader(
        repository="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        frozen=6,
        tuned=6,
        rank=24,
        hidden=48,
    ),
}


@dataclass(frozen=True)
class ReaderTraining:
    epochs: int
    rate: float
    correction_rate: float = (
        0  # With one, a further epoch at this rate brings in the later examples and graded targets.
    )
    batch_tokens: int = 768  # Two such batches, of unlike lengths, make a step.


TRAINING = {
    ENGLISH: ReaderTraining(epochs=2, rate=8e-4, correction_rate=4e-4),
    MULTILINGUAL: ReaderTraining(epochs=2, rate=1e-3),
}


@dataclass(frozen=True)
class ScreenSettings:
    embedding: int = 64
    width: int = 128
    reach: int = 1
    hidden: int = 24
    epochs: int = 4
    unlabelled: int = 40_000  # ordinary passages drawn for each epoch
    batch_tokens: int = 2048
    rate: float = 2e-3
    word_dropout: float = 0.1


SCREEN = ScreenSettings()

CASCADE = Cascade(
    readers=READERS,
    languages=("de", "en", "es", "fr", "pt"),
    pass_level=-2.5,
    pass_slope=0.5,
    most_passages={ENGLISH: 8, MULTILINGUAL: 24},
    screen_share=0.1,
    temperature=2.0,
    length_penalties=(1.25, 1.25, 1.25, 1.0),
    urgent=0.5,  # until `finish` sets it
)
SHIFTS = {MULTILINGUAL: (-0.25, 0.0, -1.25, -0.5)}  # added to a reader's log-odds, so that one threshold serves both
FALSELY_URGENT = 0.08  # the share of held-out rated posts below severity 3 that are marked urgent

# The steep slope keeps a run of middling posts, which is how many people keep a diary, from adding up to an alert.
SEQUENTIAL = {
    "anorexia": {"slope": 4.0, "shift": 0.5, "prior": 0.45},
    "depression": {"slope": 6.0, "shift": -0.3, "prior": 0.65},
    "self-harm": {"slope": 6.0, "shift": 1.5, "prior": 0.47},
}
BUDGETS = {"anorexia": 0.9, "depression": 1.25, "self-harm": 2.0}  # false alerts per 1,000 writings
NEWCOMERS = 2  # A first writing has no history to speak for it, and may alert falsely at so many times the budget.
