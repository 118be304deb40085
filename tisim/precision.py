"""`precision=`: how sharp a study's answer is, and the seeds with which to try next."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from tisim.core.limits import MAX_SEEDS
from tisim.core.units import parse_quantity
from tisim.core.wording import significant
from tisim.report.labels import counted
from tisim.report.summary import Summary
from tisim.runs.store import Precision
from tisim.statistics import DECIBELS, estimate

FIRST_SEEDS = 16
"""With fewer, a study would too often stop on an interval that is narrow by chance."""
USUAL_CAP = 1024
"""On the seeds for a precision in dB. A rare rate needs more, so its cap is the limit of a job."""
FINEST = 1e-9


class Tolerance(NamedTuple):
    width: float
    """The widest 95% half-width allowed."""
    unit: str
    """dB for the lead PSNR, or % of the deadline-miss rate."""

    @classmethod
    def parse(cls, text: str) -> "Tolerance":
        example = "a half-width such as 0.5dB for the PSNR, or 10% for the rate of deadline misses"
        width = float(parse_quantity(text, {"db": 1, "%": 1}, example))
        if width <= 0:
            raise ValueError(f"it must be above 0, not {text}")
        if width < FINEST:
            raise ValueError(f"{text} is finer than any number of seeds can reach")
        return cls(width, "%" if "%" in text else "dB")

    @property
    def cap(self) -> int:
        return USUAL_CAP if self.unit == "dB" else MAX_SEEDS

    def text(self, width: float) -> str:
        return f"±{significant(width, 2)}{' dB' if self.unit == 'dB' else '%'}"


def seed_counts(cap: int) -> list[int]:
    """Where a study looks at its intervals. These depend on nothing else, so neither does where it stops."""
    doubled = [FIRST_SEEDS * 2**step for step in range(cap.bit_length())]
    steps = sorted([*doubled, *(3 * seeds // 2 for seeds in doubled[1:])])
    return [*(seeds for seeds in steps if seeds < cap), cap]


class Sharpness(NamedTuple):
    """Of a study as it stands."""

    record: Precision
    needed: int
    """About how many seeds would reach the tolerance. It is those that were run if more would not help."""


def sharpness(summary: Summary, tolerance: Tolerance, seeds: int, is_random: Callable[[], bool]) -> Sharpness:
    """Streams and conditions that missed nothing are not waited for, unless all of them did."""
    by = [*summary.names, "stream", summary.compare]
    table = _widths(summary, tolerance, by)
    widest = table["width"].max()
    needed = _seeds_needed(table, tolerance, seeds)
    reached = needed == seeds and not table.empty and bool(table["width"].notna().all())
    if table.empty and summary.rows["deadline_miss_rate"].any():
        outcome = "the missed ticks have no error to score."
    elif table.empty:
        outcome = "nothing missed its deadline."
        needed = 2 * seeds if is_random() else seeds
    elif reached and widest == 0:
        outcome = f"the seeds made no difference to {_subject(summary, tolerance)}."
    elif reached:
        outcome = f"the widest interval of {_subject(summary, tolerance)} is {tolerance.text(widest)}."
    elif (table["clips"] > 1).any():  # The interval allows for other clips too, and no seeds narrow that.
        needed = _seeds_needed(_widths(summary, tolerance, [*by, "clip"]), tolerance, seeds)
        outcome = "the interval allows for other clips, so it needs more clips."
        if needed > seeds:
            outcome = (
                f"each clip's own figures need {_seeds_text(needed)}, and their mean may need more clips."
            )
    elif table["more_runs"].any():
        outcome = f"too few runs or gaps stand behind some intervals. They need {_seeds_text(needed)}."
    else:
        outcome = f"the widest interval of {_subject(summary, tolerance)} is {tolerance.text(widest)}."
        outcome += f" It needs {_seeds_text(needed)}."
    verdict = f"{'was' if reached else 'was not'} reached with {counted(seeds, 'seed')}"
    text = f"A precision of {tolerance.text(tolerance.width)} {verdict}: {outcome}"
    return Sharpness(Precision(reached, seeds, None if np.isnan(widest) else float(widest), text), needed)


def _widths(summary: Summary, tolerance: Tolerance, by: list[str]) -> pd.DataFrame:
    """The estimates that must meet `tolerance`, each with its `clips` and its `width` in that unit."""
    if tolerance.unit == "%":
        table = estimate(summary.rows, by, "deadline_miss_rate").query("mean > 0")
    elif summary.psnr is None:
        return pd.DataFrame({"width": [], "more_runs": []})
    elif summary.compares:
        table = summary.differences(summary.psnr, by=by)
    else:
        table = estimate(summary.rows, by, summary.lead if summary.lead in DECIBELS else summary.psnr)
    clips = summary.rows.groupby(by, observed=True)["clip"].nunique().reset_index(name="clips")
    table = table.dropna(subset="mean").merge(clips, on=by)
    # With enough runs and other than two clips, only runs that are all alike have no interval.
    is_steady = table["margin"].isna() & (table["more_runs"] == 0) & (table["clips"] != 2)
    if tolerance.unit == "%":
        return table.assign(width=(100 * table["margin"] / table["mean"]).mask(is_steady, 0.0))
    return table.assign(width=table["margin"])[~is_steady]  # Such a PSNR met no gap.


def _seeds_needed(table: pd.DataFrame, tolerance: Tolerance, seeds: int) -> int:
    """An interval narrows at least with the root of the seeds."""
    for_width = seeds * (table["width"] / tolerance.width) ** 2
    return ceil(max([seeds, *for_width.dropna(), *(seeds + table["more_runs"])]))


def _seeds_text(needed: int) -> str:
    return f"about {needed:,} seeds" if needed <= MAX_SEEDS else f"more than the limit of {MAX_SEEDS:,} seeds"


def _subject(summary: Summary, tolerance: Tolerance) -> str:
    if tolerance.unit == "%":
        return "a deadline-miss rate"
    return f"a gain over {summary.called(summary.reference)}" if summary.compares else "a PSNR"
