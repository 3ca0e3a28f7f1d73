"""From a URL to a connection. docs/redis.md has the forms."""

from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from redis.asyncio.connection import parse_url
from redis.exceptions import RedisClusterException, RedisError

from agents.defaults import SHARDS
from agents.errors import WorkerError
from agents.store.connections.cluster import ClusterConnection
from agents.store.connections.sentinel import SentinelConnection
from agents.store.connections.single import Connection, connect_to_single

_MOST_SHARDS = 256


def connect(url: str, setting: str) -> Connection:
    """Nothing is dialled yet. `setting` is how an error names the URL, which it never quotes."""
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.fragment + parts.query.partition("=")[0]:
            raise ValueError
        match parts.scheme.partition("+")[2]:
            case "cluster":
                return _cluster(parts, setting)
            case "sentinel":
                return _sentinel(parts, setting)
            case _:
                return connect_to_single(url)
    except (TypeError, ValueError, RedisError, RedisClusterException):
        raise WorkerError(f"{setting} is not a valid URL; percent-encode its password") from None


def _cluster(parts: SplitResult, setting: str) -> Connection:
    options = _options(parts, database=parts.path)
    shards = str(options.pop("shards", SHARDS))
    if not (shards.isdecimal() and 1 <= int(shards) <= _MOST_SHARDS):
        raise WorkerError(f"shards in {setting} must be a number from 1 to {_MOST_SHARDS}")
    if options.get("db"):
        raise WorkerError(f"{setting} names a database, and a cluster has only number 0")
    return ClusterConnection(*_servers(parts, 6379), int(shards), options)


def _sentinel(parts: SplitResult, setting: str) -> Connection:
    name, _, database = parts.path.removeprefix("/").partition("/")
    if not name:
        raise WorkerError(f"{setting} must end in the name that the Sentinels have for the primary, such as /mymaster")
    return SentinelConnection(*_servers(parts, 26379), unquote(name), _options(parts, f"/{database}"))


def _servers(parts: SplitResult, usual_port: int) -> tuple[list[tuple[str, int]], str]:
    """Each host and port, and all of them as one text."""
    listed = [urlsplit(f"//{server.strip()}") for server in parts.netloc.rpartition("@")[2].split(",")]
    servers = [(server.hostname or "localhost", server.port or usual_port) for server in listed]
    return servers, ",".join(f"{host}:{port}" for host, port in servers)


def _options(parts: SplitResult, database: str) -> dict[str, Any]:
    """The login, the database and the query, as redis-py reads them from a single server's URL."""
    options: dict[str, Any] = dict(parse_url(f"redis://{parts.netloc.rpartition('@')[0]}@{database}?{parts.query}"))
    return options | ({"ssl": True} if parts.scheme.startswith("rediss") else {})
