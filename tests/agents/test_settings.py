import os
import ssl
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from agents.settings import SettingError, load_settings
from streams.errors import StreamError
from streams.kafka.connection import Kafka

LOGIN = {"KAFKA_USERNAME": "ann", "KAFKA_PASSWORD": "s3cret", "KAFKA_SASL_MECHANISM": "scram-sha-512"}
CLIENT = {"KAFKA_OAUTH_CLIENT_ID": "ann", "KAFKA_OAUTH_CLIENT_SECRET": "s3cret"}


@pytest.fixture
def given(monkeypatch):
    def set_variables(**variables):
        monkeypatch.setattr(os, "environ", {f"MOODSTREAM_{name}": value for name, value in variables.items()})

    return set_variables


def test_a_flag_beats_its_variable_and_addresses_may_be_typed_loosely(given):
    given(KAFKA="kafka://a, PLAINTEXT://b:9093 [::1]:9094", PREFIX="one", REDIS="cache:6380")
    assert (load_settings().kafka.brokers, load_settings().kafka.prefix) == ("a:9092,b:9093,[::1]:9094", "one")
    assert load_settings(brokers="c:1", prefix="two", redis_url=None).kafka == Kafka("c:1", "two")
    assert load_settings().redis_url == "redis://cache:6380"


def test_tls_checks_the_certificate_and_the_password_never_prints(given):
    given(KAFKA_TLS="True", **LOGIN)
    config = load_settings().kafka.client_config()
    assert (config["security_protocol"], config["sasl_mechanism"]) == ("SASL_SSL", "SCRAM-SHA-512")
    assert (config["ssl_context"].verify_mode, config["ssl_context"].check_hostname) == (ssl.CERT_REQUIRED, True)
    assert "s3cret" not in repr(load_settings().kafka)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"KAFKA": "ann:s3cret@host:9092"}, "HOST:PORT"),
        ({"KAFKA": "host:99999"}, "HOST:PORT"),
        ({"PREFIX": "a b"}, "only letters"),
        ({"KAFKA_TLS": "maybe"}, "true or false"),
        ({"KAFKA_PASSWORD": "s3cret"}, "set all three"),
        ({"REDIS": "http://:s3cret@host"}, "must start with redis://"),
        ({"GIVE_UP": "1"}, "MOODSTREAM_GIVE_UP should be greater than or equal to 5"),
        ({"ALERTS_AFTER": "s3cret"}, "must be a date"),
        ({"KAFKA_CA_FILE": "missing.pem"}, "missing.pem"),
        ({"KAFKA_KEY_PASSWORD": "s3cret"}, "set MOODSTREAM_KAFKA_CERT_FILE"),
        ({"KAFKA_SASL_MECHANISM": "oauthbearer"}, "one of MOODSTREAM_KAFKA_OAUTH_URL"),
        (LOGIN | {"KAFKA_OAUTH_TOKEN_FILE": "token"}, "no username or password"),
        ({"KAFKA_OAUTH_CLIENT_SECRET": "s3cret"}, "set all three of"),
        ({"KAFKA_OAUTH_TOKEN_FILE": "a", "KAFKA_OAUTH_TOKEN_COMMAND": "echo s3cret"}, "only one of"),
        (CLIENT | {"KAFKA_OAUTH_URL": "http://localhost.example.org/token"}, "must start with https://"),
        ({"KAFKA_OAUTH_EXTENSIONS": "s3cret"}, "must be NAME=VALUE"),
        ({"KAFKA_COMPRESSION": "brotli"}, "MOODSTREAM_KAFKA_COMPRESSION should be 'lz4'"),
        ({"KAFKA_TIMEOUT": "30s"}, "MOODSTREAM_KAFKA_TIMEOUT should be a valid number"),
    ],
)
def test_a_wrong_setting_is_named_without_any_secret(given, variables, cause):
    given(**variables)
    with pytest.raises((SettingError, StreamError), match=cause) as caught:
        load_settings().kafka.client_config()
    assert "s3cret" not in str(caught.value)


def test_padding_and_blank_variables_are_slips_except_in_a_password(given):
    given(**LOGIN | {"KAFKA_PASSWORD": " s3cret "}, KAFKA=" ", PREFIX=" one ", LOG_LEVEL="DEBUG", METRICS_PORT="")
    settings = load_settings(alerts_after="2026-03-01")
    assert (settings.brokers, settings.prefix, settings.kafka.password) == (Kafka.brokers, "one", " s3cret ")
    assert (settings.log_level, settings.alerts_after) == ("debug", datetime(2026, 3, 1, tzinfo=UTC))
    assert "s3cret" not in repr(settings)


def test_new_topic_is_a_flag_only(given):
    given(NEW_TOPIC="true")
    assert not load_settings().new_topic
    assert load_settings(new_topic=True).new_topic


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "moodstream", "worker", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {"pydantic_settings", "torch", "kafka"} & {
        line.rpartition("|")[2].strip() for line in imported.splitlines()
    }
