"""A connection to a single Redis, which is also the interface of the other two."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import AuthenticationError, ClusterError, ReadOnlyError, TryAgainError
from redis.exceptions import ConnectionError as Unreachable
from redis.exceptions import TimeoutError as Silent
from tenacity import AsyncRetrying, retry_if_exception, stop_after_delay, wait_fixed

TIMEOUTS: dict[str, Any] = {"socket_connect_timeout": 5, "socket_timeout": 10}
# Longer than a failover takes by default: a cluster waits 15 s for a silent node, and Sentinel 30 s.
FAILOVER_SECONDS = 60


@dataclass(frozen=True)
class Node:
    """What one server says of itself. `info` is its answer to INFO."""

    address: str
    info: dict[str, Any]
    slots: tuple[range, ...] = ()  # those that it serves, in a cluster
    leaving: frozenset[int] = frozenset()  # those of them that it is handing to another node, key by key

    def serves(self, slot: int) -> bool:
        return any(slot in slots for slots in self.slots)


class Connection:
    """`client` takes commands on keys, wherever they are. Send each through `call`.

    `address` is fit for a message, unlike the URL, which may hold a password. `patience` is for how many seconds `call`
    waits for a failover. `shards` is None outside a cluster, where there is one and its keys need no hash tag.
    """

    patience: float = 0
    shards: int | None = None

    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address

    async def open(self) -> None:
        """Raises at once for what no failover would mend, such as a wrong address."""

    async def close(self) -> None:
        await self.client.aclose()

    async def call(self, command: Callable[..., Awaitable[Any]], *arguments: Any, **options: Any) -> Any:
        """The command's result. It may be sent more than once. Raises `RedisError`."""
        if not self.patience:
            return await self._send(command, *arguments, **options)
        stop = stop_after_delay(self.patience)
        patiently = AsyncRetrying(retry=retry_if_exception(_may_pass), stop=stop, wait=wait_fixed(0.25), reraise=True)
        return await patiently(self._send, command, *arguments, **options)

    async def primaries(self) -> list[Node]:
        """Every server that takes writes."""
        return [Node(self.address, await self.client.info())]

    async def replicas(self) -> dict[str, Callable[[], Awaitable[dict[str, Any]]]]:
        """By address, how to ask for the INFO of each server that a failover could promote."""
        return {}

    async def _send(self, command: Callable[..., Awaitable[Any]], *arguments: Any, **options: Any) -> Any:
        return await command(*arguments, **options)


def connect_to_single(url: str) -> Connection:
    # After a failover behind one address the old primary refuses writes, and only a new connection finds the new one.
    client = Redis.from_url(url, **TIMEOUTS, retry_on_error=[ReadOnlyError])
    # A misspelt option in the URL raises only when a connection is made.
    client.connection_pool.make_connection()  # type: ignore[no-untyped-call]
    settings = client.connection_pool.connection_kwargs
    address = settings.get("path") or f"{settings.get('host', 'localhost')}:{settings.get('port', 6379)}"
    return Connection(client, address)


def _may_pass(error: BaseException) -> bool:
    passing = (Unreachable, Silent, ClusterError, TryAgainError, ReadOnlyError)
    return isinstance(error, passing) and not isinstance(error, AuthenticationError)
