"""LabVIEW's measurement files: text (.lvm) and binary (.tdms)."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tisim.core.errors import InputError
from tisim.core.extras import import_extra
from tisim.formats.cells import split_rows
from tisim.formats.opening import content_suffix, decoding
from tisim.formats.tables import open_table, table_in
from tisim.formats.text import read_text
from tisim.traces.names import is_unitless_time, read_time, some
from tisim.traces.readers.arrays import Arrays
from tisim.traces.readers.base import Batch, Columns, Series, elapsed, interleave
from tisim.traces.readers.text import Text

_SIGNATURE = "LabVIEW Measurement"
_TIME = "X_Value"
_UNSET_STEP = 1.0
"""What LabVIEW writes for plain arrays, which have no times."""


class Waveforms(Columns):
    """Channels that each have times of their own, which column 0 holds."""

    clock = (0, 1.0)

    def __init__(self, path: Path, kind: str, channels: Mapping[str, Callable[[], tuple]]) -> None:
        """Each channel is a function that gives its seconds and its values."""
        self.path, self.kind, self.names = path, kind, (_TIME, *channels)
        self._channels = dict(enumerate(channels.values(), 1))

    def signal_like(self) -> Collection[int]:
        return self._channels.keys()

    def blocks(self, columns: Sequence[int]) -> Iterator[Batch]:
        series = []
        for column in filter(None, columns):
            seconds, values = self._channels[column]()
            series.append(Series(seconds, {column: self._floats(values, column)}))
        return interleave(series)


class _Segment(NamedTuple):
    """A header, and the rows below it."""

    header: dict[str, list[str]]
    numbers: dict[int, np.ndarray]


def is_lvm(path: Path) -> bool:
    if content_suffix(path) == ".lvm":
        return True
    with decoding(path), path.open("rb") as file:
        return _SIGNATURE.encode() in file.read(64)


def read_lvm(path: Path) -> Columns:
    """A file has one header or one for each segment, and a time column for none, all or each channel."""
    text = read_text(path)
    heading = re.search(rf'(?m)^[ "]*{_TIME}[ "]*([\t,;]).*\n', text)
    if not heading:
        return Text(open_table(path))  # LabVIEW can leave the headers out.
    separator = heading[1]
    names = next(split_rows(heading[0], separator))[1]
    if names[-1] == "Comment":
        names.pop()
    segments = list(_segments(path, text, separator, len(names)))
    if not segments:
        raise InputError(f"{path}: no rows of numbers")
    channels = {}
    for column, name in enumerate(names):
        if name != _TIME:
            time = max(index for index in range(column) if names[index] == _TIME)
            unique = f"{name} #{column + 1}" if name in channels else name
            channels[unique] = partial(_lvm_channel, path, segments, column, time)
    kind = "LabVIEW measurement"
    first_times = _lvm_times(path, segments[0], 1, 0)
    if any(map(read_time, channels)) or np.array_equal(np.diff(first_times[:2]), [_UNSET_STEP]):
        return Arrays(path, kind, {name: channel()[1] for name, channel in channels.items()})
    return Waveforms(path, kind, channels)


def _segments(path: Path, text: str, separator: str, width: int) -> Iterator[_Segment]:
    decimal_comma = re.search(r'Decimal_Separator[ "]*[\t;][ "]*,', text[:4096]) is not None
    heading = separator.join(f"c{column}" for column in range(width + 1))  # The last is the comment.
    headers = list(re.finditer(rf'(?m)^[ "]*Channels\b(?s:.*?)^[ "]*{_TIME}.*', text))
    if not headers:
        raise InputError(f"{path}: the header has no line 'Channels'")
    ends = [*(header.start() for header in headers[1:]), len(text)]
    for header, end in zip(headers, ends, strict=True):
        rows = re.sub(r"\n(Notes|\*\*\*).*", "\n", text[header.end() : end])
        if not re.search(r"\d", rows):
            continue
        try:
            table = table_in(path, heading + (rows.replace(",", ".") if decimal_comma else rows))
            numbers = table.read(range(width))
        except InputError as error:
            above = text.count("\n", 0, header.end())
            raise InputError(_moved_down(str(error), above)) from None
        fields = {cells[0]: cells for _, cells in split_rows(header[0], separator) if cells}
        yield _Segment(fields, numbers)


def _moved_down(message: str, lines: int) -> str:
    """A message on a segment's table, with the line and the column as they are in the file."""
    message = re.sub(r"column 'c(\d+)'", lambda match: f"column {int(match[1]) + 1}", message)
    return re.sub(r"(?<=, line )\d+", lambda match: str(int(match[0]) + lines), message)


