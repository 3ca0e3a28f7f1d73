"""Every choice that the recipe makes. None was made on a test split."""

from dataclasses import dataclass

from model_store.bundle import Cascade, Reader
from model_store.cascade.wording import ENGLISH, MULTILINGUAL, SKIMMER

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
    SKIMMER: Reader(
        repository="sentence-transformers/all-MiniLM-L6-v2",
        revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        frozen=1,
        tuned=5,
        rank=24,
        hidden=24,
        marks=(101, 102),
    ),
}


@dataclass(frozen=True)
class Stage:
    """Part of a reader's training, with a schedule of its own."""

    rounds: int  # It has the examples of this round, and draws on those of the earlier ones.
    epochs: int
    rate: float
    graded: bool  # whether the targets are those of `codes.graded`
    easy: float  # Of the passages whose last error was under this, only some are read again.
    earlier: float = 1.0  # the share of earlier rounds' examples that an epoch draws from


STAGES = {
    ENGLISH: (
        Stage(1, 2, 8e-4, False, 0.06),
        Stage(2, 1, 4e-4, True, 0.12),
        Stage(3, 2, 5e-4, True, 0.12),
        Stage(4, 2, 5e-4, True, 0.15),
        Stage(5, 1, 3e-4, True, 0.15, earlier=0.35),
    ),
    MULTILINGUAL: (Stage(2, 2, 1e-3, False, 0.06), Stage(3, 2, 7e-4, False, 0.08), Stage(4, 2, 7e-4, False, 0.08)),
    SKIMMER: (Stage(4, 3, 2e-3, True, 0.15), Stage(5, 1, 1e-3, True, 0.15, earlier=0.5)),
}
# A reader is the mean of its weights after these epochs, counted from 0. The multilingual reader's later stages are
# nearly all model-written text, and alone they make the reader worse on real tweets.
AVERAGED = {ENGLISH: (7,), MULTILINGUAL: (1, 3, 5), SKIMMER: (3,)}
READER_BATCH_TOKENS = 768  # Two such batches, of unlike lengths, make a step.


@dataclass(frozen=True)
class ScreenSettings:
    embedding: int = 64
    width: int = 128
    reach: int = 1
    hidden: int = 24
    epochs: int = 5
    unlabelled: int = 80_000  # ordinary passages and pieces of them, drawn for each epoch
    batch_tokens: int = 2048
    rate: float = 2e-3
    word_dropout: float = 0.1


SCREEN = ScreenSettings()

CASCADE = Cascade(
    readers=READERS,
    languages=("de", "en", "es", "fr", "pt"),
    pass_levels=(-3.4, -2.25, -3.5),
    pass_penalty=2.0,
    most_passages={ENGLISH: 8, MULTILINGUAL: 24},
    very_long=80,  # about 20,000 characters
    read_levels=(-3.0, -2.25, -3.0, -3.0),
    read_penalty=0.6,
    screen_share=0.35,
    reader_share=0.75,
    temperature=2.0,
    length_penalties=(0.8, 1.4, 1.0, 1.0),
    sentence_level=0.5,
    plain_level=3.1,
    urgent=0.4,
)
SHIFTS = {MULTILINGUAL: (-0.75, -0.25, -1.25, -0.5)}  # added to a reader's log-odds, so that one threshold serves both

# The steep slope keeps a run of middling posts, which is how many people keep a diary, from adding up to an alert.
SEQUENTIAL = {
    "anorexia": {"slope": 4.2, "shift": 1.7, "prior": 0.9},
    "depression": {"slope": 4.5, "shift": 1.85, "prior": 0.9},
    "self-harm": {"slope": 6.1, "shift": 0.8, "prior": 0.9},
}
BUDGETS = {"anorexia": 0.7, "depression": 1.0, "self-harm": 2.6}  # false alerts per 1,000 writings
NEWCOMERS = 2  # A first writing has no history to speak for it, and may alert falsely at so many times the budget.
