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

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from agents import defaults
from streams.errors import MoodstreamError
from streams.kafka.connecting.oauth import TokenCommand, TokenEndpoint, TokenFile, Tokens, TokenSource
from streams.kafka.connection import ClientCertificate, Kafka

_PASSWORD_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_SAFE_URL = re.compile(r"https://.+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/.*)?")
_BROKER = re.compile(r"(?:kafka://|plaintext://)?([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?/?", re.IGNORECASE)
# Spaces around any other value are a slip, and are removed.
_TAKEN_AS_TYPED = ("kafka_password", "kafka_key_password", "webhook_secret")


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
    kafka_cert_file: Path | None = None
    kafka_key_file: Path | None = None
    kafka_key_password: str | None = Field(default=None, repr=False)
    kafka_sasl_mechanism: str | None = None
    kafka_username: str | None = None
    kafka_password: str | None = Field(default=None, repr=False)
    kafka_oauth_url: str | None = Field(default=None, repr=False)
    kafka_oauth_client_id: str | None = None
    kafka_oauth_client_secret: str | None = Field(default=None, repr=False)
    kafka_oauth_scope: str | None = None
    kafka_oauth_audience: str | None = None
    kafka_oauth_token_file: Path | None = None
    kafka_oauth_token_command: str | None = Field(default=None, repr=False)
    kafka_oauth_extensions: Annotated[dict[str, str], NoDecode] = {}
    kafka_compression: Literal["lz4", "gzip", "snappy", "zstd", "none"] = "lz4"
    kafka_request_timeout: float = Field(default=Kafka.request_timeout, ge=1, le=300)
    kafka_timeout: float = Field(default=Kafka.timeout, ge=1, le=86_400)
    kafka_session_timeout: float = Field(default=Kafka.session_timeout, ge=1, le=300)
    redis_url: str = Field(default=defaults.DEFAULT_REDIS, validation_alias="MOODSTREAM_REDIS", repr=False)
    redis_target_url: str | None = Field(default=None, validation_alias="MOODSTREAM_REDIS_TARGET", repr=False)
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
        username, password, source = self.kafka_username, self.kafka_password, self._token_source()
        if mechanism == "OAUTHBEARER" or source:
            if mechanism != "OAUTHBEARER" or not source or username or password:
                raise SettingError(
                    "logging in to Kafka with a token takes MOODSTREAM_KAFKA_SASL_MECHANISM=OAUTHBEARER, one of "
                    "MOODSTREAM_KAFKA_OAUTH_URL, _TOKEN_FILE and _TOKEN_COMMAND, and no username or password"
                )
        elif (mechanism or username or password) and not (mechanism in _PASSWORD_MECHANISMS and username and password):
            raise SettingError(
                "logging in to Kafka takes MOODSTREAM_KAFKA_USERNAME, MOODSTREAM_KAFKA_PASSWORD and "
                f"MOODSTREAM_KAFKA_SASL_MECHANISM (one of {', '.join(_PASSWORD_MECHANISMS)}): set all three, "
                "or use OAUTHBEARER"
            )
        certificate = self._client_certificate()
        return Kafka(
            self.brokers,
            self.prefix,
            tls=bool(self.kafka_ca_file or certificate) if self.kafka_tls is None else self.kafka_tls,
            ca_file=self.kafka_ca_file,
            sasl_mechanism=mechanism,
            username=username,
            password=password,
            tokens=Tokens(source, self.kafka_oauth_extensions) if source else None,
            certificate=certificate,
            compression=None if self.kafka_compression == "none" else self.kafka_compression,
            request_timeout=self.kafka_request_timeout,
            timeout=self.kafka_timeout,
            session_timeout=self.kafka_session_timeout,
        )

    def _client_certificate(self) -> ClientCertificate | None:
        if self.kafka_cert_file:
            return ClientCertificate(self.kafka_cert_file, self.kafka_key_file, self.kafka_key_password)
        if self.kafka_key_file or self.kafka_key_password:
            raise SettingError("a key for Kafka needs its certificate: set MOODSTREAM_KAFKA_CERT_FILE")
        return None

    def _token_source(self) -> TokenSource | None:
        url, id, secret = self.kafka_oauth_url, self.kafka_oauth_client_id, self.kafka_oauth_client_secret
        file, command = self.kafka_oauth_token_file, self.kafka_oauth_token_command
        if sum(map(bool, (url, file, command))) > 1:
            raise SettingError("set only one of MOODSTREAM_KAFKA_OAUTH_URL, _TOKEN_FILE and _TOKEN_COMMAND")
        if not (url or id or secret):
            return TokenFile(file) if file else TokenCommand(command) if command else None
        if not (url and id and secret):
            raise SettingError("set all three of MOODSTREAM_KAFKA_OAUTH_URL, _CLIENT_ID and _CLIENT_SECRET")
        if not _SAFE_URL.fullmatch(url):
            raise SettingError("MOODSTREAM_KAFKA_OAUTH_URL must start with https://, unless it is on this machine")
        return TokenEndpoint(url, id, secret, self.kafka_oauth_scope, self.kafka_oauth_audience, self.kafka_ca_file)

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

    @field_validator("redis_url", "redis_target_url")
    @classmethod
    def _with_scheme(cls, url: str | None, field: ValidationInfo) -> str | None:
        if url and "://" not in url:
            return f"redis://{url}"
        if url and not re.match(r"(rediss?(\+cluster|\+sentinel)?|unix)://", url):
            name = "--redis (MOODSTREAM_REDIS)" if field.field_name == "redis_url" else "--to (MOODSTREAM_REDIS_TARGET)"
            raise SettingError(
                f"{name} must start with redis://, redis+cluster://, redis+sentinel:// or unix://; rediss for TLS"
            )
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

    @field_validator("kafka_oauth_extensions", mode="before")
    @classmethod
    def _as_pairs(cls, given: str | dict[str, str]) -> dict[str, str]:
        if not isinstance(given, str):
            return given
        pairs = [re.fullmatch(r"\s*([A-Za-z]+)\s*=\s*([ -~]+?)\s*", pair) for pair in given.strip(",").split(",")]
        if not all(pairs):
            raise SettingError("MOODSTREAM_KAFKA_OAUTH_EXTENSIONS must be NAME=VALUE, or several with commas between")
        return {pair[1]: pair[2] for pair in pairs if pair}

    @field_validator("log_level", "kafka_compression", mode="before")
    @classmethod
    def _in_lower_case(cls, word: str) -> str:
        return word.lower()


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
