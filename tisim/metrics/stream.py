"""The scores and tables of one stream."""

from functools import cached_property
from typing import Any

import numpy as np

from tisim.clock import MILLISECOND
from tisim.core.arrays import runs_of
from tisim.core.record import PACKET, StreamRecord
from tisim.core.trace import Stream, Trace
from tisim.metrics.scores import (
    Errors,
    FixedRanges,
    Perception,
    Scorer,
    accuracy,
    channel_sums,
    psnr_db,
    ratio,
)
from tisim.metrics.tally import LATE, LOST, tally

DELAY_QUANTILES = np.r_[np.arange(100) / 100, 0.995, 0.999, 0.9999, 1.0]
OLDEST_AGE = 200
"""Older forecasts are pooled with this age."""
WAVEFORM_MARGIN, WAVEFORM_LONGEST_GAP = 150, 700
"""Ticks shown around the worst gap, and of the gap itself."""

Fields = dict[str, Any]


class StreamScores:
    """Ticks inside a hole of the recording count towards nothing, and glitches towards no error."""

    def __init__(
        self,
        trace: Trace,
        stream: Stream,
        record: StreamRecord,
        perception: Perception,
        fixed: FixedRanges | None = None,
    ) -> None:
        self.trace, self.record = trace, record
        present = trace.present(stream)
        self.present = present.ravel()
        self.tally = tally(record, trace.recorded)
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
        self.errors, self._square_now = self._score()
        self._in_gap = slice(None) if record.intact and not self.tally.withheld else self.missed[self._ticks]
        """Picks the missed ticks from `_ticks` and `errors`."""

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

    def summary(self) -> Fields:
        ticks = int(np.count_nonzero(self.trace.recorded))
        return {"ticks": ticks, "generated": self.trace.generated} | self._quality() | self._traffic(ticks)

    def _quality(self) -> Fields:
        absolute, square, _ = self.errors
        sums = sums_in_gaps = np.array([absolute.sum(), square.sum()])
        if not isinstance(self._in_gap, slice):
            absolute, square = absolute[self._in_gap], square[self._in_gap]
            sums_in_gaps = np.array([absolute.sum(), square.sum()])
        in_gaps = ratio(sums_in_gaps, len(square))
        overall = ratio(sums, np.count_nonzero(self._scored) * self.scorer.scores)
        decibels = psnr_db(np.array([in_gaps[1], overall[1], self._square_now]))
        return {
            "accuracy": accuracy(in_gaps[0]),
            "psnr_db": decibels[0],
            "accuracy_all": accuracy(overall[0]),
            "psnr_all_db": decibels[1],
            "psnr_now_db": decibels[2],
        }

    def _score(self) -> tuple[Errors, np.ndarray]:
        """The errors of `_ticks`, and the mean square against the sender's latest sample when rendered."""
        sent, truth, rendered = self.record.sent, self.record.truth, self.record.rendered
        lag = int(np.searchsorted(sent, sent[0] + self.record.deadline, side="right")) - 1
        counted = self._scored & np.concatenate([self._sound[lag:], self._sound[-1:].repeat(lag)])
        errors, total = self.scorer.errors_and_lagged(truth, rendered, self._ticks, lag, runs_of(counted))
        return errors, ratio(total, np.count_nonzero(counted))

    def _traffic(self, ticks: int) -> Fields:
        counts, missed = self.tally, self.tally.late + self.tally.lost
        perceptible = np.count_nonzero(self.errors.perceptible) if self.scorer.perceives else np.nan
        delays, seconds = counts.delays_ms, len(self.trace) / self.trace.rate
        sent = max(ticks - counts.withheld, 1)
        return {
            "loss_rate": counts.lost / sent,
            "late_rate": counts.late / sent,
            "deadline_miss_rate": missed / sent,
            "uncovered_rate": counts.uncovered / ticks,
            "perceptible_miss_rate": perceptible / ticks,
            "withheld_rate": counts.withheld / ticks,
            "missed": missed,
            "burst_mean": missed / counts.gaps if missed else np.nan,
            "burst_rms": (counts.squared_lengths / counts.gaps) ** 0.5 if missed else np.nan,
            "burst_max": counts.longest,
            "delay_mean_ms": delays.mean() if len(delays) else np.nan,
            "delay_p99_ms": _p99(delays) if len(delays) else np.nan,
            "packets_per_s": self.record.packets_sent / seconds,
            "bytes_per_s": self.record.bytes_sent / seconds,
        }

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


def _p99(values: np.ndarray) -> float:
    """`np.quantile(values, 0.99)` by one partition, which is several times as fast. It reorders `values`."""
    position = 0.99 * (len(values) - 1)
    below = int(position)
    values.partition(below)
    above = values[below + 1 :].min(initial=values[below:].max())
    return values[below] + (position - below) * (above - values[below])
