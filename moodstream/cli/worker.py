import os
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

from typer import BadParameter, Option

from agents.worker.settings import EXPIRY_DAYS, GIVE_UP_SECONDS, LARGEST_BATCH, METRICS_PORTS, Settings
from moodstream import settings
from moodstream.cli.options import DEFAULT_HOME, Brokers, Budget, Decider, Device, Home, Model, Prefix, Redis


class Level(StrEnum):
    debug = "debug"
    info = "info"
    warning = "warning"
    error = "error"


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise BadParameter("give a date or a time, such as 2026-03-01 or 2026-03-01T12:00:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def worker(
    model: Model = None,
    decider: Decider = None,
    budget: Budget = None,
    device: Device = None,
    alerts_after: Annotated[
        datetime | None,
        Option(
            envvar="MOODSTREAM_ALERTS_AFTER",
            parser=_moment,
            metavar="TIME",
            help="Writings dated before this (UTC unless it says otherwise) build state and raise no alert.",
        ),
    ] = None,
    scores: Annotated[
        bool, Option("--scores", envvar="MOODSTREAM_SCORES", help="Also send every mood to the scores topic.")
    ] = False,
    expiry_days: Annotated[
        float,
        Option(envvar="MOODSTREAM_EXPIRY_DAYS", min=1e-5, max=36_500, help="Forget a subject idle for this long."),
    ] = EXPIRY_DAYS,
    largest_batch: Annotated[
        int, Option(envvar="MOODSTREAM_LARGEST_BATCH", min=1, max=100_000, help="Most writings in a batch.")
    ] = LARGEST_BATCH,
    give_up: Annotated[
        float,
        Option(envvar="MOODSTREAM_GIVE_UP", min=5, metavar="SECONDS", help="Exit after this long without progress."),
    ] = GIVE_UP_SECONDS,
    new_topic: Annotated[
        bool,
        Option("--new-topic", help="The writings topic was created again: keep the subjects, read it from its start."),
    ] = False,
    metrics_host: Annotated[
        str, Option(envvar="MOODSTREAM_METRICS_HOST", help="Where /metrics, /healthz and /readyz listen.")
    ] = Settings.metrics_host,
    metrics_port: Annotated[
        int | None,
        Option(
            envvar="MOODSTREAM_METRICS_PORT",
            min=0,
            max=65535,
            help=f"By default the first free one of {METRICS_PORTS[0]} to {METRICS_PORTS[-1]}; 0 is any free one.",
        ),
    ] = None,
    log_level: Annotated[
        Level, Option(envvar="MOODSTREAM_LOG_LEVEL", case_sensitive=False, help="Of the JSON lines on standard error.")
    ] = Level.info,
    brokers: Brokers = None,
    redis: Redis = None,
    prefix: Prefix = None,
    home: Home = DEFAULT_HOME,
) -> None:
    """Score the writings topic and raise alerts, until Ctrl-C or SIGTERM.

    To scale out, start more workers: they share the topic's partitions. Missing topics are created. A bundle chosen
    with `models promote` binds every worker, whatever --model says.

    \b
    Example, loading a year of history without alerts for it:
      moodstream worker --alerts-after 2026-03-01
    """
    from model_store.deciders import decider_kind
    from streams.kafka.topics import ensure_topics

    if decider:
        # Checked here, since a worker would otherwise wait for a promoted bundle that has it.
        decider_kind(decider.lower())
    kafka, redis_url = settings.kafka(brokers, prefix), settings.redis_url(redis)
    ensure_topics(kafka)

    # Read once, as PyTorch loads. Idle OpenMP threads would spin for milliseconds on the cores that the encoder needs.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from agents.monitoring import logs
    from agents.worker.process import run

    logs.start(log_level)
    run(
        Settings(
            kafka=kafka,
            redis_url=redis_url,
            home=home,
            model=model,
            decider=decider,
            budget=budget,
            device=device,
            alerts_after=alerts_after,
            expiry_days=expiry_days,
            scores=scores,
            largest_batch=largest_batch,
            give_up_seconds=give_up,
            new_topic=new_topic,
            metrics_host=metrics_host,
            metrics_port=metrics_port,
        )
    )
