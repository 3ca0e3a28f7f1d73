"""What the Redis server says of itself, and whether subjects are safe in it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Server:
    address: str
    used_bytes: int
    limit_bytes: int  # 0 if it has no limit
    refusal: str | None  # why no worker may use it as it is now set up
    evictions: bytes  # how many keys this run of the server has evicted, with that run's id; empty if none
    evictions_handled: bytes  # the same, as it was at the last rebuild

    @property
    def has_lost_keys(self) -> bool:
        """Whether it has evicted keys that no rebuild has made up for."""
        return self.evictions not in (b"", self.evictions_handled)


def describe_server(address: str, info: Mapping[str, Any], evictions_handled: bytes | None) -> Server:
    """`info` is the answer to Redis's INFO."""
    refusal = None
    if info.get("cluster_enabled"):
        refusal = f"Redis at {address} is a cluster, but a save spans keys: use a single primary"
    elif info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        refusal = f"Redis at {address} may evict subjects: set maxmemory-policy noeviction"
    evictions = f"{info.get('run_id')}:{info['evicted_keys']}".encode() if info.get("evicted_keys") else b""
    return Server(address, info["used_memory"], info.get("maxmemory", 0), refusal, evictions, evictions_handled or b"")
