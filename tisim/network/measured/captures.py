"""One-way delay and loss, from the sender's and the receiver's record of the same packets."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.units import format_duration
from tisim.network.measured.flows import choose_flow, listed, matching
from tisim.network.measured.probe_log import Logs, ProbeLog

PAYLOAD_BYTES = 128
"""How many bytes of a packet's content identify it."""

_MARKS = ("payload", "seq", "ip.id")
_SEEN_TWICE = 200_000
"""Nanoseconds within which a capture of several interfaces sees one packet on each."""
_REUSE = 2 * SECOND
"""Packets that look alike are told apart by their times if they are further apart than this."""
_MOST_FLOWS = 20
_MAIN_SHARE = 0.9


class Capture(NamedTuple):
    packets: pd.DataFrame
    """Columns: time in int64 nanoseconds, flow, and any of _MARKS. The payload is in hexadecimal."""
    notes: list[str]


class _Match(NamedTuple):
    """A flow's packets in order of sending. Times are in nanoseconds, by the sender's clock."""

    sent: np.ndarray
    delay: np.ndarray
    strangers: int
    """Packets that reached the receiver in the meantime, but that the sender's capture lacks."""

    @property
    def arrivals(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.delay)))


def flow_name(source: str, source_port: str, destination: str, destination_port: str) -> str:
    """Such as 10.0.0.1:5000-10.0.0.2:6000. Any part may be empty."""
    ends = ((source, source_port), (destination, destination_port))
    return "-".join(":".join(filter(None, end)) for end in ends).strip("-") or "the one flow"


def match_captures(sender: Capture, receiver: Capture, wanted: str | None, offset: int) -> Logs:
    sent, received, identities = _identify(sender.packets, receiver.packets)
    received["time"] -= offset
    sizes = {str(name): count for name, count in sent["flow"].value_counts().items()}
    names = matching(sizes, wanted)[:_MOST_FLOWS]
    if not names:
        raise InputError(f"no flow matches replay_flow={wanted}; the flows are {listed(sizes)}")
    tried = {name: _match_flow(name, sent, received, identities) for name in names}
    matches = {name: match for name, match in tried.items() if match and match.arrivals}
    if tried[names[0]] is None and sizes[names[0]] > 10 * sum(sizes[name] for name in matches):
        raise InputError(
            f"the packets of {names[0]} cannot be told apart by their payload, sequence number or ip.id"
        )
    if not matches:
        raise InputError("no packet of the first capture is in the second; check that they show one flow")
    flows, notes = _choose(matches)
    match = matches[flows[0]]
    if match.strangers > match.arrivals:
        raise InputError(f"most packets of {flows[0]} in the second capture are not in the first")
    if match.strangers:
        notes.append(f"{match.strangers:,} packets reached the receiver that the sender's capture lacks")
    if np.nanmedian(match.delay) < 0:
        raise InputError(
            f"packets arrive {format_duration(int(-np.nanmedian(match.delay)))} before they leave; "
            "name the sender's file first, or set clock_offset to the far clock minus the sender's"
        )
    kept = _overlap(match, received["time"].to_numpy())
    times, delay = match.sent[kept], match.delay[kept] + offset
    if left_out := len(match.sent) - len(times):
        notes.append(f"{left_out:,} packets sent before or after the receiver's capture are left out")
    log = ProbeLog.of(np.arange(len(times), dtype=float), (times - times[0]).astype(float), delay)
    notes = list(dict.fromkeys(notes + sender.notes + receiver.notes))
    return Logs("two captures", log, notes=notes, flows=flows)


