"""The upgrade of Kafka that first gives topics their ids."""

from functools import partial

from streams.kafka import offsets
from streams.kafka.identity import NO_ID
from tests.agents.launcher import wait_for
from tests.agents.rig import writing


def no_ids_while(file):
    """What a broker before 2.8 reports."""
    real_id = offsets._id

    def reported(described):
        if file.exists():
            return NO_ID
        file.with_suffix(".seen").touch()
        return real_id(described)

    offsets._id = reported


def test_positions_and_erasures_outlast_the_upgrade(rig, tmp_path):
    (old := tmp_path / "old").touch()
    faults = [partial(no_ids_while, old)]
    rig.send([writing(name, "tea", 0) for name in ("ann", "bob")])
    running = rig.worker(faults=faults)
    rig.finish()
    assert rig.launch("subject", "forget", "ann", faults=faults).wait() == 0
    old.unlink()
    wait_for(lambda: not running.running or old.with_suffix(".seen").exists(), "the worker to see an id")
    rig.send([writing("bob", "tea", 1)])
    rig.finish()
    running.stop()
    rig.worker().wait_until_started()
    rig.lose_redis()
    rig.send([writing("ann", "tea", 1)])
    rig.finish()
    assert (rig.subject("ann").writings_seen, rig.subject("bob").writings_seen) == (1, 2)
