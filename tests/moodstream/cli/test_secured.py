"""Every command against a Kafka that wants TLS and a login, and a Redis that wants TLS and a password."""

import json
import uuid
from urllib.parse import quote
from urllib.request import urlopen

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from moodstream.services.kafka import KafkaServer
from moodstream.services.redis import RedisServer
from moodstream.services.server import Server, free_ports
from tests.brokers import corked_relay
from tests.bundles import MARKERS, keyword_bundle
from tests.commands import MOODSTREAM, run

# Every password holds this, so one search finds any of them, whole or percent-encoded.
SECRET = "hush7431"
KAFKA_PASSWORD, REDIS_PASSWORD = f"kafka-{SECRET}", f"{SECRET}/@#{SECRET}"
USING_KAFKA = [
    ["worker"],
    ["replay", "posts.jsonl"],
    ["status"],
    ["alerts", "--until-idle", "0"],
    ["subject", "forget", "ann"],
    ["models", "promote", "./bundle"],
]
USING_REDIS = [["worker"], ["status"], ["subject", "show", "ann"], ["subject", "rearm", "ann"]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    # Kafka reads only PKCS #8 keys.
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "server.pem").write_bytes(key + issued.cert_chain_pems[0].bytes())
    keyword_bundle(folder / "bundle")
    writing = {"subject": "ann", "text": MARKERS["depression"], "time": "2025-01-01T00:00:00Z"}
    (folder / "posts.jsonl").write_text(json.dumps(writing) + "\n")
    return folder


@pytest.fixture(scope="module")
def cluster(folder):
    """The settings of a client. The servers' plain ports serve only their own start-up."""
    plain, controller, secure, redis_tls = free_ports(4)
    modules = "org.apache.kafka.common.security"
    listeners = {"CLIENTS": plain, "CONTROLLER": controller, "SASL_SSL": secure}
    kafka_settings = {
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in listeners.items()),
        "listener.security.protocol.map": "CLIENTS:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "server.pem"),
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_operator="{KAFKA_PASSWORD}";'
        ),
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
    }
    users = [f"--add-scram=SCRAM-SHA-{bits}=[name=operator,password={KAFKA_PASSWORD}]" for bits in (256, 512)]
    redis_settings = {
        "tls-port": str(redis_tls),
        "tls-cert-file": f'"{folder / "server.pem"}"',
        "tls-key-file": f'"{folder / "server.pem"}"',
        "tls-auth-clients": "no",
    }
    with (
        RedisServer(folder / "redis", password=REDIS_PASSWORD, settings=redis_settings),
        KafkaServer(folder / "kafka", (plain, controller), kafka_settings, users),
    ):
        yield {
            "MOODSTREAM_KAFKA": f"127.0.0.1:{secure}",
            "MOODSTREAM_KAFKA_CA_FILE": "ca.pem",
            "MOODSTREAM_KAFKA_SASL_MECHANISM": "PLAIN",
            "MOODSTREAM_KAFKA_USERNAME": "operator",
            "MOODSTREAM_KAFKA_PASSWORD": KAFKA_PASSWORD,
            "MOODSTREAM_REDIS": f"rediss://:{quote(REDIS_PASSWORD, '')}@127.0.0.1:{redis_tls}?ssl_ca_certs=ca.pem",
        }


@pytest.fixture
def secured(offline_env, cluster):
    return offline_env | cluster | {"MOODSTREAM_PREFIX": uuid.uuid4().hex, "MOODSTREAM_METRICS_PORT": "0"}


@pytest.mark.parametrize("mechanism", ["PLAIN", pytest.param("SCRAM-SHA-256", marks=pytest.mark.slow), "SCRAM-SHA-512"])
def test_every_command_works_and_none_prints_a_password(secured, folder, mechanism):
    env, printed = secured | {"MOODSTREAM_KAFKA_SASL_MECHANISM": mechanism}, []

    def output(*arguments):
        done = run(env, *arguments, cwd=folder)
        printed.extend([done.stdout, done.stderr])
        return done.stdout

    output("replay", "posts.jsonl")
    output("models", "promote", "./bundle")
    with Server("The worker", [*MOODSTREAM, "worker", "--log-level=debug"], folder, lambda: True, env) as worker:
        status = json.loads(output("status", "--timeout", "120", "--json"))
        assert status["promoted"]
        assert json.loads(output("alerts", "--group", "review", "--until-idle", "0", "--json"))["subject"] == "ann"
        assert MARKERS["depression"] in output("subject", "show", "ann", "--text")
        output("subject", "rearm", "ann")
        output("subject", "forget", "ann")
        (announced,) = json.loads(output("status", "--json"))["workers"]
        with urlopen(f"{announced['metrics']}/metrics") as metrics:
            printed.append(metrics.read().decode())
        worker.check()
        worker.stop()
    assert SECRET not in "".join(printed) + worker.log.read_text()


def refusals(env, commands, folder):
    """What each command says as it fails, which must be one line with no password."""
    for command in commands:
        done = run(env, *command, check=False, cwd=folder)
        assert done.returncode == 1, command
        assert SECRET not in done.stdout + done.stderr
        assert done.stderr.count("\n") == 1, done.stderr
        yield done.stderr


@pytest.mark.parametrize(
    ("change", "cause", "commands"),
    [
        ({"PASSWORD": f"wrong-{SECRET}"}, "refused the login", [["worker"]]),
        pytest.param({"PASSWORD": f"wrong-{SECRET}"}, "refused the login", USING_KAFKA, marks=pytest.mark.slow),
        ({"PASSWORD": f"wrong-{SECRET}", "SASL_MECHANISM": "SCRAM-SHA-512"}, "refused the login", [["status"]]),
        ({"CA_FILE": "other-ca.pem"}, "certificate", [["status"]]),
    ],
    ids=["plain", "every-command", "scram", "authority"],
)
def test_a_refused_connection_to_kafka_names_the_broker_and_the_cause(secured, folder, change, cause, commands):
    env = secured | {f"MOODSTREAM_KAFKA_{name}": value for name, value in change.items()}
    for said in refusals(env, commands, folder):
        assert env["MOODSTREAM_KAFKA"] in said
        assert cause in said.lower()


def test_a_refused_login_is_named_when_the_refusal_and_the_close_arrive_together(secured, folder):
    with corked_relay(secured["MOODSTREAM_KAFKA"]) as address:
        env = secured | {"MOODSTREAM_KAFKA": address, "MOODSTREAM_KAFKA_PASSWORD": f"wrong-{SECRET}"}
        (said,) = refusals(env, [["status"]], folder)
    assert "refused the login" in said


@pytest.mark.parametrize(
    ("right", "wrong", "cause", "commands"),
    [
        ("%2F", "wrong", "password", [["status"]]),
        pytest.param("%2F", "wrong", "password", USING_REDIS, marks=pytest.mark.slow),
        ("%2F%40%23", "/@#", "percent-encode", [["status"]]),
        ("ca.pem", "other-ca.pem", "certificate", [["status"]]),
        ("127.0.0.1", "localhost", "certificate", [["status"]]),
    ],
    ids=["password", "every-command", "unencoded", "authority", "host-name"],
)
def test_a_refused_connection_to_redis_names_the_cause(secured, folder, right, wrong, cause, commands):
    env = secured | {"MOODSTREAM_REDIS": secured["MOODSTREAM_REDIS"].replace(right, wrong)}
    for said in refusals(env, commands, folder):
        assert cause in said


def test_help_shows_no_password_from_the_environment(secured):
    assert SECRET not in run(secured, "worker", "--help").stdout
