"""One broker of three freezing, dying or restarting. The cluster survives each, and so must everything that uses it."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
from kafka.errors import KafkaError

from moodstream.console.config import Config
from moodstream.console.intake.sender import Sender
from streams.codec import encode
from streams.kafka import clients
from streams.kafka.alerts import follow_alerts
from streams.kafka.connection import Kafka
from streams.kafka.control import control_reader, promote
from streams.kafka.erasures import alerts_end
from streams.kafka.groups import group_id
from streams.kafka.offsets import describe_writings
from streams.kafka.places import PlaceReader
from tests.agents.launcher import wait_for
from tests.agents.rig import corpus, writing
from tests.brokers import publish
from tests.bundles import MARKERS
from tests.streams.samples import alert

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]
SECONDS = 180


@pytest.fixture
def rig(rig_on, kafka_cluster):
    return rig_on(brokers=kafka_cluster.brokers)


def strike(cluster, fault, id):
    cluster.freeze(id) if fault == "freeze" else getattr(cluster.nodes[id], fault)()


def succeeded(process):
    assert process.wait(SECONDS) == 0, process.log
    return process.output


def read_by_console(home, kafka):
    with closing(sqlite3.connect(Config(home, kafka).sqlite_file)) as database:
        return dict(database.execute('SELECT kind, SUM("offset") FROM console_position GROUP BY kind'))


# Between them, the three hold every role: a partition's leader, a group's coordinator and the active controller.
@pytest.mark.parametrize("id", [1, 2, 3])
def test_every_command_and_a_worker_start_as_a_broker_freezes(rig, kafka_cluster, tmp_path, id):
    rig.send([writing(name, MARKERS["depression"], 0) for name in ("ann", "bob")])
    first = rig.worker()
    rig.finish()
    first.stop()
    (posts := tmp_path / "posts.jsonl").write_bytes(b"\n".join(map(encode, writings := corpus(20, 10, signs=0))))
    rig.send(writings[:50])

    kafka_cluster.freeze(id)
    worker = rig.worker(real_session=True)
    commands = {
        "replay": ["replay", posts],
        "replay to new topics": ["replay", posts, "--prefix", f"{rig.kafka.prefix}-new"],
        "status": ["status", "--wait"],
        "alerts": ["alerts", "--from-beginning", "--until-idle=0", "--json"],
        "group": ["alerts", "--group=triage", "--until-idle=0", "--json"],
        "show": ["subject", "show", "ann", "--text"],
        "forget": ["subject", "forget", "bob"],
        "promote": ["models", "promote", rig.bundle.folder],
    }
    running = {name: rig.launch(*arguments) for name, arguments in commands.items()}
    said = {name: succeeded(process) for name, process in running.items()}
    assert '"ann"' in said["alerts"] and '"ann"' in said["group"] and MARKERS["depression"] in said["show"]
    succeeded(rig.launch("status", "--wait"))
    assert rig.subject(writings[-1].subject).writings_seen == 10
    worker.stop()


@pytest.mark.parametrize("fault", ["stop", "kill", "freeze"])
def test_all_that_runs_outlasts_a_fault_in_each_broker_in_turn(rig, kafka_cluster, tmp_path, fault):
    writings = corpus(60, 100)
    rig.send(writings)
    worker = rig.slow_worker(seconds=1, real_session=True)
    waiting, following = rig.launch("status", "--wait"), rig.launch("alerts", "--group=triage", "--json")
    console = rig.launch("console", "--port=0", environ=rig.environ | {"MOODSTREAM_HOME": str(tmp_path / "console")})
    for id in kafka_cluster.nodes:
        rig.advance(30)
        forgetting = rig.launch("subject", "forget", "nobody")
        strike(kafka_cluster, fault, id)
        forgetting.wait(SECONDS)
        assert "Redis held nothing about nobody" in forgetting.log
        goal = rig.status().lag - 120
        wait_for(lambda goal=goal: rig.status().lag <= goal, "progress without that broker", SECONDS)
        kafka_cluster.heal()
    assert waiting.running
    rig.check(writings, SECONDS)
    succeeded(waiting)
    expected = {one.id for one in rig.alerts()}
    wait_for(lambda: following.output.count("\n") >= len(expected), "every alert to be shown", SECONDS)
    assert {json.loads(line)["id"] for line in following.output.splitlines()} == expected
    ends = {"writings": len(writings), "alerts": len(rig.alerts())}
    wait_for(lambda: read_by_console(tmp_path / "console", rig.kafka) == ends, "the console to catch up", SECONDS)
    assert console.running
    worker.stop()
    assert "never retrieved" not in worker.log


def test_a_thawed_broker_is_not_believed_about_where_a_topic_ends(rig, kafka_cluster):
    publish(rig.kafka, alert("a1"))
    replaced = kafka_cluster.leader(rig.kafka.topic("alerts"))
    with clients.admin(replace(rig.kafka, request_timeout=2, timeout=12)) as admin:
        assert alerts_end(admin, rig.kafka).offsets == (1,)
        kafka_cluster.freeze(replaced)
        publish(rig.kafka, alert("a2"))
        # With the others frozen in turn, it cannot hear that it was replaced.
        for other in kafka_cluster.nodes.keys() - {replaced}:
            kafka_cluster.freeze(other)
        kafka_cluster.thaw(replaced)
        with pytest.raises(KafkaError):
            alerts_end(admin, rig.kafka)
        kafka_cluster.heal()
        assert alerts_end(admin, rig.kafka).offsets == (2,)


def test_no_reader_stops_at_the_end_that_a_thawed_broker_gives(kafka_cluster):
    # Its requests outlast the freeze, so nothing tells the readers that their leader was replaced.
    kafka = Kafka(kafka_cluster.brokers, "thawed", request_timeout=SECONDS, timeout=SECONDS)
    others = Kafka(",".join(kafka_cluster.nodes[id].brokers for id in (2, 3)), kafka.prefix)
    with clients.admin(kafka) as admin:
        led_by_the_first = {"assignments": {0: [1, 2, 3]}}
        topics = {kafka.topic(kind): led_by_the_first for kind in ("writings", "alerts", "control")}
        admin.create_topics(topics, wait_for_metadata=True)

    def add_to_each_topic(name):
        publish(others, alert(name))
        promote(others, name)
        with clients.producer(others) as producer:
            producer.send(kafka.topic("writings"), b"{}").get(SECONDS)

    def end_of_writings():
        with places.snapshot() as topic:
            return topic.ends

    add_to_each_topic("first")
    with ExitStack() as stack:
        controls, places = stack.enter_context(control_reader(kafka)), stack.enter_context(PlaceReader(kafka))
        alerts = stack.enter_context(closing(follow_alerts(kafka, from_beginning=True, until_idle=0)))
        readers = [lambda: controls.read().promoted, lambda: getattr(next(alerts, None), "id", None), end_of_writings]
        assert [read() for read in readers] == ["first", "first", {0: 1}]
        kafka_cluster.freeze(1)
        add_to_each_topic("second")
        # With the others frozen in turn, it cannot hear that it was replaced.
        kafka_cluster.freeze(2), kafka_cluster.freeze(3), kafka_cluster.thaw(1)
        answers = list(map(stack.enter_context(ThreadPoolExecutor()).submit, readers))
        wait(answers, 4)
        kafka_cluster.heal()
        assert [answer.result() for answer in answers] == ["second", "second", {0: 2}]


def test_a_member_whose_coordinator_freezes_while_it_joins_gets_its_alerts(rig, kafka_cluster):
    kafka, group = rig.kafka, group_id(rig.kafka, "triage")
    publish(kafka, alert("a1"))
    with closing(follow_alerts(kafka, group="triage")) as stuck, clients.admin(kafka) as admin:
        next(stuck)  # It polls no more, so the next member's join waits for it.
        joining = rig.launch("alerts", "--group=triage", "--json")
        wait_for(lambda: len(admin.describe_groups([group])[group]["members"]) == 2, "the second member")
        (coordinator,) = admin._manager.cluster._coordinators.values()
        kafka_cluster.freeze(coordinator)
    publish(kafka, alert("a2"))
    wait_for(lambda: '"a2"' in joining.output, "the alert", SECONDS)


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_the_intake_confirms_its_writings_through_the_loss_of_a_leader(rig, kafka_cluster, fault):
    writings = corpus(30, 1)
    with closing(Sender(rig.kafka)) as connected, closing(Sender(rig.kafka)) as new, ThreadPoolExecutor() as pool:
        connected.send(writings)
        strike(kafka_cluster, fault, kafka_cluster.leader(rig.topic))
        list(pool.map(lambda sender: sender.send(writings), (connected, new)))
    with clients.admin(rig.kafka) as admin:
        assert sum(one.end for one in describe_writings(admin, rig.kafka).partitions.values()) == 3 * len(writings)
