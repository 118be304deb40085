"""Whether a loop is stable: does the handle's ringing die down while the operator presses on the wall?

Only what the handle did is used. The plant's characteristic equation is not, so each checks the other.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tisim.core.arrays import runs_of

LEAST_DECAY_PER_S = 0.1
"""Ringing that decays more slowly than this lasts as long as any task."""
MAX_TRAVEL_RATIO = 1.5
"""This many times the reference's travel is ringing. So many times the aim's must be seen to decay."""
RUNAWAY_TRAVEL_RATIO = 20.0
"""More than this is unstable whatever a fit says, since only saturation has stopped its growth."""
MAX_DAMPING_RATIO = 0.35
"""A mode that is better damped does not ring, and so cannot account for such travel."""
BOUNCES = 3
"""Hitting a limit this many times in a row shows an oscillation that only the limit keeps from growing."""
SLOWEST_BOUNCE_S = 0.3
"""Bounces are in a row when at most this and two round trips apart."""
ROUND_TRIPS_TO_RING = 2
"""A press that is shorter ends before the loop could ring."""
ROUND_TRIPS_TO_SETTLE = 8
"""Where the handle is often thrown off the wall, a press that is shorter cannot show that this stops."""
RINGING_SHARE = 0.02
"""The least part of the handle's motion, by power, that must be its own and not the aim's for a fit."""
FIT_STEP_S = 0.02
FIT_ORDER, LONG_FIT_ORDER = 4, 10
"""Past steps in the model. A long round trip has several modes, and gets more and longer steps."""
STEPS_PER_ROUND_TRIP = 8
UNKNOWN = complex(np.nan, np.nan)


class Press(NamedTuple):
    """A run along the wall's axis. Arrays have a value per tick, and depths are behind the surface."""

    handle: np.ndarray
    """The handle's depth."""
    aim: np.ndarray
    """The depth that the operator aims at."""
    pressing: np.ndarray
    """Whether on an ideal link the operator would now be pressing on the wall."""
    at_limit: np.ndarray
    """Whether the handle is out of the wall, or the device is at its force limit."""
    touched: bool
    """Whether the tool ever met the wall."""
    round_trip: np.ndarray
    """In ticks."""
    rate: float


def judge(press: Press, travel: float, ideal_travel: float) -> tuple[float, bool | None]:
    """The ringing's growth a second, or NaN, and whether the loop is stable; None if the run cannot tell.

    `travel` and `ideal_travel` are the travel ratios of this run and of its reference.
    """
    starts, stops = runs_of(press.pressing).T
    if not (len(starts) and press.touched):
        return np.nan, False if travel >= MAX_TRAVEL_RATIO * max(ideal_travel, 1) else None
    round_trip = int(np.median(press.round_trip[press.pressing]))
    rings = travel >= MAX_TRAVEL_RATIO * min(ideal_travel, 1)
    pole = ringing_pole(press, round_trip) if rings else UNKNOWN
    hits = _hits(press, round_trip)
    grows = pole.real > -LEAST_DECAY_PER_S or travel > RUNAWAY_TRAVEL_RATIO
    if grows or _bounces(hits, starts, round_trip, press.rate):
        return pole.real, False
    needed = ROUND_TRIPS_TO_SETTLE if len(hits) > len(starts) / 3 else ROUND_TRIPS_TO_RING
    long_enough = (stops - starts).max() >= needed * round_trip
    rings_down = long_enough and -pole.real < MAX_DAMPING_RATIO * abs(pole)
    if travel >= MAX_TRAVEL_RATIO and not rings_down:
        return pole.real, False
    unexplained = rings and np.isnan(pole.real)
    return pole.real, True if long_enough and not unexplained else None


def _hits(press: Press, round_trip: int) -> np.ndarray:
    """The ticks of presses at which the handle runs into a limit. A flicker on the limit counts once."""
    hits = 1 + np.flatnonzero(press.at_limit[1:] & ~press.at_limit[:-1] & press.pressing[1:])
    return hits[np.diff(hits, prepend=-np.inf) > max(round_trip, FIT_STEP_S * press.rate)]


def _bounces(hits: np.ndarray, starts: np.ndarray, round_trip: int, rate: float) -> bool:
    """Whether the `hits` keep coming in any of the presses that begin at `starts`."""
    if len(hits) < BOUNCES:
        return False
    same_press = np.diff(starts.searchsorted(hits, side="right")) == 0
    in_a_row = same_press & (np.diff(hits) <= SLOWEST_BOUNCE_S * rate + 2 * round_trip)
    return bool(sliding_window_view(in_a_row, BOUNCES - 1).all(axis=1).any())


def ringing_pole(press: Press, round_trip: int) -> complex:
    """Growth a second + j radians a second, of the handle's ringing. NaN if there is too little to fit.

    During presses, each move of the handle is fitted by least squares to its earlier moves and to the aim's.
    The aim's part is what the operator stirs up; the roots of the rest say how ringing goes on by itself.
    """
    step, order = max(1, round(FIT_STEP_S * press.rate)), FIT_ORDER
    if round_trip > STEPS_PER_ROUND_TRIP * step:
        step, order = round_trip // STEPS_PER_ROUND_TRIP, LONG_FIT_ORDER
    steps = len(press.handle) // step
    settled = order + 1 + round_trip // step
    if steps <= settled:
        return UNKNOWN

    def by_step(values: np.ndarray) -> np.ndarray:
        return values[: steps * step].reshape(steps, step)

    closed = press.round_trip <= 2 * (round_trip + step)  # An outage kicks the handle from outside.
    pressed = np.all(by_step(press.pressing & closed)[1:], axis=1)
    rows = np.flatnonzero(np.convolve(pressed, np.ones(settled))[order : len(pressed)] == settled)
    if len(rows) < 3 * (2 * order + 1):
        return UNKNOWN
    handle, aim = (
        sliding_window_view(np.diff(by_step(depth).sum(axis=1)), order + 1)[rows]
        for depth in (press.handle, press.aim)
    )
    own = handle - aim @ np.linalg.lstsq(aim, handle, rcond=None)[0]
    moves, earlier = own[:, -1], own[:, -2::-1]
    if not moves @ moves > RINGING_SHARE * (handle[:, -1] @ handle[:, -1]):
        return UNKNOWN
    roots = np.roots(np.r_[1, -np.linalg.lstsq(earlier, moves, rcond=None)[0]])
    roots = roots[roots.imag > 0]
    if not len(roots):
        return UNKNOWN
    # A fit has spare roots. Those that count lie at frequencies at which the handle really moves.
    power = np.square(np.abs(own @ np.exp(-1j * np.outer(np.arange(order + 1), np.angle(roots))))).sum(axis=0)
    roots = roots[power >= power.max() / 2]
    return complex(np.log(roots[np.abs(roots).argmax()]) * press.rate / step)
