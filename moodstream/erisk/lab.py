"""The lab's server. Its URLs hold the token, so no message here quotes one, or a library's error."""

from collections.abc import Callable
from enum import Enum, auto
from urllib.parse import quote

import httpx
import msgspec
from msgspec import Struct

from moodstream.errors import CommandError
from streams.delivery.web import TemporaryFailure, host_of, is_temporary, retrying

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


class Submission(Enum):
    """What became of a request that carried one run's answers."""

    ACCEPTED = auto()
    # The server is done with the request, whether or not it counted it.
    FAILED = auto()
    # The server may still be working on it.
    UNKNOWN = auto()
    REFUSED = auto()


class Lab:
    """The two requests of the lab's protocol. `give_up` is how many seconds getting a round may be retried for."""

    def __init__(self, client: httpx.Client, url: str, token: str, give_up: float, warn: Callable[[str], None]) -> None:
        self.name = f"the lab's server at {host_of(url)}"
        self._client, self._give_up, self._warn = client, give_up, warn
        self._base, self._token = url.rstrip("/"), quote(token, safe="+=")

    def current_round(self) -> list[Served]:
        """The writings of the open round, or none at the end. Asking changes nothing, so it is retried freely."""

        def warn(cause: str, pause: float) -> None:
            self._warn(f"no round from {self.name} ({cause}); asking again in {pause:.1f} s")

        try:
            return retrying(self._give_up, warn)(self._ask_for_round)
        except TemporaryFailure as cause:
            raise CommandError(f"cannot get a round from {self.name} ({cause}): run this again to resume") from None

    def submit(self, run: int, answers: list[Answer]) -> tuple[Submission, str]:
        """Sends one run's answers, once: a second request could count for the next round. Returns the cause too."""
        url, headers = f"{self._base}/submit/{self._token}/{run}", {"content-type": "application/json"}
        try:
            with self._client.stream("POST", url, content=msgspec.json.encode(answers), headers=headers) as reply:
                status = reply.status_code
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            return Submission.FAILED, type(error).__name__
        except httpx.HTTPError as error:
            return Submission.UNKNOWN, type(error).__name__
        if reply.is_success:
            return Submission.ACCEPTED, ""
        if status in (502, 504):
            # A gateway gives these when it stops waiting for the server behind it.
            return Submission.UNKNOWN, f"HTTP {status}"
        return Submission.FAILED if is_temporary(status) else Submission.REFUSED, f"HTTP {status}"

    def _ask_for_round(self) -> list[Served]:
        try:
            return self._get()
        except httpx.HTTPStatusError as error:
            cause = f"HTTP {error.response.status_code}"
            if not is_temporary(error.response.status_code):
                raise CommandError(f"{self.name} answered {cause}: check its URL and the token") from None
        except httpx.HTTPError as error:
            cause = type(error).__name__
        except msgspec.ValidationError as error:
            raise CommandError(f"{self.name} sent no round of writings: {error}") from None
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            cause = "a reply that is not JSON"
        raise TemporaryFailure(cause)

    def _get(self) -> list[Served]:
        body = bytearray()
        with self._client.stream("GET", f"{self._base}/getwritings/{self._token}") as reply:
            for piece in reply.raise_for_status().iter_bytes():
                body += piece
                if len(body) > MAX_ROUND_BYTES:
                    raise CommandError(f"{self.name} sent a round over the limit of {MAX_ROUND_BYTES >> 20} MB")
        return msgspec.json.decode(body, type=list[Served], strict=False)
