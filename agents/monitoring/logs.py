"""The worker's log: one JSON object a line on standard error."""

import json
import logging
import threading
import traceback
from datetime import UTC, datetime
from pathlib import Path

_REPEAT_SECONDS = 10


def describe(error: BaseException) -> str:
    """An error's type and where it arose. Its message is left out, since it may quote a writing."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    path = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {path}" if path else type(error).__name__


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "process": record.process,
            "event": getattr(record, "event", record.name),
            "message": record.getMessage(),
        }
        if record.exc_info and record.exc_info[1]:
            line["error"] = describe(record.exc_info[1])
        return json.dumps(line)


class _WithoutRepeats(logging.Filter):
    """A service that is down makes its clients say the same thing ten times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()
        self._since = 0.0
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        message = record.getMessage()
        with self._lock:
            if record.created - self._since > _REPEAT_SECONDS:
                self._said, self._since = set(), record.created
            new = message not in self._said
            self._said.add(message)
        return new


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Leaves out ordinary rebalances, and the clients' own lines about an outage that the `retry` event reports."""
    return not record.name.startswith(("kafka.", "mode.timers")) and "because it is rebalancing" not in str(record.msg)


def start(level: str) -> None:
    """Libraries never log below warnings, where they would print records and credentials."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    handler.addFilter(_is_worth_logging)
    handler.addFilter(_WithoutRepeats())
    ours = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(level=max(ours, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("agents").setLevel(ours)
    # Faust logs under the name of the module that subclasses it.
    logging.getLogger("agents.worker.faust_app").setLevel(max(ours, logging.WARNING))
    logging.captureWarnings(True)
