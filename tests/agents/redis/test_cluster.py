"""Workers and commands on a real Redis Cluster, while its nodes fail, lose data and hand shards over."""

import shutil
import signal
from functools import partial

import pytest
from redis.crc import key_slot

from agents.store.shards import hash_tag, shard_number
from streams.kafka.control import subject_digest
from tests.agents import faults
from tests.agents.launcher import wait_for
from tests.agents.rig import corpus, writing

SLOTS = [key_slot(hash_tag(number, 12).encode()) for number in range(12)]


def slot_of(subject):
    return SLOTS[shard_number(subject_digest(subject), 12)]


def refused(node, command):
    return node.client.info("commandstats").get(f"cmdstat_{command}", {}).get("rejected_calls", 0)


def holds(node, rig, subject):
    """More than a tombstone."""
    keys = node.client.keys(f"{rig.kafka.prefix}:*:subject:{subject_digest(subject)}")
    return bool(keys) and not node.client.hexists(keys[0], "er")


def test_a_cluster_counts_every_writing_once_through_a_resharding_and_a_nodes_loss_of_everything(rig_on, cluster):
    rig, writings = rig_on(redis_url=cluster.url), corpus(60, 20)
    rig.send([*writings[:600], b"garbage"])
    worker = rig.worker()
    rig.finish()
    assert all(node.client.keys("*:subject:*") for node in cluster.nodes)
    cluster.wipe(cluster.nodes[0])
    rig.finish()
    cluster.move_slot(SLOTS[0], cluster.nodes[1], halfway=lambda: rig.send(writings[600:]))
    rig.check(writings)
    assert worker.events("rebuild")
    wait_for(lambda: rig.status().skipped == {"bad_json": 1}, "the reject to be counted once")
    assert "holds" in rig.refusal("status", "--redis", cluster.url_for("", cluster.password, shards=6))
    assert "redis+cluster://" in rig.refusal("status", "--redis", cluster.nodes[0].url)


@pytest.mark.slow
def test_a_failover_that_loses_the_last_saves_and_an_erasure_loses_and_revives_nothing(rig_on, replicated):
    rig, writings = rig_on(redis_url=replicated.url), corpus(60, 60)
    rig.send([writing("ann", "tea", 0)])
    rig.send(writings)
    worker, primary = rig.slow_worker(), replicated.home(slot_of("ann"))
    wait_for(lambda: holds(primary, rig, "ann"), "her writing to be counted")

    def lose():
        rig.command("subject", "forget", "ann")
        rig.advance()

    promoted = replicated.fail_over(primary, meanwhile=lose)
    assert rig.unfinished() > 0
    rig.check(writings)
    assert worker.events("rebuild") and not worker.events("torn_shard")
    wait_for(lambda: not holds(promoted, rig, "ann"), "her to be erased again")
    assert replicated.password not in worker.log


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_commands_and_a_new_worker_that_start_as_a_primary_fails_wait_for_its_replica(rig_on, replicated, fault):
    rig, writings = rig_on(redis_url=replicated.url), corpus()
    rig.send(writings)
    rig.slow_worker()
    rig.advance(600)
    primary = replicated.nodes[0]
    name = next(one.subject for one in writings if replicated.home(slot_of(one.subject)) is primary)
    primary.kill() if fault == "kill" else replicated.freeze(primary)
    second, waiting = rig.worker(), rig.launch("status", "--wait")
    rig.check(writings, seconds=120)
    assert waiting.wait() == 0 and second.running and name in rig.command("subject", "show", name)
    if fault == "freeze":
        replicated.thaw(primary)
    replicated.heal()
    rig.send(more := [writing(name, "thunder", 400)])
    rig.check(writings + more)


@pytest.mark.slow
def test_a_node_that_goes_back_to_a_backup_has_only_its_own_subjects_counted_again(rig_on, cluster, tmp_path):
    rig, writings, node = rig_on(redis_url=cluster.url), corpus(), cluster.nodes[1]
    rig.send(writings[:1200])
    worker = rig.worker()
    rig.finish()
    shutil.copytree(node.folder / "appendonlydir", tmp_path / "backup")
    rig.send(writings[1200:])
    rig.finish()
    node.kill()
    shutil.copytree(tmp_path / "backup", node.folder / "appendonlydir", dirs_exist_ok=True)
    node.start()
    rig.check(writings)
    lost = [one for one in writings[1200:] if slot_of(one.subject) in SLOTS[4:8]]
    assert worker.metric("writings_total") == len(writings) + len(lost)


@pytest.mark.slow
def test_a_new_node_takes_over_shards_while_writings_flow_and_nothing_is_read_again(rig_on, cluster):
    rig, writings = rig_on(redis_url=cluster.url), corpus(60, 100)
    rig.send(writings[:600])
    worker = rig.slow_worker()
    rig.advance(300)
    rig.send(writings[600:4000])
    names = [name for name in {one.subject for one in writings} if slot_of(name) == SLOTS[5]]
    old, new, shows = cluster.home(SLOTS[5]), cluster.add_node(), []
    cluster.heal()
    wait_for(lambda: all(holds(old, rig, name) for name in names), "the shard's subjects")

    def pause():
        wait_for(lambda: worker.events("retry"), "the worker to meet the moving shard")
        # The command is sent on to a node that has no slots yet, and that its client does not know.
        shows.append(rig.launch("subject", "show", next(name for name in names if not holds(old, rig, name))))
        wait_for(lambda: refused(old, "hgetall") > 2, "it to ask again")

    cluster.move_slot(SLOTS[5], new, halfway=pause)
    assert shows[0].wait() == 0
    rig.advance()
    cluster.heal()
    rig.send(writings[4000:])
    cluster.rebalance()
    rig.check(writings)
    assert sum(cluster.home(slot) is new for slot in SLOTS) > 1
    assert worker.metric("writings_total") == len(writings) and not worker.events("rebuild")


