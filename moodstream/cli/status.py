import time
from typing import TYPE_CHECKING, Annotated

from typer import Option

from moodstream.cli.options import Brokers, Json, Prefix, Redis
from moodstream.errors import CommandError

if TYPE_CHECKING:
    from agents.admin.status import Status, StatusReader

_NO_WORKER_SECONDS = 15


def status(
    wait: Annotated[bool, Option("--wait", help="Return only once the lag is zero.")] = False,
    timeout: Annotated[
        float | None, Option(min=0, metavar="SECONDS", help="Wait, and fail if the lag is not zero by then.")
    ] = None,
    as_json: Json = False,
    brokers: Brokers = None,
    redis: Redis = None,
    prefix: Prefix = None,
) -> None:
    """Show the lag in each partition, the workers and the conditions they screen for, and what was not scored.

    A lag of zero means that every writing is counted and every alert is on the alerts topic.

    \b
    Example:
      moodstream replay corpus.zip && moodstream status --wait
    """
    from msgspec import json, to_builtins

    from agents.admin.status import StatusReader
    from agents.settings import load_settings
    from streams.kafka.control import control_reader
    from streams.kafka.topics import ensure_topics

    settings = load_settings(brokers=brokers, redis_url=redis, prefix=prefix)
    kafka = settings.kafka
    with StatusReader(kafka, settings.redis_url) as reader:
        found = _wait(reader, timeout) if wait or timeout is not None else reader.read()
    # `replay` creates only the writings topic, and no worker may have run yet.
    ensure_topics(kafka, only="control")
    with control_reader(kafka) as controls:
        promoted = controls.read().promoted
    if as_json:
        print(json.encode(to_builtins(found) | {"promoted": promoted}).decode())
    else:
        _show(found, promoted)


def _wait(reader: "StatusReader", timeout: float | None) -> "Status":
    from moodstream.views.terminal import note, progress

    found, started, noted = reader.read(), time.monotonic(), False
    with progress("Waiting for the workers", found.lag) as advance:
        while lag := found.lag:
            waited = time.monotonic() - started
            if timeout is not None and waited >= timeout:
                cause = "" if found.workers else ", and no worker is running"
                raise CommandError(f"the lag is still {lag:,} after {timeout:g} s{cause}")
            if not found.workers and not noted and waited > _NO_WORKER_SECONDS:
                noted = True
                note("No worker is running. Start one with `moodstream worker`.")
            time.sleep(0.2)
            found = reader.read()
            advance(lag - found.lag)
    return found


def _show(found: "Status", promoted: str | None) -> None:
    from moodstream.plain_text import aligned, printable

    owners = {partition: worker.name for worker in found.workers for partition in worker.partitions}
    rows = [
        (owners.get(one.partition, "-"), str(one.partition), f"{one.end:,}", f"{one.lag:,}") for one in found.partitions
    ]
    table = aligned([("worker", "partition", "end", "lag"), *rows], left=1)
    lines = [f"{found.topic}: lag {found.lag:,}", "", *table, ""]
    for worker in found.workers:
        state = f"not ready ({'; '.join(worker.problems)})" if worker.problems else "ready"
        model = f"{worker.model} for {', '.join(worker.conditions)}" if worker.conditions else worker.model or "none"
        lines.append(f"{worker.name}: {state}, model {model}, {worker.metrics}/metrics")
    if not found.workers:
        lines.append("No worker is running.")
    lines += (f"Problem: {problem}" for problem in found.problems)
    for heading, counts in (("Not scored", found.skipped), ("Not read in full", found.partly_read)):
        if counts:
            lines.append(f"{heading}: {', '.join(f'{count:,} {reason}' for reason, count in sorted(counts.items()))}")
    if promoted:
        lines.append(f"Promoted bundle: {promoted[:12]}")
    print("\n".join(map(printable, lines)))
