"""The records that flow: writings in; alerts, scores and rejects out."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from xxhash import xxh3_64_digest, xxh3_128_hexdigest

WRITING_SCHEMA = 1
ALERT_SCHEMA = 1
REJECT_SCHEMA = 1
SCORE_SCHEMA = 1


class Writing(Struct, frozen=True, gc=False):
    """One post or comment, with its id settled. `place` says where it was read, and is not sent to Kafka.

    `url` is where a reviewer finds it on the platform. If `deleted`, it is no writing but the platform's notice that
    the one with this id is gone, and is never scored.
    """

    subject: str
    text: str
    id: str
    title: str = ""
    time: datetime | None = None
    place: str = ""
    url: str = ""
    deleted: bool = False


class Evidence(Struct, frozen=True):
    """A writing that weighed in an alert. `mood` is its score when read alone.

    `span` is the start and end, in characters, of the passage that weighed most, within the writing's `part`. It is
    None from a bundle that cannot tell.
    """

    id: str
    time: datetime
    place: str
    mood: float
    span: tuple[int, int] | None = None
    part: Literal["text", "title"] = "text"


class Alert(Struct, frozen=True, kw_only=True):
    """A request that a person looks at a subject. It holds no text.

    `follows` is the id of the alert that opened this subject's case for the condition, or None if this one opens it.
    `acuity` is the probability that the evidence shows a method, intent, plan, preparation, farewell or attempt.
    """

    schema: int = ALERT_SCHEMA
    id: str
    subject: str
    condition: str
    time: datetime
    writing_id: str
    writings_seen: int
    probability: float
    moods: tuple[float, ...]
    evidence: tuple[Evidence, ...]
    decider: str
    model: str
    follows: str | None = None
    urgency: Literal["urgent", "routine"] = "routine"
    acuity: float = 0.0


class Score(Struct, frozen=True, kw_only=True, gc=False):
    """A subject's mood for one condition, just after one writing."""

    schema: int = SCORE_SCHEMA
    subject: str
    condition: str
    time: datetime
    writing_id: str
    writings_seen: int
    mood: float
    probability: float
    model: str


class Reject(Struct, frozen=True, kw_only=True):
    """A record that could not be scored. It points to that record by `place`, and holds nothing of it."""

    schema: int = REJECT_SCHEMA
    place: str
    time: datetime
    reason: str
    detail: str


def writing_id(subject: str, title: str, text: str, time: datetime | None, place: str) -> str:
    """The id of a writing that came without one. Its place stands in for a missing time."""
    if time is None:
        return xxh3_128_hexdigest(f"{subject}\0{place}\0{title}\0{text}".encode())
    # The time's microseconds are the hash's seed, which is far quicker than spelling them out.
    return xxh3_128_hexdigest(f"{subject}\0{title}\0{text}".encode(), round(time.timestamp() * 1e6))


def fingerprint(writing: Writing) -> bytes:
    """Eight bytes that two of a subject's writings share only if one repeats the other: the same id and words.

    Other words under a known id are an edit, which has a fingerprint of its own and so is scored.
    """
    return xxh3_64_digest(f"{writing.id}\0{writing.title}\0{writing.text}".encode())


def alert_id(subject: str, condition: str, writing: str) -> str:
    """The same for every resend and rebuild of an alert, so that consumers can drop repeats."""
    return xxh3_128_hexdigest(f"{subject}\0{condition}\0{writing}".encode())
