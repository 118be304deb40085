"""What a link would do to a packet sent at any time, leaving aside the packets around it.

The channel steps once a tick whether or not anything is sent, and each impairment of each copy has its own
random stream. So neither the block size, a withheld sample nor an extra copy changes the draws of any other
packet. Further packets within one tick share its burst, correlated delay and probe, and draw the rest anew.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tisim.clock import NEVER, SECOND, send_time
from tisim.core.jit import inlined
from tisim.network.delay import CorrelatedDelay, Distribution, Histogram
from tisim.network.draw import Draw
from tisim.network.loss import LossProcess, MarkovLoss
from tisim.network.measured.measurement import Capacity, Probes
from tisim.network.model import LinkModel
from tisim.network.outage import RecurringOutages

DRAWS = 8192
"""The most ticks times copies that are drawn at once, so that they stay in the processor's cache."""
SPARES = 2048

DELAY, LOSS, DUPLICATE, REORDER = range(4)
"""Rows of draws: a delay in nanoseconds, then a uniform number for each chance."""

_STATE = np.dtype(
    [(name, np.int64) for name in ("first", "end", "spare", "outage", "probe_interval", "first_probe")]
    + [(name, float) for name in ("ticks_per_ns", "duplicate", "reorder")]
    + [("measured_loss", bool), ("netem", bool)],
    align=True,
)
"""The first tick drawn and the time at which the draws end; the next spare draw and outage; the settings."""


class Copy(NamedTuple):
    """One of the packets that may carry a sample."""

    retry: int = 0
    repeat: int = 0
    duplicate: bool = False
    """Whether the link makes this copy, rather than the sender."""


ACKNOWLEDGEMENT, _SPARE = Copy(retry=100), Copy(retry=101)
"""Stand-ins that name further random streams."""


