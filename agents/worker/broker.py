"""A thread that looks at the broker every second: the topic's identity and lag, erasures, and the promoted bundle."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack

from kafka.errors import KafkaError

from agents.detection.detector import Detector
from agents.errors import WorkerError
from agents.monitoring import metrics
from agents.monitoring.health import Health
from agents.settings import Settings
from agents.worker.splitting import prove
from model_store.bundle import Bundle
from model_store.errors import ModelError
from model_store.store import find_bundle, find_by_checksum
from streams.kafka import clients
from streams.kafka.control import Control, control_reader
from streams.kafka.offsets import Topic, describe_writings, topic_replaced

log = logging.getLogger(__name__)


class Watch:
    """`detector` is None while the promoted bundle is missing. Every attribute is replaced whole, never changed."""

    def __init__(self, settings: Settings, health: Health, resources: ExitStack) -> None:
        self._settings, self._health = settings, health
        self._admin = resources.enter_context(clients.admin(settings.kafka))
        self._controls = resources.enter_context(control_reader(settings.kafka))
        self._stopped, self._wanted = threading.Event(), threading.Event()
        resources.callback(self._stopped.set)
        self.topic: Topic = describe_writings(self._admin, settings.kafka)
        self.control: Control = self._controls.read()
        self.detector: Detector | None = None
        self._in_touch = True
        self._looked = 0.0
        self._chosen: Bundle | None = None

    def start(self, fail: Callable[[Exception], object]) -> None:
        """Loads the first model before it returns, unless that is a promoted one that is missing."""
        settings = self._settings
        if settings.model or not self.control.promoted:
            self._chosen = find_bundle(settings.home, settings.model)
        if self._chosen and self.control.promoted in (None, self._chosen.checksum):
            self._take_up(self._chosen)
        else:
            if self._chosen:
                log.warning("The promoted bundle binds every worker, and overrides --model", extra={"event": "model"})
            self._follow_promotion()
        threading.Thread(target=self._run, args=(fail,), name="watch", daemon=True).start()

    async def look_afresh(self, partitions: Collection[int]) -> Topic:
        """The topic as it is after this call. If it has been replaced, the worker ends and this never returns."""
        asked = time.monotonic()
        self._wanted.set()
        while self._looked < asked or any(partition not in self.topic.partitions for partition in partitions):
            await asyncio.sleep(0.01)
        return self.topic

    def has_nothing_after(self, offsets: Mapping[int, int]) -> bool:
        partitions = self.topic.partitions
        return self._in_touch and all(partitions[p].end <= offset for p, offset in offsets.items() if p in partitions)

    def _run(self, fail: Callable[[Exception], object]) -> None:
        try:
            while not self._stopped.is_set():
                self._wanted.clear()
                self._look()
                self._follow_promotion()
                self._wanted.wait(1)
        except Exception as error:
            if not self._stopped.is_set():
                fail(error)

    def _look(self) -> None:
        started = time.monotonic()
        try:
            self.control = self._controls.read()
            topic = describe_writings(self._admin, self._settings.kafka)
        except KafkaError as error:
            self._in_touch = False
            if not self._stopped.is_set():
                self._health.failed("watch", "Kafka", error)
            return
        if topic.identity != self.topic.identity:
            raise topic_replaced(self._settings.kafka)
        self.topic, self._in_touch, self._looked = topic, True, started
        self._health.resolve("watch")
        for partition, offsets in topic.partitions.items():
            metrics.LAG.labels(partition).set(offsets.lag)

    def _follow_promotion(self) -> None:
        checksum, chosen = self.control.promoted, self._chosen
        if checksum is None or (self.detector and self.detector.bundle.checksum == checksum):
            return
        try:
            bundle = (
                chosen if chosen and chosen.checksum == checksum else find_by_checksum(self._settings.home, checksum)
            )
            self._take_up(bundle)
        except (ModelError, WorkerError, OSError) as error:
            self.detector = None
            self._health.excuse()
            self._health.report("model", f"cannot use the promoted bundle: {error}")
            log.error("Waiting, since the promoted bundle cannot be used: %s", error, extra={"event": "model_missing"})

    def _take_up(self, bundle: Bundle) -> None:
        settings = self._settings
        detector = Detector(bundle, settings.decider, settings.budget, settings.device)
        prove(detector)
        metrics.show_model(detector)
        self.detector = detector
        self._health.excuse()
        self._health.resolve("model")
        log.info("Scoring with %s and the %s decider", bundle.label, detector.decider, extra={"event": "model"})
