"""What a run or a sweep says first: its main tables, its findings and its notes."""

from collections.abc import Mapping

from tisim.metrics.catalog import GAIN, LOOP_METRICS, USER_METRICS
from tisim.report.caveats import caveats
from tisim.report.cells import cells
from tisim.report.costs import differ
from tisim.report.findings import findings
from tisim.report.labels import listing
from tisim.report.summary import Summary
from tisim.report.table import Overview, TextTable


def overview(summary: Summary) -> Overview:
    groups = [_stream_columns(summary)]
    if any(map(summary.has, LOOP_METRICS)):
        groups.insert(0, {name: place < 5 for place, name in enumerate(LOOP_METRICS)})
    if summary.extra or (summary.psnr and summary.in_group("worst")):
        groups.append(_worst_columns(summary))
    if summary.has("fairness"):
        groups.append(dict.fromkeys(USER_METRICS, True) | {"delay_p99_ms": False})
    tables = [_table(summary, columns) for columns in groups]
    compared = [] if summary.compare == "predictor" else [summary.compared]
    varied = listing([key.words for key in (*compared, *summary.keys)])
    title = f"Results{f' by {varied}' if varied else ''} for {summary.subject}"
    users = " The users of a run share its queue, and count as one." if summary.has("fairness") else ""
    intervals = f"{summary.averaged_over}.{users}" if summary.averaged_over else ""
    return Overview(title, tables, findings(summary), caveats(summary), summary.source.notes, intervals)


def _stream_columns(summary: Summary) -> dict[str, bool]:
    """The columns in order, and for each whether it decides the comparison, and so is never dropped."""
    packets = summary.select("packets_per_s")["mean"]
    withholds = summary.select("withheld_rate")["mean"].any()
    measures = [summary.lead, summary.psnr if summary.compares else None]
    leading = [name for name in measures if name and name not in LOOP_METRICS]
    columns = dict.fromkeys([*leading, GAIN], True)
    if summary.links_differ:
        columns.setdefault("psnr_all_db", False)
    columns.setdefault("psnr_db", not leading)
    of_gaps = summary.lead == "psnr_db"
    columns |= {"accuracy": of_gaps, "deadline_miss_rate": True, "perceptible_miss_rate": not of_gaps}
    columns["overrun_rate"] = True  # Only a live run has it.
    if withholds or differ(packets.max(), packets.min()):
        columns["packets_per_s"] = True
    if withholds:
        columns["withheld_rate"] = False
    return columns | {"uncovered_rate": False, "loss_rate": False, "late_rate": False}


def _worst_columns(summary: Summary) -> dict[str, bool]:
    """The user's own metrics, and then the worst cases."""
    worst = [name for name in (*summary.in_group("worst"), "burst_max") if summary.has(name)]
    return dict.fromkeys(summary.extra, True) | dict.fromkeys(worst, False)


def _table(summary: Summary, columns: Mapping[str, bool]) -> TextTable:
    """A row per sender and compared value, in a block per condition."""
    sender = [] if "stable" in columns else ["stream"]
    table = cells(summary, [*summary.names, *sender, summary.compare], list(columns))
    titles = [summary.title(group) for group in table[summary.names].to_numpy()]
    shown = summary.headed(table).iloc[:, len(summary.names) :]
    if sender:
        shown = shown.assign(Direction=table["stream"].astype(str)).rename(columns={"Direction": "Sender"})
    optional = [
        summary.metric(name).heading for name, decides in columns.items() if name in table and not decides
    ]
    return TextTable.of(shown, titles=titles, optional=optional)
