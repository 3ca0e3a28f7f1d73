"""What the webhook, paging and the eRisk client share: a careful HTTP client, and how a request is tried again."""

import logging
from collections.abc import Callable
from ipaddress import ip_address

import httpx
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_before_delay,
    stop_never,
    wait_exponential,
    wait_random,
)

from streams.errors import StreamError

# From a quarter of a second, doubling up to a minute. The random part keeps clients from returning together.
BACKOFF = wait_exponential(multiplier=0.2, max=60) + wait_random(0, 0.05)
_LONGEST_RETRY_AFTER = 600.0

# httpx logs each URL at INFO, and a URL can hold a token.
logging.getLogger("httpx").setLevel(logging.WARNING)


class TemporaryFailure(StreamError):
    """A request failed, and may succeed later. `retry_after` is the pause that the server asked for, in seconds."""

    def __init__(self, cause: str, retry_after: float = 0.0) -> None:
        super().__init__(cause)
        self.retry_after = min(retry_after, _LONGEST_RETRY_AFTER)


def retrying(give_up: float | None, warn: Callable[[str, float], None]) -> Retrying:
    """Calls a function again for as long as it raises `TemporaryFailure`, and raises that after `give_up` seconds.

    `warn` hears the cause of each failure, and the seconds until the next try.
    """
    return Retrying(
        retry=retry_if_exception_type(TemporaryFailure),
        wait=lambda state: max(BACKOFF(state), _failure(state).retry_after),
        stop=stop_never if give_up is None else stop_before_delay(give_up),
        before_sleep=lambda state: warn(str(_failure(state)), state.upcoming_sleep),
        reraise=True,
    )


def persist(send: Callable[[], bool], give_up: float | None, warn: Callable[[str], None]) -> bool:
    """What `send` returns once it no longer raises `TemporaryFailure`. Raises `StreamError` after `give_up` seconds."""
    try:
        return retrying(give_up, lambda failure, pause: warn(f"{failure}; trying again in {pause:.1f} s"))(send)
    except TemporaryFailure as failure:
        raise StreamError(f"{failure}: the next run starts with it") from None


def web_client(url: str, setting: str, timeout: float, allow_http: bool) -> httpx.Client:
    """It follows no redirect, and sends nothing off this machine unencrypted unless allowed.

    Raises `StreamError`, which names the `setting`, for a `url` that it would not send to.
    """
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


def host_of(url: str) -> str:
    """The host and port alone, for a message. Any other part of a URL may be a secret."""
    return httpx.URL(url).netloc.decode()


def is_temporary(status: int) -> bool:
    """Whether the same request may succeed later."""
    return status in (408, 425, 429) or status >= 500


def _failure(state: RetryCallState) -> TemporaryFailure:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, TemporaryFailure)
    return failure


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
