"""A thread that asks the broker every second for the writings topic's identity and lag, and for the control topic."""

import asyncio
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace

from kafka.errors import KafkaError

from agents.monitoring import metrics
from agents.monitoring.health import Health
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.control import Control, control_reader
from streams.kafka.identity import same_topic, with_id
from streams.kafka.offsets import Topic, describe_writings, topic_replaced


class BrokerMonitor:
    """`topic` and `control` are the latest answers. Each is replaced whole, so any thread may read them."""

    def __init__(self, kafka: Kafka, health: Health, resources: ExitStack) -> None:
        self._kafka, self._health = kafka, health
        self._admin = resources.enter_context(clients.admin(kafka))
        self._controls = resources.enter_context(control_reader(kafka))
        self._stopped, self._wake = threading.Event(), threading.Event()
        resources.callback(self._stopped.set)
        self.topic: Topic = describe_writings(self._admin, kafka)
        self.control: Control = self._controls.read()
        self._answering = True
        self._asked_at = 0.0

    def start(self, fail: Callable[[Exception], object]) -> None:
        """`fail` hears, in the monitor's thread, of anything that must end the worker."""
        threading.Thread(target=self._run, args=(fail,), name="broker", daemon=True).start()

    async def fresh_topic(self, partitions: Collection[int]) -> Topic:
        """The topic as it is after this call, once it has these partitions. If it was replaced, the worker ends."""
        called_at = time.monotonic()
        self._wake.set()
        while self._asked_at < called_at or any(partition not in self.topic.partitions for partition in partitions):
            await asyncio.sleep(0.01)
        return self.topic

    def has_nothing_after(self, offsets: Mapping[int, int]) -> bool:
        partitions = self.topic.partitions
        return self._answering and all(partitions[p].end <= offset for p, offset in offsets.items() if p in partitions)

    def _run(self, fail: Callable[[Exception], object]) -> None:
        try:
            while not self._stopped.is_set():
                self._wake.clear()
                self._ask()
                self._wake.wait(1)
        except Exception as error:
            if not self._stopped.is_set():
                fail(error)

    def _ask(self) -> None:
        started = time.monotonic()
        try:
            self.control = self._controls.read()
            topic = describe_writings(self._admin, self._kafka)
        except KafkaError as error:
            self._answering = False
            if not self._stopped.is_set():
                self._health.failed("broker", "Kafka", error)
            return
        if not same_topic(topic.identity, self.topic.identity):
            raise topic_replaced(self._kafka)
        topic = replace(topic, identity=with_id(topic.identity, self.topic.identity))
        self.topic, self._answering, self._asked_at = topic, True, started
        self._health.resolve("broker")
        for partition, offsets in topic.partitions.items():
            metrics.LAG.labels(partition).set(offsets.lag)
