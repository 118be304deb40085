"""The paper's tables, refilled with our measurements."""

from collections.abc import Sequence

import pandas as pd

from tisim.core.wording import BLANK
from tisim.metrics.catalog import METRICS
from tisim.paper.candidates import METHODS, RANKED, Candidate
from tisim.paper.cost import ALL, call_ms, of_whole_streams
from tisim.paper.sliding import SLIDE
from tisim.predictors.neural.knots import SLOT_NAMES
from tisim.report.document import Document

_QUANTITIES = {"pos": "Position", "vel": "Velocity", "force": "Force"}


def by_channel(document: Document, data: str, scores: pd.DataFrame) -> None:
    """Table I. `scores` has a column for each channel, such as pos_x."""
    early = scores[scores["length"] <= SLIDE]
    channels = [name for name in early if str(name).partition("_")[0] in _QUANTITIES]
    networks = early[early["group"] != RANKED].rename(columns={"group": "network"})
    hold = early[(early["group"] == RANKED) & (early["predictor"] == "hold")]
    rows = pd.concat([networks, hold.merge(networks["network"].drop_duplicates(), "cross")])
    keys = ["length", "network", "channel", "predictor", "stream"]
    by_run = rows.melt([*keys[:2], *keys[3:], "run"], channels, "channel").dropna()
    runs = by_run.groupby([*keys, "run"], sort=False)["value"].mean()
    table = runs.groupby(keys, sort=False).agg(["mean", "std", "count"])
    cells = pd.Series(list(map(METRICS["accuracy"].spread, table["mean"], table["std"])), table.index)
    order = pd.MultiIndex.from_product([early["length"].unique(), networks["network"].unique(), channels])
    shown = cells.unstack(keys[3:]).reindex(order).dropna(how="all").sort_index(axis=1)
    shown = _flat(shown[["hold", *METHODS]].fillna(BLANK).rename_axis(["W", "network", "channel"]))
    quantities, _, axes = zip(*(name.partition("_") for name in shown["channel"]), strict=True)
    shown["channel"] = [f"{_QUANTITIES[name]} {axis}" for name, axis in zip(quantities, axes, strict=True)]
    caption = (
        f"Table I: accuracy (%) of each channel over its own range, on {data}. ± is the standard deviation "
        "over training runs, where there are several. A channel that never changes has no accuracy."
    )
    document.table(f"table1 {data}", caption, table.rename(columns={"count": "runs"}).reset_index(), shown)


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """With its index as columns, and with headings such as "dmd, human"."""
    headings = [", ".join(column) if isinstance(column, tuple) else column for column in table.columns]
    return table.set_axis(headings, axis=1).reset_index().rename(columns={"group": "network"})


def cost_tables(document: Document, costs: pd.DataFrame) -> None:
    """Tables II, III and IV, from the costs of the paper's networks."""
    whole = of_whole_streams(costs)
    times = call_ms(whole).unstack("predictor", sort=False)
    speed_ups = pd.DataFrame(
        {f"over {other}": times[other] / times["dmd_smv"] for other in ("dmd", "baseline")}
    )
    caption = "Table II: how many times as fast as each other method dmd_smv is, at W=100, in CPU time."
    document.table("table2_speed_ups", caption, _flat(pd.DataFrame(speed_ups.unstack("stream"))))

    alone = call_ms(costs.drop(ALL, level="quantity")).reset_index(name="ms")
    alone["quantity"] = alone["quantity"].map(_QUANTITIES)
    with_average = pd.concat([alone, alone.assign(quantity="Average")])
    table = with_average.pivot_table("ms", "group", ["predictor", "quantity"], sort=False)
    table = table[[(method, name) for method in METHODS[1:] for name in (*_QUANTITIES.values(), "Average")]]
    saved = 1 - table["dmd_smv", "Average"] / table["dmd", "Average"]
    table = _flat(table)
    caption = (
        "Table III: CPU time (ms) of a mode update and a forecast at W=100, on a stream that has only that "
        "quantity, averaged over both sides. Our networks take the three quantities of an axis together, so "
        "only the work on the modes differs between them."
    )
    document.table("table3_time_by_quantity", caption, table.assign(**{"saved (%)": 100 * saved.to_numpy()}))

    means = whole.groupby(["group", "predictor"], sort=False).mean()
    columns = {
        "MFLOP": means["flops"] / 1e6,
        "GFLOP/s": means["flops"] / means["forecast_ms"] / 1e6,
        "forecast (ms)": means["forecast_ms"],
        "update (ms)": means["update_ms"],
    }
    caption = (
        "Table IV: the operations of a nine-channel forecast of 100 samples, extrapolators and mode filters "
        "included, with its median CPU time and that of a mode update."
    )
    document.table("table4_operations", caption, _flat(pd.DataFrame(columns)))


def shapley_table(document: Document, candidates: Sequence[Candidate]) -> None:
    rows = [
        {"network": candidate.group, "run": candidate.run + 1}
        | dict(zip(SLOT_NAMES, candidate.card.shapley_db, strict=True))
        | {"kept": ", ".join(SLOT_NAMES[slot] for slot in candidate.card.architecture.slots)}
        for candidate in candidates
        if candidate.name == "dmd_smv" and candidate.card and candidate.card.shapley_db
    ]
    table = pd.DataFrame(rows)
    shown = table.assign(**{name: table[name].map("{:z.3f}".format) for name in SLOT_NAMES})
    caption = "Each slot's Shapley value in dB of validation PSNR, and the slots kept."
    document.table("shapley", caption, table, shown)
