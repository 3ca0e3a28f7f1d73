import socket
import time
from dataclasses import replace

import pytest
from kafka.errors import NotLeaderForPartitionError, TopicAuthorizationFailedError, UnknownBrokerIdError

from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka


@pytest.fixture
def frozen():
    """An address that takes connections and answers nothing, as a stopped process does."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


def test_a_frozen_broker_in_the_list_is_passed_over(kafka, frozen):
    assert clients.answering_brokers(replace(kafka, brokers=f"{frozen},{kafka.brokers}")) == [kafka.brokers]


@pytest.mark.parametrize("tls", [False, True])
def test_a_frozen_broker_alone_is_reported_as_silent(frozen, tls, monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 0)
    with pytest.raises(StreamError, match=r"no answer within 0\.2 s") as caught:
        clients.answering_brokers(Kafka(frozen, tls=tls, request_timeout=0.2))
    assert "TLS" not in str(caught.value)


def test_a_change_of_leader_is_waited_out_until_the_timeout_and_a_refusal_is_not(kafka):
    def failing(*errors):
        left = list(errors)

        def ask():
            if left:
                time.sleep(0.01)
                raise left.pop(0)()
            return "answer"

        return ask

    with clients.admin(kafka) as admin, clients.admin(replace(kafka, timeout=0.001)) as hurried:
        assert clients.patiently(admin, failing(NotLeaderForPartitionError, UnknownBrokerIdError)) == "answer"
        with pytest.raises(TopicAuthorizationFailedError):
            clients.patiently(admin, failing(TopicAuthorizationFailedError))
        with pytest.raises(NotLeaderForPartitionError):
            clients.patiently(hurried, failing(NotLeaderForPartitionError))
