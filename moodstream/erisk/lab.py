"""The lab's server. Its URLs hold the token, so no message here quotes one, or a library's error."""

from collections.abc import Callable
from enum import Enum, auto
from urllib.parse import quote

import httpx
import msgspec
from msgspec import Struct

from moodstream.errors import CommandError
from streams.corpus.readers.records.erisk_json import Discussion
from streams.delivery.web import TemporaryFailure, host_of, is_temporary, retrying

MAX_ROUND_BYTES = 256 * 2**20
_WRITINGS, _DISCUSSIONS = "getwritings", "getdiscussions"  # the lab's protocols, up to 2024 and from 2025


class Served(Struct):
    """One subject's writing of a round, or its part of a thread."""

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


class _Refused(Exception):
    """An answer that asking again would not change."""


class Lab:
    """The two requests of the lab's protocol. `give_up` is how many seconds getting a round may be retried for."""

    def __init__(self, client: httpx.Client, url: str, token: str, give_up: float, warn: Callable[[str], None]) -> None:
        self.name = f"the lab's server at {host_of(url)}"
        self._client, self._give_up, self._warn = client, give_up, warn
        self._base, self._token = url.rstrip("/"), quote(token, safe="+=")
        self._protocols = [_WRITINGS, _DISCUSSIONS]  # only one, once the server has sent a round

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
        """Nobody knows how a server answers the protocol that it does not speak, so only a round settles which."""
        failures: dict[str, Exception] = {}
        for protocol in self._protocols:
            try:
                if served := self._ask(protocol):
                    self._protocols = [protocol]
                    return served
            except (_Refused, TemporaryFailure) as failure:
                failures[protocol] = failure
        causes = " and ".join(f"{failure} to {protocol}" for protocol, failure in failures.items())
        if any(isinstance(failure, TemporaryFailure) for failure in failures.values()):
            raise TemporaryFailure(causes)
        if len(failures) == len(self._protocols):
            raise CommandError(f"{self.name} answered {causes}: check the task's base URL, and the token")
        return []

    def _ask(self, protocol: str) -> list[Served]:
        try:
            body = self._get(protocol)
            if protocol == _WRITINGS:
                return msgspec.json.decode(body, type=list[Served], strict=False)
            threads = msgspec.json.decode(body, type=list[Discussion], strict=False)
            return [Served(thread.number, thread.target_subject, *thread.own_part()) for thread in threads]
        except httpx.HTTPStatusError as error:
            cause = f"HTTP {error.response.status_code}"
            if not is_temporary(error.response.status_code):
                raise _Refused(cause) from None
        except httpx.HTTPError as error:
            cause = type(error).__name__
        except msgspec.ValidationError as error:
            raise _Refused(f"something other than a round ({error})") from None
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            cause = "a reply that is not JSON"
        raise TemporaryFailure(cause)

    def _get(self, protocol: str) -> bytearray:
        body = bytearray()
        with self._client.stream("GET", f"{self._base}/{protocol}/{self._token}") as reply:
            for piece in reply.raise_for_status().iter_bytes():
                body += piece
                if len(body) > MAX_ROUND_BYTES:
                    raise CommandError(f"{self.name} sent a round over the limit of {MAX_ROUND_BYTES >> 20} MB")
        return body
