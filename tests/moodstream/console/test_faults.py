"""No alert is lost or doubled when the console, its database or Kafka is killed."""

import shutil
from dataclasses import replace

import httpx
import pytest
from django.core.management import call_command
from django.db import connection, connections
from django.db.models import Sum

from moodstream.console import site
from moodstream.console.database.keys import subject_key, writing_key
from moodstream.console.database.models import Case, FiledAlert, Position
from moodstream.console.feeds import alerts, feed
from moodstream.errors import CommandError
from streams.codec import encode
from streams.kafka.control import subject_digest
from tests.commands import eventually
from tests.moodstream.console.rig import Rig, on_sqlite, said, slow_on_postgresql
from tests.streams.samples import alert

SUBJECTS = 50


def publish(rig, numbers):
    """Every tenth is sent twice, as by a worker that crashed before it could note the first."""
    for number in numbers:
        value = encode(alert(f"a{number}", f"s{number % SUBJECTS}"))
        for _ in range(2 if number % 10 == 0 else 1):
            rig.producer.send(rig.kafka.topic("alerts"), value)
    rig.send("alerts", value)


def assert_exactly(count):
    assert sorted(FiledAlert.objects.values_list("alert_id", flat=True)) == sorted(f"a{n}" for n in range(count))
    assert Case.objects.count() == SUBJECTS and Case.objects.aggregate(all=Sum("alert_count")) == {"all": count}


@slow_on_postgresql
def test_killing_the_console_in_mid_stream(rig, console_env, tmp_path):
    publish(rig, range(6000))
    console = rig.process(console_env, tmp_path / "console")
    eventually(FiledAlert.objects.exists)
    console.kill()
    assert 0 < FiledAlert.objects.count() < 6000
    rig.start().settle()
    assert_exactly(6000)


@pytest.mark.parametrize("engine", ["postgresql"])
def test_killing_the_database_inside_a_transaction(rig, postgres_server, monkeypatch):
    publish(rig, range(300))
    real = alerts.file_alerts

    def and_then_it_dies(rows):
        real(rows)
        monkeypatch.undo()
        postgres_server.kill()

    monkeypatch.setattr(alerts, "file_alerts", and_then_it_dies)
    rig.start()
    try:
        eventually(lambda: rig.console.alerts.trouble)
        assert rig.visitor().get("/healthz").status_code == 503
        publish(rig, range(300, 400))
        # The intake needs no database.
        headers = {"Authorization": f"Bearer {rig.config.intake_token}"}
        sent = rig.visitor().post("/writings", {"subject": "a", "text": "b"}, "application/json", headers=headers)
        assert sent.status_code == 202
    finally:
        postgres_server.start()
        connections.close_all()
    rig.settle()
    assert_exactly(400)


def test_two_consoles_on_one_database(config, rig, monkeypatch):
    monkeypatch.setattr(feed, "BATCH", 20)
    publish(rig, range(500))
    rig.start().start().settle()
    assert_exactly(500)


@on_sqlite
def test_a_database_restored_from_a_backup_reads_on_from_its_own_position(rig, tmp_path):
    publish(rig, range(100))
    rig.start().settle()
    connection.cursor().execute("VACUUM INTO %s", [str(tmp_path / "backup")])
    publish(rig, range(100, 200))
    rig.settle()
    rig.stop()
    connections.close_all()
    shutil.copy(tmp_path / "backup", rig.config.sqlite_file)
    assert FiledAlert.objects.count() == 100
    rig.start().settle()
    assert_exactly(200)


@pytest.mark.slow
@on_sqlite
def test_killing_kafka(rig, own_kafka, console_env, tmp_path):
    rig = Rig(replace(rig.config, kafka=replace(rig.kafka, brokers=own_kafka.brokers)), rig.stack)
    publish(rig, range(6000))
    console = rig.process(console_env | {"MOODSTREAM_KAFKA": own_kafka.brokers}, tmp_path / "console")
    headers = {"Authorization": f"Bearer {rig.config.intake_token}"}

    def send():
        return httpx.post(f"{console.url}/writings", json={"subject": "a", "text": "b"}, headers=headers, timeout=30)

    eventually(FiledAlert.objects.exists)
    assert send().status_code == 202
    own_kafka.kill()
    assert send().status_code == 503
    eventually(lambda: 'reading{topic="alerts"} 0' in httpx.get(console.metrics).text)
    own_kafka.start()
    publish(rig, range(6000, 6100))
    rig.settle()
    assert_exactly(6100)
    assert send().status_code == 202


@on_sqlite
def test_a_topic_that_gains_an_id_in_an_upgrade_of_kafka_is_not_read_again(rig, caplog):
    rig.start().case("sam")
    rig.stop()
    positions = Position.objects.filter(kind="writings")
    identity = positions.first().identity
    positions.update(identity=f"{identity.partition('/')[0]}/None")
    rig.start().case("kim")
    assert set(positions.values_list("identity", flat=True)) == {identity} and "created again" not in caplog.text


def test_no_record_on_either_topic_can_stop_the_feeds(rig):
    rig.start()
    for junk in (b"", b"\xff", b"{}", encode(alert("x" * 5000))):
        rig.send("alerts", junk), rig.send("writings", junk)
    odd = "nul\0" + "é" * 250
    rig.alert(
        odd, rig.write(odd, "words"), id="\0/..", condition="a\0", model="\0", acuity=7.0, moods=(), writings_seen=0
    )
    rig.send("alerts", encode(alert("from a corpus")).replace(b'"topic:0:7"', b'"posts.csv:7"'))
    rig.settle()
    ann = rig.person("ann", "administrator")
    assert said(ann.get(f"/cases/{Case.objects.get(acuity_tenths=10).pk}"), ".writing .words") == ["words"]
    assert ann.get(f"/cases/{Case.objects.get(subject='ann').pk}").status_code == ann.get("/figures").status_code == 200
    assert Case.objects.count() == 2 and rig.console.alerts.trouble is None


@on_sqlite
def test_the_queue_says_when_alerts_are_not_reaching_it(rig, monkeypatch):
    monkeypatch.setattr(feed, "STUCK_SECONDS", 0)
    assert "New alerts are not reaching this queue" in said(rig.person("ann").get("/"))[0]


@on_sqlite
def test_the_migrations_are_complete_and_a_later_releases_database_is_left_alone(config):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
    connection.cursor().execute(
        "INSERT INTO django_migrations (app, name, applied) VALUES ('console', '9999', '2030-01-01')"
    )
    with pytest.raises(CommandError, match="later release"), site.open_database(config):
        Position.objects.count()


def test_the_stored_keys_never_change():
    """With other ones, a database's deletions would no longer hide their writings."""
    assert (subject_key(subject_digest("ann")), writing_key("c9x2")) == (-2840014853974208628, 7505404467587071050)
