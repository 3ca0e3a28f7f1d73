"""What an operator chooses for a worker."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from streams.kafka.connection import Kafka

EXPIRY_DAYS = 180
LARGEST_BATCH = 4096
GIVE_UP_SECONDS = 600
METRICS_PORTS = range(9464, 9480)


@dataclass(frozen=True)
class Settings:
    kafka: Kafka
    redis_url: str = field(repr=False)
    home: Path
    model: str | None = None
    decider: str | None = None
    budget: float | None = None
    device: str | None = None
    alerts_after: datetime | None = None
    expiry_days: float = EXPIRY_DAYS
    scores: bool = False
    largest_batch: int = LARGEST_BATCH
    give_up_seconds: float = GIVE_UP_SECONDS
    new_topic: bool = False
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = None

    @property
    def expiry_ms(self) -> int:
        return int(self.expiry_days * 86_400_000)
