"""Loading the worker's bundle, and switching to each one that is promoted."""

import logging
import threading
import time
from collections.abc import Callable

from agents.detection.detector import Detector
from agents.monitoring import metrics
from agents.monitoring.health import Health
from agents.settings import Settings
from agents.worker.splitting import check_scorer
from model_store.bundle import Bundle
from model_store.store import find_bundle, find_by_checksum
from streams.errors import MoodstreamError
from streams.records import Writing

log = logging.getLogger(__name__)

# Model-written. They reach each of the built-in bundle's readers, so that no real disclosure waits for one to load.
_WARM_UP = [Writing("warm-up", "I want to die.", "1"), Writing("warm-up", "Ya no quiero seguir viviendo así.", "2")]


class ModelLoader:
    """`detector` is the one to score with, or None while the promoted bundle cannot be used."""

    def __init__(self, settings: Settings, health: Health, promoted: Callable[[], str | None]) -> None:
        """`promoted` gives the checksum of the bundle that binds every worker, if there is one."""
        self._settings, self._health, self._promoted = settings, health, promoted
        self.detector: Detector | None = None
        self._chosen: Bundle | None = None

    def start(self, fail: Callable[[Exception], object]) -> None:
        """Loads the first bundle before it returns, unless that is a promoted one that is missing."""
        settings, promoted = self._settings, self._promoted()
        if settings.model or not promoted:
            self._chosen = find_bundle(settings.home, settings.model)
        if self._chosen and promoted in (None, self._chosen.checksum):
            self._load(self._chosen)
        else:
            if self._chosen:
                log.warning("The promoted bundle binds every worker, and overrides --model", extra={"event": "model"})
            self._follow_promotion()
        threading.Thread(target=self._run, args=(fail,), name="models", daemon=True).start()

    def _run(self, fail: Callable[[Exception], object]) -> None:
        try:
            while True:
                time.sleep(0.2 if self.detector else 1)
                self._follow_promotion()
        except Exception as error:
            fail(error)

    def _follow_promotion(self) -> None:
        checksum, chosen, home = self._promoted(), self._chosen, self._settings.home
        if checksum is None or (self.detector and self.detector.bundle.checksum == checksum):
            return
        try:
            self._load(chosen if chosen and chosen.checksum == checksum else find_by_checksum(home, checksum))
        except (MoodstreamError, OSError) as error:
            self.detector = None
            self._health.reset_stall_timer()
            self._health.report("model", f"cannot use the promoted bundle: {error}")
            log.error("Waiting, since the promoted bundle cannot be used: %s", error, extra={"event": "model_missing"})

    def _load(self, bundle: Bundle) -> None:
        settings = self._settings
        detector = Detector(bundle, settings.decider, settings.budget, settings.device)
        check_scorer(detector)
        for writing in _WARM_UP:
            detector.encode([writing])
        metrics.show_model(detector)
        self.detector = detector
        self._health.reset_stall_timer()
        self._health.resolve("model")
        message = "Screening for %s with %s and the %s decider"
        log.info(message, ", ".join(detector.conditions), bundle.label, detector.decider, extra={"event": "model"})
