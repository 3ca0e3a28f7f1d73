"""Each role under an authorizer, with exactly the rights that docs/kafka.md lists for it."""

import json
import re
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ACLResourcePatternType, ResourcePattern, ResourceType

from moodstream.services.kafka import KafkaServer, variables_for
from moodstream.services.server import Server, free_ports, listening
from streams.kafka import clients
from streams.kafka.erasures import announce_erasure, tidy_erasures
from tests.bundles import MARKERS, keyword_bundle
from tests.commands import MOODSTREAM, run

pytestmark = pytest.mark.slow
ROLES = ("worker", "producer", "consumer", "console", "admin")
TOKEN = "a-token-of-enough-length"


def documented_rights():
    """The manual's table, as (role, operation, kind of resource, name)."""
    section = (Path(__file__).parents[3] / "docs" / "kafka.md").read_text().partition("## Rights")[2].split("\n## ")[0]
    heads, _, *rows = (line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|"))
    for role, *cells in rows:
        for head, cell in zip(heads[1:], cells, strict=True):
            operation, kind = head.upper().split()
            for name in re.findall("`(.+?)`", cell):
                yield re.search(r"\w+", role)[0].lower(), operation, kind.removesuffix("S"), name


def acl(role, operation, kind, name):
    pattern = ACLResourcePatternType["PREFIXED" if name.endswith("*") else "LITERAL"]
    resource = ResourcePattern(ResourceType[kind], f"moodstream.{name.removesuffix('*')}", pattern)
    return ACL(f"User:{role}", "*", ACLOperation[operation], ACLPermissionType.ALLOW, resource)


@pytest.fixture
def logins(tmp_path):
    """A connection for each role, and for a `groupless` worker."""
    users = " ".join(f'user_{name}="a"' for name in (*ROLES, "groupless", "moodstream"))
    login = 'org.apache.kafka.common.security.plain.PlainLoginModule required username="moodstream" password="a"'
    settings = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:moodstream",
        "listener.name.clients.plain.sasl.jaas.config": f"{login} {users};",
    }
    rights = [*documented_rights(), ("worker", "CREATE", "TOPIC", "*")]
    rights += [("groupless", *right[1:]) for right in rights if right[0] == "worker" and right[2] == "TOPIC"]
    with KafkaServer(tmp_path / "kafka", settings=settings, password="a") as server:
        with clients.admin(server.connection) as admin:
            assert not admin.create_acls([acl(*right) for right in rights])["failed"]
        yield {role: replace(server.connection, username=role) for role in (*ROLES, "groupless")}


def test_each_role_does_its_work_and_no_more(logins, offline_env, own_redis, tmp_path):
    keyword_bundle(tmp_path / "bundle")
    writing = {"subject": "ann", "text": MARKERS["depression"], "id": "1"}
    (tmp_path / "posts.jsonl").write_text(json.dumps(writing))
    shared = {"REDIS": own_redis.url, "MODEL": str(tmp_path / "bundle"), "METRICS_PORT": "0", "INTAKE_TOKEN": TOKEN}
    environ = offline_env | {f"MOODSTREAM_{name}": value for name, value in shared.items()}

    def started(role, ready, *arguments):
        env = environ | variables_for(logins[role])
        return Server(role, [*MOODSTREAM, *arguments], tmp_path / role, ready, env)

    def done(role, *arguments, check=True):
        return run(environ | variables_for(logins[role]), *arguments, check=check, cwd=tmp_path)

    (port,) = free_ports(1)
    with (
        started(
            "worker", lambda: "assigned" in (tmp_path / "worker" / "log").read_text(), "worker", "--scores"
        ) as worker,
        started("console", lambda: listening(port), "console", f"--port={port}") as console,
        httpx.Client(trust_env=False, timeout=60) as web,
    ):
        done("producer", "replay", "posts.jsonl")
        with clients.producer(logins["producer"]) as producer:
            clients.confirm(producer, producer.send("moodstream.writings", b"a record to reject"))
        posted = web.post(
            f"http://127.0.0.1:{port}/writings",
            json=writing | {"subject": "bob"},
            headers={"Authorization": f"Bearer {TOKEN}"},
        )
        assert posted.status_code == 202
        assert json.loads(done("admin", "status", "--timeout=120", "--json").stdout)["skipped"] == {"bad_json": 1}
        assert done("consumer", "alerts", "--group=triage", "--until-idle=0", "--json").stdout.count("\n") == 2
        assert MARKERS["depression"] in done("admin", "subject", "show", "ann", "--text").stdout
        done("admin", "models", "promote", "./bundle")
        done("admin", "models", "compare", "./bundle", "./bundle")
        done("admin", "subject", "forget", "ann")
        announce_erasure(logins["console"], "bob")
        announce_erasure(logins["console"], "bob")
        assert tidy_erasures(logins["worker"], 0) == 1
        assert not done("consumer", "alerts", "--from-beginning", "--until-idle=0", "--json").stdout
        assert "Not reading" not in console.log.read_text()
        assert '"error"' not in worker.log.read_text()
        worker.check()
        console.check()

    for role, *command in (
        ("consumer", "replay", "posts.jsonl"),
        ("producer", "alerts", "--until-idle=0"),
        ("consumer", "status"),
        ("groupless", "worker"),
    ):
        assert "docs/kafka.md" in done(role, *command, check=False).stderr, role
