"""How to read the numbers: what is missing from them, and on which terms the predictors ran."""

from collections.abc import Iterator

from tisim.report.labels import GAIN, TRAINED_MARK, listing, significant
from tisim.report.summary import Summary
from tisim.statistics.runs import HEAVY_CLIPS, HEAVY_SEEDS, HEAVY_SEEDS_ALONE


def caveats(summary: Summary) -> list[str]:
    return [*_missing(summary), *_terms(summary), *_intervals(summary)]


def _missing(summary: Summary) -> Iterator[str]:
    jobs = summary.source.jobs
    for status in sorted(set(jobs["status"]) - {"done"}):
        causes = jobs.loc[jobs["status"] == status, "cause"]
        yield f"No result from {len(causes)} of {len(jobs)} jobs ({status}), such as: {causes.iloc[0]}"
    if summary.source.format == 1:
        yield (
            "These results are stored in format 1, and scored by its own definition: each channel over its "
            "own full range. Do not compare them with newer results."
        )
    if summary.has("psnr_db") and (empty := summary.rows["psnr_db"].isna().sum()):
        yield f"{empty} of {len(summary.rows)} PSNR values are empty: nothing was missed, or nothing varies."


def _terms(summary: Summary) -> Iterator[str]:
    rows = summary.rows
    if (
        "compute_time_ms" in rows
        and rows["compute_time_ms"].any()
        and "predictor.compute_time" not in summary.names
    ):
        charges = rows.groupby("predictor", observed=True)["compute_time_ms"].mean()
        each = [f"{significant(charge)} ms for {name}" for name, charge in charges.items()]
        yield f"The compute time charged to each forecast is {listing(each)}."
    if "uses_later_samples" in rows and rows["uses_later_samples"].nunique() > 1:
        uses = rows.groupby("predictor", observed=True)["uses_later_samples"]
        users = [
            f"{name}{'' if always else ' (in some runs)'}" for name, always in uses.all()[uses.any()].items()
        ]
        yield f"Samples that had arrived from beyond a gap were used by {listing(users)} only."
    if rows["trained_on"].any():
        names = listing(list(rows.loc[rows["trained_on"], "predictor"].unique()))
        yield f"{TRAINED_MARK} marks scores on clips that {names} had been trained on, which are not ranked."


def _intervals(summary: Summary) -> Iterator[str]:
    if not summary.averaged_over:
        if len(summary.predictors) > 1:
            yield "One seed gives no intervals. On a random link, seeds=10 tells differences from noise."
        return
    if (summary.estimates["margin"] > 0).any():
        users = " The users of a run share its queue, and count as one." if summary.has("fairness") else ""
        yield f"± is a 95% interval over {summary.averaged_over}.{users}"
    if all(summary.select(name)["margin"].notna().all() for name in ("psnr_db", GAIN)):
        return
    if summary.rows["rare_gaps"].any():
        yield "PSNR and accuracy have no ± where long gaps are rare: runs that met none cannot know of them."
    elif summary.rows["heavy_tail"].any():
        yield (
            f"Where one gap in many can outweigh the rest, PSNR and accuracy need {HEAVY_SEEDS_ALONE} seeds "
            f"for a ±, and their differences {HEAVY_CLIPS} clips with {HEAVY_SEEDS} seeds."
        )
