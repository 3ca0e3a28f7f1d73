"""One Redis, set up as the worker needs it: an append-only file, no eviction, and a password."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from redis import Redis, RedisError

from moodstream.services.programs import find_program
from moodstream.services.server import LOOPBACK, Server, free_ports, new_password, write_private

_SETTINGS = {
    "bind": LOOPBACK,
    "appendonly": "yes",
    "appendfsync": "everysec",
    "save": '""',
    "maxmemory-policy": "noeviction",
}


class RedisServer(Server):
    """`settings` add to or replace the lines of redis.conf."""

    def __init__(
        self, folder: Path, port: int = 0, password: str = "", settings: Mapping[str, str] | None = None
    ) -> None:
        self.port = port or free_ports(1)[0]
        self.password = password or new_password()
        self.url = redis_url(self.port, self.password)
        # The password goes in a file, since anyone on the machine can read a command line.
        super().__init__("Redis", [find_program("redis-server"), "redis.conf"], folder, self._answers)
        lines = {**_SETTINGS, "port": self.port, "requirepass": self.password, **(settings or {})}
        write_private(self.folder / "redis.conf", "".join(f"{k} {v}\n" for k, v in lines.items()))

    def _answers(self) -> bool:
        try:
            with Redis.from_url(self.url, socket_timeout=5) as client:
                return bool(client.ping())
        except RedisError:
            return False


def redis_url(port: int, password: str) -> str:
    return f"redis://:{quote(password, safe='')}@{LOOPBACK}:{port}/0"