def _identify(sent: pd.DataFrame, received: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Both tables in order of time, with a column of codes for each way to match packets, and their names."""
    marks = [mark for mark in _MARKS if mark in sent and mark in received]
    if not marks:
        raise InputError(
            "the two files share no field that tells packets apart, such as udp.payload or ip.id"
        )
    both = pd.concat([sent, received], ignore_index=True)
    if "payload" in marks:  # One capture may keep fewer bytes of each packet than the other.
        width = min(int(table["payload"].str.len().max()) for table in (sent, received))
        both["payload"] = both["payload"].str[:width]
    ways = {"all": marks}
    if "ip.id" in marks and len(marks) > 1:  # A proxy or a tunnel gives packets new ids.
        ways["content"] = marks[:-1]
    codes = {name: both.groupby(columns, sort=False, dropna=False).ngroup() for name, columns in ways.items()}
    both = both[["time", "flow"]].assign(**codes)
    sent, received = (
        part.sort_values("time", kind="stable") for part in (both[: len(sent)], both[len(sent) :])
    )
    return sent, received, list(ways)


def _match_flow(
    name: str, sent: pd.DataFrame, received: pd.DataFrame, identities: list[str]
) -> _Match | None:
    """By the identity that finds most packets. None if none of them tells the packets apart."""
    own = sent[sent["flow"] == name]
    since_twin = own.groupby(identities[0])["time"].diff()
    is_copy = since_twin < _SEEN_TWICE
    if is_copy.mean() > 0.75:
        return None
    own = own[~is_copy]
    candidates = received[received["flow"] == name]
    if candidates.empty:  # Its addresses were translated on the way.
        candidates = received[~received["flow"].isin(sent["flow"].unique())]
    matches = []
    for identity in identities:
        if not (own.groupby(identity)["time"].diff() < _REUSE).any():
            matches.append(_pair(own, _same_flow(own, candidates, identity), identity))
    return max(matches, key=lambda match: match.arrivals, default=None)


def _same_flow(own: pd.DataFrame, candidates: pd.DataFrame, identity: str) -> pd.DataFrame:
    """The flow with most of these packets. Of an echo and its request, the request comes first."""
    found = candidates.loc[candidates[identity].isin(own[identity]), "flow"]
    if found.empty:
        return candidates[:0]
    return candidates[candidates["flow"] == found.value_counts(sort=False).idxmax()]


def _pair(own: pd.DataFrame, arrivals: pd.DataFrame, identity: str) -> _Match:
    times = own["time"].to_numpy()
    numbered = own[["time", identity]].assign(row=np.arange(len(own)))
    paired = pd.merge_asof(
        arrivals[["time", identity]], numbered, on="time", by=identity, direction="nearest"
    )
    rows = paired["row"].fillna(0).to_numpy(np.int64)
    delays = np.where(paired["row"].notna(), paired["time"].to_numpy() - times[rows], np.nan)
    reuse = own.groupby(identity)["time"].diff().min()
    if not np.isnan(reuse) and not np.isnan(delays).all():
        # An id that has come round again belongs to a packet outside the sender's capture.
        delays[np.abs(delays - np.nanmedian(delays)) >= reuse / 2] = np.nan
    delay = np.full(len(own), np.nan)
    np.fmin.at(delay, rows, delays)
    is_known = np.trim_zeros(~np.isnan(delays))
    return _Match(times, delay, int(np.count_nonzero(~is_known)))


def _choose(matches: dict[str, _Match]) -> tuple[tuple[str, ...], list[str]]:
    """The main flow from the first capture's host to the second's. Several of like size are refused."""
    median = {name: np.nanmedian(match.delay) for name, match in matches.items()}

    def returns(name: str) -> bool:
        """Whether the flow runs the other way, which makes its delay the lower at any clock offset."""
        opposite = "-".join(reversed(name.split("-")))
        return median[name] < median.get(opposite, -np.inf) or median[name] < 0 <= max(median.values())

    sizes = {name: len(match.sent) for name, match in matches.items() if not returns(name)}
    largest = max(sizes, key=lambda name: sizes[name])
    is_main = sizes[largest] >= _MAIN_SHARE * sum(sizes.values())
    flows = choose_flow(sizes, largest if is_main else None)
    notes = []
    if len(sizes) < len(matches):
        notes.append("for the packets that return, give backward.replay the two files the other way round")
    return flows, notes


def _overlap(match: _Match, heard: np.ndarray) -> slice:
    """The packets sent while the receiver's capture ran. `heard` holds the times of all that it saw.

    Unanswered packets at either end are losses if it saw other traffic then, or if a run of losses as
    long occurs in between.
    """
    arrived = np.flatnonzero(~np.isnan(match.delay))
    longest_run = max(1, np.diff(arrived).max(initial=1) - 1)
    due = match.sent + int(np.nanmedian(match.delay))
    start = min(arrived[0], np.searchsorted(due, heard[0]))
    stop = max(arrived[-1] + 1, np.searchsorted(due, heard[-1], side="right"))
    return slice(0 if start <= longest_run else start, None if len(due) - stop <= longest_run else stop)
