"""Where Kafka is, how to log in to it, and what the topics are called."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streams.errors import StreamError


@dataclass(frozen=True)
class Kafka:
    """One deployment's connection. `brokers` is HOST:PORT, or several with commas between."""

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

    @property
    def security_protocol(self) -> str:
        return ("SASL_" if self.sasl_mechanism else "") + ("SSL" if self.tls else "PLAINTEXT")

    def ssl_context(self) -> ssl.SSLContext | None:
        """Checks the broker's certificate and host name, against `ca_file` or else the system's authorities."""
        if not self.tls:
            return None
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise StreamError(f"cannot use {self.ca_file} as Kafka's CA file: {error.strerror}") from None

    def client_config(self) -> dict[str, Any]:
        """Keyword arguments that kafka-python's and aiokafka's clients all take."""
        config: dict[str, Any] = {
            "bootstrap_servers": self.brokers.split(","),
            "security_protocol": self.security_protocol,
            "ssl_context": self.ssl_context(),
        }
        if self.sasl_mechanism:
            config |= {
                "sasl_mechanism": self.sasl_mechanism,
                "sasl_plain_username": self.username,
                "sasl_plain_password": self.password,
            }
        return config
