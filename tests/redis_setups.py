"""A Redis Cluster and a Redis that Sentinels watch, on loopback, with the faults that a test can give them."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress
from urllib.parse import urlencode

import trustme
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from moodstream.services.programs import find_program
from moodstream.services.redis import RedisServer
from moodstream.services.server import Server, free_ports, new_password, running_in, write_private
from tests.commands import eventually

SLOTS = 16384
_FAILURE_MS = 2000  # after which a silent node counts as failed


class _Setup(ExitStack):
    """Each of `nodes` is a `RedisServer`, with a `client` to it alone and the `address` that the product dials.

    With `tls` that address takes only TLS, and so do the links between nodes.
    """

    def __init__(self, folder, tls):
        super().__init__()
        self.folder, self.password, self.nodes, self._tls, self._query = folder, new_password(), [], {}, {}
        folder.mkdir(parents=True, exist_ok=True)
        if tls:
            authority, certificate = trustme.CA(), folder / "server.pem"
            authority.cert_pem.write_to_path(folder / "ca.pem")
            authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
            self._query = {"ssl_ca_certs": folder / "ca.pem"}
            self._tls = {
                "tls-cert-file": f'"{certificate}"',
                "tls-key-file": f'"{certificate}"',
                "tls-ca-cert-file": f'"{folder / "ca.pem"}"',
                "tls-auth-clients": "no",
                "tls-replication": "yes",
            }

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    @property
    def url(self):
        return self.url_for("", self.password)

    def running(self):
        return [node for node in self.nodes if running_in(node.folder)]

    def primaries(self):
        return [node for node in self.running() if node.client.info()["role"] == "master"]

    def replicas_of(self, primary):
        return [node for node in self.running() if node.client.info().get("master_port") == primary.public_port]

    def freeze(self, node):
        running_in(node.folder).send_signal(signal.SIGSTOP)

    def thaw(self, node):
        running_in(node.folder).send_signal(signal.SIGCONT)

    def wipe(self, node):
        """It restarts with nothing."""
        node.kill()
        shutil.rmtree(node.folder / "appendonlydir")
        node.start()

    def fail_over(self, primary, meanwhile=lambda: None):
        """Kills it, and returns once its replica has taken over, without anything written `meanwhile`."""
        (replica,) = self.replicas_of(primary)
        written = primary.client.info()["master_repl_offset"]
        eventually(lambda: replica.client.info()["master_repl_offset"] >= written)
        replica.client.config_set("masterauth", "wrong")
        primary.client.client_kill_filter(_type="replica")
        meanwhile()
        primary.kill()
        replica.client.config_set("masterauth", self.password)
        eventually(lambda: replica.client.info()["role"] == "master")
        return replica

    def _start_node(self, settings):
        port, tls_port, bus_port = free_ports(3)
        lines = {"masterauth": self.password, "repl-diskless-sync-delay": 0, "cluster-port": bus_port, **settings}
        # A cluster lists a replica only once something has reached it.
        lines["repl-ping-replica-period"] = 1
        lines |= self._tls and {**self._tls, "tls-port": tls_port}
        node = self.enter_context(RedisServer(self.folder / f"node-{len(self.nodes)}", port, self.password, lines))
        node.public_port, node.bus_port = tls_port if self._tls else port, bus_port
        node.address, node.client = f"127.0.0.1:{node.public_port}", self._client(port)
        self.nodes.append(node)
        return node

    def _client(self, port):
        client = Redis("127.0.0.1", port, password=self.password, socket_timeout=30, retry=Retry(NoBackoff(), 1))
        return self.enter_context(client)

    def _url(self, kind, user, password, servers, path, query):
        addresses, query = ",".join(server.address for server in servers), urlencode(self._query | query)
        return f"redis{'s' * bool(self._tls)}+{kind}://{user}:{password}@{addresses}{path}{'?' * bool(query)}{query}"

    def _replicas_are_in_step(self):
        return all(node.client.info().get("master_link_status", "up") == "up" for node in self.nodes)


class Cluster(_Setup):
    """Three primaries, each with a replica if `replicated`."""

    def __init__(self, folder, replicated=False, tls=False):
        super().__init__(folder, tls)
        self._replicated = replicated

    def url_for(self, user, password, **query):
        return self._url("cluster", user, password, self.nodes[:3], "", query)

    def add_node(self):
        """A primary with no slots."""
        node = self._start_node(
            {
                "cluster-enabled": "yes",
                "cluster-node-timeout": _FAILURE_MS if self._replicated else 15_000,
                "cluster-replica-validity-factor": 0,
                "cluster-allow-replica-migration": "no",
                "tls-cluster": "yes" if self._tls else "no",
            }
        )
        node.id = node.client.execute_command("CLUSTER", "MYID").decode()
        node.client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", len(self.nodes))
        for other in self.nodes[:-1]:
            node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", other.public_port, other.bus_port)
        eventually(lambda: all(other.id in _members(one) for one in self.nodes for other in self.nodes))
        return node

    def home(self, slot):
        """The primary that serves it."""
        for node in self.primaries():
            (own,) = (line.split() for line in _members(node).splitlines() if "myself" in line)
            ranges = (text.split("-") for text in own[8:] if not text.startswith("["))
            if any(int(ends[0]) <= slot <= int(ends[-1]) for ends in ranges):
                return node
        raise AssertionError(f"no node serves slot {slot}")

    def move_slot(self, slot, destination, halfway=lambda: None):
        """Key by key, as Redis before 8.4 must. Subjects go first, and `halfway` is called once half of them have."""
        source = self.home(slot)
        destination.client.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
        source.client.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", destination.id)

        def keys():
            return source.client.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 10**6)

        def hand_over(some):
            if some:
                source.client.migrate("127.0.0.1", destination.public_port, some, 0, 30_000, auth=self.password)

        hand_over([key for key in keys() if b":subject:" in key][::2])
        halfway()
        hand_over(keys())
        for node in (destination, *self.primaries()):
            node.client.execute_command("CLUSTER", "SETSLOT", slot, "NODE", destination.id)

    def rebalance(self):
        """With Redis's own tool, which gives new nodes their share."""
        tool = [find_program("redis-server").with_name("redis-cli"), "--cluster", "rebalance", self.nodes[0].address]
        environ = os.environ | {"REDISCLI_AUTH": self.password}
        subprocess.run([*tool, "--cluster-use-empty-masters"], env=environ, check=True, capture_output=True)

    def heal(self):
        """Starts what is not running, and returns once the cluster is whole."""
        for node in self.nodes:
            if not running_in(node.folder):
                node.start()

        def whole():
            states = (node.client.execute_command("CLUSTER", "INFO") for node in self.nodes)
            agreed = {repr(sorted(_ranges(node))) for node in self.nodes}
            failures = any("fail" in _members(node) or not self._knows_the_replicas(node) for node in self.nodes)
            return all(b"cluster_state:ok" in state for state in states) and len(agreed) == 1 and not failures

        eventually(lambda: whole() and self._replicas_are_in_step())

    def _knows_the_replicas(self, node):
        ranges = node.client.execute_command("CLUSTER", "SLOTS")
        return all(len(replicas) == self._replicated for _, _, _, *replicas in ranges)

    def _start(self):
        primaries = [self.add_node() for _ in range(3)]
        for number, node in enumerate(primaries):
            first, end = number * SLOTS // 3, (number + 1) * SLOTS // 3
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", first, end - 1)
        for primary in primaries if self._replicated else ():
            self.add_node().client.execute_command("CLUSTER", "REPLICATE", primary.id)
        self.heal()


