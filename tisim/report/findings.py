"""The sentences that open a report. Every comparison is of runs that met the same packet fates."""

import numpy as np
import pandas as pd

from tisim.report.labels import LOOP, METRICS, SIDES, counted, listing, significant
from tisim.report.summary import NOT_CAUSAL, Summary
from tisim.statistics import REPLICATES, within_noise

NEGLIGIBLE_DB = 0.1
"""About 1% of RMS error. A smaller gain is not called a help, however steady it is."""

_ABLATIONS = (
    ("DMD", "dmd", "baseline", ""),
    ("DMD with SMV", "dmd_smv", "baseline", ""),
    ("SMV", "dmd_smv", "dmd", " over using every mode"),
)


def findings(summary: Summary) -> list[str]:
    if not summary.contenders:
        return []
    sentences = [_stability(summary)] if summary.has("stable") else []
    metric = headline_metric(summary)
    if metric is None:
        return [*sentences, _nothing_scored(summary)]
    values = summary.values
    values = values[(values["metric"] == metric) & (values["predictor"] != NOT_CAUSAL)].dropna(subset="value")
    for stream, part in values.groupby("stream", observed=True):
        where = "Over all runs" if stream == LOOP else SIDES[str(stream)]
        sentences.append(f"{where}, {_ranking(summary, part, metric)}")
    present = set(values["predictor"])
    effects = (_effect(summary, values, metric, *test) for test in _ABLATIONS if set(test[1:3]) <= present)
    return [*sentences, *filter(None, effects)]


def headline_metric(summary: Summary) -> str | None:
    """What predictors are ranked by. With a deadband and no misses, only all ticks can be scored."""
    withheld = summary.select("withheld_rate")["mean"].any()
    choices = ["position_error_mm", "psnr_db", *(["psnr_all_db"] if withheld else [])]
    return next(filter(summary.has, choices), None)


def _nothing_scored(summary: Summary) -> str:
    misses = summary.select("deadline_miss_rate")
    if misses["mean"].any():
        return "Every channel is constant, so there is no error to score."
    bound = significant(100 * misses["high"].max(), 2)
    return (
        f"No packet missed its deadline, so there was nothing to conceal. The miss rate is below {bound}% "
        f"(95% bound, for bursts of {counted(round(misses['assumed_burst'].max()), 'tick')})."
    )


def _stability(summary: Summary) -> str:
    table = summary.select("stable")
    counts = table.assign(stable=table["mean"] * table["runs"]).groupby("predictor", observed=True)
    totals = counts[["stable", "runs"]].sum().round().astype(int)
    if (totals["stable"] == totals["runs"]).all():
        return "Every run is stable."
    if not totals["stable"].any():
        return "No run is stable."
    shares = [f"{name} in {stable} of {runs}" for name, stable, runs in totals.itertuples()]
    sentence = f"Stable runs: {listing(shares)}."
    key = summary.keys[0] if len(summary.keys) == 1 else None
    if key and key.numbers:
        reach = {str(name): part[key.name][(part["mean"] == 1).cummin()] for name, part in counts}
        limits = [
            f"{key.quantity(up.iloc[-1]) if len(up) else 'none'} for {name}" for name, up in reach.items()
        ]
        sentence += f" The {key.words} up to which every run is stable: {listing(limits)}."
    return sentence


