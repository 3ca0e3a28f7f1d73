import os
import ssl

import pytest

from moodstream import settings
from moodstream.errors import CommandError
from streams.errors import StreamError

LOGIN = {"KAFKA_USERNAME": "ann", "KAFKA_PASSWORD": "s3cret", "KAFKA_SASL_MECHANISM": "scram-sha-512"}


@pytest.fixture
def given(monkeypatch):
    def set_variables(**variables):
        monkeypatch.setattr(os, "environ", {f"MOODSTREAM_{name}": value for name, value in variables.items()})

    return set_variables


def test_a_flag_beats_its_variable_and_addresses_may_be_typed_loosely(given):
    given(KAFKA="kafka://a, PLAINTEXT://b:9093 [::1]:9094", PREFIX="one", REDIS="cache:6380")
    assert (settings.kafka().brokers, settings.kafka().prefix) == ("a:9092,b:9093,[::1]:9094", "one")
    assert (settings.kafka("c:1", "two").brokers, settings.kafka("c:1", "two").prefix) == ("c:1", "two")
    assert settings.redis_url() == "redis://cache:6380"


def test_tls_checks_the_certificate_and_the_password_never_prints(given):
    given(KAFKA_TLS="True", **LOGIN)
    config = settings.kafka().client_config()
    assert (config["security_protocol"], config["sasl_mechanism"]) == ("SASL_SSL", "SCRAM-SHA-512")
    assert (config["ssl_context"].verify_mode, config["ssl_context"].check_hostname) == (ssl.CERT_REQUIRED, True)
    assert "s3cret" not in repr(settings.kafka())


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"KAFKA": "ann:s3cret@host:9092"}, "HOST:PORT"),
        ({"KAFKA": "host:99999"}, "HOST:PORT"),
        ({"PREFIX": "a b"}, "only letters"),
        ({"KAFKA_TLS": "maybe"}, "true or false"),
        ({"KAFKA_PASSWORD": "s3cret"}, "set all three"),
        ({"KAFKA_CA_FILE": "missing.pem"}, "missing.pem"),
    ],
)
def test_a_wrong_setting_is_named_without_any_secret(given, variables, cause):
    given(**variables)
    with pytest.raises((CommandError, StreamError), match=cause) as caught:
        settings.kafka().client_config()
    assert "s3cret" not in str(caught.value)
