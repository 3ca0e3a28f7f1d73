"""Every choice that the recipe makes. All were made on out-of-fold scores of the train parts."""

from dataclasses import dataclass

ENCODER = "sentence-transformers/all-MiniLM-L12-v2"
STUDENT = {"width": 128, "layers": 3, "heads": 4, "inner": 384, "longest": 126}

# How often each stratum is drawn.
CONTROL_SHARES = {"hardship": 15, "dieting": 8, "same-source": 4, "ordinary": 14, "comments": 6}
TEACHER_SHARES = CONTROL_SHARES | {
    "suicidewatch": 12,
    "depression": 11,
    "edanonymous": 3,
    "written/suicidal": 3.5,
    "written/self-injury": 3,
    "written/depression": 2,
    "written/anorexia": 4,
    "written/near-miss": 12,
}
STUDENT_SHARES = TEACHER_SHARES | {"rated": 14, "hardship": 22, "ordinary": 30, "comments": 10}
GENERAL_SHARES = {"hardship": 15, "dieting": 8, "same-source": 3, "ordinary": 54, "comments": 20}

# A condition's odds are the sum of these views' odds, each after a scale and a shift of its log-odds.
BLEND = {
    "anorexia": {"anorexia/community": (1, 0), "anorexia/plain": (1, 0)},
    "depression": {"depression/community": (1, 0), "depression/plain": (1, 0)},
    "self-harm": {"self-harm/community": (1, 0), "self-harm/plain": (1, 0), "rated/shown": (1, 0)},
}


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    teacher_steps: int = 1200
    teacher_batch: int = 288
    teacher_rate: float = 1e-4
    masked: float = 0.06  # share of tokens hidden from the teacher
    blank: float = 0.1  # the chance that an excerpt of an at-risk post shows nothing
    hard: int = 40  # controls in each step from among those that score highest
    mined: int = 120_000  # controls among which those are sought
    bags: int = 3  # rated subjects in each step
    bag_size: int = 8
    bag_weight: float = 0.03
    general_steps: int = 2000
    student_steps: int = 1500
    student_batch: int = 1024
    student_rate: float = 3e-3
    state_weight: float = 2.0
    blend_texts: int = 60_000
    blend_steps: int = 1200
