"""Where Kafka is, how to log in to it, how long to wait for it, and what the topics are called."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streams.errors import StreamError
from streams.kafka.connecting.oauth import Tokens


@dataclass(frozen=True)
class ClientCertificate:
    """PEM files. With no `key_file`, the key is in `file` too."""

    file: Path
    key_file: Path | None = None
    key_password: str | None = field(default=None, repr=False)

    def load_into(self, context: ssl.SSLContext) -> None:
        try:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(self.file, self.key_file, self.key_password or "")
        except OSError as error:
            files = f"{self.file} and {self.key_file}" if self.key_file else self.file
            cause = error.strerror
            if isinstance(error, ssl.SSLError):
                cause = (
                    "the key is another certificate's"
                    if error.reason == "KEY_VALUES_MISMATCH"
                    else "it takes a certificate and its key in PEM; check MOODSTREAM_KAFKA_KEY_FILE and _KEY_PASSWORD"
                )
            raise StreamError(f"cannot use {files} as the client certificate for Kafka: {cause}") from None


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
    tokens: Tokens | None = None  # for OAUTHBEARER
    certificate: ClientCertificate | None = None
    compression: str | None = "lz4"  # of the writings that we send
    request_timeout: float = 10  # seconds that one broker may take, before the request goes to another
    timeout: float = 60  # seconds that the cluster may take to recover, before a command fails
    session_timeout: float = 8  # seconds until a dead consumer's partitions move to another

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
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise StreamError(f"cannot use {self.ca_file} as Kafka's CA file: {error.strerror}") from None
        if self.certificate:
            self.certificate.load_into(context)
        return context

    def client_config(self) -> dict[str, Any]:
        """Keyword arguments that kafka-python's and aiokafka's clients all take. Each takes `tokens` in its own way."""
        config: dict[str, Any] = {
            "bootstrap_servers": self.brokers.split(","),
            "security_protocol": self.security_protocol,
            "ssl_context": self.ssl_context(),
            "request_timeout_ms": round(self.request_timeout * 1000),
        }
        if self.sasl_mechanism:
            config |= {
                "sasl_mechanism": self.sasl_mechanism,
                "sasl_plain_username": self.username,
                "sasl_plain_password": self.password,
            }
        return config
