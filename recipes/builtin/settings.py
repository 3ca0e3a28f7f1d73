"""Every choice that the recipe makes."""

from dataclasses import dataclass, field

ENCODER = "sentence-transformers/all-MiniLM-L12-v2"

_TEACHER_SHARES = {
    "suicidewatch": 11,
    "depression": 10,
    "edanonymous": 2.5,
    "written/suicidal": 2.5,
    "written/self-injury": 2.5,
    "written/depression": 1.5,
    "written/anorexia": 3.5,
    "written/near-miss": 11,
    "hardship": 17,
    "dieting": 10,
    "same-source": 5,
    "ordinary": 17,
    "comments": 6.5,
}


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    teacher_steps: int = 600
    teacher_batch: int = 256
    teacher_rate: float = 8e-5
    teacher_noise: float = 0.06  # share of tokens that are replaced
    teacher_shares: dict[str, float] = field(default_factory=lambda: _TEACHER_SHARES)
    bags: int = 8  # rated subjects in each step
    bag_size: int = 8
    bag_weight: float = 0.15
    bag_offset: float = 1.5  # the log-odds around which a rated subject's strongest writings are split
    student_steps: int = 1500
    student_batch: int = 1024
    student_rate: float = 3e-3
    student_shares: dict[str, float] = field(
        default_factory=lambda: {**_TEACHER_SHARES, "rated": 14, "ordinary": 30, "comments": 10, "written/near-miss": 9}
    )
    state_weight: float = 2.0
    width: int = 128
    layers: int = 3
    heads: int = 4
    inner: int = 384
    longest: int = 128
    hidden: int = 32
