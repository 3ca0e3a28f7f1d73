"""Three brokers on loopback, which survive the loss of any one, and the faults that a test can give them."""

import signal
from contextlib import ExitStack, suppress

from kafka.errors import KafkaError

from moodstream.services.kafka import KafkaServer, new_cluster_id
from moodstream.services.server import free_ports, running_in
from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka
from tests.commands import eventually

_SETTINGS = {
    "default.replication.factor": "3",
    "min.insync.replicas": "2",
    "offsets.topic.replication.factor": "3",
    "transaction.state.log.replication.factor": "3",
    "transaction.state.log.min.isr": "2",
    # Kafka's own defaults, so that it takes as long as in production to give up on a frozen broker.
    "broker.session.timeout.ms": "9000",
    "broker.heartbeat.interval.ms": "2000",
}


class KafkaCluster(ExitStack):
    """`nodes` are `KafkaServer`s by broker id, each a controller too. `stop`, `kill` and `start` them as any other."""

    def __init__(self, folder):
        super().__init__()
        free, cluster_id = free_ports(6), new_cluster_id()
        ports = {id: (free[id - 1], free[id + 2]) for id in (1, 2, 3)}
        voters = ",".join(f"{id}@127.0.0.1:{controller}" for id, (_, controller) in ports.items())
        settings = _SETTINGS | {"controller.quorum.voters": voters}
        self.nodes = {
            id: KafkaServer(
                folder / f"kafka-{id}", pair, settings | {"node.id": id}, cluster_id=cluster_id, heap_mb=192
            )
            for id, pair in ports.items()
        }
        self.brokers = ",".join(node.brokers for node in self.nodes.values())

    def __enter__(self):
        with ExitStack() as started:
            for node in self.nodes.values():
                started.callback(node.kill)
            self.heal()
            self.push(started.pop_all())
        return self

    def freeze(self, id):
        """The broker keeps its connections and takes new ones, and answers on none."""
        running_in(self.nodes[id].folder).send_signal(signal.SIGSTOP)

    def thaw(self, id):
        running_in(self.nodes[id].folder).send_signal(signal.SIGCONT)

    def heal(self):
        """Thaws or starts every broker, and returns once every partition has all three replicas in sync."""
        # All at once, since none opens its port without a quorum.
        for node in self.nodes.values():
            if process := running_in(node.folder):
                process.send_signal(signal.SIGCONT)
            else:
                node.launch()
        for node in self.nodes.values():
            node.wait_until_ready()
        for node in self.nodes.values():
            eventually(lambda node=node: _looks_whole_from(node), 180)

    def leader(self, topic, partition=0):
        """The id of the broker that leads it."""
        with clients.admin(Kafka(self.brokers)) as admin:
            (described,) = admin.describe_topics([topic])
        return next(one["leader_id"] for one in described["partitions"] if one["partition_index"] == partition)


def _looks_whole_from(node):
    with suppress(StreamError, KafkaError), clients.admin(node.connection) as admin:
        in_sync = [len(one["isr_nodes"]) for topic in admin.describe_topics() for one in topic["partitions"]]
        live = [broker for broker in admin.describe_cluster()["brokers"] if not broker["is_fenced"]]
        return len(live) == 3 and all(count == 3 for count in in_sync)
    return False
