"""Telling a topic from a later one of the same name.

A topic's identity is CLUSTER_ID/TOPIC_ID. Before Kafka 2.8 topics have no ids. An upgrade gives them one, and while it
rolls, some brokers report that id and others none. So compare identities with `same_topic`, and never with `==`.
"""

NO_ID = "None"  # as stored records spell it


def same_topic(one: str, other: str) -> bool:
    """Takes two identities, or two bare topic ids. A missing id matches any in its cluster."""
    if one == other:
        return True
    (cluster, _, id), (other_cluster, _, other_id) = one.rpartition("/"), other.rpartition("/")
    return cluster == other_cluster and NO_ID in (id, other_id)


def with_id(known: str, seen: str) -> str:
    """`known`, or else `seen` if that is the same topic and has the id that `known` lacks."""
    return seen if known.endswith(NO_ID) and same_topic(known, seen) else known
