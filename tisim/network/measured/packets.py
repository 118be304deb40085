"""Tables with a row for each packet."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from tisim.core.errors import InputError
from tisim.core.limits import MAX_SAMPLES
from tisim.core.units import MAX_DURATION
from tisim.formats.cells import BLANKS
from tisim.formats.headings import stem_and_unit
from tisim.network.measured.columns import HEADER_ADVICE, RoleColumns, require
from tisim.network.measured.flows import choose_flow
from tisim.network.measured.markers import LOSS_WORDS, loss_markers, never_received
from tisim.network.measured.probe_log import Logs, ProbeLog, unwrap

_STAMPS = ("sent", "received")
_WORDS = ("lost", "arrived", "status", "direction", "flow")
_TWO_WAYS = ("forward delay", "backward delay")
_YES, _NO = {"1", "1.0", "1,0", "true", "yes", "y"}, {"0", "0.0", "0,0", "false", "no", "n"}
_BLANK = {word.lower() for word in BLANKS} | {"-"}
_LOST = {word.lower() for word in LOSS_WORDS} - _BLANK
_FAILURE = re.compile(r"(?i)time(d.?|.?)out|unreach|expired|^(lost|drop|fail|err|no.?re)")
_FORWARD = {"forward", "fwd", "up", "uplink", "ul", "human", "request"}
_BACKWARD = {"backward", "bwd", "back", "reverse", "down", "downlink", "dl", "robot", "reply"}
_LATEST_FIRST_TICK = 1000
"""A log that starts later is an excerpt, and is played from its first packet."""
_TOP_ROWS = 1000
"""Enough to show how a log is numbered."""
_FINEST_GRID = 100_000
"""Nanoseconds between ticks at 10 kHz."""


class _Rows:
    """The cells of the columns that are used, by role, and the notes made while reading them."""

    def __init__(self, columns: RoleColumns) -> None:
        self.columns, self.table = columns, columns.table
        self.notes: list[str] = []
        roles = columns.roles
        self.delay_roles = _delay_roles(columns)
        wanted = {"sequence", "tick", "sent", *_WORDS, *self.delay_roles}
        if "tick" in roles and self.delay_roles != ("received",):
            wanted.remove("sent")  # Only the period is taken from it.
        self.used = {role: column for role, column in roles.items() if role in wanted}
        self.stamps = [roles[role] for role in _STAMPS if role in self.used]
        words = [roles[role] for role in _WORDS if role in roles]
        numbers = [column for column in self.used.values() if column not in self.stamps + words]
        cells = self.table.read(numbers, self.stamps, words, LOSS_WORDS)
        self.cells: dict[str, Any] = {role: cells[column] for role, column in self.used.items()}
        for role in self.used.keys() & {"sequence", "tick"}:
            self._require_whole(role)
        self.count = len(next(iter(cells.values())))
        self.sent = np.broadcast_to(np.nan, self.count)
        if "sent" in self.used:
            self.sent = self.cells["sent"] * columns.unit("sent")
            np.rint(self.sent, out=self.sent)

    def _require_whole(self, role: str) -> None:
        numbers = self.cells[role]
        is_whole = (numbers == np.floor(numbers)) & (numbers > -(2.0**64)) & (numbers < 2.0**64)
        require(self.table, is_whole, f"{self.columns.label(role)} must hold whole numbers")

    def words(self, role: str) -> tuple[list[str], np.ndarray]:
        """The distinct words, and which of them each row has."""
        cells, column = self.cells[role], self.used[role]
        if cells.null_count:  # Words for a loss were read as blanks.
            cells = self.table.read(words=[column], blanks=())[column]
        coded = cells.dictionary_encode().combine_chunks()
        return coded.dictionary.to_pylist(), np.from_dlpack(coded.indices)

    def either(self, role: str, yes: set[str], no: set[str], expected: str) -> np.ndarray:
        words, codes = self.words(role)
        is_known = np.array([word.lower() in yes | no for word in words])
        if not is_known.all():
            require(self.table, is_known[codes], f"{self.columns.label(role)} must hold {expected}")
        return np.array([word.lower() in yes for word in words])[codes]

    def delay(self, role: str) -> np.ndarray:
        """In nanoseconds, and NaN where the packet was lost. It takes the place of the role's cells."""
        delay = self._from_stamps() if role == "received" else self._stated(role)
        if "lost" in self.used:
            delay[self.either("lost", _YES | _LOST, _NO | _BLANK, "0 or 1")] = np.nan
        if "arrived" in self.used:
            delay[self.either("arrived", _NO | _BLANK | _LOST, _YES, "0 or 1")] = np.nan
        if "status" in self.used:
            words, codes = self.words("status")
            delay[np.array([_is_failure(word) for word in words])[codes]] = np.nan
        return delay

    def _stated(self, role: str) -> np.ndarray:
        values = self.cells[role]
        markers = loss_markers(values, self.columns.unit(role), is_round_trip=role == "round trip")
        if self.used.keys() & {"lost", "arrived", "tick"}:  # The log has its own way to tell a loss.
            markers = [marker for marker in markers if marker < 0]
        if markers:
            values = np.where(np.isin(values, markers), np.nan, values)
            spelled = " or ".join(f"{marker:.10g}" for marker in markers)
            self.notes.append(f"{spelled} in {self.columns.label(role)} is taken to mean lost")
        return np.multiply(values, self.columns.unit(role), out=values)

    def _from_stamps(self) -> np.ndarray:
        sent, received = self.cells["sent"], self.cells["received"]
        unit = self.columns.unit("sent")
        has_one_date = len(self.table.dated.intersection(self.stamps)) == 1
        if has_one_date or unit != self.columns.unit("received"):
            raise InputError(f"{' and '.join(map(self.columns.label, _STAMPS))} must have the same unit")
        marked = never_received(received, sent, float(self.table.origin(self.stamps, LOSS_WORDS)))
        if marked.any():
            received = np.where(marked, np.nan, received)
            self.notes.append(f"0 or -1 in {self.columns.label('received')} is taken to mean lost")
        require(self.table, ~np.isnan(sent) | np.isnan(received), "a received packet has no send time")
        delay = np.subtract(received, sent, out=received)
        delay *= unit
        return delay


