"""Text tables and workbooks, among them the exports of PlotJuggler and `rostopic echo -p`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa

from tisim.formats.cells import NUMERIC
from tisim.formats.tables import TableFile
from tisim.traces.readers.base import Batch, Columns, counts

_SAMPLE_ROWS = 100
_ROS_STAMP = "field.header.stamp"


class Text(Columns):
    def __init__(self, table: TableFile) -> None:
        self._table = table
        self.path, self.names, self.dated = table.path, table.names, table.dated
        self.kind, self.expected_rows = table.kind, table.lines
        self._keys = [name.lower().removeprefix("%") for name in self.names]
        if "__time" in self._keys:
            self.kind = f"PlotJuggler export, {table.kind}"
            self.clock = (self._keys.index("__time"), 1.0)
        elif "time" in self._keys and any(re.match(r"field(\.|\d*$)", key) for key in self._keys):
            self.kind = f"rostopic export, {table.kind}"
            self.clock = (self._keys.index(_ROS_STAMP if self._has_stamps() else "time"), 1e-9)

    @property
    def width(self) -> int:
        return self._table.width

    def blocks(self, columns: Sequence[int]) -> Iterator[Batch]:
        return self._table.blocks(columns)

    def signal_like(self) -> Collection[int]:
        numbers = defaultdict(list)
        for row in self._table.spread_rows(_SAMPLE_ROWS):
            for column, cell in enumerate(row):
                if NUMERIC.fullmatch(cell):
                    numbers[column].append(cell)
        return {column for column, cells in numbers.items() if _is_signal(cells)}

    def words(self, column: int, rows: int | None = None) -> pa.Array:
        if rows is None:
            return self._table.read(words=[column], blanks=())[column].combine_chunks()
        return pa.array(self._table.top(column, rows), pa.string())

    def place(self, row: int) -> str:
        return self._table.place(row)

    def _has_stamps(self) -> bool:
        """Whether the publisher stamped its messages, which is truer than when they were received."""
        if _ROS_STAMP not in self._keys:
            return False
        column = self._keys.index(_ROS_STAMP)
        stamps = next(self.blocks([column]))[column]
        return is_running(stamps[~np.isnan(stamps)])


def is_running(stamps: np.ndarray) -> bool:
    """Whether these can be a clock's readings. A ROS publisher may leave its stamps at zero."""
    return len(stamps) > 1 and stamps[-1] > stamps[0] and bool((np.diff(stamps) >= 0).all())


def _is_signal(numbers: list[str]) -> bool:
    if any(re.search(r"[.,]\d*[1-9]|[eE]-", cell) for cell in numbers):
        return True
    whole_parts = [part[0] for cell in numbers if (part := re.match(r"-?\d+", cell))]
    return counts(np.array(whole_parts, float))
