"""The paper's tables, refilled with our measurements."""

from collections.abc import Sequence

import pandas as pd

from tisim.paper.cost import call_ms
from tisim.paper.entrants import METHODS, REFERENCE, Entrant
from tisim.paper.sliding import PERIOD
from tisim.predictors.neural.knots import SLOT_NAMES
from tisim.report.document import Document


def over_runs(
    document: Document, name: str, caption: str, rows: pd.DataFrame, across: str, metric: str
) -> None:
    """`metric` as mean ± standard deviation over runs, with a column per value of `across`."""
    down = [
        key for key in ("group", "predictor", "stream", "window") if key != across and rows[key].notna().all()
    ]
    rows = rows.astype({"window": "Int64"})
    table = rows.groupby([*down, across], sort=False)[metric].agg(["mean", "std", "count"]).reset_index()
    table["cell"] = [
        f"{mean:.2f}" + (f" ± {spread:.2f}" if runs > 1 else "")
        for mean, spread, runs in table.iloc[:, -3:].to_numpy()
    ]
    shown = table.pivot_table("cell", down, across, "first", sort=False)
    shown.columns = pd.Index(
        [f"{across} {value}" if across != "channel" else value for value in shown.columns]
    )
    stored = table.drop(columns="cell").rename(columns={"mean": metric, "count": "runs"})
    document.table(name, caption, stored, shown.reset_index())


def speed_ups(costs: pd.DataFrame) -> pd.DataFrame:
    times = costs.assign(total=call_ms(costs, PERIOD))[costs["group"] != REFERENCE].set_index(
        ["group", "predictor"]
    )
    columns = {
        f"against {other}, {label}": times[kind].xs(other, level=1) / times[kind].xs("dmd_smv", level=1)
        for kind, label in (("total", "with update"), ("forecast_ms", "between updates"))
        for other in ("dmd", "baseline")
    }
    return pd.DataFrame(columns).reset_index()


def cost_tables(document: Document, costs: pd.DataFrame) -> None:
    document.table(
        "table2_speed_ups", "Table II: how many times as fast dmd_smv is, at W=100.", speed_ups(costs)
    )
    times = costs.drop(columns="flops").assign(both=call_ms(costs, PERIOD))
    times.columns = pd.Index(["group", "predictor", "update (ms)", "forecast (ms)", "both (ms)"])
    caption = "Table III: median times at W=100. Position, velocity and force are forecast in one call."
    document.table("table3_times", caption, times)
    counted = costs.dropna(subset="flops")
    rates = {"MFLOP": counted["flops"] / 1e6, "GFLOP/s": counted["flops"] / counted["forecast_ms"] / 1e6}
    caption = "Table IV: operations per forecast between updates, extrapolators and mode filters included."
    document.table("table4_flops", caption, counted[["group", "predictor"]].assign(**rates))


def shapley_table(document: Document, entrants: Sequence[Entrant]) -> None:
    rows = [
        {"group": entrant.group, "run": entrant.run + 1}
        | dict(zip(SLOT_NAMES, entrant.card.shapley_db, strict=True))
        | {"kept": ", ".join(SLOT_NAMES[slot] for slot in entrant.card.architecture.slots)}
        for entrant in entrants
        if entrant.method == METHODS[-1] and entrant.card and entrant.card.shapley_db
    ]
    table = pd.DataFrame(rows)
    shown = table.assign(**{name: table[name].map("{:z.3f}".format) for name in SLOT_NAMES})
    document.table(
        "shapley", "Each slot's Shapley value in dB of validation PSNR, and the slots kept.", table, shown
    )
