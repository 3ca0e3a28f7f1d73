"""Where Kafka is, how to log in to it, and what the topics are called."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Kafka:
    brokers: str = "127.0.0.1:9092"
    prefix: str = "moodstream"
    tls: bool = False
    ca_file: Path | None = None
    sasl_mechanism: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    def topic(self, kind: str) -> str:
        """`kind` is one of writings, alerts, rejects, scores and control."""
        return f"{self.prefix}.{kind}"
