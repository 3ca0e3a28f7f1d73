"""What the webhook and the eRisk client share: a careful HTTP client, and the pauses between its tries."""

import logging
import random
from collections.abc import Iterator
from ipaddress import ip_address

import httpx

from streams.errors import StreamError

LONGEST_PAUSE = 60.0

# httpx logs each URL at INFO, and a URL can hold a token.
logging.getLogger("httpx").setLevel(logging.WARNING)


def web_client(url: str, setting: str, timeout: float, allow_http: bool) -> httpx.Client:
    """It follows no redirect, and sends nothing off this machine unencrypted unless allowed."""
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise StreamError(f"{setting} must be a URL that starts with https://")
    local = _is_loopback(parsed.host)
    if parsed.scheme == "http" and not (local or allow_http):
        raise StreamError(f"{setting} would send unencrypted to {parsed.host}: use https://, or add --allow-http")
    return httpx.Client(timeout=httpx.Timeout(timeout, connect=min(timeout, 30)), trust_env=not local)


def shown(url: str) -> str:
    """The host and port alone, since any other part may be a secret."""
    return httpx.URL(url).netloc.decode()


def is_passing(status: int) -> bool:
    """Whether the same request may succeed later."""
    return status in (408, 425, 429) or status >= 500


def pauses(first: float = 0.25) -> Iterator[float]:
    while True:
        yield first * random.uniform(0.75, 1)
        first = min(2 * first, LONGEST_PAUSE)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
