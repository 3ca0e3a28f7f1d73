"""Delivering alerts over HTTP, signed as the Standard Webhooks specification describes."""

import hmac
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import quote

import httpx

from streams.codec import encode
from streams.delivery.web import LONGEST_PAUSE, is_passing, pauses, shown, web_client
from streams.errors import StreamError
from streams.records import Alert

_TIMEOUT_SECONDS = 15


@contextmanager
def open_webhook(
    url: str, secret: str, warn: Callable[[str], None], give_up: float | None = None, allow_http: bool = False
) -> Iterator[Callable[[Alert], Alert]]:
    """Yields `deliver(alert)`, which returns the alert only once the receiver has answered 2xx."""
    key = _key(secret)

    def deliver(alert: Alert) -> Alert:
        body, start, waits = encode(alert), time.monotonic(), pauses()
        while True:
            wait = next(waits)
            try:
                # The reply's body is never read, so its size cannot matter.
                with client.stream("POST", url, content=body, headers=_headers(key, alert.id, body)) as reply:
                    if reply.is_success:
                        return alert
                cause, passing = f"HTTP {reply.status_code}", is_passing(reply.status_code)
                if (asked := reply.headers.get("retry-after", "")).isdecimal():
                    wait = max(wait, min(float(asked), 10 * LONGEST_PAUSE))
            except httpx.HTTPError as error:
                cause, passing = type(error).__name__, True
            failure = f"the webhook at {shown(url)} did not take alert {alert.id} ({cause})"
            if not passing or (give_up is not None and time.monotonic() + wait - start > give_up):
                raise StreamError(f"{failure}: the next run starts with it")
            warn(f"{failure}; trying again in {wait:.1f} s")
            time.sleep(wait)

    with web_client(url, "--webhook", _TIMEOUT_SECONDS, allow_http) as client:
        yield deliver


def _key(secret: str) -> bytes:
    try:
        key = (
            b64decode(secret.removeprefix("whsec_"), validate=True) if secret.startswith("whsec_") else secret.encode()
        )
    except ValueError:
        raise StreamError("MOODSTREAM_WEBHOOK_SECRET must be Base64 after whsec_") from None
    if not key:
        raise StreamError("--webhook signs its requests: set MOODSTREAM_WEBHOOK_SECRET, as to `openssl rand -hex 32`")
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
