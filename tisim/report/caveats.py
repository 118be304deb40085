"""How to read the numbers: what is missing from them, and on which terms the predictors ran."""

from collections.abc import Iterator

import pandas as pd

from tisim.core.wording import significant
from tisim.metrics.catalog import GAIN
from tisim.report.labels import TRAINED_MARK, counted, listing
from tisim.report.summary import Summary


def caveats(summary: Summary) -> list[str]:
    rows = summary.rows
    if "predictor.compute_time" in (summary.compare, *summary.names):
        rows = rows.drop(columns="compute_time_ms", errors="ignore")
    return [
        *_missing(summary),
        *_unequal_seeds(summary),
        *unequal_terms(rows),
        *_intervals(summary),
        *_worst_cases(summary),
    ]


def _missing(summary: Summary) -> Iterator[str]:
    jobs = summary.source.jobs
    for status in sorted(set(jobs["status"]) - {"done"}):
        causes = jobs.loc[jobs["status"] == status, "cause"]
        yield f"No result from {len(causes)} of {len(jobs)} jobs ({status}), such as: {causes.iloc[0]}"
    if summary.has("psnr_db") and (empty := summary.rows["psnr_db"].isna().sum()):
        yield f"{empty} of {len(summary.rows)} PSNR values are empty: nothing was missed, or nothing varies."


def _unequal_seeds(summary: Summary) -> Iterator[str]:
    if len(summary.surplus):
        values = listing([summary.called(value) for value in summary.surplus[summary.compare].unique()])
        yield (
            f"Of {values}, {counted(summary.surplus['seed'].nunique(), 'seed')} had to be left out, so that "
            "all values of a condition stand on the same runs. metrics.csv has them all."
        )
    seeds = summary.rows.groupby([*summary.names, "stream", summary.compare], observed=True)["seed"]
    if (seeds.agg(frozenset).groupby([*summary.names, "stream"], observed=True).nunique() > 1).any():
        yield "The compared values have different seeds. A difference stands only on those that both have."


def unequal_terms(rows: pd.DataFrame) -> Iterator[str]:
    """Where the predictors in a table of runs, or of a budget's limits, did not run on equal terms."""
    predictors = rows.groupby("predictor", observed=True, sort=False)
    if "compute_time_ms" in rows and rows["compute_time_ms"].any():
        each = [
            f"{significant(ms)} ms for {name}" for name, ms in predictors["compute_time_ms"].mean().items()
        ]
        yield f"The compute time charged to each forecast is {listing(each)}."
    if "uses_later_samples" in rows and rows["uses_later_samples"].nunique() > 1:
        uses = predictors["uses_later_samples"]
        users = [
            f"{name}{' (in some runs)' * (not always)}" for name, always in uses.all()[uses.any()].items()
        ]
        yield f"Samples that had arrived from beyond a gap were used by {listing(users)} only."
    if "trained_on" in rows and rows["trained_on"].any():
        names = listing(list(rows.loc[rows["trained_on"].eq(True), "predictor"].unique()))
        yield (
            f"{TRAINED_MARK} marks scores on clips that {names} had been trained on, "
            "which are not ranked against other predictors."
        )


def _worst_cases(summary: Summary) -> Iterator[str]:
    if not (summary.psnr and summary.in_group("worst")):
        return
    pooled = ""
    if summary.averaged_over or summary.has("fairness"):
        pooled = " Each worst case is that of the worst run, and has no interval."
    yield f"Worst errors and steps are in the trace's units.{pooled}"


def _intervals(summary: Summary) -> Iterator[str]:
    if not summary.averaged_over:
        if summary.compares:
            yield "One seed gives no intervals. On a random link, set seeds=10, or precision=0.5dB."
        return
    waiting: dict[int, list[str]] = {}
    for name in filter(None, [summary.lead, GAIN, "deadline_miss_rate"]):
        table = summary.select(name)
        if (more := table.loc[table["high"].isna(), "more_runs"].max()) > 0:
            waiting.setdefault(int(more), []).append(f"the {summary.metric(name).label}")
    needs = "; ".join(f"{counted(more, 'more seed')} for {listing(names)}" for more, names in waiting.items())
    if needs:
        yield f"Too few runs or gaps stand behind some figures. Their intervals need about {needs}."
    clips = summary.rows.groupby([*summary.names, summary.compare], observed=True)["clip"].nunique()
    if (clips == 2).any():
        yield "Two clips say too little of others for an interval. Add more, or sweep the two by name."
