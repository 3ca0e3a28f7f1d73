class StreamError(Exception):
    """A file, record or broker problem, worded in one line for the person who can mend it. It holds no text."""


class Malformed(StreamError):
    """One record cannot be used. `reason` is one of `REASONS`, fit for a metric label."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


REASONS = (
    "empty",
    "too_large",
    "too_deep",
    "bad_encoding",
    "bad_json",
    "missing_field",
    "wrong_type",
    "bad_subject",
    "bad_id",
    "bad_time",
)