class Channel:
    """`stream` names the sender. `tables` holds a stretch of ticks, in the form that `meet` takes."""

    def __init__(
        self, link: LinkModel, stream: str, draw: Draw, rate: float, copies: Sequence[Copy], expected: int
    ) -> None:
        """`expected` is the number of ticks that will probably be needed, which changes only the speed."""
        self._link, self._stream, self._draw, self._rate, self._copies = link, stream, draw, rate, copies
        self._rngs: dict[tuple[str, Copy], np.random.Generator] = {}
        self._spreads: dict[str, Distribution] = {"jitter": link.jitter} if link.jitter else {}
        if isinstance(link.measured, Histogram):
            self._spreads["histogram"] = link.measured
        self._correlated = {
            name: CorrelatedDelay(spread, link.correlation, self._rng(name))
            for name, spread in self._spreads.items()
            if link.correlation
        }
        self._bursts = None
        if isinstance(link.loss, MarkovLoss):
            self._bursts = LossProcess(link.loss, self._rng("burst"))
        self._recurring = None
        if link.recurring:
            rng = self._rng("outage", shared=link.recurring.shared)
            phase = rng.random() if link.recurring.random else phase_of(link, stream, draw)
            self._recurring = RecurringOutages(link.recurring, phase, rng)
        self._listed = np.array([*link.outages, (NEVER, NEVER)])
        self.start = start_of(link, stream, draw)
        self._probes = self._probe_table()
        self._state = self._first_state()
        self._latest = np.full(len(copies), -1)
        self._spares = np.empty((4, 0))
        self._drawn = 0
        self.tables: tuple = ()
        self._draw_ticks(expected)

    def cover(self, now: int) -> None:
        """Draw what is needed for a packet sent `now`. Times must not fall from call to call."""
        while self._state["end"][0] <= now:
            self._draw_ticks(DRAWS)
        if self._state["spare"][0] > self._spares.shape[1]:
            self._spares = self._own_draws([_SPARE], SPARES)[0]
            self._state["spare"] = 0
            self.tables = (*self.tables[:-1], self._spares)

    def _probe_table(self) -> tuple[np.ndarray, np.ndarray]:
        probes = self._link.measured
        if isinstance(probes, Probes):
            return probes.delay, probes.lost
        return np.empty(0, np.int64), np.empty(0, bool)

    def _first_state(self) -> np.ndarray:
        link, state = self._link, np.zeros(1, _STATE)
        state["ticks_per_ns"] = self._rate / SECOND
        state["duplicate"], state["reorder"], state["netem"] = link.duplicate, link.reorder, link.netem
        if isinstance(link.measured, Probes):
            state["probe_interval"] = link.measured.interval or 0
            state["first_probe"] = int(self.start * len(link.measured.lost))
            state["measured_loss"] = link.loss is None
        return state

    def _rng(self, impairment: str, copy: Copy = Copy(), shared: bool = False) -> np.random.Generator:  # noqa: B008
        if (impairment, copy) not in self._rngs:
            name = impairment if shared else f"{self._stream} {impairment}"
            self._rngs[impairment, copy] = self._draw.generator(name, *map(int, copy))
        return self._rngs[impairment, copy]

    def _draw_ticks(self, wanted: int) -> None:
        first = self._drawn
        ticks = max(min(DRAWS // len(self._copies), wanted), 64)
        self._drawn += ticks
        begin, end = send_time(first, self._rate), send_time(self._drawn, self._rate)
        self._state["first"], self._state["end"], self._state["outage"] = first, end, 0
        outages = self._listed
        if self._recurring:
            outages = np.concatenate([self._recurring.between(begin, end), outages])
        outages = outages[outages[:, 1] > begin]
        outages = outages[outages[:, 0].argsort()]
        own, common = self._own_draws(self._copies, ticks), self._common_draws(ticks)
        self.tables = (self._state, self._latest, own, common, outages, *self._probes, self._spares)

    def _common_draws(self, ticks: int) -> np.ndarray:
        """(2, ticks): the delay and the chance of loss that all packets of a tick share."""
        link, common = self._link, np.empty((2, ticks))
        common[DELAY] = 0 if link.jitter else link.delay
        for process in self._correlated.values():
            common[DELAY] += _whole(process.draw(ticks))
        if self._bursts:
            common[LOSS] = self._bursts.chances(ticks)
        else:
            common[LOSS] = link.loss if isinstance(link.loss, float) else 0.0
        return common

    def _own_draws(self, copies: Sequence[Copy], count: int) -> np.ndarray:
        """(copies, 4, count). The rows of chances that are 0 are not filled."""
        link, draws = self._link, np.empty((len(copies), 4, count))
        chances = {LOSS: "loss", DUPLICATE: "duplicate", REORDER: "reorder"}
        for copy, rows in zip(copies, draws, strict=True):
            rows[DELAY] = 0
            for name, spread in self._spreads.items():
                if name not in self._correlated:
                    rows[DELAY] += _whole(spread.quantile(self._rng(name, copy).random(count)))
            for row, name in chances.items():
                if getattr(link, name):
                    self._rng(name, copy).random(out=rows[row])
        return draws


def start_of(link: LinkModel, stream: str, draw: Draw) -> float:
    """How far into the link's measurement a run begins, as a share of its length."""
    return draw.start_in(_start_name(link, stream)) if link.measured is not None else 0.0


def phase_of(link: LinkModel, stream: str, draw: Draw) -> float:
    """The evenly spread number that placed a run's regular outages or its start; NaN if it has neither."""
    if link.recurring and not link.recurring.random:
        return draw.phase(_outage_name(link, stream))
    if isinstance(link.measured, Probes | Capacity):
        return draw.phase(_start_name(link, stream)) if draw.start is None else draw.start
    return np.nan


def _outage_name(link: LinkModel, stream: str) -> str:
    return "outage" if link.recurring and link.recurring.shared else f"{stream} outage"


def _start_name(link: LinkModel, stream: str) -> str:
    return "start" if isinstance(link.measured, Probes) and link.measured.paired else f"{stream} start"


def _whole(delays: np.ndarray) -> np.ndarray:
    """Whole nanoseconds, in place. A negative draw leaves at once."""
    return np.floor(np.maximum(delays, 0, out=delays), out=delays)


@inlined
def is_drawn(tables: tuple, copy: int, now: int) -> bool:
    """Whether `meet` can be called, or `Channel.cover` must be first."""
    state, latest, spares = tables[0][0], tables[1], tables[7]
    if now >= state.end:
        return False
    if latest[copy] == int((now + 1) * state.ticks_per_ns) and state.spare == spares.shape[1]:
        state.spare += 1
        return False
    return True


@inlined
def meet(tables: tuple, copy: int, is_duplicate: bool, now: int) -> tuple[int, bool, bool, bool]:
    """A packet's delay, and whether it is lost, exists at all if it is a duplicate, and may overtake."""
    states, latest, own, common, outages, probe_delays, probe_losses, spares = tables
    state = states[0]
    tick = int((now + 1) * state.ticks_per_ns)  # send times are rounded, by less than a nanosecond
    column = min(tick - state.first, own.shape[2] - 1)
    if latest[copy] == tick:
        delay, loss = spares[DELAY, state.spare], spares[LOSS, state.spare]
        duplicate, reorder = spares[DUPLICATE, state.spare], spares[REORDER, state.spare]
        state.spare += 1
    else:
        delay, loss = own[copy, DELAY, column], own[copy, LOSS, column]
        duplicate, reorder = own[copy, DUPLICATE, column], own[copy, REORDER, column]
        latest[copy] = tick
    total = int(delay + common[DELAY, column])
    # In netem a loss cancels a duplication, so one packet of the pair always gets through.
    lost = common[LOSS, column] > 0 and loss < common[LOSS, column] and not (is_duplicate and state.netem)
    if len(probe_delays):
        position = now // state.probe_interval if state.probe_interval else tick
        probe = (position + state.first_probe) % len(probe_delays)
        total += probe_delays[probe]
        lost |= state.measured_loss and probe_losses[probe]
    while outages[state.outage, 1] <= now:
        state.outage += 1
    lost |= outages[state.outage, 0] <= now
    exists = not is_duplicate or duplicate < state.duplicate
    return total, lost, exists, state.reorder > 0 and reorder < state.reorder
