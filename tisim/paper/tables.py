"""The paper's tables, refilled with our measurements."""

from collections.abc import Sequence

import pandas as pd

from tisim.core.trace import QUANTITIES
from tisim.paper.candidates import RANKED, REFERENCES, Candidate
from tisim.paper.cost import call_ms
from tisim.paper.sliding import SLIDE
from tisim.predictors.neural.knots import SLOT_NAMES
from tisim.report.document import Document
from tisim.simulation.offline import PERIOD


def by_quantity(document: Document, data: str, scores: pd.DataFrame) -> None:
    shown = (scores["group"] != RANKED) | scores["predictor"].isin(REFERENCES)
    rows = scores[shown & (scores["length"] <= SLIDE)]
    quantities = [quantity for quantity in QUANTITIES if quantity in rows]
    table = rows.pivot_table(quantities, ["group", "predictor"], "length", sort=False)
    table.columns = table.columns.map(lambda column: "{}, W={}".format(*column))
    caption = f"Table I: accuracy (%) by quantity on {data}, over streams and training runs."
    document.table(f"table1 {data}", caption, _flat(table), _flat(table.map("{:.2f}".format)))


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return (
        table.rename(index={RANKED: "none"}, level="group")
        .rename_axis(["network", "predictor"])
        .reset_index()
    )


def cost_table(document: Document, costs: pd.DataFrame) -> None:
    networks = costs.drop(RANKED, level="group")
    whole = call_ms(networks, PERIOD)
    table = pd.DataFrame(
        {
            "update (ms)": networks["update_ms"],
            "forecast (ms)": networks["forecast_ms"],
            "both, over dmd_smv's": whole.div(whole.xs("dmd_smv", level="predictor"), level="group"),
            "MFLOP": networks["flops"] / 1e6,
            "GFLOP/s": networks["flops"] / networks["forecast_ms"] / 1e6,
        }
    )
    caption = (
        "Table II, Table III and Table IV: the median CPU time of a mode update and of a nine-channel "
        "forecast of 100 samples, and that forecast's operations, extrapolators and mode filters included."
    )
    document.table("table2_to_4_cost", caption, _flat(table))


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
