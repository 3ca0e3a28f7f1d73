"""What one console is set to do. This module does not import Django."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from agents.defaults import CONSOLE_PORT
from agents.settings import Settings
from moodstream.errors import CommandError
from streams.kafka.connection import Kafka

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


@dataclass(frozen=True)
class Config:
    """`url` is where reviewers reach the console, if not at its own port. With no `database_url` it uses SQLite."""

    home: Path
    kafka: Kafka
    redis_url: str = field(default="", repr=False)
    database_url: str | None = field(default=None, repr=False)
    secret_key: str | None = field(default=None, repr=False)
    intake_token: str | None = field(default=None, repr=False)
    columns: Mapping[str, str] = field(default_factory=dict)
    host: str = "127.0.0.1"
    port: int = CONSOLE_PORT
    url: str | None = None
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = None
    budget: float | None = None
    keep_days: int | None = None

    @classmethod
    def of(cls, settings: Settings, **flags: Any) -> Self:
        return cls(
            home=settings.home,
            kafka=settings.kafka,
            redis_url=settings.redis_url,
            database_url=settings.console_database,
            secret_key=settings.console_secret_key,
            intake_token=settings.intake_token,
            url=settings.console_url and _checked(settings.console_url),
            budget=settings.budget,
            **flags,
        )

    @property
    def folder(self) -> Path:
        return self.home / "console"

    @property
    def sqlite_file(self) -> Path:
        """One for each prefix, so that two streams with one home do not share a queue."""
        return self.folder / f"{self.kafka.prefix}.sqlite3"

    @property
    def has_database(self) -> bool:
        return self.database_url is not None or self.sqlite_file.exists()

    @property
    def address(self) -> str:
        return self.url or f"http://{'[::1]' if self.host == '::1' else '127.0.0.1'}:{self.port}"

    @property
    def secure(self) -> bool:
        return urlsplit(self.address).scheme == "https"


def _checked(url: str) -> str:
    parts = re.fullmatch(r"(https?)://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?/?", url.lower())
    if not parts:
        raise CommandError(
            "--console-url (MOODSTREAM_CONSOLE_URL) must be like https://review.example.org, with no path"
        )
    if parts[1] == "http" and parts[2] not in LOOPBACK_NAMES:
        raise CommandError(
            "--console-url (MOODSTREAM_CONSOLE_URL) must start with https:// unless it is on this machine, since "
            "passwords and writings would cross the network unencrypted: docs/console.md shows how"
        )
    return parts[0].rstrip("/")
