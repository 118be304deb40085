"""The JSON of irtt, and of nlmt, its one-way fork."""

from typing import Annotated

import msgspec
import numpy as np

from tisim.core.errors import InputError
from tisim.core.limits import MAX_SAMPLES
from tisim.network.measured.probe_log import Logs, ProbeLog, refuse_repeats


class _Fields(msgspec.Struct, frozen=True, gc=False):
    """The fields that are read. The rest of the file takes no memory."""


class _Stamp(_Fields, frozen=True):
    wall: float | None = None
    monotonic: float | None = None


class _EndStamps(_Fields, frozen=True):
    send: _Stamp = _Stamp()


class _Stamps(_Fields, frozen=True):
    client: _EndStamps = _EndStamps()


class _Delay(_Fields, frozen=True):
    send: float | None = None
    receive: float | None = None
    rtt: float | None = None


class _Trip(_Fields, frozen=True):
    seqno: Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
    lost: str | bool = False
    timestamps: _Stamps = _Stamps()
    delay: _Delay = _Delay()


class _Totals(_Fields, frozen=True):
    packets_sent: int | None = None
    packets_received: int | None = None
    server_packets_received: int | None = None
    duplicates: int = 0


class _Output(_Fields, frozen=True):
    stats: _Totals = _Totals()
    round_trips: list[_Trip] | None = None
    oneway_trips: list[_Trip] | None = None


def read_irtt(text: str, flow: str | None) -> Logs:
    if text.count('"seqno"') > MAX_SAMPLES:
        raise InputError(f"more than the limit of {MAX_SAMPLES:,} packets; split it")
    try:
        output = msgspec.json.decode(text, type=_Output, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"not irtt or nlmt output: {error}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None
    if output.oneway_trips:
        return _one_way(output.oneway_trips, output.stats)
    if output.round_trips:
        return _two_ways(output.round_trips, output.stats)
    raise InputError("not irtt or nlmt output, which lists packets under round_trips or oneway_trips")


def _numbers_and_times(trips: list[_Trip], tool: str) -> tuple[np.ndarray, np.ndarray]:
    sequence = np.array([trip.seqno for trip in trips], float)
    refuse_repeats(sequence, tool)
    sent = np.array([trip.timestamps.client.send.monotonic for trip in trips], float)
    if np.isnan(sent).all():
        sent = np.array([trip.timestamps.client.send.wall for trip in trips], float)
    return sequence, sent


def _delays(trips: list[_Trip], kind: str) -> np.ndarray:
    return np.array([getattr(trip.delay, kind) for trip in trips], float)


def _check_totals(totals: _Totals, lost: np.ndarray) -> list[str]:
    arrived = np.count_nonzero(~lost)
    notes = []
    if totals.packets_sent not in (None, len(lost)):
        notes.append(f"its totals count {totals.packets_sent:,} packets sent, but it lists {len(lost):,}")
    if totals.packets_received not in (None, arrived, arrived + totals.duplicates):
        notes.append(
            f"its totals count {totals.packets_received:,} packets received, but it lists {arrived:,}"
        )
    return notes


def _one_way(trips: list[_Trip], totals: _Totals) -> Logs:
    if trips[-1].delay.send is None and len(trips) > 1:  # nlmt closes the list with an empty entry.
        trips = trips[:-1]
    delay = _delays(trips, "send")
    log = ProbeLog.of(*_numbers_and_times(trips, "nlmt"), delay)
    return Logs("nlmt output", log, notes=_check_totals(totals, log.lost))


def _two_ways(trips: list[_Trip], totals: _Totals) -> Logs:
    sequence, sent = _numbers_and_times(trips, "irtt")
    up, down, both = (_delays(trips, kind) for kind in ("send", "receive", "rtt"))
    if np.isnan(up).all():  # The server gave no wall-clock timestamps.
        log = ProbeLog.of(sequence, sent, both)
        return Logs("irtt output", log, notes=_check_totals(totals, log.lost), round_trips=True)
    lost_up, lost_down, notes = _directions_of_loss(trips, np.isnan(up), totals)
    forward, backward = ProbeLog(sequence, sent, up, lost_up), ProbeLog(sequence, sent, down, lost_down)
    return Logs("irtt output", forward, backward, _check_totals(totals, np.isnan(up)) + notes)


def _directions_of_loss(
    trips: list[_Trip], lost: np.ndarray, totals: _Totals
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """irtt places only the last 63 losses of a run. The server's count tells how many were requests."""
    up = lost & np.array([trip.lost == "true_up" for trip in trips])
    down = lost & np.array([trip.lost == "true_down" for trip in trips])
    unplaced = np.flatnonzero(lost & ~up & ~down)
    if not totals.server_packets_received or _check_totals(totals, lost):
        note = f"irtt could not tell the direction of {len(unplaced):,} losses, which count in both"
        return lost & ~down, lost & ~up, [note] if len(unplaced) else []
    counted = (totals.packets_sent or len(trips)) - totals.server_packets_received
    requests = int(np.clip(counted - up.sum(), 0, len(unplaced)))
    # A loss most likely went the way of the next placed one. After the last reply, the totals count requests.
    placed = np.flatnonzero(~lost | up | down)
    next_is_down = np.append(down[placed], False)[np.searchsorted(placed, unplaced)]
    likely_up_first = unplaced[np.argsort(next_is_down, kind="stable")]
    up[likely_up_first[:requests]] = True
    down[likely_up_first[requests:]] = True
    notes = []
    if len(unplaced):
        notes.append(
            f"irtt gave {len(unplaced):,} losses no direction; by its totals, {requests:,} were forward"
        )
    if up.sum() != counted:
        notes.append(f"its totals count {counted:,} requests lost, but it lists {up.sum():,}")
    return up, down, notes
