"""The built-in metrics, in the order of their columns. To add one, add its record here.

A record without a function is filled in by a whole closed loop (`metrics/loop.py`), by the users of a shared
link together (`metrics/users.py`), by a live run, or by the report.
"""

from collections.abc import Callable
from functools import partial
from math import nan
from typing import TYPE_CHECKING, Any

from tisim.metrics.metric import Group, Metric

if TYPE_CHECKING:
    from tisim.metrics.stream import StreamScores

GAIN = "psnr_gain_db"
"""The paired difference in PSNR from the reference, which no stored table holds."""


def _metric(
    name: str, label: str, score: "Callable[[StreamScores], float] | None" = None, **fields: Any
) -> Metric:
    """Unless `fields` say otherwise, it is never negative and lower is better."""

    def function(result: Any, stream: str) -> float:
        assert score
        return score(result.scores[stream])

    fields = {"higher_is_better": False, "bounds": (0, None), **fields}
    return Metric(name, function if score else None, label=label, **fields)


_SIGNED = (None, None)
_score = partial(_metric, higher_is_better=True, bounds=(None, 100), group="quality")
_psnr = partial(_score, unit="dB", pooling="decibels", decimals=1)
_accuracy = partial(_score, unit="%", pooling="accuracy")
_worst = partial(_metric, pooling="max", group="worst")
_network = partial(_metric, group="network", needs_truth=False)
_share = partial(_network, unit="%", scale=100, bounds=(0, 1))
_miss_rate = partial(_share, pooling="miss_rate")
_loop = partial(_metric, group="loop")

_RECORDS = (
    _accuracy("accuracy", "accuracy", lambda s: s.in_gaps.accuracy, decimals=2, over_missed_ticks=True),
    _psnr(
        "psnr_db",
        "PSNR",
        lambda s: s.in_gaps.psnr_db,
        over_missed_ticks=True,
        target=25,
        caption="PSNR is over the missed ticks.",
    ),
    _psnr(
        GAIN,
        "gain over hold",
        decimals=2,
        bounds=_SIGNED,
        pooling="mean",
        group=None,
        caption="The gain is the paired difference in PSNR.",
    ),
    _accuracy("accuracy_all", "all-tick accuracy", lambda s: s.overall.accuracy, decimals=3),
    _psnr(
        "psnr_all_db",
        "all-tick PSNR",
        lambda s: s.overall.psnr_db,
        target=30,
        caption="All-tick PSNR also counts how many ticks are missed, so it compares links.",
    ),
    _psnr(
        "psnr_now_db",
        "PSNR with waiting",
        lambda s: s.psnr_with_waiting,
        target=30,
        caption="PSNR with waiting is against the sender's latest sample, so it compares deadlines.",
    ),
    _worst("worst_position_error", "worst position error", lambda s: s.worst.position_error),
    _worst("worst_force_error", "worst force error", lambda s: s.worst.force_error),
    _worst(
        "largest_position_step", "largest position step", lambda s: s.worst.position_step, needs_truth=False
    ),
    _worst("largest_force_step", "largest force step", lambda s: s.worst.force_step, needs_truth=False),
    _miss_rate("loss_rate", "lost", lambda s: s.tally.lost / s.sent),
    _miss_rate("late_rate", "late", lambda s: s.tally.late / s.sent),
    _miss_rate("deadline_miss_rate", "deadline misses", lambda s: s.tally.missed / s.sent, target=0.01),
    _miss_rate("uncovered_rate", "uncovered ticks", lambda s: s.tally.uncovered / s.ticks, group="quality"),
    _miss_rate(
        "perceptible_miss_rate",
        "perceptible misses",
        lambda s: s.perceptible / s.ticks,
        group="quality",
        needs_truth=True,
        target=0.01,
    ),
    _share("overrun_rate", "overruns"),
    _share("withheld_rate", "withheld", lambda s: s.tally.withheld / s.ticks, higher_is_better=None),
    _network("missed", "missed ticks", lambda s: s.tally.missed, group=None),
    _network(
        "burst_mean",
        "mean burst",
        lambda s: s.tally.missed / (s.tally.gaps or nan),
        unit="ticks",
        over_missed_ticks=True,
    ),
    _network(
        "burst_rms",
        "RMS burst",
        lambda s: (s.tally.squared_lengths / (s.tally.gaps or nan)) ** 0.5,
        unit="ticks",
        group=None,
        over_missed_ticks=True,
    ),
    _network("burst_max", "longest burst", lambda s: s.tally.longest, unit="ticks", pooling="max"),
    _network(
        "failures_per_hour",
        "failures",
        lambda s: 3600 * s.tally.failures * s.trace.rate / s.ticks,
        unit="1/h",
        pooling="gap_mean",
    ),
    _network("delay_mean_ms", "mean delay", lambda s: s.mean_delay_ms, unit="ms"),
    _network("delay_p99_ms", "p99 delay", lambda s: s.delay_quantile_ms(0.99), unit="ms"),
    _network("age_mean_ms", "mean age", lambda s: s.mean_age_ms, unit="ms", pooling="gap_mean"),
    _network(
        "packets_per_s",
        "packets",
        lambda s: s.record.packets_sent / s.seconds,
        unit="1/s",
        higher_is_better=None,
    ),
    _network(
        "bytes_per_s", "traffic", lambda s: s.record.bytes_sent / s.seconds, unit="B/s", higher_is_better=None
    ),
    _share("stable", "stable runs", higher_is_better=True, decimals=0, group="loop", target=1),
    _loop("position_error_mm", "position error", unit="mm"),
    _loop("force_error_n", "force error", unit="N"),
    _loop("penetration_mm", "penetration", unit="mm", pooling="max"),
    _loop("peak_force_n", "peak force", unit="N", pooling="max"),
    _loop("injected_energy_j", "injected energy", unit="J", bounds=_SIGNED),
    _loop(
        "displayed_stiffness_n_per_m",
        "displayed stiffness",
        unit="N/m",
        higher_is_better=True,
        bounds=_SIGNED,
    ),
    _loop("travel_ratio", "travel ratio", group=None),
    _loop("ringing_growth_per_s", "ringing growth", unit="1/s", bounds=_SIGNED),
    _psnr("worst_psnr_all_db", "worst user's PSNR", pooling="mean", group="users"),
    _share("worst_perceptible_miss_rate", "worst user's misses", group="users"),
    _score("fairness", "fairness", bounds=(0, 1), decimals=3, group="users"),
)

METRICS = {metric.name: metric for metric in _RECORDS}


def in_group(group: Group) -> tuple[str, ...]:
    return tuple(metric.name for metric in _RECORDS if metric.group == group)


LOOP_METRICS, USER_METRICS = in_group("loop"), in_group("users")
"""Of a closed loop as a whole, and of the users of a shared link together."""


def as_metric(value: Metric | str) -> Metric:
    """A record, or that of a column's name. A column that is not built in is a plain mean."""
    return value if isinstance(value, Metric) else METRICS.get(value) or Metric(value)
