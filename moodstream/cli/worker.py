import os
import sys
from typing import Annotated

from typer import Context, Option

from agents.defaults import DEFAULT_HOME, EXPIRY_DAYS, GIVE_UP_SECONDS, LARGEST_BATCH, METRICS_HOST, METRICS_PORTS
from moodstream.cli.options import Brokers, Budget, Decider, Device, Home, Model, Prefix, Redis


def worker(
    context: Context,
    model: Model = None,
    decider: Decider = None,
    budget: Budget = None,
    device: Device = None,
    alerts_after: Annotated[
        str | None,
        Option(
            envvar="MOODSTREAM_ALERTS_AFTER",
            metavar="TIME",
            help="Writings dated before this (UTC unless it says otherwise) build state and raise no alert.",
        ),
    ] = None,
    scores: Annotated[
        bool, Option("--scores", envvar="MOODSTREAM_SCORES", help="Also send every mood to the scores topic.")
    ] = False,
    expiry_days: Annotated[
        float,
        Option(envvar="MOODSTREAM_EXPIRY_DAYS", help="Forget a subject idle for this long."),
    ] = EXPIRY_DAYS,
    processes: Annotated[
        int,
        Option(envvar="MOODSTREAM_PROCESSES", help="Run this many workers, which divide the cores and share a GPU."),
    ] = 1,
    largest_batch: Annotated[
        int, Option(envvar="MOODSTREAM_LARGEST_BATCH", help="Most writings in a batch.")
    ] = LARGEST_BATCH,
    give_up_seconds: Annotated[
        float,
        Option(
            "--give-up", envvar="MOODSTREAM_GIVE_UP", metavar="SECONDS", help="Exit after this long without progress."
        ),
    ] = GIVE_UP_SECONDS,
    new_topic: Annotated[
        bool,
        Option("--new-topic", help="The writings topic was created again: keep the subjects, read it from its start."),
    ] = False,
    metrics_host: Annotated[
        str, Option(envvar="MOODSTREAM_METRICS_HOST", help="Where /metrics, /healthz and /readyz listen.")
    ] = METRICS_HOST,
    metrics_port: Annotated[
        int | None,
        Option(
            envvar="MOODSTREAM_METRICS_PORT",
            help=f"By default the first free one of {METRICS_PORTS[0]} to {METRICS_PORTS[-1]}; 0 is any free one. "
            "Further processes take the ports after it.",
        ),
    ] = None,
    log_level: Annotated[
        str,
        Option(
            envvar="MOODSTREAM_LOG_LEVEL", help="debug, info, warning or error. The log is JSON, on standard error."
        ),
    ] = "info",
    brokers: Brokers = None,
    redis_url: Redis = None,
    prefix: Prefix = None,
    home: Home = DEFAULT_HOME,
) -> None:
    """Score the writings topic and raise alerts, until Ctrl-C or SIGTERM.

    To scale out, start more workers, or give --processes: they share the topic's partitions. Missing topics are
    created. A bundle chosen with `models promote` binds every worker, whatever --model says.

    \b
    Example, loading a year of history without alerts for it:
      moodstream worker --alerts-after 2026-03-01
    """
    from agents.settings import load_settings
    from model_store.deciders import decider_kind
    from streams.kafka.topics import ensure_topics

    if decider:
        # Checked here, since a worker would otherwise wait for a promoted bundle that has it.
        decider_kind(decider.lower())
    # Each option has the name of its field in `Settings`, which checks it.
    settings = load_settings(**context.params)
    ensure_topics(settings.kafka)
    if settings.processes > 1:
        from moodstream.supervisor import supervise

        supervise(settings, sys.argv[1:])
        return

    # Read once, as PyTorch loads. Idle OpenMP threads would spin for milliseconds on the cores that the encoder needs.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from agents.monitoring import logs
    from agents.worker.process import run

    logs.start(settings.log_level)
    run(settings)
