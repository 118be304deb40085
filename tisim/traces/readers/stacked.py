"""Logs with a row for each message, in which a column names the device, topic or joint that sent it."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np

from tisim.core.errors import InputError
from tisim.core.trace import MAX_AXES
from tisim.formats.headings import plain_name, stem_and_unit
from tisim.traces.names import is_bookkeeping, read_signal
from tisim.traces.readers.base import Batch, Columns

_SENDER = re.compile(
    r"(topic|device|side|source|role|stream|sensor|joint|arm|hand|robot|channel|signal|variable)"
    r"(_?(id|name))?|id|name|(.*_)?frame_id"
)
_TOP_ROWS = 400


class Unstacked(Columns):
    """Each sender has columns of its own, named "<sender>/<column>" and blank in the others' rows."""

    def __init__(self, file: Columns, label: int) -> None:
        self._file = file
        coded = file.words(label).dictionary_encode()
        self._senders = coded.indices.to_numpy()
        senders = coded.dictionary.to_pylist()
        if len(senders) > 4 * MAX_AXES:
            raise InputError(f"{file.path}: column {file.names[label]!r} names too many senders; keep fewer")
        prefix = "joint/" if plain_name(file.names[label]).startswith("joint") else ""
        others = [column for column in range(file.width) if column != label]
        shared = [column for column in others if _is_shared(file, column)]
        self._sources: list[tuple[int, int | None]] = [(column, None) for column in shared]
        """Per column, the file's own, and whose rows of it."""
        names = [file.names[column] for column in shared]
        for code, sender in enumerate(senders):
            for column in others:
                if column not in shared:
                    self._sources.append((column, code))
                    names.append(re.sub(r"(?i)/value$", "", f"{prefix}{sender}/{file.names[column]}"))
        self.path, self.kind, self.names = file.path, file.kind, tuple(names)
        self.expected_rows, self.rate, self.unread = file.expected_rows, file.rate, file.unread
        self.dated = frozenset(shared.index(column) for column in file.dated)
        self.clock = file.clock and (shared.index(file.clock[0]), file.clock[1])
        self.notes = (*file.notes, f"The rows are sorted into columns by their {file.names[label]!r}.")

    def blocks(self, columns: Sequence[int]) -> Iterator[Batch]:
        sources = {column: self._sources[column] for column in columns}
        stop = 0
        for block in self._file.blocks(sorted({own for own, _ in sources.values()})):
            start, stop = stop, stop + len(next(iter(block.values())))
            senders = self._senders[start:stop]
            yield {
                column: block[own] if code is None else np.where(senders == code, block[own], np.nan)
                for column, (own, code) in sources.items()
            }

    def signal_like(self) -> Collection[int]:
        found = self._file.signal_like()
        return {column for column, (own, _) in enumerate(self._sources) if own in found}

    def place(self, row: int) -> str:
        return self._file.place(row)


def unstack(file: Columns) -> Columns:
    """`file` itself, unless a column of it names senders whose rows take turns."""
    if len({signal.stream for signal in map(read_signal, file.names) if signal}) > 1:
        return file  # Each row holds both sides.
    for column, name in enumerate(file.names):
        if _SENDER.fullmatch(plain_name(name)) and _take_turns(file.words(column, _TOP_ROWS).to_pylist()):
            return Unstacked(file, column)
    return file


def _take_turns(words: list[str]) -> bool:
    """Whether a few labels alternate often. A trial's label seldom changes, and a counter never repeats."""
    turns = sum(before != after for before, after in pairwise(words))
    is_signal = any(re.fullmatch(r"-\d+|-?\d*[.,]\d*[1-9]\d*", word) for word in words)
    return not is_signal and turns >= max(3 * len(set(words)), len(words) / 20)


def _is_shared(file: Columns, column: int) -> bool:
    name = file.names[column]
    is_clock = column in file.dated or (file.clock is not None and file.clock[0] == column)
    return is_clock or is_bookkeeping(name) or (len(name) > 1 and stem_and_unit(name)[0] in ("", "elapsed"))
