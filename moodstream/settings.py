"""Where Kafka and Redis are: a flag if given, else a MOODSTREAM_* variable, else the default. Secrets have no flag."""

import os
import re
from pathlib import Path

from moodstream.errors import CommandError
from streams.kafka.connection import Kafka

DEFAULT_REDIS = "redis://127.0.0.1:6379/0"
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")

_BROKER = re.compile(r"(?:kafka://|plaintext://)?([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?/?", re.IGNORECASE)
_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


def kafka(brokers: str | None = None, prefix: str | None = None) -> Kafka:
    prefix = prefix or _variable("PREFIX") or Kafka.prefix
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", prefix):
        raise CommandError("--prefix (MOODSTREAM_PREFIX) may hold only letters, digits, '.', '_' and '-', 200 at most")
    ca_file = _variable("KAFKA_CA_FILE")
    tls = _SWITCH.get((_variable("KAFKA_TLS") or str(bool(ca_file))).lower())
    if tls is None:
        raise CommandError("MOODSTREAM_KAFKA_TLS must be true or false")
    mechanism = (_variable("KAFKA_SASL_MECHANISM") or "").upper() or None
    username, password = _variable("KAFKA_USERNAME"), os.environ.get("MOODSTREAM_KAFKA_PASSWORD") or None
    if (mechanism or username or password) and not (mechanism in MECHANISMS and username and password):
        raise CommandError(
            "logging in to Kafka takes MOODSTREAM_KAFKA_USERNAME, MOODSTREAM_KAFKA_PASSWORD and "
            f"MOODSTREAM_KAFKA_SASL_MECHANISM (one of {', '.join(MECHANISMS)}): set all three"
        )
    return Kafka(
        brokers=_addresses(brokers or _variable("KAFKA") or Kafka.brokers),
        prefix=prefix,
        tls=tls,
        ca_file=Path(ca_file) if ca_file else None,
        sasl_mechanism=mechanism,
        username=username,
        password=password,
    )


def redis_url(url: str | None = None) -> str:
    """The URL may hold a password, so it belongs in no message."""
    url = url or _variable("REDIS") or DEFAULT_REDIS
    if "://" not in url:
        return f"redis://{url}"
    if not url.startswith(("redis://", "rediss://", "unix://")):
        raise CommandError("--redis (MOODSTREAM_REDIS) must start with redis://, rediss:// (TLS) or unix://")
    return url


def _variable(name: str) -> str | None:
    return os.environ.get(f"MOODSTREAM_{name}", "").strip() or None


def _addresses(brokers: str) -> str:
    matches = [_BROKER.fullmatch(broker) for broker in re.split(r"[,;\s]+", brokers.strip(",; "))]
    addresses = [f"{match[1]}:{match[2] or 9092}" for match in matches if match and int(match[2] or 0) < 2**16]
    if len(addresses) < len(matches):
        # The value is left out, since a mistyped one often holds a password.
        raise CommandError("--kafka (MOODSTREAM_KAFKA) must be HOST:PORT, or several with commas between")
    return ",".join(addresses)
