"""The scores and tables of one stream."""

from functools import cached_property
from typing import Any

import numpy as np

from tisim.clock import MILLISECOND, NEVER
from tisim.core.record import HELD, PACKET, StreamRecord
from tisim.core.trace import Stream, Trace
from tisim.metrics.scores import Perception, accuracy, psnr_db, ratio, sum_errors

ON_TIME, LATE, LOST, WITHHELD = range(4)
STATUSES = ("on_time", "late", "lost", "withheld")
DELAY_QUANTILES = np.r_[np.arange(100) / 100, 0.995, 0.999, 0.9999, 1.0]
WAVEFORM_MARGIN, WAVEFORM_LONGEST_GAP = 150, 700
"""Ticks shown around the worst gap, and of the gap itself."""

Columns = dict[str, Any]


class StreamScores:
    """Ticks inside a hole of the recording count towards nothing."""

    def __init__(self, trace: Trace, stream: Stream, record: StreamRecord, perception: Perception) -> None:
        self.trace, self.record = trace, record
        self.present = trace.present(stream).ravel()
        self.status = (record.source != PACKET).astype(np.int8) + (record.arrival >= NEVER)
        self.status[record.withheld] = WITHHELD
        self.missed = (record.source != PACKET) & ~record.withheld & trace.recorded
        self.errors = sum_errors(
            record.truth,
            record.rendered,
            record.source,
            record.anchor,
            record.withheld,
            trace.recorded,
            perception,
        )
        self.varying = self.errors.ranges > 0

    @cached_property
    def gaps(self) -> np.ndarray:
        """Runs of missed ticks, as half-open ranges (runs, 2)."""
        return np.flatnonzero(np.diff(self.missed, prepend=False, append=False)).reshape(-1, 2)

    def _delays_ms(self) -> np.ndarray:
        return (self.record.arrival - self.record.sent)[
            (self.status < LOST) & self.trace.recorded
        ] / MILLISECOND

    def summary(self) -> Columns:
        errors, recorded = self.errors, self.trace.recorded
        ticks, missed, channels = (np.count_nonzero(mask) for mask in (recorded, self.missed, self.varying))
        late, lost, withheld = (
            np.count_nonzero((self.status == s) & recorded) for s in (LATE, LOST, WITHHELD)
        )
        in_gaps = ratio(errors.missed.sum(axis=1), missed * channels)
        overall = ratio((errors.missed + errors.withheld).sum(axis=1), ticks * channels)
        delays, seconds = self._delays_ms(), len(self.trace) / self.trace.rate
        return {
            "ticks": ticks,
            "generated": self.trace.generated,
            "accuracy": accuracy(in_gaps[0]),
            "psnr_db": psnr_db(in_gaps[1]),
            "accuracy_all": accuracy(overall[0]),
            "psnr_all_db": psnr_db(overall[1]),
            "loss_rate": lost / ticks,
            "late_rate": late / ticks,
            "deadline_miss_rate": missed / ticks,
            "uncovered_rate": np.count_nonzero(self.missed & (self.record.source == HELD)) / ticks,
            "perceptible_miss_rate": errors.perceptible / ticks,
            "withheld_rate": withheld / ticks,
            "burst_mean": ratio(missed, len(self.gaps)),
            "delay_mean_ms": ratio(delays.sum(), len(delays)),
            "delay_p99_ms": np.quantile(delays, 0.99, overwrite_input=True) if len(delays) else np.nan,
            "packets_per_s": self.record.packets_sent / seconds,
            "bytes_per_s": self.record.bytes_sent / seconds,
        }

    def samples(self) -> Columns:
        delay = np.where(self.status < LOST, (self.record.arrival - self.record.sent) / MILLISECOND, np.nan)
        rendered = self.record.rendered.reshape(len(delay), -1).T
        return {
            "tick": np.arange(len(delay)),
            "status": self.status,
            "source": self.record.source,
            "delay_ms": delay,
        } | {
            name: values if present else np.full(len(delay), np.nan)
            for name, values, present in zip(self.trace.channels, rendered, self.present, strict=True)
        }

    def channels(self) -> Columns:
        absolute, square = ratio(self.errors.missed, np.count_nonzero(self.missed) * self.varying)
        columns = {
            "channel": np.array(self.trace.channels),
            "constant": ~self.varying,
            "accuracy": accuracy(absolute),
            "psnr_db": psnr_db(square),
            "rmse": np.sqrt(square) * self.errors.ranges,
        }
        return {name: values[self.present] for name, values in columns.items()}

    def ages(self) -> Columns:
        ages = np.flatnonzero(self.errors.by_age[2])
        absolute, square, ticks = self.errors.by_age[:, ages]
        values = ticks * np.count_nonzero(self.varying)
        return {
            "age": ages,
            "ticks": ticks.astype(int),
            "mse": ratio(square, values),
            "mae": ratio(absolute, values),
        }

    def bursts(self) -> Columns:
        lengths, counts = np.unique(self.gaps[:, 1] - self.gaps[:, 0], return_counts=True)
        return {"length": lengths, "count": counts}

    def delays(self) -> Columns:
        delays = np.sort(self._delays_ms())
        if not len(delays):
            return {"quantile": delays, "delay_ms": delays}
        return {"quantile": DELAY_QUANTILES, "delay_ms": np.quantile(delays, DELAY_QUANTILES)}

    def waveform(self) -> Columns:
        """The widest axis around the worst gap, which is the same gap for every predictor."""
        axes = len(self.trace.axes)
        spread = self.errors.ranges.reshape(3, axes)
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
            strayed += np.square((column[self.missed] - column[before]) / self.errors.ranges[channel])
        start, stop = self.gaps[np.add.reduceat(strayed, np.cumsum(lengths) - lengths).argmax()]
        stop = min(stop, start + WAVEFORM_LONGEST_GAP) + WAVEFORM_MARGIN
        ticks = np.arange(max(0, start - WAVEFORM_MARGIN), min(len(self.record.sent), stop))
        return ticks[self.trace.recorded[ticks]]
