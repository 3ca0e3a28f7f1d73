"""A connection to a Redis Cluster. redis-py's client follows redirections and failovers."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from redis.asyncio.cluster import ClusterNode, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import ConstantBackoff
from redis.crc import REDIS_CLUSTER_HASH_SLOTS
from redis.exceptions import AuthenticationError, ClusterError, RedisClusterException, TryAgainError

from agents.errors import WorkerError
from agents.store.connections.single import FAILOVER_SECONDS, TIMEOUTS, Connection, Node

# Python would otherwise print the client's lines about an outage among a command's own.
logging.getLogger("redis").addHandler(logging.NullHandler())


class ClusterConnection(Connection):
    patience = FAILOVER_SECONDS

    def __init__(self, seeds: list[tuple[str, int]], address: str, shards: int, options: dict[str, Any]) -> None:
        # Every shard may be on one node, and have a batch and a seek under way.
        options = {**TIMEOUTS, "max_connections": 100 + 2 * shards, **options}
        client = RedisCluster(
            startup_nodes=[ClusterNode(host, port) for host, port in seeds],
            # The seeds' names stay good when every node's IP address has changed. Known nodes are asked as well.
            dynamic_startup_nodes=False,
            # Once, so that a worker hears of an outage and reports it. `call` and the worker do the waiting.
            retry=Retry(ConstantBackoff(0.05), 1),
            **options,
        )
        super().__init__(client, address)
        self.shards = shards

    async def open(self) -> None:
        await self.call(self._find_nodes)

    async def primaries(self) -> list[Node]:
        nodes = await self._describe_primaries()
        # The client hears of a new node only when a key that it asks for is there, and of a gone one never.
        if not _cover_every_slot(nodes):
            await self.client.nodes_manager.initialize()
            # The other nodes may not have heard yet that one has stepped down.
            nodes = [node for node in await self._describe_primaries() if node.slots]
        if not nodes:
            raise TryAgainError("no known node serves any slot")
        return nodes

    async def replicas(self) -> dict[str, Callable[[], Awaitable[dict[str, Any]]]]:
        await self.client.nodes_manager.initialize()
        return {node.name: partial(node.execute_command, "INFO") for node in self.client.get_replicas()}

    async def _find_nodes(self) -> None:
        try:
            await self.client.initialize()
        except RedisClusterException as error:
            if isinstance(error.__cause__, AuthenticationError):
                raise error.__cause__ from None
            cause = error.__cause__ or error
            raise WorkerError(f"cannot use Redis at {self.address} as a cluster: {cause}") from None

    async def _describe_primaries(self) -> list[Node]:
        try:
            return await asyncio.gather(*map(_describe, self.client.get_primaries()))
        except Exception:
            await self.client.nodes_manager.initialize()
            raise

    async def _send(self, command: Callable[..., Awaitable[Any]], *arguments: Any, **options: Any) -> Any:
        try:
            try:
                return await command(*arguments, **options)
            except AttributeError as error:
                # redis-py follows an ASK only to a node that it knows to have slots, and otherwise trips over None.
                if error.obj is not None:
                    raise
                await self.client.nodes_manager.initialize()
                raise TryAgainError("a shard is moving to a new node") from None
        except ClusterError as error:
            # The client says "TTL exhausted" when it has been told too many times to try again.
            raise TryAgainError("a shard is moving to another node") if type(error) is ClusterError else error from None
        except RedisClusterException as error:
            raise ClusterError(str(error)) from None  # The client's own is no `RedisError`.


async def _describe(node: ClusterNode) -> Node:
    """By the node's own account, since only it knows which slots it is handing over."""
    members = await node.execute_command("CLUSTER NODES")
    info = await node.execute_command("INFO", "default", "commandstats")
    own = next(member for member in members.values() if "myself" in member["flags"])
    slots = tuple(range(int(ends[0]), int(ends[-1]) + 1) for ends in own["slots"])
    leaving = frozenset(int(move["slot"]) for move in own["migrations"] if move["state"] == "migrating")
    return Node(node.name, info, slots, leaving)


def _cover_every_slot(nodes: list[Node]) -> bool:
    served = [sum(map(len, node.slots)) for node in nodes]
    return all(served) and sum(served) == REDIS_CLUSTER_HASH_SLOTS
