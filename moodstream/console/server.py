"""The console's process: Waitress for the pages and the intake, a thread for each feed, and the metrics."""

import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.core.handlers.wsgi import WSGIHandler
from django.template.loader import get_template
from prometheus_client import REGISTRY, start_http_server
from waitress.server import create_server
from whitenoise import WhiteNoise  # type: ignore[import-untyped]

from moodstream.console.admin.metrics import Figures
from moodstream.console.config import Config
from moodstream.console.feeds.upkeep import keep_tidy
from moodstream.console.intake.limits import MAX_BODY_BYTES
from moodstream.console.running import KEY, Running
from moodstream.errors import CommandError
from streams.errors import StreamError

THREADS = 16
_WEB = Path(__file__).with_name("web")


def application(console: Running) -> WSGIApplication:
    pages = WSGIHandler()

    def with_console(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ[KEY] = console
        return pages(environ, start_response)

    # Browsers check the files' dates each time, so that an upgrade needs no cleared cache.
    served: WSGIApplication = WhiteNoise(with_console, _WEB / "static", "static/", max_age=0)
    return served


def serve(config: Config, listener: socket.socket, ready: Callable[[str], None]) -> None:
    """Returns on Ctrl-C. `ready` gets the address of the metrics once all is listening."""
    # A page waits on the database and on Kafka dozens of times, and each time queues behind a busy feed for this long.
    sys.setswitchinterval(0.0005)
    with started(config) as console, _metrics(config, console) as metrics:
        server: Any = create_server(
            application(console),
            sockets=[listener],
            threads=THREADS,
            ident="",
            # Behind TLS, no header needs to be trusted to say so.
            url_scheme="https" if config.secure else "http",
            # A body that will be read stays in memory, and so off the disk. One over our limit gets a 413 that
            # says why, and one far over it is cut off.
            inbuf_overflow=MAX_BODY_BYTES + 1,
            outbuf_overflow=2**28,
            max_request_body_size=4 * MAX_BODY_BYTES,
            connection_limit=500,
            asyncore_use_poll=True,
        )
        Thread(target=_warm_up, args=(console,), daemon=True).start()
        ready(metrics)
        server.run()


@contextmanager
def started(config: Config) -> Iterator[Running]:
    """A console whose feeds are running."""
    console, stop = Running.of(config), Event()
    jobs = (console.alerts.run, console.writings.run, partial(keep_tidy, config))
    threads = [Thread(target=job, args=(stop,), daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield console
    finally:
        stop.set()
        # A feed that is waiting for a lost server has nothing to save.
        for thread in threads:
            thread.join(3)
        console.close()


def _warm_up(console: Running) -> None:
    """So that the first case of the day does not wait for templates to compile, or for a connection to Kafka."""
    for file in (templates := _WEB / "templates").rglob("*.html"):
        get_template(file.relative_to(templates).as_posix())
    with suppress(StreamError), console.reader.snapshot():
        pass


@contextmanager
def _metrics(config: Config, console: Running) -> Iterator[str]:
    """On a port of their own, so that a proxy in front of the pages does not publish them."""
    REGISTRY.register(Figures(config, (console.alerts, console.writings)))
    host = config.metrics_host
    for port in (config.port + 1, 0) if config.metrics_port is None else (config.metrics_port,):
        with suppress(OSError, OverflowError):
            server, _ = start_http_server(port, host)
            break
    else:
        raise CommandError(f"cannot serve metrics on {host}:{port}: set --metrics-host or --metrics-port")
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}/metrics"
    finally:
        server.shutdown()
