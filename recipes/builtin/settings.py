"""Every choice that the recipe makes. All were made on out-of-fold scores of the train parts."""

from dataclasses import dataclass

ENCODER = "sentence-transformers/all-MiniLM-L12-v2"
STUDENT = {"width": 128, "layers": 3, "heads": 4, "inner": 384, "longest": 126}

# How often each stratum is drawn.
TEACHER_SHARES = {
    "hardship": 15,
    "dieting": 8,
    "same-source": 4,
    "ordinary": 14,
    "comments": 6,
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
REFINE_SHARES = TEACHER_SHARES | {"rated": 6}
GENERAL_SHARES = {"hardship": 15, "dieting": 8, "same-source": 3, "ordinary": 54, "comments": 20}

# A condition's odds are a sum of terms. Each has the views whose mean it reads, a slope, and the level of that mean at
# which one writing alerts by itself. The levels trade false alerts against plain disclosures and rated subjects.
BLEND = {
    "anorexia": [(["anorexia/community"], 1.2, 5.3), (["anorexia/community", "anorexia/plain"], 2.0, 3.7)],
    "depression": [(["depression/community"], 1.2, 5.3), (["depression/community", "depression/plain"], 2.0, 3.9)],
    "self-harm": [
        (["self-harm/community"], 1.5, 6.3),
        (["self-harm/community", "self-harm/plain"], 2.5, 4.1),
        (["rated/shown"], 0.95, 5.8),
    ],
}
ALONE = 4.5  # the log-odds of a mood at that level
SHIFT = 4.2  # of the sequential decider, whose slope is 1
# The odds that a newcomer is at risk already. Only self-harm has real authors, the rated ones, who call for high odds.
PRIORS = {"anorexia": 0.025, "depression": 0.015, "self-harm": 0.22}
BUDGETS = {"anorexia": 0.1, "depression": 0.2, "self-harm": 0.3}
VALIDATED = (0, 1, 2)  # the folds that are set aside in turn


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    teacher_steps: int = 900
    teacher_batch: int = 288
    teacher_rate: float = 1e-4
    masked: float = 0.06  # share of tokens hidden from the teacher
    blank: float = 0.05  # the chance that an excerpt of an at-risk post shows nothing
    bags: int = 3  # rated subjects in each step
    bag_size: int = 8
    bag_weight: float = 0.03
    general_steps: int = 1800
    student_steps: int = 1400
    student_batch: int = 1024
    student_rate: float = 3e-3
    state_weight: float = 2.0
    refine_steps: int = 600
    refine_batch: int = 80
    refine_rate: float = 3e-4
    anchor: float = 0.5
    alarms: int = 2500  # false alarms kept for each condition
    alarm_batch: int = 10
    sense_batch: int = 4  # everyday senses of alarming words, which are not anchored
    alarm_weight: float = 0.4
    blend_texts: int = 60_000
    blend_steps: int = 1200
