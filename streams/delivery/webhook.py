"""Delivering alerts over HTTP, signed as the Standard Webhooks specification describes."""

import hmac
import secrets
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import quote

import httpx

from streams.codec import encode
from streams.delivery.web import TemporaryFailure, host_of, is_temporary, persist, web_client
from streams.errors import StreamError
from streams.kafka.alerts import Deliver
from streams.records import Alert

_TIMEOUT_SECONDS = 15
_PREFIX = "whsec_"


def new_secret() -> str:
    """A secret in the form that every Standard Webhooks library takes."""
    return _PREFIX + b64encode(secrets.token_bytes(32)).decode()


@contextmanager
def open_webhook(
    url: str, secret: str, warn: Callable[[str], None], give_up: float | None = None, allow_http: bool = False
) -> Iterator[Deliver]:
    """Yields a `deliver` for `follow_alerts`, which returns True only once the receiver has answered 2xx.

    It raises `StreamError` if the receiver refuses an alert, or has not taken it after `give_up` seconds.
    """
    key = _key(secret, warn)

    def post(alert: Alert, is_erased: Callable[[], bool]) -> bool:
        if is_erased():
            return False
        body, failure = encode(alert), f"the webhook at {host_of(url)} did not take alert {alert.id}"
        try:
            # The reply's body is never read, so its size cannot matter.
            with client.stream("POST", url, content=body, headers=_headers(key, alert.id, body)) as reply:
                if reply.is_success:
                    return True
        except httpx.HTTPError as error:
            raise TemporaryFailure(f"{failure} ({type(error).__name__})") from None
        failure, pause = f"{failure} (HTTP {reply.status_code})", reply.headers.get("retry-after", "")
        if is_temporary(reply.status_code):
            raise TemporaryFailure(failure, float(pause) if pause.isdecimal() else 0.0)
        raise StreamError(f"{failure}: the next run starts with it")

    with web_client(url, "--webhook", _TIMEOUT_SECONDS, allow_http) as client:
        yield lambda alert, is_erased: persist(lambda: post(alert, is_erased), give_up, warn)


def _key(secret: str, warn: Callable[[str], None]) -> bytes:
    if secret and not secret.strip().startswith(_PREFIX):
        warn(
            f"MOODSTREAM_WEBHOOK_SECRET does not start with {_PREFIX}, so its own bytes are the key. A receiver that "
            f"uses a Standard Webhooks library needs it as {_PREFIX} and the Base64 of those bytes"
        )
        return secret.encode()
    # The libraries take Base64 with or without its padding.
    encoded = secret.strip().removeprefix(_PREFIX).rstrip("=")
    try:
        key = b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        raise StreamError(f"MOODSTREAM_WEBHOOK_SECRET must be Base64 after {_PREFIX}") from None
    if not key:
        raise StreamError(
            "--webhook needs MOODSTREAM_WEBHOOK_SECRET to sign with: `moodstream alerts --new-secret` makes one"
        )
    return key


def _headers(key: bytes, alert_id: str, body: bytes) -> dict[str, str]:
    id, now = quote(alert_id, safe=""), str(int(time.time()))
    signature = b64encode(hmac.digest(key, f"{id}.{now}.".encode() + body, "sha256")).decode()
    return {
        "content-type": "application/json",
        "idempotency-key": id,
        "webhook-id": id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{signature}",
    }