def _ranking(summary: Summary, values: pd.DataFrame, name: str) -> str:
    """Who is best in one stream, among the runs that every predictor has a value for."""
    metric = METRICS[name]
    in_run = values.groupby([*summary.names, *REPLICATES], observed=True)["predictor"].transform("nunique")
    values = values[in_run == values["predictor"].nunique()]
    if values.empty:
        return f"no run has a {metric.name} for every predictor, so they are not ranked."
    means = (
        values.groupby("predictor", observed=True)["value"].mean().sort_values(ascending=metric.better < 0)
    )
    by_condition = (
        values.groupby([*summary.names, "predictor"], observed=True)["value"].mean() * metric.better
    )
    conditions = len(by_condition) // len(means)
    best = str(means.index[0])
    score = metric.quantity(means.iloc[0]) + (
        f" on average over {conditions} conditions" if conditions > 1 else ""
    )
    if len(means) == 1:
        return f"{best} has a {metric.name} of {score}."
    gaps = summary.differences(values, best).set_index("predictor").loc[means.index[1:]]
    if not gaps["mean"].any():
        return f"all predictors have the same {metric.name}, {score}."
    noisy = list(map(within_noise, gaps["mean"], gaps["margin"]))
    named = gaps.index.isin([gaps.index[0], "ar", "hold"]) | noisy
    leads = [
        f"{rival} by {_amount(name, abs(gap['mean']), gap['margin'])}"
        for rival, gap in gaps[named].iterrows()
    ]
    sentence = f"{best} has the best {metric.name}, {score}. It leads {listing(leads)}."
    if any(noisy):
        sentence = f"no predictor is clearly best: {sentence}"
    if conditions > 1:
        top = by_condition.groupby(summary.names, observed=True).transform("max")
        wins = (by_condition >= top).xs(best, level="predictor").sum()
        sentence += f" It is best in {wins} of the {conditions}."
    return sentence if best == "hold" else sentence + _behind_hold(summary, values, name)


def _behind_hold(summary: Summary, values: pd.DataFrame, name: str) -> str:
    gaps = summary.differences(values, "hold")
    behind = gaps[gaps["mean"] * METRICS[name].better < -gaps["margin"].fillna(0)]
    names = list(behind["predictor"])
    return f" {listing(names)} {'does' if len(names) == 1 else 'do'} worse than hold." if names else ""


def _amount(name: str, mean: float, margin: float) -> str:
    text = METRICS[name].difference.quantity(mean, margin)
    return f"{text} (within noise)" if within_noise(mean, margin) else text


def _effect(
    summary: Summary, values: pd.DataFrame, name: str, what: str, new: str, old: str, over: str
) -> str:
    """Whether `new` improves on `old`, from which it differs only by `what`."""
    metric = METRICS[name]
    gaps = summary.differences(values[values["predictor"].isin([new, old])], old)
    if gaps.empty:
        return ""
    least = np.fmax(gaps["margin"], NEGLIGIBLE_DB if metric.unit == "dB" else 0)
    helps = gaps["mean"] * metric.better > least
    verb = "helps" if gaps["margin"].notna().all() else "seems to help"
    verdict = f"{verb}{over}" if helps.all() else f"{verb}{over} on one side only"
    if not helps.any():
        verdict = f"does not help{over}"
    changes = [
        ("+" if gap["mean"] > 0 else "")
        + _amount(name, gap["mean"], gap["margin"])
        + ("" if gap["stream"] == LOOP else f" from {SIDES[gap['stream']].lower()}")
        for _, gap in gaps.iterrows()
    ]
    return f"{what} {verdict}: the {metric.name} of {new} minus that of {old} is {listing(changes)}."


def caveats(summary: Summary) -> list[str]:
    """How to read the numbers."""
    jobs = summary.results.jobs
    notes = [
        f"No result from {len(part)} of {len(jobs)} jobs ({status}), such as: {part['cause'].iloc[0]}"
        for status, part in jobs[jobs["status"] != "done"].groupby("status")
    ]
    if summary.averaged_over:
        notes.append(f"± is a 95% interval over {summary.averaged_over}.")
    elif len(summary.predictors) > 1:
        notes.append("One seed gives no intervals. On a random link, seeds=10 tells differences from noise.")
    if NOT_CAUSAL in summary.predictors:
        notes.append(f"{NOT_CAUSAL} may use later samples, so it is a reference and is not ranked.")
    if any(name.endswith(".loss") for name in summary.names):
        notes.append(
            "PSNR and accuracy average over the missed ticks, so more losses in short gaps can raise them."
        )
    scores = summary.estimates[summary.estimates["metric"] == "psnr_db"]
    if scores["empty"].any() and scores["runs"].any():
        empty, total = scores["empty"].sum(), scores["empty"].sum() + scores["runs"].sum()
        notes.append(
            f"{empty} of {total} PSNR and accuracy values are empty (nothing missed, or nothing varies)."
        )
    return notes
