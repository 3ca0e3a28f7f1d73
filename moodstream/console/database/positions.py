"""How far the database has read each topic."""

from moodstream.console.database.models import Position


def lock_positions(kind: str) -> dict[int, Position]:
    """Keeps every console from storing that topic's records until the transaction ends."""
    return {row.partition: row for row in Position.objects.select_for_update().filter(kind=kind).order_by("partition")}


def read_positions(kind: str) -> dict[int, int]:
    return dict(Position.objects.filter(kind=kind).values_list("partition", "offset"))
