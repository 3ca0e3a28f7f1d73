"""What has been erased, and so must be neither stored nor shown."""

from collections.abc import Iterable

from msgspec import json

from moodstream.console.database.models import AppliedErasure, FiledAlert, Position
from streams.kafka.control import Erasure, subject_digest


class Erased:
    """Tells what the erasures carried out so far cover, for the subjects with these digests."""

    def __init__(self, digests: Iterable[str]) -> None:
        rows = AppliedErasure.objects.filter(digest__in=set(digests))
        self._erasures = {row.digest: json.decode(row.record, type=Erasure) for row in rows}
        positions = Position.objects.filter(kind="writings").values_list("identity", flat=True)
        self._topic = positions.first() if self._erasures else None

    def place(self, key: str, partition: int, offset: int) -> bool:
        erasure = self._erasures.get(key)
        return erasure is not None and erasure.covers(self._topic or erasure.topic, partition, offset)

    def alert(self, row: FiledAlert) -> bool:
        erasure = self._erasures.get(subject_digest(row.alert.subject))
        return erasure is not None and erasure.covers_alert(row.alert, row.place)