def _is_failure(status: str) -> bool:
    return status.lower() in _LOST or _FAILURE.search(status) is not None


def _delay_roles(columns: RoleColumns) -> tuple[str, ...]:
    """The columns that give the delay. Two timestamps are preferred to a round trip, which is rounded."""
    choices = [_TWO_WAYS, ("delay",), _STAMPS, ("round trip",), _TWO_WAYS[:1], _TWO_WAYS[1:]]
    for roles in choices:
        if columns.roles.keys() >= set(roles):
            return ("received",) if roles == _STAMPS else roles
    raise InputError(f"found no delay, nor times of sending and receiving; {HEADER_ADVICE}")


def read_packets(columns: RoleColumns, flow: str | None) -> Logs:
    rows = _Rows(columns)
    delays = [rows.delay(role) for role in rows.delay_roles]
    if len(columns.roles) == 1 < rows.table.width and rows.count > 2 and (np.diff(delays[0]) > 0).all():
        raise InputError("the delays only rise; if this is a histogram, head its other column count")
    is_round_trip = _is_round_trip(rows, delays[0])
    if is_round_trip and "resptime" in columns.label("round trip") and np.isnan(delays[0]).any():
        rows.sent = np.where(np.isnan(delays[0]), rows.sent, np.nan)  # tshark lists request and reply.
    if "sequence" not in rows.used:
        rows.notes.append("it has no seq column, so a missing row does not count as a lost packet")
    chosen, flows = _rows_of_flow(rows, flow)
    parts = [(chosen, delay) for delay in delays]
    if "direction" in rows.used and len(delays) == 1:
        is_forward = rows.either("direction", _FORWARD, _BACKWARD, "forward or backward")
        parts = [(own, delays[0]) for own in (chosen & is_forward, chosen & ~is_forward) if own.any()]
        _drop_shared_numbers(rows, is_forward)
    ticks, period = _ticks(rows)
    logs = [_log(rows, own, delay, ticks, period) for own, delay in parts]
    names = rows.table.names
    used = {names[column]: role for role, column in columns.roles.items() if role in {*rows.used, "sent"}}
    if unused := [name for name in names if name.strip("_") and name not in used]:
        rows.notes.append(f"these columns are not used: {', '.join(unused)}")
    backward = logs[1] if len(logs) > 1 else None
    return Logs("per-packet table", logs[0], backward, rows.notes, is_round_trip, flows, used)


def _is_round_trip(rows: _Rows, delay: np.ndarray) -> bool:
    """Whether the delays are round trips. A time of arrival may be the reply's or the request's."""
    columns = rows.columns
    if "round trip" not in columns.roles or rows.delay_roles != ("received",):
        return rows.delay_roles == ("round trip",)
    column = columns.roles["round trip"]
    unit = stem_and_unit(rows.table.names[column])[1]
    if unit is None:
        return True
    stated = next(rows.table.blocks([column], blanks=LOSS_WORDS))[column] * unit
    delay = delay[: len(stated)]
    both = (stated > 0) & ~np.isnan(delay)
    return not both.any() or bool(np.median(delay[both] / stated[both]) > 0.9)


