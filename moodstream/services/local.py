"""The Kafka and Redis of `moodstream services`, which outlive the command and keep their data and addresses."""

from contextlib import ExitStack
from pathlib import Path

import msgspec
from filelock import FileLock

from moodstream.errors import CommandError
from moodstream.services.kafka import KafkaServer
from moodstream.services.redis import RedisServer, new_password, redis_url
from moodstream.services.server import (
    LOOPBACK,
    free_ports,
    listening,
    private_folder,
    running_in,
    stop_in,
    write_private,
)

FORMAT = 1


class Addresses(msgspec.Struct, frozen=True):
    format: int
    kafka_port: int
    controller_port: int
    redis_port: int
    redis_password: str


def up(home: Path) -> Addresses:
    """Starts whichever of the two is not running. If one fails, nothing that this call started is left."""
    folder = private_folder(home / "services")
    with FileLock(folder / "lock"), ExitStack() as undo:
        addresses = _choose_addresses(folder)
        write_private(folder / "addresses.json", msgspec.json.encode(addresses).decode())
        if not running_in(folder / "redis"):
            redis = RedisServer(folder / "redis", addresses.redis_port, addresses.redis_password)
            undo.callback(redis.start(detached=True).stop)
        if not running_in(folder / "kafka"):
            KafkaServer(folder / "kafka", (addresses.kafka_port, addresses.controller_port)).start(detached=True)
        undo.pop_all()
    return addresses


def down(home: Path) -> bool:
    """Stops both, keeps their data, and says whether anything was running."""
    folder = private_folder(home / "services")
    with FileLock(folder / "lock"):
        stopped = [stop_in(folder / name) for name in ("kafka", "redis")]
    return any(stopped)


def variables(home: Path) -> dict[str, str]:
    """The settings that point the other commands at the running pair."""
    folder = home / "services"
    for name in ("Kafka", "Redis"):
        if not running_in(folder / name.lower()):
            raise CommandError(f"the local {name} of {home} is not running; start it with `moodstream services up`")
    addresses = _read_addresses(folder)
    return {
        "MOODSTREAM_KAFKA": f"{LOOPBACK}:{addresses.kafka_port}",
        "MOODSTREAM_REDIS": redis_url(addresses.redis_port, addresses.redis_password),
    }


def _choose_addresses(folder: Path) -> Addresses:
    """Those of last time, so that exported settings stay right, except for a port that another program has taken."""
    kafka_port, controller_port, redis_port = free_ports(3)
    if not (folder / "addresses.json").exists():
        return Addresses(FORMAT, kafka_port, controller_port, redis_port, new_password())
    last = _read_addresses(folder)

    def choose(server: str, old: int, new: int) -> int:
        return new if listening(old) and not running_in(folder / server) else old

    return msgspec.structs.replace(
        last,
        kafka_port=choose("kafka", last.kafka_port, kafka_port),
        controller_port=choose("kafka", last.controller_port, controller_port),
        redis_port=choose("redis", last.redis_port, redis_port),
    )


def _read_addresses(folder: Path) -> Addresses:
    file = folder / "addresses.json"
    try:
        return msgspec.json.decode(file.read_bytes(), type=Addresses)
    except msgspec.DecodeError as error:
        raise CommandError(f"{file} is damaged ({error}); run `moodstream services down` and delete it") from None
