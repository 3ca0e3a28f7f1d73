from streams.kafka import clients
from streams.kafka.offsets import describe_writings
from streams.kafka.topics import ensure_topics


def test_the_lag_is_still_read_after_the_groups_coordinator_has_moved(kafka):
    ensure_topics(kafka, only="writings")
    with clients.admin(kafka) as admin:
        before = describe_writings(admin, kafka)
        # With one broker it cannot move, so the client is made to remember a broker that has gone.
        remembered = admin._manager.cluster._coordinators
        (key,) = remembered
        remembered[key] = 99
        assert describe_writings(admin, kafka) == before
