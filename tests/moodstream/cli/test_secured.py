"""Every command against a Kafka that wants TLS and a login, token or certificate, and a Redis that wants a password."""

import json
import time
import uuid
from contextlib import ExitStack
from urllib.parse import quote
from urllib.request import urlopen

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from agents.settings import load_settings
from moodstream.services.kafka import KafkaServer
from moodstream.services.redis import RedisServer
from moodstream.services.server import Server, free_ports
from streams.errors import StreamError
from streams.kafka import clients
from tests.brokers import corked_relay
from tests.bundles import MARKERS, keyword_bundle
from tests.commands import MOODSTREAM, eventually, run
from tests.token_endpoint import AUDIENCE, CLIENT_ID, ISSUER, TokenEndpoint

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


def pkcs8(issued, encryption):
    """Kafka reads keys in no other form."""
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    (other := trustme.CA()).cert_pem.write_to_path(folder / "other-ca.pem")
    other.issue_cert("stranger.test").private_key_and_cert_chain_pem.write_to_path(folder / "stranger.pem")
    client = authority.issue_cert("operator.test")
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    (folder / "client.key").write_bytes(pkcs8(client, serialization.BestAvailableEncryption(KAFKA_PASSWORD.encode())))
    issued = authority.issue_cert("127.0.0.1")
    (folder / "server.pem").write_bytes(pkcs8(issued, serialization.NoEncryption()) + issued.cert_chain_pems[0].bytes())
    keyword_bundle(folder / "bundle")
    writing = {"subject": "ann", "text": MARKERS["depression"], "time": "2025-01-01T00:00:00Z"}
    (folder / "posts.jsonl").write_text(json.dumps(writing) + "\n")
    return folder


@pytest.fixture(scope="module")
def endpoint(folder):
    with TokenEndpoint(KAFKA_PASSWORD, folder / "server.pem") as endpoint:
        (folder / "keys.json").write_text(endpoint.public_keys)
        (folder / "token").write_text(endpoint.issue())
        yield endpoint


@pytest.fixture(scope="module")
def mutual_port():
    """Where the broker wants a client certificate."""
    return free_ports(1)[0]


@pytest.fixture(scope="module")
def cluster(folder, endpoint, mutual_port):
    """The settings of a client. The servers' plain ports serve only their own start-up."""
    plain, controller, secure, redis_tls, *_ = (port for port in free_ports(5) if port != mutual_port)
    keys, oauth = (folder / "keys.json").as_uri(), "listener.name.sasl_ssl.oauthbearer"
    modules = "org.apache.kafka.common.security"
    listeners = {"CLIENTS": plain, "CONTROLLER": controller, "SASL_SSL": secure, "SSL": mutual_port}
    kafka_settings = {
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in listeners.items()),
        "listener.security.protocol.map": "CLIENTS:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "server.pem"),
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(folder / "ca.pem"),
        f"{oauth}.sasl.jaas.config": f"{modules}.oauthbearer.OAuthBearerLoginModule required;",
        f"{oauth}.sasl.server.callback.handler.class": f"{modules}.oauthbearer.OAuthBearerValidatorCallbackHandler",
        # So that a connection ends with its token.
        f"{oauth}.connections.max.reauth.ms": "3600000",
        "sasl.oauthbearer.clock.skew.seconds": "0",
        "sasl.oauthbearer.jwks.endpoint.url": keys,
        "sasl.oauthbearer.expected.issuer": ISSUER,
        "sasl.oauthbearer.expected.audience": AUDIENCE,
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
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys}")
        broker = KafkaServer(folder / "kafka", (plain, controller), kafka_settings, users).start()
    with ExitStack() as running:
        running.push(broker)
        running.enter_context(RedisServer(folder / "redis", password=REDIS_PASSWORD, settings=redis_settings))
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


