"""What Redis's servers say of themselves, and whether subjects are safe in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from agents.store.connections.single import Node


@dataclass(frozen=True)
class Server:
    """The one primary or, in a cluster, all of them. A *run* is the id that a server has until it is restarted."""

    used_bytes: int  # of the fullest
    limit_bytes: int  # of the same one; 0 if it has no limit
    refusal: str | None  # why no worker may use it as it is now set up
    evictions: frozenset[bytes]  # for each run that has evicted keys, its id and how many
    evictions_handled: frozenset[bytes]  # the same, as it was at the last rebuild
    handovers: Mapping[str, int]  # for each run, how many times it has sent keys to another node or taken some in
    homes: tuple[str | None, ...]  # in a cluster, the run that has each shard
    resharding: bool  # whether a shard is on its way to another node

    @property
    def runs(self) -> frozenset[str]:
        return frozenset(self.handovers)

    @property
    def has_lost_keys(self) -> bool:
        """Whether it has evicted keys that no rebuild has made up for."""
        return not self.evictions <= self.evictions_handled


class Sighting(Struct, frozen=True):
    """A cluster as a worker last saw it, for the next worker to compare with."""

    handovers: Mapping[str, int]  # as in `Server`
    unsettled: bool  # whether a shard was being moved, or had just been


def describe_server(primaries: Sequence[Node], slots: Sequence[int], evictions_handled: bytes | None) -> Server:
    """`slots` are the shards', and empty unless the URL is a cluster's."""
    refusals = [may_evict(node.address, node.info) for node in primaries]
    if not slots and primaries[0].info.get("cluster_enabled"):
        refusals.insert(0, is_a_cluster(primaries[0].address))
    memory = [(node.info["used_memory"], node.info.get("maxmemory", 0)) for node in primaries]
    return Server(
        *max(memory, key=lambda one: (one[1] and one[0] / one[1], one[0])),
        refusal=next(filter(None, refusals), None),
        evictions=frozenset(
            f"{_run(node)}:{evicted}".encode() for node in primaries if (evicted := node.info.get("evicted_keys"))
        ),
        evictions_handled=frozenset((evictions_handled or b"").split()),
        handovers={_run(node): _handovers(node) for node in primaries},
        homes=tuple(next((_run(node) for node in primaries if node.serves(slot)), None) for slot in slots),
        resharding=any(node.leaving.intersection(slots) for node in primaries),
    )


def may_evict(address: str, info: Mapping[str, Any]) -> str | None:
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        return f"Redis at {address} may evict subjects: set maxmemory-policy noeviction"
    return None


def may_not_persist(address: str, info: Mapping[str, Any]) -> str | None:
    """A hosted Redis that says nothing of its files gets the benefit of the doubt."""
    if info.get("aof_enabled") == 0:
        return f"Redis at {address} loses subjects if it restarts: set appendonly yes"
    if "err" in (info.get("aof_last_write_status"), info.get("aof_last_bgrewrite_status")):
        return f"Redis at {address} cannot write its append-only file: see its log"
    return None


def is_a_cluster(address: str) -> str:
    return f"Redis at {address} is a cluster: start its URL with redis+cluster://, or rediss+cluster:// for TLS"


def _run(node: Node) -> str:
    return str(node.info.get("run_id"))


def _handovers(node: Node) -> int:
    return sum(node.info.get(f"cmdstat_{command}", {}).get("calls", 0) for command in ("migrate", "restore-asking"))
