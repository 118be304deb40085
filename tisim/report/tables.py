"""The tables of a report. The page shows rounded cells, and each CSV file holds what they were made from."""

from collections.abc import Sequence

import pandas as pd

from tisim.report.ablations import ablations
from tisim.report.cells import cells, comparison, comparison_caption
from tisim.report.document import Document
from tisim.report.labels import GAIN, LOOP_METRICS, METRICS, USER_METRICS
from tisim.report.ranking import verdict
from tisim.report.summary import Summary
from tisim.statistics import estimates

_QUALITY = (
    "psnr_db",
    "accuracy",
    "perceptible_miss_rate",
    "uncovered_rate",
    "psnr_all_db",
    "accuracy_all",
    "psnr_now_db",
)
_NETWORK = tuple(name for name in METRICS if name not in (*_QUALITY, *LOOP_METRICS, *USER_METRICS, GAIN))
_SHARING = (
    "The lowest all-tick PSNR and the most perceptible misses of any user, and Jain's index of the share of "
    "packets on time, each averaged over the runs. metrics.csv has every user."
)
_SIGNS = {"±": " ± is a 95% interval.", "(<": " (<x) is a 95% upper bound, which allows for bursts."}


def add_tables(document: Document, summary: Summary) -> None:
    if summary.lead and len(summary.predictors) > 1:
        caption = comparison_caption(summary, summary.lead)
        document.table(
            "comparison", caption, summary.select(summary.lead), *comparison(summary, summary.lead)
        )
    if any(map(summary.has, LOOP_METRICS)):
        _estimates(document, summary, "closed loop", "The loop as a whole.", list(LOOP_METRICS))
    quality = sorted(_QUALITY, key=lambda name: name != summary.lead)
    _estimates(document, summary, "quality", "How well the gaps were filled.", quality)
    if summary.has("fairness"):
        _estimates(document, summary, "sharing", _SHARING, list(USER_METRICS))
    _differences(document, summary)
    network = [name for name in _NETWORK if name != "withheld_rate" or summary.select(name)["mean"].any()]
    _estimates(document, summary, "network", "What the links did.", network)
    _channels(document, summary)


def _estimates(document: Document, summary: Summary, name: str, caption: str, metrics: Sequence[str]) -> None:
    """The page has a column per metric; the CSV has a row per estimate."""
    index = [*summary.names, "stream", "predictor"]
    shown = cells(summary.estimates, index, metrics)
    if name == "network":
        shared = shown.drop(columns="predictor").drop_duplicates()
        shown = shown if shared.duplicated(index[:-1]).any() else shared
    if name == "closed loop":
        shown = shown.drop(columns="stream").rename(columns={"stable": "Stable"})
    texts = " ".join(map(str, shown.to_numpy().flat))
    caption += "".join(meaning for sign, meaning in _SIGNS.items() if sign in texts)
    stored = summary.estimates[summary.estimates["metric"].isin(metrics)]
    document.table(name, caption, stored, summary.headed(shown))


def _differences(document: Document, summary: Summary) -> None:
    """Each predictor against the reference, and unless that was chosen also against baseline."""
    name = summary.measure
    if name is None or len(summary.predictors) < 2:
        return
    by = [*summary.names, "stream"]
    parts = [summary.differences(name, by=by).assign(reference=summary.reference)]
    if "baseline" in summary.predictors and summary.reference != "baseline" and not summary.reference_chosen:
        others = summary.differences(name, "baseline", by).assign(reference="baseline")
        parts.append(others[others["predictor"] != summary.reference])
    table = pd.concat(parts).drop(columns="empty").sort_values(by, kind="stable")
    if table.empty:
        return
    metric = METRICS[name]
    table["verdict"] = [verdict(gap, metric.better) for gap in table.itertuples()]
    trained = summary.trained_on(table) | summary.trained_on(table.assign(predictor=table["reference"]))
    table.loc[trained, "verdict"] = "not ranked"
    spreads = list(map(metric.difference.spread, table["mean"], table["margin"]))
    shown = summary.headed(
        table[[*by, "predictor", "reference", "mean", "draws", "verdict"]].assign(mean=spreads)
    )
    difference = f"Difference in {metric.name} ({metric.unit})"
    headers = {"reference": "Against", "mean": difference, "draws": "Runs", "verdict": "Verdict"}
    caption = "Paired differences, between runs that had the same network draw."
    document.table("differences", caption, table, shown.rename(columns=headers))
    for sentence in ablations(summary):
        document.paragraph(sentence)


def _channels(document: Document, summary: Summary) -> None:
    table = summary.detail("channels") if summary.has("psnr_db") else pd.DataFrame()
    if table.empty:
        return
    by = [*summary.names, "stream", "channel", "predictor"]
    run = [*by[:-2], "predictor", "clip", "seed"]
    weights = summary.rows[[*run, "ticks", "deadline_miss_rate"]].drop_duplicates(run)
    table = table.dropna(subset="psnr_db").merge(weights)
    if table.empty:
        return
    table["channel"] = pd.Categorical(table["channel"], table["channel"].unique())
    table["mse"] = table["rmse"] ** 2
    long = estimates(table, by, ["accuracy", "psnr_db", "mse"], over=())
    columns = {
        name: long.loc[long["metric"] == name, "mean"].to_numpy() for name in ("accuracy", "psnr_db", "mse")
    }
    means = long.loc[long["metric"] == "mse", by].assign(**columns)
    means["rmse"] = means.pop("mse") ** 0.5
    wide = means.pivot(index=by[:-1], columns="predictor", values="psnr_db").sort_index()
    labels = summary.headed(wide.index.to_frame(index=False))
    shown = pd.concat([labels, wide.map(METRICS["psnr_db"].number).reset_index(drop=True)], axis=1)
    caption = "PSNR (dB) of each varying channel over its own range. The CSV adds accuracy and RMS error."
    document.table("channels", caption, means, shown)
