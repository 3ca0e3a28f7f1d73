import asyncio
import socket
import time
from contextlib import closing
from dataclasses import replace
from unittest.mock import AsyncMock, Mock

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.errors import (
    KafkaTimeoutError,
    NotLeaderForPartitionError,
    TopicAuthorizationFailedError,
    UnknownBrokerIdError,
)
from kafka.protocol.admin import DescribeClusterResponse
from kafka.protocol.consumer import FetchRequest

from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.control import Control, ControlReader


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


def test_a_fetch_from_a_leader_that_is_not_known_yet_can_be_tried_again(frozen):
    with closing(KafkaConsumer(bootstrap_servers=frozen, api_version=(2, 8))) as consumer:
        fetcher = consumer._fetcher
        fetcher._create_fetch_requests = lambda: {99: (FetchRequest(), {})}
        (fetch,) = fetcher.send_fetches()
        assert fetch.retriable() and not fetcher._nodes_with_pending_fetch_requests


def test_a_cluster_that_describes_itself_as_kafka_2_8_does_gives_its_id():
    sent = DescribeClusterResponse(version=0, cluster_id="id", controller_id=1, brokers=[]).encode()
    admin = Mock(_get_cluster_metadata=AsyncMock(return_value={"cluster_id": "id"}))
    admin._manager.send = AsyncMock(return_value=DescribeClusterResponse.decode(sent, version=0))
    assert asyncio.run(KafkaAdminClient._describe_cluster(admin))["cluster_id"] == "id"


def test_the_control_topic_is_read_with_a_new_consumer_after_one_has_failed(monkeypatch):
    monkeypatch.setattr("streams.kafka.control.ends", lambda *_: {TopicPartition("control", 0): 0})
    stuck = Mock(opened_with=Kafka(timeout=-1), position=Mock(side_effect=KafkaTimeoutError))
    new = Mock(position=Mock(return_value=0))
    reader = ControlReader(stuck, "control", lambda: new)
    with pytest.raises(KafkaTimeoutError):
        reader.read()
    assert reader.read() == Control()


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
