"""One subject, as a reviewer or operator handles it: read it, end its cool-down, or erase it."""

import time
from datetime import UTC, datetime

from msgspec import Struct

from agents.detection import state as states
from agents.detection.alerting import COOL_DOWN
from agents.errors import WorkerError
from agents.store.history import HEAD, History, Point, digest, read_alerts, read_head, read_series
from agents.store.store import Tables, Write
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.control import Erasure, announce, control_reader
from streams.kafka.offsets import describe_writings
from streams.kafka.topics import ensure_topics
from streams.records import Alert


class Subject(Struct, frozen=True):
    """`quiet_until` is, for each condition in a cool-down, the writing time at which that ends."""

    subject: str
    writings_seen: int
    expires: datetime
    quiet_until: dict[str, datetime]
    series: list[Point]
    alerts: list[Alert]


async def read(tables: Tables, subject: str) -> Subject:
    key = tables.subject_key(digest(subject))
    together = tables.redis.pipeline()
    together.hgetall(key)
    together.pttl(key)
    fields, life_ms = await together.execute()
    state, series = _state(tables, subject, read_head(fields.get(HEAD)).state), read_series(fields)
    ends = {name: datetime.fromtimestamp(quiet.since + COOL_DOWN, UTC) for name, quiet in state.quiet.items()}
    quiet_until = {condition: end for condition, end in ends.items() if end > series[-1].time}
    expires = datetime.fromtimestamp(int(time.time() + life_ms / 1000), UTC)
    return Subject(subject, state.seen, expires, quiet_until, series, read_alerts(fields))


async def rearm(tables: Tables, subject: str, condition: str | None = None) -> list[str]:
    """The conditions whose cool-down has now ended. A worker that holds the old state will have its save refused."""
    key = digest(subject)
    while True:
        history = History((await tables.load((), {key: ()}))[1][key], None)
        state = _state(tables, subject, history.head.state)
        if history.head.tail and condition not in (None, *history.head.tail.conditions, *state.quiet):
            raise WorkerError(f"--condition must be one of {', '.join(history.head.tail.conditions)}")
        armed = states.rearm(state, condition)
        if await tables.save([Write(tables.subject_key(key), history.revision, history.close(states.pack(armed)))]):
            return sorted(state.quiet.keys() - armed.quiet.keys())


async def forget(tables: Tables, kafka: Kafka, subject: str) -> bool:
    """Erase all that has reached Kafka so far, counted or not. Returns whether Redis held anything."""
    key = digest(subject)
    ensure_topics(kafka, only="control")
    with clients.admin(kafka) as admin, control_reader(kafka) as controls:
        topic, earlier = describe_writings(admin, kafka, uncommitted=True), controls.read().erasures.get(key)
    # Later than the last one, whatever this machine's clock says.
    time_ms = max(int(time.time() * 1000), earlier.time_ms + 1 if earlier else 0)
    erasure = Erasure(key, time_ms, topic.identity, tuple(offsets.end for offsets in topic.partitions.values()))
    held = bool(read_head((await tables.load((), {key: ()}))[1][key][HEAD]).state)
    # The control topic first: if this process then dies, the workers finish the job.
    announce(kafka, erasure)
    await tables.erase([erasure])
    return held


def _state(tables: Tables, subject: str, stored: bytes) -> states.State:
    if not stored:
        raise WorkerError(
            f"Redis at {tables.address} holds no subject {subject!r} under the prefix {tables.prefix}: "
            "it was never seen, has expired or was forgotten"
        )
    return states.unpack(stored)
