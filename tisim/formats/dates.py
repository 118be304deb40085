"""Dates and times of day as seconds, in any usual spelling and time zone."""

import re
from collections.abc import Callable
from datetime import datetime

import numpy as np
import pyarrow as pa

from tisim.clock import SECOND

_DAY = 86_400
_STAMP = (
    r"^\s*(?:(?P<day>.*[^\sT_,:-])[\sT_,-]+)??"
    r"(?:(?P<hour>\d{1,2}):)?(?P<minute>\d{1,2}):(?P<second>\d{1,2})(?:[.,:](?P<fraction>\d{1,9})\d*)?"
    r"\s*(?P<half>[AaPp][Mm])?\s*(?P<zone>[A-Z]{1,5}|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)?\s*$"
)
_DAY_SPELLING = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}|\d{8}|\d+ days?|(?=.*\d{2})[\w ,.-]*[A-Za-z]{3}[\w ,.-]*"
)
_BARE_DAY = r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}$"
"""How spreadsheets write midnight."""
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?")


def is_date(cell: str) -> bool:
    match = re.match(_STAMP, cell) if ":" in cell and len(cell) < 80 else None
    if not match or not (match["hour"] or match["fraction"]):
        return False
    return not match["day"] or _DAY_SPELLING.fullmatch(match["day"]) is not None


class BadDate(ValueError):
    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


class Calendar:
    """Reads a file's dates, a block at a time, as seconds since the midnight before the first.

    Only differences matter, so 01/02/2025 needs no settling: of the orders of day and month, the one is taken
    that puts a date nearest to the first. Times without a date run on past midnight.
    """

    def __init__(self) -> None:
        self._first_day: str | None = None
        self._first_zone: str | None = None
        self._latest: float | None = None

    def seconds(self, cells: pa.Array) -> np.ndarray:
        """NaN for a null. Raises `BadDate`."""
        import pyarrow.compute as pc

        filled = np.flatnonzero(cells.is_valid().to_numpy(zero_copy_only=False))
        seconds = np.full(len(cells), np.nan)
        try:
            if len(filled):
                texts = pc.replace_substring_regex(cells.drop_null(), _BARE_DAY, r"\0 00:00:00")
                seconds[filled] = self._read(pc.extract_regex(texts, _STAMP))
        except BadDate as error:
            row = int(filled[error.row])
            raise BadDate(row, f"{cells[row].as_py()[:40]!r} {error}") from None
        return seconds

    def _read(self, parts: pa.StructArray) -> np.ndarray:
        import pyarrow.compute as pc

        hour, minute, second = (
            pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.int64()).to_numpy()
            for name in ("hour", "minute", "second")
        )
        no_hour, no_fraction, no_day = (
            pc.binary_length(parts.field(name)).to_numpy() == 0 for name in ("hour", "fraction", "day")
        )
        wrong = (no_hour & no_fraction) | (minute > 59) | (second > 60)
        if wrong.any():
            raise BadDate(int(wrong.argmax()), "is not a date or a time of day with seconds")
        half = _each(parts.field("half"), lambda half: {"": -1, "am": 0, "pm": 12}[half.lower()])
        hour = np.where(half < 0, hour, hour % 12 + half)
        whole = _DAY * _each(parts.field("day"), self._days) + 3600 * hour + 60 * minute + second
        whole -= _each(parts.field("zone"), self._zone_shift)
        if no_day.all():
            whole = self._past_midnight(whole, 3600 if no_hour.all() else _DAY)
        nanoseconds = pc.utf8_rpad(parts.field("fraction"), 9, "0").cast(pa.int64()).to_numpy()
        return whole + nanoseconds / SECOND

    def _past_midnight(self, whole: np.ndarray, period: int) -> np.ndarray:
        previous = whole[0] if self._latest is None else self._latest
        whole = np.unwrap(np.append(previous, whole), period=period)[1:]
        self._latest = whole[-1]
        return whole

    def _days(self, day: str) -> int:
        from dateutil.parser import parse

        first = self._first_day = day if self._first_day is None else self._first_day
        if day == first:
            return 0
        if "day" in day.split(" ")[-1] or (not day and "day" in first):
            return int(day.split(" ")[0] or 0) - int(first.split(" ")[0] or 0)
        spans = []
        orders = [(False, True)] if day[:4].isdigit() else [(False, False), (True, False), (False, True)]
        for dayfirst, yearfirst in orders:
            dates = [
                parse(x, default=datetime.min, dayfirst=dayfirst, yearfirst=yearfirst) for x in (first, day)
            ]
            spans.append((dates[1] - dates[0]).days)
        return min(spans, key=abs)

    def _zone_shift(self, zone: str) -> int:
        """Seconds by which this zone's clocks are ahead of the first row's."""
        first = self._first_zone = zone if self._first_zone is None else self._first_zone
        return 0 if zone == first else _utc_offset(zone) - _utc_offset(first)


def _utc_offset(zone: str) -> int:
    if zone in ("Z", "UTC", "GMT"):
        return 0
    if not (match := _OFFSET.fullmatch(zone)):
        raise ValueError("the time zone changes; write it as an offset, such as +01:00")
    return int(f"{match[1]}1") * (3600 * int(match[2]) + 60 * int(match[3] or 0))


def _each(texts: pa.Array, read: Callable[[str], int]) -> np.ndarray:
    """`read` of every text, called once for each that differs."""
    encoded = texts.dictionary_encode()
    indices = encoded.indices.to_numpy()
    values = []
    for index, text in enumerate(encoded.dictionary.to_pylist()):
        try:
            values.append(read(text))
        except (ValueError, OverflowError) as error:
            raise BadDate(
                int(np.argmax(indices == index)), f"does not follow the first date: {error}"
            ) from None
    return np.array(values, np.int64)[indices]
