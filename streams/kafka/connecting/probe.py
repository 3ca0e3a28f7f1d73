"""Asking several brokers at once whether they answer, and why not.

Left to themselves, the clients try one at a time and give a frozen one their whole timeout. When all fail, they raise a
bare timeout, whatever the cause.
"""

import time
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.protocol.metadata import MetadataRequest

# Once one broker has answered, the others have this long.
_STRAGGLER_SECONDS = 0.2
_CLIENT_CERTIFICATE = "it wants a client certificate that it trusts; check MOODSTREAM_KAFKA_CERT_FILE"
_CLOSED = "it closed the connection; check the TLS and login settings, and whether it wants MOODSTREAM_KAFKA_CERT_FILE"
# By a sign in the error, the most telling first. Trying again changes none of the refusals.
_REFUSALS = {
    "CERTIFICATE_VERIFY_FAILED": "its certificate is not trusted for this host; check MOODSTREAM_KAFKA_CA_FILE",
    "ALERT_CERTIFICATE": _CLIENT_CERTIFICATE,
    "ALERT_BAD_CERTIFICATE": _CLIENT_CERTIFICATE,
    "ALERT_UNKNOWN_CA": _CLIENT_CERTIFICATE,
    "SaslMechanism": "it does not offer this mechanism; check MOODSTREAM_KAFKA_SASL_MECHANISM",
    "SaslAuthenticationFailed": "it refused the login; check {login}",
    "IllegalSaslState": "it takes no login on this port; unset MOODSTREAM_KAFKA_SASL_MECHANISM",
}
_SILENCE = "no answer within {seconds:g} s; is it frozen or overloaded, or behind a firewall?"
_FAILURES = {
    "timed out": _SILENCE,
    "Timeout": _SILENCE,
    "ECONNREFUSED": "nothing listens there; set MOODSTREAM_KAFKA, or see `moodstream services up`",
    "UNREACH": "there is no route to it; check MOODSTREAM_KAFKA and the network",
    "DNS": "its name is unknown; check MOODSTREAM_KAFKA",
}


@dataclass(frozen=True)
class Answers:
    """`brokers` took the login and answered. If none did, `cause` says why, and `refused` that it will not pass."""

    brokers: list[str]
    cause: str = ""
    refused: bool = False


def probe(addresses: Collection[str], config: Mapping[str, Any], seconds: float) -> Answers:
    """`config` has kafka-python's settings for TLS and the login. It returns soon after the first answer."""
    settings = {**config, "bootstrap_servers": list(addresses), "request_timeout_ms": seconds * 1000}
    with closing(NetworkSelector()) as network, closing(KafkaConnectionManager(network, **settings)) as manager:
        replies = {address_of(broker): _ask(manager, broker) for broker in manager.cluster.bootstrap_brokers()}
        deadline = float("inf")  # Until the first answer, each connection's own timeout ends the wait.
        while not all(reply.is_done for reply in replies.values()) and time.monotonic() < deadline:
            network.poll(20)
            if any(reply.succeeded() for reply in replies.values()):
                deadline = min(deadline, time.monotonic() + _STRAGGLER_SECONDS)
    if brokers := [address for address, reply in replies.items() if reply.succeeded()]:
        return Answers(brokers)
    # A broker's own words are never passed on, since they may quote the login.
    errors = " ".join(f"{type(reply.exception).__name__} {reply.exception}" for reply in replies.values())
    sign = next((sign for sign in (*_REFUSALS, *_FAILURES) if sign in errors), "")
    login = (
        "the token's issuer, audience and scope, and MOODSTREAM_KAFKA_OAUTH_EXTENSIONS"
        if config.get("sasl_mechanism") == "OAUTHBEARER"
        else "MOODSTREAM_KAFKA_USERNAME and MOODSTREAM_KAFKA_PASSWORD"
    )
    cause = (_REFUSALS | _FAILURES).get(sign, _CLOSED).format(login=login, seconds=seconds)
    return Answers([], cause, refused=sign in _REFUSALS)


def _ask(manager: KafkaConnectionManager, broker: Any) -> Any:
    """The future of a reply that a broker gives only after a login, if it wants one."""
    connection = manager.get_connection(broker.node_id, refresh_metadata_on_err=False)
    return connection.send_request(MetadataRequest(topics=MetadataRequest.NO_TOPICS))


def address_of(broker: Any) -> str:
    """HOST:PORT, from a broker in kafka-python's metadata."""
    return f"[{broker.host}]:{broker.port}" if ":" in broker.host else f"{broker.host}:{broker.port}"