class Sentinels(_Setup):
    """A primary, a replica and three `sentinels`, which call the primary `main`."""

    def __init__(self, folder, tls=False):
        super().__init__(folder, tls)
        self.sentinels = []

    def url_for(self, user, password, **query):
        return self._url(
            "sentinel", user, password, self.sentinels, "/main", {"sentinel_password": self.password} | query
        )

    def primary(self):
        """The one that the Sentinels agree on."""

        def agreed():
            ports = {one.client.sentinel_master("main")["port"] for one in self.sentinels if running_in(one.folder)}
            return len(ports) == 1 and next(node for node in self.nodes if node.public_port in ports)

        return eventually(agreed)

    def heal(self):
        """Starts what is not running, and returns once the Sentinels could fail over again."""
        for server in (*self.sentinels, *self.nodes):
            if not running_in(server.folder):
                server.start()

        def ready(sentinel):
            primary, replicas = sentinel.client.sentinel_master("main"), sentinel.client.sentinel_slaves("main")
            following = [one["flags"] == "slave" and one["master-link-status"] == "ok" for one in replicas]
            return primary["flags"] == "master" and primary["num-other-sentinels"] == 2 and following == [True]

        eventually(lambda: all(map(ready, self.sentinels)) and len(self.primaries()) == 1)
        eventually(self._replicas_are_in_step)

    def _start(self):
        primary = self._start_node({})
        self._start_node({"replicaof": f"127.0.0.1 {primary.public_port}"})
        eventually(self._replicas_are_in_step)
        for _ in range(3):
            self._start_sentinel(primary)
        self.heal()

    def _start_sentinel(self, primary):
        port, tls_port = free_ports(2)
        client = self._client(port)

        def answers():
            with suppress(RedisError):
                return client.ping()

        command = [find_program("redis-server"), "sentinel.conf", "--sentinel"]
        sentinel = Server("Sentinel", command, self.folder / f"sentinel-{len(self.sentinels)}", answers)
        lines = {
            "bind": "127.0.0.1",
            "port": port,
            "requirepass": self.password,
            **(self._tls and {**self._tls, "tls-port": tls_port}),
            "sentinel monitor main": f"127.0.0.1 {primary.public_port} 2",
            "sentinel auth-pass main": self.password,
            "sentinel down-after-milliseconds main": _FAILURE_MS,
            "sentinel failover-timeout main": 2 * _FAILURE_MS,
        }
        write_private(sentinel.folder / "sentinel.conf", "".join(f"{name} {value}\n" for name, value in lines.items()))
        sentinel.client, sentinel.address = client, f"127.0.0.1:{tls_port if self._tls else port}"
        self.sentinels.append(self.enter_context(sentinel))


def _members(node):
    return node.client.execute_command("CLUSTER", "NODES").decode()


def _ranges(node):
    """Each range of slots, with the id of its primary."""
    return [(first, last, primary[2]) for first, last, primary, *_ in node.client.execute_command("CLUSTER", "SLOTS")]
