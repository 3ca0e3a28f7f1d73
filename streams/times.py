"""Times as people, spreadsheets and Reddit write them. One with no zone is UTC."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

from streams.errors import Malformed

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"

_NUMBER = re.compile(r"\d+([.,]\d+)?", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:,? +|T|$)(.*)", re.ASCII)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_LONGEST = 80


class Times:
    """Reads one file's times. `all_values` gives them all again, to settle whether the day or the month is first."""

    def __init__(self, order: str | None, all_values: Callable[[], Iterable[object]] = tuple) -> None:
        self._order = order
        self._all_values: Callable[[], Iterable[object]] = all_values

    def parse(self, value: object) -> datetime | None:
        if value is None:
            return None
        try:
            if isinstance(value, str):
                value = value.strip()
                if value[4:5] != "-":
                    return self._spelled(value) if value else None
                try:
                    # Adding the zone to the text is several times quicker than adding it to the result.
                    time = datetime.fromisoformat(value + "Z" if len(value) == 19 else value.replace(" UTC", "Z"))
                except ValueError:
                    return self._spelled(value)
                return time if time.tzinfo is UTC else _in_utc(time)
            if type(value) is int or type(value) is float:
                return _from_number(value)
        except (ValueError, ArithmeticError, OSError):
            pass
        raise Malformed("bad_time", "the time is not a date that can be read: write it like 2024-01-31 18:05:00")

    def _spelled(self, value: str) -> datetime:
        if len(value) > _LONGEST:
            raise ValueError
        if _NUMBER.fullmatch(value):
            return _from_number(float(value.replace(",", ".")))
        if match := _YEAR_LAST.fullmatch(value):
            day, month = (match[1], match[3]) if self._day_is_first(match) else (match[3], match[1])
            year = match[4] if len(match[4]) == 4 else ("19" if match[4] >= "80" else "20") + match[4]
            value = f"{year}-{month:0>2}-{day:0>2} {match[5]}".strip()
            if int(month) > 12:
                raise Malformed("bad_time", f"the date does not fit the order {self._order or DAY_FIRST}")
            with suppress(ValueError):
                return _in_utc(datetime.fromisoformat(value))
        # dateutil reads GMT+1 as POSIX does, an hour behind, which no export means.
        value = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", value)
        # dateutil fills what is missing from its default, so two defaults that disagree expose a partial date.
        first, second = (parser.parse(value, default=default, tzinfos=_known_zone) for default in _DEFAULTS)
        if first != second:
            raise ValueError
        return _in_utc(first)

    def _day_is_first(self, date: re.Match[str]) -> bool:
        if self._order is None and date[2] == ".":
            return True
        if self._order is None:
            matches = (_YEAR_LAST.fullmatch(str(value).strip()) for value in self._all_values())
            self._order = next(filter(None, (_order_of(match) for match in matches if match)), _order_of(date))
            self._all_values = tuple
        if self._order is None and int(date[1]) != int(date[3]):
            spelled = date[2].join(date.group(1, 3, 4))
            raise Malformed("bad_time", f"the date {spelled} is ambiguous: add --dates {DAY_FIRST} or {MONTH_FIRST}")
        return self._order != MONTH_FIRST


_DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))


def _order_of(date: re.Match[str]) -> str | None:
    return DAY_FIRST if int(date[1]) > 12 else MONTH_FIRST if int(date[3]) > 12 else None


def _known_zone(name: str | None, offset: int | None) -> int:
    """Names such as CST and IST each stand for several zones."""
    if name and offset is None:
        raise Malformed("bad_time", "the time zone is ambiguous: write it as an offset, like -05:00")
    return offset or 0


def _from_number(number: float) -> datetime:
    """Each unit puts the years that we accept in a range of its own."""
    if 1e8 < number < 1e11:
        return datetime.fromtimestamp(number, UTC)
    if 10_000 <= number < 100_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if 19_000_000 <= number < 30_000_000 or 19e12 <= number < 30e12:
        return datetime.strptime(f"{int(number):0<14}Z", "%Y%m%d%H%M%S%z")
    while 1e11 < number < 1e20:
        number /= 1000
    return datetime.fromtimestamp(number, UTC)


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
