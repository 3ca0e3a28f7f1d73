from streams.kafka import clients
from streams.kafka.offsets import describe_writings, ends
from streams.kafka.topics import ensure_topics
from tests.brokers import publish


def test_the_lag_is_still_read_after_the_groups_coordinator_has_moved(kafka):
    ensure_topics(kafka, only="writings")
    with clients.admin(kafka) as admin:
        before = describe_writings(admin, kafka)
        # With one broker it cannot move, so the client is made to remember a broker that has gone.
        remembered = admin._manager.cluster._coordinators
        (key,) = remembered
        remembered[key] = 99
        assert describe_writings(admin, kafka) == before


def test_a_consumer_that_knows_an_old_leader_gets_the_true_end_and_reads_on_from_the_new_one(kafka):
    publish(kafka, b"one")
    with clients.consumer(kafka, auto_offset_reset="earliest") as consumer:
        (partition,) = clients.partitions(consumer, kafka.topic("alerts"))
        # With one broker the leader cannot change, so the client is made to remember another.
        remembered = consumer._cluster._partitions[partition.topic][0]
        remembered.leader_id, remembered.leader_epoch = 99, -1
        assert ends(consumer, partition.topic) == {partition: 1}
        assert consumer._cluster.leader_for_partition(partition) == 1
