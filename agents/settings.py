"""What an operator chooses. A flag wins over its MOODSTREAM_* variable, and the variable over the default.

To add a setting, add a field here and a row to the table in docs/operating.md. Give a secret no flag, since other
users can read a command line.
"""

import os
import re
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from agents import defaults
from streams.errors import MoodstreamError
from streams.kafka.connection import Kafka

_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_BROKER = re.compile(r"(?:kafka://|plaintext://)?([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?/?", re.IGNORECASE)
# Spaces around any other value are a slip, and are removed.
_TAKEN_AS_TYPED = ("kafka_password", "webhook_secret")


class SettingError(MoodstreamError):
    """A flag or a variable is wrong. The message names it and leaves out its value, which may hold a password."""


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "moodstream"


class Settings(BaseSettings):
    """A field's variable is MOODSTREAM_ and its name in capitals, or else its alias. `load_settings` makes one."""

    model_config = SettingsConfigDict(env_prefix="MOODSTREAM_", env_ignore_empty=True, frozen=True)

    # Servers and folders.
    brokers: str = Field(default=Kafka.brokers, validation_alias="MOODSTREAM_KAFKA")
    prefix: str = Kafka.prefix
    kafka_tls: bool | None = None
    kafka_ca_file: Path | None = None
    kafka_sasl_mechanism: str | None = None
    kafka_username: str | None = None
    kafka_password: str | None = Field(default=None, repr=False)
    redis_url: str = Field(default=defaults.DEFAULT_REDIS, validation_alias="MOODSTREAM_REDIS", repr=False)
    home: Path = defaults.DEFAULT_HOME
    cache: Path = Field(default_factory=_default_cache)
    conda_channel: str = "conda-forge"

    # The model.
    model: str | None = None
    decider: str | None = None
    budget: float | None = None
    device: str | None = None

    # A worker.
    alerts_after: datetime | None = None
    expiry_days: float = Field(default=defaults.EXPIRY_DAYS, ge=1e-5, le=36_500)
    scores: bool = False
    processes: int = Field(default=1, ge=1, le=256)
    largest_batch: int = Field(default=defaults.LARGEST_BATCH, ge=1, le=100_000)
    give_up_seconds: float = Field(default=defaults.GIVE_UP_SECONDS, validation_alias="MOODSTREAM_GIVE_UP", ge=5)
    # The alias leaves it no variable: it is meant for one start, and a variable would apply to every restart.
    new_topic: bool = Field(default=False, validation_alias="--new-topic")
    metrics_host: str = defaults.METRICS_HOST
    metrics_port: int | None = Field(default=None, ge=0, le=65535)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    # The console.
    console_url: str | None = None
    console_database: str | None = Field(default=None, repr=False)
    console_secret_key: str | None = Field(default=None, repr=False, min_length=32)
    intake_token: str | None = Field(default=None, repr=False, min_length=16)

    # Other systems.
    webhook: str | None = Field(default=None, repr=False)
    notify: Annotated[list[str], NoDecode] = Field(default=[], repr=False)
    webhook_secret: str = Field(default="", repr=False)
    erisk_url: str = ""
    erisk_token: str = Field(default="", repr=False)

    @property
    def expiry_ms(self) -> int:
        return int(self.expiry_days * 86_400_000)

    @cached_property
    def kafka(self) -> Kafka:
        """The connection. Raises `SettingError` for half a login, which only commands that use Kafka need to mind."""
        mechanism = self.kafka_sasl_mechanism and self.kafka_sasl_mechanism.upper()
        username, password = self.kafka_username, self.kafka_password
        if (mechanism or username or password) and not (mechanism in _MECHANISMS and username and password):
            raise SettingError(
                "logging in to Kafka takes MOODSTREAM_KAFKA_USERNAME, MOODSTREAM_KAFKA_PASSWORD and "
                f"MOODSTREAM_KAFKA_SASL_MECHANISM (one of {', '.join(_MECHANISMS)}): set all three"
            )
        tls = bool(self.kafka_ca_file) if self.kafka_tls is None else self.kafka_tls
        return Kafka(self.brokers, self.prefix, tls, self.kafka_ca_file, mechanism, username, password)

    @model_validator(mode="before")
    @classmethod
    def _without_padding(cls, given: dict[str, Any]) -> dict[str, Any]:
        tidied = {
            name: value.strip() if isinstance(value, str) and name not in _TAKEN_AS_TYPED else value
            for name, value in given.items()
        }
        return {name: value for name, value in tidied.items() if value != ""}

    @field_validator("brokers")
    @classmethod
    def _hosts_and_ports(cls, brokers: str) -> str:
        matches = [_BROKER.fullmatch(broker) for broker in re.split(r"[,;\s]+", brokers.strip(",; "))]
        addresses = [f"{match[1]}:{match[2] or 9092}" for match in matches if match and int(match[2] or 0) < 2**16]
        if len(addresses) < len(matches):
            raise SettingError("--kafka (MOODSTREAM_KAFKA) must be HOST:PORT, or several with commas between")
        return ",".join(addresses)

    @field_validator("prefix")
    @classmethod
    def _fit_for_topics(cls, prefix: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", prefix):
            raise SettingError(
                "--prefix (MOODSTREAM_PREFIX) may hold only letters, digits, '.', '_' and '-', 200 at most"
            )
        return prefix

    @field_validator("redis_url")
    @classmethod
    def _with_scheme(cls, url: str) -> str:
        if "://" not in url:
            return f"redis://{url}"
        if not url.startswith(("redis://", "rediss://", "unix://")):
            raise SettingError("--redis (MOODSTREAM_REDIS) must start with redis://, rediss:// (TLS) or unix://")
        return url

    @field_validator("alerts_after", mode="before")
    @classmethod
    def _in_utc_by_default(cls, given: object) -> datetime | None:
        if given is None:
            return None
        try:
            moment = datetime.fromisoformat(str(given).upper())
        except ValueError:
            raise SettingError(
                "--alerts-after (MOODSTREAM_ALERTS_AFTER) must be a date or a time, "
                "such as 2026-03-01 or 2026-03-01T12:00:00Z"
            ) from None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    @field_validator("notify", mode="before")
    @classmethod
    def _with_spaces_between(cls, urls: str | list[str]) -> list[str]:
        return urls.split() if isinstance(urls, str) else urls

    @field_validator("log_level", mode="before")
    @classmethod
    def _in_lower_case(cls, level: str) -> str:
        return level.lower()


def load_settings(**flags: Any) -> Settings:
    """The settings, with `flags` given by field name. A flag that is None or empty was not given.

    Raises `SettingError` for the first value that is wrong.
    """
    fields = Settings.model_fields
    given = {str(fields[name].validation_alias or name): flag for name, flag in flags.items() if flag not in (None, "")}
    try:
        return Settings(**given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        name = str(error["loc"][0]).upper().removeprefix("MOODSTREAM_")
        flag = f"--{name.lower().replace('_', '-')}"
        setting = f"{flag} (MOODSTREAM_{name})" if error["loc"][0] in given else f"MOODSTREAM_{name}"
        cause = "must be true or false" if error["type"] == "bool_parsing" else error["msg"].removeprefix("Input ")
        raise SettingError(f"{setting} {cause}") from None
