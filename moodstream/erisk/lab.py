"""The lab's server. Its URLs hold the token, so no message here quotes one, or a library's error."""

import time
from collections.abc import Callable
from enum import Enum, auto
from urllib.parse import quote

import httpx
import msgspec
from msgspec import Struct

from moodstream.errors import CommandError
from streams.delivery.web import is_passing, pauses, shown

MAX_ROUND_BYTES = 256 * 2**20


class Served(Struct):
    """One subject's writing of a round."""

    number: int
    nick: str | int
    title: str | None = None
    content: str | None = None
    date: str | float | None = None


class Answer(Struct, frozen=True):
    nick: str | int
    decision: int
    score: float


class Fate(Enum):
    TAKEN = auto()
    # The server is done with the request, whether or not it counted it.
    FAILED = auto()
    # The server may still be working on it.
    UNKNOWN = auto()
    REFUSED = auto()


class Lab:
    def __init__(self, client: httpx.Client, url: str, token: str, give_up: float, warn: Callable[[str], None]) -> None:
        self.name = f"the lab's server at {shown(url)}"
        self._client, self._give_up, self._warn = client, give_up, warn
        self._base, self._token = url.rstrip("/"), quote(token, safe="+=")

    def current_round(self) -> list[Served]:
        """Empty at the end. Asking changes nothing, so it is retried freely."""
        start, waits = time.monotonic(), pauses()
        while True:
            try:
                return self._get()
            except httpx.HTTPStatusError as error:
                cause = f"HTTP {error.response.status_code}"
                if not is_passing(error.response.status_code):
                    raise CommandError(f"{self.name} answered {cause}: check its URL and the token") from None
            except httpx.HTTPError as error:
                cause = type(error).__name__
            except msgspec.ValidationError as error:
                raise CommandError(f"{self.name} sent no round of writings: {error}") from None
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                cause = "a reply that is not JSON"
            wait = next(waits)
            if time.monotonic() + wait - start > self._give_up:
                raise CommandError(f"cannot get a round from {self.name} ({cause}): run this again to resume")
            self._warn(f"no round from {self.name} ({cause}); asking again in {wait:.1f} s")
            time.sleep(wait)

    def submit(self, run: int, answers: list[Answer]) -> tuple[Fate, str]:
        """Tried once: a request names no round, so a blind retry could be taken as the next round's answer."""
        url, headers = f"{self._base}/submit/{self._token}/{run}", {"content-type": "application/json"}
        try:
            with self._client.stream("POST", url, content=msgspec.json.encode(answers), headers=headers) as reply:
                status = reply.status_code
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            return Fate.FAILED, type(error).__name__
        except httpx.HTTPError as error:
            return Fate.UNKNOWN, type(error).__name__
        if reply.is_success:
            return Fate.TAKEN, ""
        # A gateway gives these when it tires of waiting for the server behind it.
        fate = Fate.UNKNOWN if status in (502, 504) else Fate.FAILED if is_passing(status) else Fate.REFUSED
        return fate, f"HTTP {status}"

    def _get(self) -> list[Served]:
        body = bytearray()
        with self._client.stream("GET", f"{self._base}/getwritings/{self._token}") as reply:
            for piece in reply.raise_for_status().iter_bytes():
                body += piece
                if len(body) > MAX_ROUND_BYTES:
                    raise CommandError(f"{self.name} sent a round over the limit of {MAX_ROUND_BYTES >> 20} MB")
        return msgspec.json.decode(body, type=list[Served], strict=False)
