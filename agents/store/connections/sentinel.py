"""A connection to whichever server the Sentinels name as the primary."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import MasterNotFoundError, Sentinel
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, RedisError

from agents.errors import WorkerError
from agents.store.connections.single import FAILOVER_SECONDS, TIMEOUTS, Connection, Node

# Sentinels are asked one after another, so a frozen one delays every new connection by this much.
_SENTINEL_TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 2}


class SentinelConnection(Connection):
    patience = FAILOVER_SECONDS

    def __init__(self, sentinels: list[tuple[str, int]], address: str, name: str, options: dict[str, Any]) -> None:
        """The Sentinels share the servers' TLS `options`, and have a login of their own."""
        login = {part: options.pop(f"sentinel_{part}", None) for part in ("username", "password")}
        tls = {option: value for option, value in options.items() if option.startswith("ssl")}
        self._name, self._options = name, TIMEOUTS | options
        self._sentinels: Any = Sentinel(sentinels, sentinel_kwargs=_SENTINEL_TIMEOUTS | tls | login)
        self._replicas: dict[str, Redis] = {}
        super().__init__(self._sentinels.master_for(name, **self._options), f"{address}/{name}")
        self.client.connection_pool.make_connection()  # which raises for a misspelt option

    async def open(self) -> None:
        # redis-py reports a wrong address, a wrong name, a wrong password and a failover all as "no master found".
        failures: list[RedisError] = []
        for sentinel in list(self._sentinels.sentinels):
            try:
                if self._name in await sentinel.sentinel_masters():
                    return
            except RedisError as error:
                failures.append(error)
        if any(isinstance(failure, AuthenticationError) for failure in failures):
            raise WorkerError(
                f"Sentinel at {self.address} wants another sentinel_username or sentinel_password in the URL"
            )
        if len(failures) == len(self._sentinels.sentinels):
            raise failures[0]
        raise WorkerError(f"no Sentinel at {self.address} watches a primary named {self._name!r}")

    async def close(self) -> None:
        for client in (self.client, *self._sentinels.sentinels, *self._replicas.values()):
            await client.aclose()

    async def primaries(self) -> list[Node]:
        info = await self.client.info()
        return [Node("{}:{}".format(*self.client.connection_pool.master_address), info)]

    async def replicas(self) -> dict[str, Callable[[], Awaitable[dict[str, Any]]]]:
        # Not `discover_slaves`, which leaves out those that are down.
        for sentinel in list(self._sentinels.sentinels):
            try:
                found = await sentinel.sentinel_slaves(self._name)
            except RedisError:
                continue
            return {f"{one['ip']}:{one['port']}": partial(self._info, one["ip"], one["port"]) for one in found}
        return {}

    async def _info(self, host: str, port: int) -> Any:
        if (address := f"{host}:{port}") not in self._replicas:
            self._replicas[address] = Redis(host=host, port=port, retry=Retry(NoBackoff(), 1), **self._options)
        return await self._replicas[address].info()

    async def _send(self, command: Callable[..., Awaitable[Any]], *arguments: Any, **options: Any) -> Any:
        try:
            return await command(*arguments, **options)
        except MasterNotFoundError:
            # The library's message lists each client's settings.
            raise MasterNotFoundError(f"no Sentinel names a working primary for {self._name!r}") from None