def _field(segment: _Segment, key: str, column: int) -> str:
    """A channel's entry in the header. It stands one column before the channel, if that has a time column."""
    cells = segment.header.get(key, [])[1 : column + 1]
    return next(filter(None, reversed(cells)), "").replace(",", ".")


def _lvm_times(path: Path, segment: _Segment, column: int, time: int) -> np.ndarray:
    """The rows' own, or else from the header's start and step."""
    written = segment.numbers[time]
    try:
        start, step = (float(_field(segment, key, column) or "nan") for key in ("X0", "Delta_X"))
    except ValueError:
        raise InputError(f"{path}: X0 and Delta_X must be numbers") from None
    if not np.isnan(written).all():
        return written
    if not step > 0:
        raise InputError(f"{path}: there is neither an X column nor a Delta_X above 0")
    return np.nan_to_num(start) + step * np.arange(len(written))


def _lvm_channel(
    path: Path, segments: list[_Segment], column: int, time: int
) -> tuple[np.ndarray, np.ndarray]:
    """A segment whose times start anew is placed by its date, and never before the end of the one before."""
    times: list[np.ndarray] = []
    for segment in segments:
        own = _lvm_times(path, segment, column, time)
        if times and own[0] <= times[-1][-1]:
            step = float(_field(segment, "Delta_X", column) or 0)
            if step == _UNSET_STEP and len(own) == 1:  # A loop that writes a header with each sample.
                step = 0
            follows = times[-1][-1] + step
            dated = times[0][0] + _seconds_between(segments[0], segment, column)
            own = own - own[0] + (dated if dated > follows + step else follows)
        times.append(own)
    return np.concatenate(times), np.concatenate([segment.numbers[column] for segment in segments])


def _seconds_between(first: _Segment, second: _Segment, column: int) -> float:
    texts = (f"{_field(each, 'Date', column)}T{_field(each, 'Time', column)}" for each in (first, second))
    try:
        start, end = (datetime.fromisoformat(text.replace("/", "-")) for text in texts)
    except ValueError:
        return 0.0
    return (end - start).total_seconds()


def read_tdms(path: Path) -> Columns:
    """Channels are named "<group>/<channel>". Waveforms carry their own times."""
    nptdms = import_extra("nptdms", "labview", f"{path}: reading TDMS files")
    groups = nptdms.TdmsFile.read(path).groups()
    channels = {
        f"{group.name}/{each.name}": each for group in groups for each in group.channels() if len(each)
    }
    waveforms = {
        name: each for name, each in channels.items() if each.properties.get("wf_increment", 1) != _UNSET_STEP
    }
    if not waveforms or any(read_time(name) or is_unitless_time(name) for name in channels):
        return Arrays(path, "LabVIEW TDMS", {name: each[:] for name, each in channels.items()})
    starts = [each.properties.get("wf_start_time", "NaT") for each in waveforms.values()]
    delays = np.nan_to_num(elapsed(np.array(starts, "M8[us]")))
    delayed = zip(waveforms.items(), delays, strict=True)
    readers = {name: partial(_tdms_channel, each, delay) for (name, each), delay in delayed}
    file = Waveforms(path, "LabVIEW TDMS", readers)
    if untimed := [name for name in channels if name not in waveforms]:
        file.notes = (f"Left out, as they have no times: {some(untimed)}.",)
    return file


def _tdms_channel(channel: Any, delay: float) -> tuple[np.ndarray, np.ndarray]:
    start = delay + channel.properties.get("wf_start_offset", 0)
    return start + channel.properties["wf_increment"] * np.arange(len(channel)), channel[:]
