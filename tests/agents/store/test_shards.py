"""Shards: where they lie, how a batch and a position divide between them, and when a moved one is in doubt."""

import random
from collections import Counter

import pytest
from redis.crc import key_slot

from agents.errors import WorkerError
from agents.store.connections.single import Node
from agents.store.connections.urls import connect
from agents.store.positions import Position, belong_to_another_topic, merge_positions
from agents.store.server import describe_server
from agents.store.shards import hash_tag, shard_number
from agents.worker.batch import Arrival, Batch, Rejected
from agents.worker.sharding import ReshardingWatch, split_by_shard
from streams.kafka.control import subject_digest
from streams.records import Writing


def test_the_places_of_subjects_and_shards_are_those_that_stored_state_relies_on():
    assert [shard_number(digest * 4, 12) for digest in ("00000000", "0000000d", "ffffffff")] == [0, 1, 3]
    assert [hash_tag(number, 12) for number in (0, 3, 11)] == ["{0of12.7}", "{3of12.43}", "{11of12.3}"]


@pytest.mark.parametrize(("shards", "nodes"), [(12, 3), (12, 4), (12, 6), (24, 8), (256, 16)])
def test_nodes_with_equal_ranges_of_slots_get_equal_numbers_of_shards(shards, nodes):
    homes = Counter(key_slot(hash_tag(number, shards).encode()) * nodes // 16384 for number in range(shards))
    assert homes == dict.fromkeys(range(nodes), shards // nodes)


@pytest.mark.parametrize("seed", range(5))
def test_each_record_is_in_one_part_in_order_and_stays_there_if_the_scorer_rejects_it(seed):
    chance = random.Random(seed)
    batch, shards = Batch({0: range(301)}, None), chance.randint(2, 30)
    for offset in range(300):
        writing = Writing(f"person-{chance.randrange(40)}", "tea", str(offset), deleted=chance.random() < 0.1)
        batch.add(Arrival(0, offset, 1, 0, writing, subject_digest(writing.subject), b""))
    batch.add(Rejected(0, 300, 1, None))

    def offsets():
        parts = split_by_shard(batch, shards)
        assert all(part.spans == batch.spans for part in parts)
        for number, part in enumerate(parts):
            assert part.arrivals == [one for one in batch.arrivals if shard_number(one.digest, shards) == number]
        return [sorted(one.offset for one in (*part.arrivals, *part.deletions, *part.rejected)) for part in parts]

    before = offsets()
    assert sorted(offset for part in before for offset in part) == list(range(301))
    for one in chance.sample(batch.arrivals, 20):
        batch.reject_unscorable(one, "the scorer raised")
    assert offsets() == before


def test_a_partition_is_counted_as_far_as_its_last_shard_and_its_lost_records_count_once():
    ahead = Position(b"1", "cluster/id", 90, skipped={"erased": 1, "lost": 5})
    behind = Position(b"2", "cluster/None", 40, skipped={"erased": 2, "lost": 7})
    merged = merge_positions([behind, ahead])
    assert (merged.topic, merged.offset, merged.skipped) == ("cluster/id", 40, {"erased": 3, "lost": 7})
    assert merge_positions([ahead, Position()]).offset == 0
    halfway = {0: merge_positions([ahead, Position(b"3", "cluster/new")])}
    assert belong_to_another_topic(halfway, "cluster/id") and belong_to_another_topic(halfway, "cluster/new")


def cluster(homes, moving=False, idle="", sent=""):
    """Each letter of `homes` is the run that has that shard. `idle` are primaries with none. `sent` have sent keys."""
    slots = {run: tuple(range(n, n + 1) for n, home in enumerate(homes) if home == run) for run in homes + idle}
    leaving = frozenset([0] if moving else [])
    nodes = [
        Node(run, {"run_id": run, "used_memory": 1, "cmdstat_migrate": {"calls": sent.count(run)}}, own, leaving)
        for run, own in slots.items()
    ]
    return describe_server(nodes, range(len(homes)), None)


@pytest.mark.parametrize(
    ("looks", "in_doubt"),
    [
        pytest.param({0: cluster("ab"), 20: cluster("xb")}, False, id="a failover"),
        pytest.param({0: cluster("aab"), 1: cluster("aab", True), 2: cluster("cab")}, False, id="a node added"),
        pytest.param({0: cluster("abc"), 1: cluster("bbc")}, False, id="a node removed"),
        pytest.param(
            {0: cluster("aab"), 1: cluster("bab"), 30: cluster("bab"), 31: cluster("xax")},
            False,
            id="a failover long after a move",
        ),
        pytest.param({0: cluster("ab", True), 60: cluster("xb")}, True, id="the source fails"),
        pytest.param({0: cluster("aab"), 1: cluster("bab"), 60: cluster("xax")}, True, id="the destination fails"),
        pytest.param({0: cluster("aab"), 60: cluster("xax")}, True, id="both between two looks"),
    ],
)
def test_only_a_failure_close_to_a_resharding_starts_a_rebuild(looks, in_doubt):
    watch = ReshardingWatch()
    for now, server in looks.items():
        watch.observe(server, now)
    assert watch.may_have_lost_keys is in_doubt


@pytest.mark.parametrize(
    ("last", "next", "in_doubt"),
    [
        pytest.param(cluster("ab", sent="a"), cluster("ax", sent="a"), False, id="a failover after an old move"),
        pytest.param(cluster("ab", sent="a"), cluster("xy", sent="x"), False, id="every node restarted"),
        pytest.param(cluster("aab"), cluster("bab", sent="a"), False, id="a move and no failure"),
        pytest.param(cluster("aab"), cluster("xax", sent="a"), True, id="a move whose destination failed"),
        pytest.param(cluster("ab"), cluster("ax", sent="a"), True, id="the same, and the move given up"),
        pytest.param(cluster("ab", True), cluster("xy"), True, id="a failure in a move that was under way"),
        pytest.param(cluster("aab"), cluster("cxb"), True, id="a node added, and the source failed"),
        pytest.param(cluster("abc"), cluster("xxc"), True, id="a node removed, and the destination failed"),
    ],
)
def test_a_starting_worker_judges_what_happened_while_none_watched(last, next, in_doubt):
    stopped, started = ReshardingWatch(), ReshardingWatch()
    stopped.observe(last, 0)
    started.catch_up(stopped.sighting, next)
    assert started.may_have_lost_keys is in_doubt


def test_the_memory_shown_is_that_of_the_node_nearest_its_limit():
    sizes = {"a": (900, 0), "b": (500, 1000), "c": (90, 100)}
    nodes = [
        Node(name, {"used_memory": used, "maxmemory": limit, "maxmemory_policy": "noeviction"})
        for name, (used, limit) in sizes.items()
    ]
    server = describe_server(nodes, [0], None)
    assert (server.used_bytes, server.limit_bytes, server.refusal) == (90, 100, None)


@pytest.mark.parametrize(
    ("url", "address", "shards"),
    [
        ("redis+cluster://one", "one:6379", 12),
        ("rediss+cluster://me:a%2Cb%40@one:1, two:2/0?shards=24", "one:1,two:2", 24),
        ("redis+sentinel://:sesame@one,two:2/main/3?sentinel_password=x", "one:26379,two:2/main", None),
    ],
)
def test_a_url_names_several_servers(url, address, shards):
    connection = connect(url, "the URL")
    assert (connection.address, connection.shards) == (address, shards)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis+cluster://:sesame@one?shards=0", "from 1 to 256"),
        ("redis+cluster://:sesame@one?shards=many", "from 1 to 256"),
        ("redis+cluster://:sesame@one/2", "only number 0"),
        ("redis+cluster://:sesame@one?shard=3", "not a valid URL"),
        ("redis+cluster://:sesame/x@one", "not a valid URL"),
        ("redis+cluster://:sesame@one:port", "not a valid URL"),
        ("redis+sentinel://:sesame@one", "such as /mymaster"),
        ("redis+sentinel://:sesame@one/main?shards=3", "not a valid URL"),
    ],
)
def test_a_wrong_url_is_refused_without_its_password(url, cause):
    with pytest.raises(WorkerError, match=cause) as refusal:
        connect(url, "the URL")
    assert "sesame" not in str(refusal.value)
