"""The root of moodstream's exceptions, and those about files, records and brokers.

MoodstreamError
    StreamError: a file, a record or Kafka
        Malformed: one record
    ModelError (model_store.errors): a bundle, or training
    WorkerError (agents.errors): Redis, or a worker's state
    CommandError (moodstream.errors): a setting, or a local service
"""


class MoodstreamError(Exception):
    """A problem worded in one line for the person who can mend it. The message never holds a writing's text."""


class StreamError(MoodstreamError):
    """A problem with a file, a record or Kafka."""


class Malformed(StreamError):
    """One record cannot be used. `reason` is one of `REASONS`, fit for a metric label, or `bad_time` in a file."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


REASONS = (
    "empty",
    "too_large",
    "too_deep",
    "bad_encoding",
    "bad_json",
    "schema_registry",
    "missing_field",
    "wrong_type",
    "bad_subject",
    "bad_id",
)
