"""The scores and tables of one stream."""

from functools import cached_property
from math import nan
from typing import Any, NamedTuple

import numpy as np

from tisim.clock import MILLISECOND
from tisim.core.arrays import runs_of
from tisim.core.record import PACKET, StreamRecord
from tisim.core.trace import Stream, Trace
from tisim.metrics.scores import (
    FixedRanges,
    Perception,
    Scorer,
    accuracy,
    channel_sums,
    psnr_db,
    ratio,
)
from tisim.metrics.tally import LATE, LOST, mean_age, tally

DELAY_QUANTILES = np.r_[np.arange(100) / 100, 0.995, 0.999, 0.9999, 1.0]
OLDEST_AGE = 200
"""Older forecasts are pooled with this age."""
WAVEFORM_MARGIN, WAVEFORM_LONGEST_GAP = 150, 700
"""Ticks shown around the worst gap, and of the gap itself."""

Fields = dict[str, Any]


class Quality(NamedTuple):
    accuracy: float
    psnr_db: float


class StreamScores:
    """What the functions of `catalog.METRICS` read, and the detailed tables.

    Ticks inside a hole of the recording count towards nothing, and glitches towards no error.
    """

    def __init__(
        self,
        trace: Trace,
        stream: Stream,
        record: StreamRecord,
        perception: Perception,
        fixed: FixedRanges,
        survival_ticks: int,
    ) -> None:
        self.trace, self.record = trace, record
        present = trace.present(stream)
        self.present = present.ravel()
        self.tally = tally(record, trace.recorded, survival_ticks)
        self.seconds = len(trace) / trace.rate
        self.ticks = int(np.count_nonzero(trace.recorded))
        self.sent = max(self.ticks - self.tally.withheld, 1)
        """The samples among `ticks` that were sent."""
        recorded = record.truth[trace.recorded] if len(trace.holes) else record.truth
        self.scorer = Scorer(recorded, trace.groups, present, perception, fixed)
        self.ranges = self.scorer.channel_ranges.ravel()
        self.varying = self.ranges > 0
        self.glitches = self.scorer.glitches(record.truth)
        self._sound = self._scored = trace.recorded
        self._ticks = self.tally.concealed
        """Those that can have an error: all others are rendered exactly."""
        if not record.intact:
            altered = (record.rendered != record.truth).any(axis=(1, 2))
            self._ticks = np.flatnonzero((altered | (record.source != PACKET)) & trace.recorded)
        if len(self.glitches):
            self._leave_out_glitches()
        self._in_gap = slice(None) if record.intact and not self.tally.withheld else self.missed[self._ticks]
        """Picks the missed ticks from `_ticks` and `errors`."""
        lag, counted = self._against_latest()
        self.errors, square_now, self.worst = self.scorer.whole_run(
            record.truth, record.rendered, self._ticks, lag, runs_of(counted), trace.recorded
        )
        self.psnr_with_waiting = float(psnr_db(square_now / (np.count_nonzero(counted) or nan)))
        absolute, square, _ = self.errors
        self.overall = _quality(absolute, square, int(np.count_nonzero(self._scored)) * self.scorer.scores)
        absolute, square = absolute[self._in_gap], square[self._in_gap]
        self.in_gaps = _quality(absolute, square, len(square))

    def _against_latest(self) -> tuple[int, np.ndarray]:
        """How many ticks newer the sender's latest sample is, and the ticks that are scored against it."""
        sent = self.record.sent
        lag = int(np.searchsorted(sent, sent[0] + self.record.deadline, side="right")) - 1
        return lag, self._scored & np.concatenate([self._sound[lag:], self._sound[-1:].repeat(lag)])

    def _leave_out_glitches(self) -> None:
        """With a glitch go the ticks that were concealed from it."""
        glitched = np.zeros(len(self._sound), bool)
        glitched[self.glitches] = True
        self._sound = self._sound & ~glitched
        self._scored = self._sound.copy()
        concealed = self.tally.concealed
        self._scored[concealed] &= ~glitched.take(self.record.anchor[concealed], mode="clip")
        self._ticks = self._ticks[self._scored[self._ticks]]

    @cached_property
    def missed(self) -> np.ndarray:
        return ((self.tally.status == LATE) | (self.tally.status == LOST)) & self.trace.recorded

    @cached_property
    def gaps(self) -> np.ndarray:
        """Runs of missed ticks, as half-open ranges (runs, 2)."""
        return runs_of(self.missed)

    @property
    def perceptible(self) -> float:
        """The ticks with a perceptible error."""
        return int(np.count_nonzero(self.errors.perceptible)) if self.scorer.perceives else nan

    @property
    def mean_delay_ms(self) -> float:
        return self.tally.delays_ms.sum() / (len(self.tally.delays_ms) or nan)

    def delay_quantile_ms(self, share: float) -> float:
        """As `np.quantile`, but by one partition, which is several times as fast. It reorders the delays."""
        delays = self.tally.delays_ms
        if not len(delays):
            return nan
        position = share * (len(delays) - 1)
        below = int(position)
        delays.partition(below)
        above = delays[below + 1 :].min(initial=delays[below:].max())
        return delays[below] + (position - below) * (above - delays[below])

    @property
    def mean_age_ms(self) -> float:
        delays, record = self.tally.delays_ms, self.record
        least_delay = round(delays.min() * MILLISECOND) if len(delays) else 0
        return mean_age(record.sent, record.arrival, self.trace.recorded, least_delay) / MILLISECOND

    def samples(self) -> Fields:
        delay = np.where(
            self.tally.status < LOST, (self.record.arrival - self.record.sent) / MILLISECOND, np.nan
        )
        rendered = self.record.rendered.reshape(len(delay), -1).T
        return {
            "tick": np.arange(len(delay)),
            "status": self.tally.status,
            "source": self.record.source,
            "delay_ms": delay,
        } | {
            name: values if present else np.full(len(delay), np.nan)
            for name, values, present in zip(self.trace.channels, rendered, self.present, strict=True)
        }

    def channels(self) -> Fields:
        """Each channel by itself, over its own range."""
        ticks = self._ticks[self._in_gap]
        absolute, square = ratio(channel_sums(self.record.truth, self.record.rendered, ticks), len(ticks))
        ranges = np.where(self.varying, self.ranges, np.nan)
        columns = {
            "channel": np.array(self.trace.channels),
            "constant": ~self.varying,
            "accuracy": accuracy(absolute / ranges),
            "psnr_db": psnr_db(square / ranges**2),
            "rmse": np.where(self.varying, np.sqrt(square), np.nan),
        }
        return {name: values[self.present] for name, values in columns.items()}

    def ages(self) -> Fields:
        ticks = self._ticks[self._in_gap]
        age = (ticks - self.record.anchor[ticks]).clip(0, OLDEST_AGE)
        counts = np.bincount(age)
        ages = np.flatnonzero(counts)
        return {
            "age": ages,
            "ticks": counts[ages],
            "mse": np.bincount(age, self.errors.square[self._in_gap])[ages] / counts[ages],
            "mae": np.bincount(age, self.errors.absolute[self._in_gap])[ages] / counts[ages],
        }

    def bursts(self) -> Fields:
        lengths, counts = np.unique(self.gaps[:, 1] - self.gaps[:, 0], return_counts=True)
        return {"length": lengths, "count": counts}

    def delays(self) -> Fields:
        delays = np.sort(self.tally.delays_ms)
        if not len(delays):
            return {"quantile": delays, "delay_ms": delays}
        return {"quantile": DELAY_QUANTILES, "delay_ms": np.quantile(delays, DELAY_QUANTILES)}

    def waveform(self) -> Fields:
        """The widest axis around the worst gap, which is the same gap for every predictor."""
        axes = len(self.trace.axes)
        spread = self.ranges.reshape(3, axes)
        widest = np.arange(3) * axes + spread.argmax(axis=1)
        shown = widest[self.present[widest]]
        ticks = self._around_worst_gap(shown)
        truth, rendered = (
            values[ticks].reshape(len(ticks), 3 * axes)[:, shown].T.ravel()
            for values in (self.record.truth, self.record.rendered)
        )
        return {
            "time_s": np.tile(ticks / self.trace.rate, len(shown)),
            "channel": np.repeat(np.array(self.trace.channels)[shown], len(ticks)),
            "true": truth,
            "rendered": rendered,
            "missed": np.tile(self.missed[ticks], len(shown)),
        }

    def _around_worst_gap(self, channels: np.ndarray) -> np.ndarray:
        """Worst by how far the true signal strays from the last sample before the gap."""
        if not len(self.gaps):
            return np.empty(0, int)
        lengths = self.gaps[:, 1] - self.gaps[:, 0]
        before = np.repeat(np.maximum(self.gaps[:, 0] - 1, 0), lengths)
        truth, strayed = self.record.truth.reshape(len(self.record.sent), -1), np.zeros(len(before))
        for channel in channels[self.varying[channels]]:
            column = truth[:, channel]
            strayed += np.square((column[self.missed] - column[before]) / self.ranges[channel])
        start, stop = self.gaps[np.add.reduceat(strayed, np.cumsum(lengths) - lengths).argmax()]
        stop = min(stop, start + WAVEFORM_LONGEST_GAP) + WAVEFORM_MARGIN
        ticks = np.arange(max(0, start - WAVEFORM_MARGIN), min(len(self.record.sent), stop))
        return ticks[self.trace.recorded[ticks]]


def _quality(absolute: np.ndarray, square: np.ndarray, ticks: int) -> Quality:
    """Over so many `ticks`, of which those that are not among the errors have none."""
    count = ticks or nan
    return Quality(float(accuracy(absolute.sum() / count)), float(psnr_db(square.sum() / count)))
