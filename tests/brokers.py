"""Small things that tests do to a broker that they have started."""

import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

from streams.codec import encode
from streams.kafka import clients
from streams.kafka.topics import ensure_topics


def publish(kafka, *alerts):
    """Sends alerts, or raw bytes, to the alerts topic."""
    ensure_topics(kafka, only="alerts")
    with clients.producer(kafka) as producer:
        for one in alerts:
            producer.send(kafka.topic("alerts"), one if isinstance(one, bytes) else encode(one)).get(30)


def answers_a_stranger(port):
    """Whether a broker's or a controller's port serves a request with no login. Both know DescribeAcls."""
    header = struct.pack(">hhih", 29, 1, 7, -1)  # DescribeAcls, version 1, a correlation id, no client id
    request = header + struct.pack(">bhbhhbb", 1, -1, 1, -1, -1, 1, 1)  # a filter that matches anything
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        return connection.recv(4) != b""


@contextmanager
def corked_relay(address):
    """Another address of a broker, through which its last reply and its close arrive in one packet."""
    host, port = address.split(":")

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
            with socket.create_connection((host, int(port))) as broker:
                threading.Thread(target=copy, args=(self.request, broker), daemon=True).start()
                copy(broker, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
