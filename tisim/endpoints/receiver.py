"""One end's rendering of the other end's stream."""

from typing import Any

import numpy as np

from tisim.clock import NEVER
from tisim.core.errors import InputError
from tisim.core.record import FORECAST, PACKET
from tisim.endpoints import history
from tisim.endpoints.forecasts import next_batch, play
from tisim.predictors.base import Predictor, by_channel, by_sample
from tisim.predictors.local import LocalPredictor


class Receiver:
    """Renders every tick from its packet or, without one, from a forecast.

    A forecast starts from the tick's anchor, the newest earlier sample that arrived at least the
    compute time before the tick is due. It is made at the first tick that needs it, and serves until a
    newer anchor arrives. A withheld packet looks like a lost one from here, and is concealed alike.
    """

    def __init__(
        self,
        predictor: Predictor,
        payloads: np.ndarray,
        due: np.ndarray,
        lag: int,
        rendered: np.ndarray | None = None,
        local: np.ndarray | None = None,
    ) -> None:
        """`payloads` (ticks, 3, axes) is the sender's own array, to spare a copy; see `history`.

        Closed loop also gives the array to render into, and this side's own samples, both of that shape.
        """
        if isinstance(predictor, LocalPredictor) and local is None:
            raise predictor.refusal()
        ticks = len(payloads)
        self.predictor, self.due = predictor, due
        self.lookahead = lag - 1 if predictor.uses_later_samples else 0
        self.arrival = np.full(ticks, NEVER)
        self.anchor = np.zeros(ticks, np.int32)
        self.source = np.full(ticks, PACKET, np.int8)
        self.rendered = np.empty(payloads.shape) if rendered is None else rendered
        self.accepted = self.done = 0
        self._payloads, self._flat = payloads.reshape(ticks, -1), self.rendered.reshape(ticks, -1)
        self._ready = due - predictor.compute_time if predictor.compute_time else due
        self._fit: tuple[int, Any] = (-1, None)
        self._forecast: tuple[int, np.ndarray] = (-1, np.empty((payloads.shape[2], 3, predictor.horizon)))
        self._firsts = np.empty(predictor.batch, np.int64)
        self._local, self._mediated = local, 0
        self._renderable: np.ndarray | None = None

    def accept(self, arrival: np.ndarray) -> None:
        """Take the arrival times of the next packets, in sending order."""
        start, self.accepted = self.accepted, self.accepted + len(arrival)
        self.arrival[start : self.accepted] = arrival
        history.note_arrivals(start, self.accepted, self.arrival, self._ready, self.anchor)

    def plan(self) -> None:
        """With every arrival time accepted, work out which sample each tick has to wait for."""
        ticks = np.arange(len(self.due))
        np.maximum.accumulate(self.anchor, out=self.anchor)
        waits = self.lookahead or isinstance(self.predictor, LocalPredictor)
        needed = np.where(self.arrival <= self.due, ticks, ticks + self.lookahead if waits else self.anchor)
        self._renderable = np.maximum.accumulate(needed).searchsorted(ticks)

    def renderable(self, taken: int) -> int:
        """How many ticks no sample after the first `taken` could change."""
        if taken == len(self.due):
            return taken
        return max(taken - self.lookahead, 0) if self._renderable is None else int(self._renderable[taken])

    def render(self, taken: int) -> None:
        """Render every tick that the first `taken` samples settle."""
        self._render_until(self.renderable(taken))

    def _render_until(self, stop: int) -> None:
        start, predictor = self.done, self.predictor
        if stop <= start:
            return
        self.done = stop
        absent = history.render_or_hold(
            start, stop, self._payloads, self.arrival, self.due, self.anchor, self._flat, self.source
        )
        if not absent or not (self.lookahead or predictor.horizon or isinstance(predictor, LocalPredictor)):
            return
        if not (self.lookahead or isinstance(predictor, LocalPredictor)):
            self._conceal(start, stop)
            return
        ticks = start + np.flatnonzero(self.source[start:stop] != PACKET)
        if isinstance(predictor, LocalPredictor):
            self._mediate(predictor, ticks[ticks > 0])
        else:
            arrays = self._payloads, self.arrival, self._ready, self.anchor, self._flat, self.source
            history.interpolate(ticks, self.lookahead, *arrays)

    def _mediate(self, predictor: LocalPredictor, ticks: np.ndarray) -> None:
        assert self._local is not None
        for tick in ticks.tolist():
            start, self._mediated = self._mediated, int(self.anchor[tick]) + 1
            arrived = history.arrived(self._payloads, self.arrival, start, self._mediated, self._ready[tick])
            sample = predictor.mediate(arrived.reshape(-1, *self._local.shape[1:]), self._local[tick])
            if sample is not None:
                self.rendered[tick] = self._checked(sample, self.rendered.shape[1:])
                self.source[tick] = FORECAST

    def _conceal(self, start: int, stop: int) -> None:
        while start < stop:
            current, forecast = self._forecast
            count, until = next_batch(start, stop, self.source, self.anchor, current, self._firsts)
            batch = self._predict(self._firsts[:count]) if count else forecast[None]
            current = play(start, until, self.anchor, current, forecast, batch, self.rendered, self.source)
            start, self._forecast = until, (current, batch[-1])

    def _predict(self, ticks: np.ndarray) -> np.ndarray:
        """(len(ticks), axes, 3, horizon)"""
        fits = [self._fit_for(tick) for tick in ticks.tolist()]
        forecasts = self.predictor.predict(self._windows(ticks), fits)
        return by_channel(
            self._checked(forecasts, (len(ticks), self.predictor.horizon, *self.rendered.shape[1:]))
        )

    def _checked(self, forecasts: np.ndarray, expected: tuple[int, ...]) -> np.ndarray:
        forecasts = np.asarray(forecasts, np.float64)
        if forecasts.shape != expected:
            raise InputError(
                f"predictor {self.predictor.name}: gave the shape {forecasts.shape}, not {expected}"
            )
        if np.count_nonzero(np.isfinite(forecasts)) < forecasts.size:
            raise InputError(f"predictor {self.predictor.name}: forecast a NaN or an infinite value")
        return forecasts

    def _fit_for(self, tick: int) -> Any:
        """The fit of the latest update tick, made only once a forecast needs it."""
        if self.predictor.update_interval is None:
            return None
        update = tick - tick % self.predictor.update_interval
        if update != self._fit[0]:
            self._fit = (update, self.predictor.fit(self._windows(np.array([update]))[0]))
        return self._fit[1]

    def _windows(self, ticks: np.ndarray) -> np.ndarray:
        """The history that each of `ticks` may use, (len(ticks), window, 3, axes)."""
        windows = np.empty((len(ticks), self.rendered.shape[2], 3, self.predictor.window))
        history.fill_windows(self._payloads, self.arrival, self.anchor[ticks], self._ready[ticks], windows)
        return by_sample(windows)
