"""Access tokens for OAUTHBEARER: where they come from, and when they are renewed. No message here holds a secret."""

import logging
import re
import ssl
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple
from urllib.parse import quote

from streams.errors import StreamError

_FETCH_SECONDS = 10
_RETRY_SECONDS = 2
# For a token that comes with no lifetime. It is then renewed every half minute.
_ASSUMED_LIFE_SECONDS = 60
# RFC 6749's. An endpoint's other words may quote the request.
_ERROR_CODES = ("invalid_client", "invalid_grant", "invalid_request", "invalid_scope", "unauthorized_client")

_log = logging.getLogger(__name__)


class Token(NamedTuple):
    value: str
    life_seconds: float


@dataclass(frozen=True)
class TokenEndpoint:
    """OAuth 2's client credentials grant. `ca_file` is trusted beside the system's authorities."""

    url: str = field(repr=False)
    client_id: str
    client_secret: str = field(repr=False)
    scope: str | None = None
    audience: str | None = None
    ca_file: Path | None = None

    def fetch(self) -> Token:
        # Imported late, since every command would otherwise pay for them.
        import httpx
        from authlib.oauth2 import OAuth2Error
        from authlib.oauth2.client import OAuth2Client

        trusted = ssl.create_default_context()
        if self.ca_file:
            trusted.load_verify_locations(self.ca_file)
        extra: dict[str, Any] = {"audience": self.audience} if self.audience else {}
        login = (quote(self.client_id, safe=""), quote(self.client_secret, safe=""))  # RFC 6749, section 2.3.1
        try:
            # Plain HTTP stays on this machine, so it takes no proxy.
            with httpx.Client(verify=trusted, timeout=_FETCH_SECONDS, trust_env=self.url.startswith("https")) as web:
                client = OAuth2Client(web, self.client_id, scope=self.scope)
                answer = client.fetch_token(self.url, grant_type="client_credentials", auth=login, **extra)
            return Token(answer["access_token"], float(answer.get("expires_in") or _ASSUMED_LIFE_SECONDS))
        except OAuth2Error as error:
            code = f" ({error.error})" if error.error in _ERROR_CODES else ""
            cause = f"refused{code}; check MOODSTREAM_KAFKA_OAUTH_CLIENT_ID, _CLIENT_SECRET, _SCOPE and _AUDIENCE"
        except httpx.HTTPStatusError as error:
            cause = f"answered {error.response.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            cause = "has an untrusted certificate" if untrusted else f"cannot be reached ({type(error).__name__})"
        except (KeyError, TypeError, ValueError):
            cause = "answered with no token; is it the token endpoint?"
        raise StreamError(f"MOODSTREAM_KAFKA_OAUTH_URL {cause}")


@dataclass(frozen=True)
class TokenFile:
    """One that another program keeps fresh, as Kubernetes does. It is read for every login."""

    path: Path

    def fetch(self) -> Token:
        try:
            return Token(self.path.read_text("utf-8-sig", "replace").strip(), 0)
        except OSError as error:
            raise StreamError(f"cannot read MOODSTREAM_KAFKA_OAUTH_TOKEN_FILE: {error.strerror}") from None


@dataclass(frozen=True)
class TokenCommand:
    """A shell command that prints a token, such as a cloud's own signer."""

    command: str = field(repr=False)

    def fetch(self) -> Token:
        try:
            done = subprocess.run(
                self.command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=_FETCH_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise StreamError(f"MOODSTREAM_KAFKA_OAUTH_TOKEN_COMMAND took over {_FETCH_SECONDS} s") from None
        if done.returncode:
            raise StreamError(f"MOODSTREAM_KAFKA_OAUTH_TOKEN_COMMAND exited with {done.returncode}; run it to see why")
        return Token(done.stdout.decode(errors="replace").strip(), _ASSUMED_LIFE_SECONDS)


TokenSource = TokenEndpoint | TokenFile | TokenCommand


class Tokens:
    """One token for all of a process's clients and threads. `extensions` go to the broker with it."""

    def __init__(self, source: TokenSource, extensions: dict[str, str] | None = None) -> None:
        self.source, self.extensions = source, extensions or {}
        self._lock = Lock()
        self._value = self._failure = ""
        self._renew_at = self._expires_at = float("-inf")

    def current(self) -> str:
        """A token is renewed at half of its life. If that fails, it serves until its end: then comes `StreamError`."""
        with self._lock:
            if time.monotonic() >= self._renew_at:
                self._renew()
            if self._failure and time.monotonic() >= self._expires_at:
                raise StreamError(f"no token for Kafka: {self._failure}")
            return self._value

    def _renew(self) -> None:
        asked_at = time.monotonic()
        try:
            value, life = self.source.fetch()
            if not isinstance(value, str) or not re.fullmatch(r"[!-~]+", value):
                raise StreamError("what its source gave is empty, or holds more than a token")
        except StreamError as error:
            if self._value and not self._failure:
                _log.warning("Could not renew the token for Kafka: %s", error)
            self._failure, self._renew_at = str(error), time.monotonic() + _RETRY_SECONDS
        else:
            self._value, self._failure = value, ""
            self._renew_at, self._expires_at = asked_at + life / 2, asked_at + life