@pytest.fixture
def login(secured, folder, endpoint, mutual_port):
    """The environment for one way of logging in, with `changes` to its MOODSTREAM_KAFKA_ variables."""
    no_password = {"SASL_MECHANISM": "", "USERNAME": "", "PASSWORD": ""}
    token = no_password | {"SASL_MECHANISM": "OAUTHBEARER", "OAUTH_EXTENSIONS": "logicalCluster=one, pool=two"}
    ways = {
        "certificate": no_password
        | {"CERT_FILE": "client.pem", "KEY_FILE": "client.key", "KEY_PASSWORD": KAFKA_PASSWORD},
        "endpoint": token
        | {"OAUTH_URL": endpoint.url, "OAUTH_CLIENT_ID": CLIENT_ID, "OAUTH_CLIENT_SECRET": KAFKA_PASSWORD},
        "file": token | {"OAUTH_TOKEN_FILE": "token"},
        "command": token | {"OAUTH_TOKEN_COMMAND": "cat token"},
    }

    def environment(way, **changes):
        chosen = ways.get(way, {"SASL_MECHANISM": way}) | changes
        address = {"MOODSTREAM_KAFKA": f"127.0.0.1:{mutual_port}"} if way == "certificate" else {}
        return secured | address | {f"MOODSTREAM_KAFKA_{name}": value for name, value in chosen.items()}

    return environment


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    "way", ["PLAIN", slow("SCRAM-SHA-256"), "SCRAM-SHA-512", slow("certificate"), slow("endpoint")]
)
def test_every_command_works_and_none_prints_a_password(login, folder, endpoint, way):
    env, printed = login(way), []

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
    assert not any(secret in "".join(printed) + worker.log.read_text() for secret in (SECRET, *endpoint.issued))


@pytest.fixture
def connect(login, folder, monkeypatch):
    """Logs in from this process, which is far quicker than a command. Returns the broker that answered."""

    def connected(way, **changes):
        monkeypatch.chdir(folder)
        for name, value in login(way, **changes).items():
            monkeypatch.setenv(name, value)
        return clients.answering_brokers(load_settings().kafka)

    return connected


@pytest.mark.parametrize("way", ["certificate", "endpoint", "file", "command"])
def test_a_certificate_or_a_token_from_any_source_is_let_in(connect, way):
    assert len(connect(way)) == 1


@pytest.mark.parametrize(
    ("way", "changes", "cause"),
    [
        ("certificate", {"CERT_FILE": "", "KEY_FILE": "", "KEY_PASSWORD": ""}, "wants.*MOODSTREAM_KAFKA_CERT_FILE"),
        ("certificate", {"CERT_FILE": "stranger.pem", "KEY_FILE": ""}, "wants.*MOODSTREAM_KAFKA_CERT_FILE"),
        ("certificate", {"CERT_FILE": "stranger.pem"}, "the key is another certificate's"),
        ("certificate", {"KEY_PASSWORD": ""}, "_KEY_PASSWORD"),
        ("certificate", {"KEY_FILE": "missing.key"}, "missing.key.*No such file"),
        ("endpoint", {"OAUTH_CLIENT_SECRET": f"wrong-{SECRET}"}, "invalid_client"),
        ("endpoint", {"OAUTH_AUDIENCE": "another"}, "refused the login; check the token's issuer, audience"),
        ("endpoint", {"CA_FILE": "other-ca.pem"}, "OAUTH_URL has an untrusted certificate"),
    ],
)
def test_a_wrong_certificate_or_token_is_named(connect, monkeypatch, way, changes, cause):
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 0)
    with pytest.raises(StreamError, match=cause) as caught:
        connect(way, **changes)
    assert SECRET not in str(caught.value)


@pytest.mark.slow
def test_a_worker_and_a_consumer_outlast_their_tokens_and_an_outage_of_the_endpoint(
    login, folder, endpoint, monkeypatch
):
    monkeypatch.setattr(endpoint, "life", life := 6)
    env = login("endpoint") | {"MOODSTREAM_MODEL": str(folder / "bundle")}
    env |= {"MOODSTREAM_KAFKA_CA_FILE": str(folder / "ca.pem")}
    env |= {"MOODSTREAM_REDIS": env["MOODSTREAM_REDIS"].replace("ca.pem", str(folder / "ca.pem"))}

    def alerted(subject):
        (folder / "one.jsonl").write_text(json.dumps({"subject": subject, "text": MARKERS["depression"]}))
        run(env, "replay", "one.jsonl", cwd=folder)
        eventually(lambda: worker.check() or consumer.check() or f'"{subject}"' in consumer.log.read_text())

    with (
        Server("The worker", [*MOODSTREAM, "worker"], folder / "worker", lambda: True, env) as worker,
        Server(
            "Alerts", [*MOODSTREAM, "alerts", "--group=a", "--json"], folder / "alerts", lambda: True, env
        ) as consumer,
    ):
        alerted("first")
        time.sleep(2 * life)
        alerted("after-expiry")
        monkeypatch.setattr(endpoint, "down", True)
        time.sleep(2 * life)
        endpoint.down = False
        alerted("after-outage")
    said = worker.log.read_text() + consumer.log.read_text()
    assert "answered 503" in said
    assert not any(secret in said for secret in (SECRET, *endpoint.issued))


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
