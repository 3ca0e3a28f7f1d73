"""Small things that tests do to a broker that they have started."""

import socket
import struct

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
