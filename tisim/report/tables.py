"""The tables of a report. The page shows rounded cells, and each CSV file holds what they were made from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from tisim.core.errors import InputError
from tisim.core.wording import BLANK
from tisim.metrics.catalog import GAIN, METRICS
from tisim.report.ablations import ablations
from tisim.report.cells import cell, cells
from tisim.report.difference import Difference
from tisim.report.labels import ONE_USER, SIDES, TRAINED_MARK
from tisim.report.ranking import rankings
from tisim.report.summary import Summary
from tisim.report.table import TextTable
from tisim.statistics import estimates

if TYPE_CHECKING:
    from tisim.report.document import Document

_WORST = "The longest error and the longest change in one tick of any run, in the trace's units."
_SHARING = (
    "The lowest all-tick PSNR and the most perceptible misses of any user, and Jain's index of the share of "
    "packets on time, each averaged over the runs. metrics.csv has every user."
)


def add_tables(document: "Document", summary: Summary) -> None:
    if summary.lead and summary.compares:
        document.add_table("comparison", comparison(summary, summary.lead), summary.select(summary.lead))
    _estimates(document, summary, "closed loop", "The loop as a whole.", summary.in_group("loop"))
    for name in summary.extra:
        document.add_table(f"metric {name}", comparison(summary, name), summary.select(name))
    quality = sorted(summary.in_group("quality"), key=lambda name: name != summary.lead)
    _estimates(document, summary, "quality", "How well the gaps were filled.", quality)
    _estimates(document, summary, "worst cases", _WORST, summary.in_group("worst"))
    _estimates(document, summary, "sharing", _SHARING, summary.in_group("users"))
    _differences(document, summary)
    withholds = summary.select("withheld_rate")["mean"].any()
    network = [name for name in summary.in_group("network") if name != "withheld_rate" or withholds]
    _estimates(document, summary, "network", "What the links did.", network)
    _channels(document, summary)


def comparison(summary: Summary, name: str) -> TextTable:
    """The compared values by condition and direction, laid the way that takes fewer columns."""
    if not summary.has(name):
        known = ", ".join(filter(summary.has, summary.metrics))
        raise InputError(f"metric: these results have no value of '{name}'; choose from {known}")
    table, by, values = summary.select(name), [*summary.names, "stream"], summary.compared.values
    metric = summary.metric(name)
    texts: dict[tuple[str, ...], dict[str, str]] = {}
    for (*case, value), row in zip(table[[*by, summary.compare]].to_numpy(), table.itertuples(), strict=True):
        texts.setdefault(tuple(case), {})[value] = cell(row, metric) + TRAINED_MARK * bool(row.trained_on)
    grid = [[own.get(value, BLANK) for value in values] for own in texts.values()]
    winners = _winners(summary, str(summary.psnr) if name == GAIN else name)
    bold = [(row, values.index(winners[case])) for row, case in enumerate(texts) if case in winners]
    intervals = ", ± its 95% interval" if any("±" in text for row in grid for text in row) else ""
    pooling = " of the worst run" if metric.is_worst_case else intervals
    caption = f"{metric.heading}{pooling}: {summary.subject}. A winner is bold, and a tie is not."
    if len(texts) >= len(values) + len(by):
        labels = summary.headed(pd.DataFrame(list(texts), columns=by))
        rows = [[*case, *own] for case, own in zip(labels.to_numpy(), grid, strict=True)]
        header = [*labels.columns, *map(summary.called, values)]
        return TextTable(header, rows, caption, frozenset((row, len(by) + column) for row, column in bold))
    cases = [", ".join(filter(None, [summary.title(case[:-1]), SIDES[case[-1]]])) for case in texts]
    rows = [list(row) for row in zip(summary.compared.ticks.values(), *grid, strict=True)]
    return TextTable([summary.compared.label, *cases], rows, caption, frozenset((c, 1 + r) for r, c in bold))


def _winners(summary: Summary, name: str) -> dict[tuple[str, ...], str]:
    """Per condition and stream, the value that beats every other, where there is one."""
    cases = rankings(summary, name, [*summary.names, "stream"]) if summary.metric(name).better else {}
    return {case: ranking.winner for case, ranking in cases.items() if ranking.winner}


def _estimates(
    document: "Document", summary: Summary, name: str, caption: str, metrics: Sequence[str]
) -> None:
    """The page has a column per metric; the CSV has a row per estimate."""
    if not metrics:
        return
    index = [*summary.names, "stream", summary.compare]
    shown = cells(summary, index, metrics)
    if name == "network":
        shared = shown.drop(columns=summary.compare).drop_duplicates()
        shown = shown if shared.duplicated(index[:-1]).any() else shared
    if name == "closed loop":
        shown = shown.drop(columns="stream")
    if any("±" in str(text) for text in shown.to_numpy().flat):
        caption += " ± is a 95% interval."
    if any("(<" in str(text) for text in shown.to_numpy().flat):
        caption += " (<x) is a 95% upper bound."
    stored = summary.estimates[summary.estimates["metric"].isin(metrics)]
    document.table(name, caption, stored, summary.headed(shown))


def _differences(document: "Document", summary: Summary) -> None:
    """Each value against the reference, and unless that was chosen also against baseline."""
    name, key, by = summary.measure, summary.compare, [*summary.names, "stream"]
    if name is None or not summary.compares:
        return
    parts = [summary.differences(name, by=by).assign(reference=summary.reference)]
    if "baseline" in set(summary.compared.values) - {summary.reference} and not summary.reference_chosen:
        others = summary.differences(name, "baseline", by).assign(reference="baseline")
        parts.append(others[others[key] != summary.reference])
    table = pd.concat(parts).drop(columns="empty").sort_values(by, kind="stable")
    if table.empty:
        return
    gaps = [Difference.of(METRICS[name], row) for row in table.itertuples()]
    table["verdict"] = [gap.verdict for gap in gaps]
    if key == "predictor":
        trained = summary.trained_on(table) | summary.trained_on(table.assign(predictor=table["reference"]))
        table.loc[trained, "verdict"] = "not ranked"
    sizes = [gap.shown_as.spread(gap.mean, gap.margin) for gap in gaps]
    shown = table[[*by, key, "reference", "mean", "draws", "verdict"]].assign(
        mean=sizes, reference=table["reference"].map(summary.compared.ticks)
    )
    difference = f"Difference in {METRICS[name].label} ({METRICS[name].unit})"
    headers = {"reference": "Against", "mean": difference, "draws": "Runs", "verdict": "Verdict"}
    caption = "Paired differences, between runs that had the same network draw."
    document.table("differences", caption, table, summary.headed(shown).rename(columns=headers))
    for sentence in ablations(summary):
        document.paragraph(sentence)


def _channels(document: "Document", summary: Summary) -> None:
    table = summary.detail("channels") if summary.has("psnr_db") else pd.DataFrame()
    if table.empty:
        return
    by = [*summary.names, "stream", "channel", summary.compare]
    run = [*summary.names, "stream", summary.compare, "clip", "seed"]
    weights = summary.rows.filter([*run, "ticks", "missed", "deadline_miss_rate"]).drop_duplicates(run)
    table = table.dropna(subset="psnr_db").merge(weights)
    if table.empty:
        return
    table["channel"] = pd.Categorical(table["channel"], table["channel"].unique())
    table["mse"] = table["rmse"] ** 2
    long = estimates(table, by, ["accuracy", "psnr_db", "mse"], over=())
    means = long.pivot(index=by, columns="metric", values="mean").reset_index()
    means["rmse"] = means.pop("mse") ** 0.5
    wide = means.pivot(index=by[:-1], columns=summary.compare, values="psnr_db").sort_index()
    wide = wide.rename(columns=summary.called)
    labels = summary.headed(wide.index.to_frame(index=False))
    shown = pd.concat([labels, wide.map(METRICS["psnr_db"].number).reset_index(drop=True)], axis=1)
    caption = "PSNR (dB) of each varying channel over its own range. The CSV adds accuracy and RMS error."
    document.table("channels", caption + ONE_USER * ("user" in table), means, shown)
