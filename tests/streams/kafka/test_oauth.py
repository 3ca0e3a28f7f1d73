from types import SimpleNamespace

import pytest

from streams.errors import StreamError
from streams.kafka.connecting import oauth
from tests.token_endpoint import CLIENT_ID, TokenEndpoint

SECRET = "hush+/=: é"


@pytest.fixture(scope="module")
def endpoint():
    with TokenEndpoint(SECRET) as endpoint:
        yield endpoint


def test_a_token_is_renewed_at_half_its_life_and_outlasts_an_outage_until_its_end(endpoint, monkeypatch):
    tokens = oauth.Tokens(oauth.TokenEndpoint(endpoint.url, CLIENT_ID, SECRET, "read write", "brokers"))

    def at(seconds):
        monkeypatch.setattr(oauth, "time", SimpleNamespace(monotonic=lambda: seconds))
        return tokens.current()

    assert at(0) == at(1799) != at(1800)
    assert endpoint.forms == [{"grant_type": "client_credentials", "scope": "read write", "audience": "brokers"}] * 2
    endpoint.down = True
    assert at(5398) == at(5399) == endpoint.issued[1]
    assert len(endpoint.forms) == 3
    with pytest.raises(StreamError, match="answered 503"):
        at(5400)
    endpoint.down = False
    assert at(5402) == endpoint.issued[2]


def test_a_file_is_read_for_each_login_however_it_was_saved(tmp_path):
    tokens = oauth.Tokens(oauth.TokenFile(file := tmp_path / "token"))
    for saved, token in ((b"one", "one"), (b"\xef\xbb\xbftwo\r\n", "two")):
        file.write_bytes(saved)
        assert tokens.current() == token


def test_a_source_that_gives_no_token_is_named_without_its_secrets(endpoint, tmp_path):
    causes = {
        oauth.TokenEndpoint(endpoint.url, CLIENT_ID, "hush"): r"refused \(invalid_client\)",
        oauth.TokenFile(tmp_path / "missing"): "TOKEN_FILE: No such file",
        oauth.TokenCommand("echo hush >&2; exit 3"): "exited with 3",
        oauth.TokenCommand("echo Bearer hush"): "more than a token",
        oauth.TokenCommand("true"): "empty",
    }
    for source, cause in causes.items():
        with pytest.raises(StreamError, match=cause) as caught:
            oauth.Tokens(source).current()
        assert "hush" not in f"{caught.value} {source}"
