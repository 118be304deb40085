"""`tisim report`: the page, figures and tables of a stored run or sweep."""

from pathlib import Path

import pandas as pd

from tisim.core.progress import progress
from tisim.report.cells import cells
from tisim.report.comparisons import Comparisons
from tisim.report.details import add_ages, add_channels, add_distributions
from tisim.report.document import Document
from tisim.report.findings import caveats, findings, headline_metric
from tisim.report.labels import LOOP_METRICS, METRICS, counted, listing
from tisim.report.summary import Summary
from tisim.report.waveform import add_waveform
from tisim.runs.store import read_results
from tisim.statistics import within_noise

_QUALITY = ("psnr_db", "accuracy", "perceptible_miss_rate", "uncovered_rate", "psnr_all_db", "accuracy_all")
_NETWORK = tuple(name for name in METRICS if name not in (*_QUALITY, *LOOP_METRICS, "psnr_gain_db"))
_BOUNDS = "0 (<x) means that none was seen; x is the 95% upper bound, for the burst length in the CSV."


def write_report(folder: Path) -> Path:
    """Write report.html, figures/ and tables/ into the folder of a run or sweep; returns the page."""
    summary = Summary(read_results(folder))
    notes = [*caveats(summary), *summary.results.notes]
    varied = listing([key.words for key in summary.keys])
    title = f"Results{f' by {varied}' if varied else ''} for {summary.subject}"
    document = Document(title, findings(summary), notes)
    sections = (_closed_loop, _quality, _signals, _network, _tables, _runs)
    with progress("Writing the report", len(sections)) as advance:
        for section in sections:
            section(document, summary)
            advance(1)
    return document.write(Path(folder))


def _closed_loop(document: Document, summary: Summary) -> None:
    if not any(map(summary.has, LOOP_METRICS)):
        return
    document.section("Closed loop")
    figures = Comparisons(document, summary)
    figures.stability_map()
    caption = "The loop against the same task on an ideal link, unstable runs included."
    figures.add("loop errors", caption, ["position_error_mm", "force_error_n", "penetration_mm"])
    metrics = [
        "injected_energy_j",
        *(["peak_force_n", "displayed_stiffness_n_per_m"] * (len(summary.keys) < 2)),
    ]
    figures.add(
        "loop contact", "The energy that the link adds, and what the operator feels.", metrics, curves=False
    )
    _estimates(document, summary, "closed loop", "The loop as a whole.", tuple(LOOP_METRICS))


def _quality(document: Document, summary: Summary) -> None:
    if summary.has("psnr_db"):
        metrics, caption = ["psnr_db", "accuracy"], "PSNR and accuracy are over the missed ticks"
    elif headline_metric(summary) == "psnr_all_db":
        metrics, caption = (
            ["psnr_all_db", "accuracy_all"],
            "Nothing was missed; the errors are the deadband's",
        )
    else:
        return
    if summary.has("psnr_gain_db") and len(summary.keys) < 2:
        metrics.insert(1, "psnr_gain_db")
        caption += "; the gain is the paired difference in PSNR"
    document.section("Predictors side by side")
    Comparisons(document, summary).add("predictors", f"{caption}.", [*metrics, "perceptible_miss_rate"])


def _signals(document: Document, summary: Summary) -> None:
    if summary.has("psnr_db"):
        document.section("Inside the gaps")
        add_waveform(document, summary)
        add_ages(document, summary)


def _network(document: Document, summary: Summary) -> None:
    document.section("The network")
    if summary.keys:
        rates = [
            name for name in ("deadline_miss_rate", "uncovered_rate") if summary.select(name)["mean"].any()
        ]
        caption = "Ticks that the network failed to deliver in time, and those that no forecast covered."
        Comparisons(document, summary).add("miss rates", caption, rates, curves=False)
    add_distributions(document, summary)
    metrics = [name for name in _NETWORK if name != "withheld_rate" or summary.select(name)["mean"].any()]
    _estimates(document, summary, "network", f"What the links did. {_BOUNDS}", tuple(metrics))


def _tables(document: Document, summary: Summary) -> None:
    document.section("Tables")
    _estimates(document, summary, "quality", f"Means, with ± for 95% intervals. {_BOUNDS}", _QUALITY)
    _differences(document, summary)
    add_channels(document, summary)


def _estimates(
    document: Document, summary: Summary, name: str, caption: str, metrics: tuple[str, ...]
) -> None:
    """The page has a column per metric; the CSV has a row per estimate."""
    index = [*summary.names, "stream", "predictor"]
    shown = cells(summary.estimates, index, metrics)
    shared = shown.drop(columns="predictor").drop_duplicates()
    if name == "network" and not shared.duplicated(index[:-1]).any():
        shown = shared
    if name == "closed loop":
        shown = shown.drop(columns="stream").rename(columns={"stable": "Stable"})
    document.table(
        name, caption, summary.estimates[summary.estimates["metric"].isin(metrics)], summary.headed(shown)
    )


def _differences(document: Document, summary: Summary) -> None:
    """Each predictor against hold and against baseline, or against the first one if neither ran."""
    name = headline_metric(summary)
    if name is None or len(summary.predictors) < 2:
        return
    references = [each for each in ("hold", "baseline") if each in summary.predictors] or summary.predictors[
        :1
    ]
    values = summary.values[summary.values["metric"] == name]
    parts = []
    for position, reference in enumerate(references):
        others = values[~values["predictor"].isin(references[:position])]
        parts.append(summary.differences(others, reference, summary.names).assign(reference=reference))
    table = pd.concat(parts).drop(columns="empty").sort_values([*summary.names, "stream"], kind="stable")
    if table.empty:
        return
    metric, pairs = METRICS[name], list(zip(table["mean"], table["margin"], strict=True))
    table["verdict"] = [_verdict(mean * metric.better, margin) for mean, margin in pairs]
    shown = table[[*summary.names, "stream", "predictor", "reference", "mean", "runs", "verdict"]]
    shown = summary.headed(shown.assign(mean=[metric.difference.spread(*pair) for pair in pairs]))
    difference = f"Difference in {metric.name} ({metric.unit})"
    shown = shown.rename(
        columns={"reference": "Against", "mean": difference, "runs": "Pairs", "verdict": "Verdict"}
    )
    document.table(
        "differences", "Paired differences, between runs that met the same packet fates.", table, shown
    )


def _verdict(gain: float, margin: float) -> str:
    if not gain and not margin > 0:
        return "equal"
    if pd.isna(margin):
        return "one run only"
    return "within noise" if within_noise(gain, margin) else "better" if gain > 0 else "worse"


def _runs(document: Document, summary: Summary) -> None:
    document.section("Runs")
    jobs = summary.results.jobs
    unfinished = jobs[jobs["status"] != "done"].drop(columns="folder")
    if len(unfinished):
        document.table("unfinished jobs", "Jobs without a result.", unfinished)
    packages = summary.results.provenance["packages"]
    document.paragraph(
        f"{counted(len(jobs) - len(unfinished), 'job')} finished, with "
        f"{listing([f'{name} {version}' for name, version in packages.items()])}. "
        "Each job's provenance.json holds its resolved config and the hashes of its inputs."
    )
