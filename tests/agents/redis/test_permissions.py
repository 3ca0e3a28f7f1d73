"""Every command on each set-up, over TLS, as users who have only the permissions that docs/redis.md gives them."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from moodstream.console.review.timeline import read_stored
from tests.agents.rig import writing
from tests.redis_setups import Cluster, Sentinels

MANUAL = (Path(__file__).parents[3] / "docs" / "redis.md").read_text()
RULES = {role: rules.split() for role, rules in re.findall(r"^\| ([^|]+) \| `(\+[^`]+)` \|$", MANUAL, re.MULTILINE)}
RULES = {role: [rule.replace("\\|", "|") for rule in rules] for role, rules in RULES.items()}
ROLES = {
    "worker": "A worker",
    "status": "`status`",
    "reader": "`subject show`",
    "eraser": "`subject rearm`",
    "mover": "`redis move`",
}
SECRET = "hush7431"


def rules_for(start):
    return next(rules for role, rules in RULES.items() if role.startswith(start))


@pytest.fixture(params=["single", "sentinel", "cluster"])
def url_of(request, tmp_path, kafka):
    """By role, the URL of its user."""
    make = {"cluster": lambda folder, tls: Cluster(folder, replicated=True, tls=tls)}.get(request.param, Sentinels)
    with make(tmp_path / "redis", tls=True) as setup:
        more = rules_for("In a cluster") if request.param == "cluster" else []
        for node in setup.nodes:
            for user, role in ROLES.items():
                rules = ["on", f">{SECRET}", f"~{kafka.prefix}:*", *rules_for(role), *more]
                node.client.execute_command("ACL", "SETUSER", user, *rules)
        if request.param == "single":
            yield lambda user: f"rediss://{user}:{SECRET}@{setup.nodes[0].address}?ssl_ca_certs={setup.folder}/ca.pem"
        elif request.param == "sentinel":
            for sentinel in setup.sentinels:
                sentinel.client.execute_command("ACL", "SETUSER", "me", "on", f">{SECRET}", *rules_for("On the Sent"))
            yield lambda user: setup.url_for(user, SECRET, sentinel_username="me", sentinel_password=SECRET)
        else:
            yield lambda user: setup.url_for(user, SECRET)


@pytest.mark.slow
def test_each_role_can_do_its_work_and_a_reader_can_change_nothing(rig_on, url_of, own_redis, tmp_path):
    old = rig_on(redis_url=own_redis.url)
    old.send([writing("bob", "tea", 0)])
    first = old.worker()
    old.finish()
    first.stop()
    old.command("redis", "move", "--to", url_of("mover"))

    (folder := tmp_path / "new").mkdir()
    rig = rig_on(redis_url=url_of("status"), folder=folder)
    rig.send([writing("ann", "thunder", 0)])
    worker = rig.worker("--redis", url_of("worker"), "--new-topic")
    rig.finish(120)
    rig.share(1)
    assert json.loads(rig.command("status", "--json"))["problems"] == []
    assert (
        json.loads(rig.command("subject", "show", "bob", "--json", "--redis", url_of("reader")))["writings_seen"] == 1
    )
    config = SimpleNamespace(redis_url=url_of("reader"), kafka=rig.kafka)
    assert len(read_stored(config, "ann", patience=60).alerts) == 1
    assert "no permissions" in rig.refusal("subject", "rearm", "ann", "--redis", url_of("reader"))
    assert "'info'" in rig.refusal("worker", "--redis", url_of("eraser"))
    assert "wants another user or password" in rig.refusal("status", "--redis", url_of("nobody"))
    rig.command("subject", "rearm", "ann", "--redis", url_of("eraser"))
    rig.command("subject", "forget", "ann", "--redis", url_of("eraser"))
    # A subject who writes again after an erasure has the worker see that erasure through.
    rig.send([writing("ann", "tea", 1)])
    rig.finish()
    assert read_stored(config, "ann", patience=60).writings_seen == 1
    worker.stop()
    assert not [line for line in worker.events("retry") if "permission" in line or "ACL" in line]
    assert not any(SECRET in process.log + process.output for process in rig.launched)
