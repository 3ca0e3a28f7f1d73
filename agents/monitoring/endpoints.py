"""The worker's one listening socket: /metrics, /healthz and /readyz."""

import errno
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socket import AF_INET, AF_INET6

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from agents.defaults import METRICS_PORTS
from agents.errors import WorkerError
from agents.monitoring.health import Health


@contextmanager
def serve(host: str, port: int | None, health: Health) -> Iterator[str]:
    """Yields the URL. With no `port`, takes the first free one of a few, so that workers can share a machine."""
    probes = {"/healthz": health.liveness_problems, "/readyz": health.unready}

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                status, body = HTTPStatus.OK, generate_latest()
            elif path in probes:
                problems = probes[path]()
                status = HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK
                body = "".join(f"{line}\n" for line in problems or ["ok"]).encode()
            else:
                status, body = HTTPStatus.NOT_FOUND, b"Try /metrics, /healthz or /readyz\n"
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args: object) -> None:
            pass

    with _listen(host, port, Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), name="endpoints", daemon=True).start()
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}"
        finally:
            server.shutdown()


def _listen(host: str, port: int | None, handler: type[BaseHTTPRequestHandler]) -> ThreadingHTTPServer:
    class Server(ThreadingHTTPServer):
        address_family = AF_INET6 if ":" in host else AF_INET

        def handle_error(self, *args: object) -> None:
            """A client that hangs up early would put a traceback among the log's lines."""

    for candidate in [*METRICS_PORTS, 0] if port is None else [port]:
        try:
            return Server((host, candidate), handler)
        except OSError as error:
            cause = error.strerror
            if error.errno != errno.EADDRINUSE:
                break
    raise WorkerError(f"cannot serve metrics on {host}:{candidate} ({cause}): set --metrics-host or --metrics-port")
