"""The Kafka and Redis of `moodstream services`, which outlive the command and keep their data and addresses."""

from contextlib import ExitStack
from pathlib import Path

import msgspec
from filelock import FileLock

from moodstream.errors import CommandError
from moodstream.services.kafka import KafkaServer, connection, variables_for
from moodstream.services.redis import RedisServer, redis_url
from moodstream.services.server import (
    free_ports,
    listening,
    new_password,
    private_folder,
    running_in,
    stop_in,
    write_private,
)

FORMAT = 1


class Addresses(msgspec.Struct, frozen=True):
    """The content of addresses.json. Release 0.1 wrote no `kafka_password`, and its Kafka took no login."""

    format: int
    kafka_port: int
    controller_port: int
    redis_port: int
    redis_password: str
    kafka_password: str = ""


def up(home: Path) -> Addresses:
    """Starts whichever of the two is not running. If one fails, nothing that this call started is left."""
    folder = private_folder(home / "services")
    with FileLock(folder / "lock"), ExitStack() as undo:
        addresses = _choose_addresses(folder)
        if not addresses.kafka_password:
            # A broker that is running has some other password or none, and takes up a new one only as it starts.
            stop_in(folder / "kafka")
            addresses = msgspec.structs.replace(addresses, kafka_password=new_password())
        write_private(folder / "addresses.json", msgspec.json.encode(addresses).decode())
        if not running_in(folder / "redis"):
            redis = RedisServer(folder / "redis", addresses.redis_port, addresses.redis_password)
            undo.callback(redis.start(detached=True).stop)
        if not running_in(folder / "kafka"):
            ports = (addresses.kafka_port, addresses.controller_port)
            KafkaServer(folder / "kafka", ports, password=addresses.kafka_password).start(detached=True)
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
    if not addresses.kafka_password:
        raise CommandError(f"the local Kafka of {home} runs with no login; give it one with `moodstream services up`")
    return {
        **variables_for(connection(addresses.kafka_port, addresses.kafka_password)),
        "MOODSTREAM_REDIS": redis_url(addresses.redis_port, addresses.redis_password),
    }


def _choose_addresses(folder: Path) -> Addresses:
    """Keeps the last ports, so that exported settings stay right. Only one that another program took is changed."""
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