@pytest.mark.slow
def test_a_node_that_loses_half_of_a_moving_shard_starts_a_rebuild(rig_on, cluster):
    rig, writings = rig_on(redis_url=cluster.url), corpus(120, 20)
    rig.send(writings)
    worker = rig.worker()
    rig.finish()
    source, destination = cluster.home(SLOTS[0]), cluster.nodes[2]

    def lose_what_has_arrived():
        wait_for(lambda: worker.events("resharding"), "the worker to notice")
        cluster.wipe(destination)
        destination.client.execute_command("CLUSTER", "SETSLOT", SLOTS[0], "IMPORTING", source.id)
        cluster.heal()

    cluster.move_slot(SLOTS[0], destination, halfway=lose_what_has_arrived)
    wait_for(lambda: worker.events("torn_shard"), "the worker to doubt the shard")
    wait_for(lambda: worker.metric("skipped_total", reason="repeat"), "the rebuild")
    wait_for(lambda: sum(len(node.client.keys("*:subject:*")) for node in cluster.nodes) == 120, "every subject")
    rig.check(writings)


@pytest.mark.slow
@pytest.mark.parametrize("failing", ["destination", "source"])
def test_a_shard_that_is_torn_while_no_worker_runs_is_rebuilt_by_the_next_and_only_once(rig_on, cluster, failing):
    rig, writings = rig_on(redis_url=cluster.url), corpus(120, 5)
    rig.send(writings)
    first = rig.worker()
    rig.finish()
    first.stop()
    source, destination = cluster.home(SLOTS[0]), cluster.nodes[2]

    def subjects():
        return sum(len(node.client.keys("*:subject:*")) for node in cluster.nodes)

    def fail():
        if failing == "destination":
            cluster.wipe(destination)
            destination.client.execute_command("CLUSTER", "SETSLOT", SLOTS[0], "IMPORTING", source.id)
        else:
            positions = source.client.keys(f"*{hash_tag(0, 12)}:partition:*")
            source.client.migrate("127.0.0.1", destination.public_port, positions, 0, 30_000, auth=cluster.password)
            cluster.wipe(source)
        cluster.heal()

    cluster.move_slot(SLOTS[0], destination, halfway=fail)
    assert subjects() < 120
    second = rig.worker()
    wait_for(lambda: subjects() == 120, "every subject")
    rig.check(writings)
    second.stop()
    assert len(second.events("torn_shard")) == 1

    source.stop()
    cluster.heal()
    third = rig.worker()
    rig.send(more := [writing("ann", "tea", 0)])
    rig.check(writings + more)
    assert not third.events("torn_shard") and not third.events("rebuild")


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_worker_that_has_saved_only_some_shards_leaves_the_rest_to_the_next(rig_on, cluster, number):
    rig, writings = rig_on(redis_url=cluster.url), corpus()
    rig.send(writings)
    first = rig.worker(faults=[partial(faults.signal_between_shards, number)])
    wait_for(lambda: not first.running or first.stopped, "the signal")
    by_shard = rig.with_store(positions_by_shard)
    assert len({sum(at.offset for at in positions.values()) for positions in by_shard}) > 1
    rig.worker()
    rig.finish()
    if number == signal.SIGSTOP:
        first.signal(signal.SIGCONT)
        wait_for(lambda: first.metric("conflicts_total"), "its saves to be refused")
    rig.check(writings)


async def positions_by_shard(store):
    return [await shard.positions(range(6)) for shard in store.shards]


@pytest.mark.slow
def test_every_node_is_checked_and_one_nodes_evictions_are_rebuilt(rig_on, replicated):
    rig, writings = rig_on(redis_url=replicated.url), corpus(300, 8)
    primary, replica = replicated.nodes[2].client, replicated.nodes[4]
    rig.send(writings)
    replica.client.config_set("appendonly", "no", "maxmemory", 2**30, "maxmemory-policy", "allkeys-lru")
    worker = rig.worker()
    rig.finish()
    problems = rig.status().problems
    assert [replica.address in problem for problem in problems] == [True, True]
    assert "appendonly" in problems[0] and "noeviction" in problems[1]
    wait_for(lambda: worker.events("redis_risk") == problems, "the worker to log them", 90)

    before = len(primary.keys("*:subject:*"))
    primary.config_set("maxmemory-policy", "volatile-lru")
    for squeeze in range(0, 4_000_000, 20_000):
        primary.config_set("maxmemory", primary.info()["used_memory"] - squeeze)
        if len(primary.keys("*:subject:*")) < before:
            break
    primary.config_set("maxmemory", 2**30)
    wait_for(lambda: f"{replicated.nodes[2].address} may evict" in worker.get("/readyz")[1], "the worker to notice")
    wait_for(lambda: worker.events("evicted"), "the rewind")
    primary.config_set("maxmemory-policy", "noeviction")
    rig.check(writings)


@pytest.mark.slow
def test_a_new_topic_moves_every_shards_positions(rig_on, cluster):
    rig, writings = rig_on(redis_url=cluster.url), corpus()
    rig.send(writings[:600])
    running = rig.worker()
    rig.finish()
    rig.recreate_topic(partitions=2)
    rig.send(writings[600:])
    assert running.wait() == 1 and "--new-topic" in rig.refusal("worker")
    rig.worker("--new-topic").wait_until_started()
    rig.check(writings)