def _rows_of_flow(rows: _Rows, flow: str | None) -> tuple[np.ndarray, tuple[str, ...]]:
    """The chosen flow's rows, and all the flows. If no sequence number repeats, all rows are one flow."""
    everything = np.ones(rows.count, bool)
    if "flow" not in rows.used:
        return everything, ()
    names, codes = rows.words("flow")
    is_numbered_through = "sequence" in rows.used and len(np.unique(rows.cells["sequence"])) == rows.count
    if not flow and (is_numbered_through or ("direction" in rows.used and len(names) == 2)):
        del rows.used["flow"]
        return everything, ()
    flows = choose_flow(dict(zip(names, np.bincount(codes).tolist(), strict=True)), flow)
    return codes == names.index(flows[0]), flows


def _drop_shared_numbers(rows: _Rows, is_forward: np.ndarray) -> None:
    """Where one counter numbers both directions, the gaps in one are the other's packets."""
    if "sequence" not in rows.used:
        return
    numbers = rows.cells["sequence"]
    turns = np.count_nonzero(np.diff(is_forward[np.argsort(numbers[:_TOP_ROWS])]))
    if turns > 2 and all(len(np.unique(part)) == len(part) for part in (numbers[:_TOP_ROWS], numbers)):
        del rows.used["sequence"]
        rows.notes.append("one counter numbers both directions, so a missing row does not count as lost")


def _ticks(rows: _Rows) -> tuple[np.ndarray | None, float | None]:
    """Each row's tick, and the nanoseconds between ticks, for a log that is laid out by time.

    That is one with a tick column, or one of two directions whose send times all lie on a grid.
    """
    if "tick" in rows.used:
        ticks = rows.cells["tick"]
        ticks = ticks if 0 <= ticks.min() <= _LATEST_FIRST_TICK else ticks - ticks.min()
        return ticks, _period(rows.columns)
    if "direction" not in rows.used or not np.ptp(rows.sent) < 2**62:
        return None, None
    elapsed = (rows.sent - rows.sent.min()).astype(np.int64)
    period = np.gcd.reduce(elapsed)
    if period < _FINEST_GRID or elapsed.max() // period >= MAX_SAMPLES:
        return None, None
    return elapsed / period, float(period)


def _period(columns: RoleColumns) -> float | None:
    """The nanoseconds between ticks, if the send times at the top of the log are whole multiples of one."""
    if "sent" not in columns.roles:
        return None
    tick, sent = columns.roles["tick"], columns.roles["sent"]
    top = next(columns.table.blocks([tick], [sent], blanks=LOSS_WORDS))
    ticks, times = top[tick] - top[tick][0], np.rint((top[sent] - top[sent][0]) * columns.unit("sent"))
    farthest = np.argmax(np.abs(ticks))
    period = np.rint(times[farthest] / (ticks[farthest] or 1))
    return float(period) if 0 < period <= MAX_DURATION and (times == ticks * period).all() else None


def _log(
    rows: _Rows, own: np.ndarray, delay: np.ndarray, ticks: np.ndarray | None, period: float | None
) -> ProbeLog:
    picked = slice(None) if own.all() else np.flatnonzero(own)
    delay = delay[picked]
    sent = rows.sent[picked] if "sent" in rows.used else rows.sent[: len(delay)]
    if "sequence" in rows.used:
        sequence = _in_steps_of_1(rows, unwrap(rows.cells["sequence"][picked]))
        _check_repeats(rows, sequence, sent, delay, ticks is not None)
    else:
        times = sent if ticks is None else ticks[picked]
        order = np.arange(len(times)) if np.isnan(times).any() else np.argsort(times, kind="stable")
        sequence = np.argsort(order).astype(float)
    log = ProbeLog.of(sequence, sent, delay)
    return log if ticks is None else replace(log, starts=ticks[picked], interval=period)


def _in_steps_of_1(rows: _Rows, sequence: np.ndarray) -> np.ndarray:
    """Numbers that always skip the same amount are those of a thinned log, or count bytes."""
    if len(sequence) < 20 or 1 in np.diff(sequence[:_TOP_ROWS]) or np.ptp(sequence) >= 2**62:
        return sequence
    step = np.gcd.reduce(np.diff(sequence).astype(np.int64))
    if step <= 1:
        return sequence
    rows.notes.append(f"its sequence numbers go in steps of {step:,}, and only a missing step counts as lost")
    return (sequence - sequence[0]) / step


def _check_repeats(
    rows: _Rows, sequence: np.ndarray, sent: np.ndarray, delay: np.ndarray, is_by_time: bool
) -> None:
    """Note repeated numbers. Refuse a second run, which without send times would pass for copies."""
    if (sequence[1:] <= sequence[:-1]).any():
        arrived = sequence[~np.isnan(delay)]
        if repeats := len(arrived) - len(np.unique(arrived)):
            restarts = np.flatnonzero((sequence[1:] == sequence[0]) & (np.diff(sequence) < -10))
            if len(restarts) and repeats > 10 and (np.isnan(sent).all() or is_by_time):
                raise InputError("its sequence numbers start again; keep one run in each file")
            rows.notes.append(f"{repeats:,} rows repeat a sequence number, and the earliest arrival counts")
