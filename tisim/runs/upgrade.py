"""Results in an older format, brought up to date as they are read. The stored files never change."""

from collections.abc import Callable
from typing import Any

import pandas as pd

_SHARES_OF_SENT = ["loss_rate", "late_rate", "deadline_miss_rate"]
"""Up to format 2 they were shares of all ticks, whether or not a sample was sent."""
_RUN = ["trace", "seed", "stream"]
_SCORED_DIFFERENTLY = {
    1: (
        "This is stored in format 1, and scored by its own definition: each channel over its own full range, "
        "averaged in dB, with stability judged by travel alone. Do not compare it with newer results."
    )
}


def marks(format: int) -> list[str]:
    """What a title says of a format whose scores cannot be compared with today's."""
    return [f"scored as in format {format}"] if format in _SCORED_DIFFERENTLY else []


def format_notes(format: int) -> list[str]:
    """What the notes say of it."""
    return [_SCORED_DIFFERENTLY[format]] if format in _SCORED_DIFFERENTLY else []


def upgraded_table(name: str, read: Callable[[str], pd.DataFrame], format: int) -> pd.DataFrame:
    """A job's table such as "metrics", as today's format has it. `read` gives any of its stored tables."""
    table = read(name)
    if format >= 3 or name != "metrics":
        return table
    if format == 1:
        table["draw"] = table["seed"]  # All clips of a seed met the same network draw.
    table["missed"] = (table["ticks"] * table["deadline_miss_rate"]).round().astype(int)
    for rate in table.columns.intersection(_SHARES_OF_SENT):
        table[rate] /= 1 - table.get("withheld_rate", 0.0)
    return table.merge(_gap_lengths(read("bursts")), on=_RUN, how="left").fillna({"burst_max": 0})


def _gap_lengths(bursts: pd.DataFrame) -> pd.DataFrame:
    runs = bursts.assign(squares=bursts["count"] * bursts["length"] ** 2).groupby(_RUN)
    rms = (runs["squares"].sum() / runs["count"].sum()) ** 0.5
    return pd.DataFrame({"burst_rms": rms, "burst_max": runs["length"].max()}, dtype=float).reset_index()


def upgraded_budget(facts: dict[str, Any]) -> dict[str, Any]:
    """The content of budget.json. Format 1 has no `subject`, so it is taken from the config."""
    format = facts["tisim_format"]
    subject = _subject_of_format_1(facts) if format == 1 else facts["subject"]
    return facts | {"subject": subject | {"notes": [*format_notes(format), *subject["notes"]]}}


def _subject_of_format_1(facts: dict[str, Any]) -> dict[str, Any]:
    config = facts["config"]
    traces = [name.removeprefix("trace ") for name in facts["inputs"] if name.startswith("trace ")]
    return {
        "traces": traces,
        "generated": traces if all(name.startswith("generated/") for name in traces) else None,
        "scenario": config["scenario"]["name"],
        "mode": config["mode"],
        "seeds": [config["seeds"]],
        "stream": config["budget"]["stream"],
        "notes": config["scenario"].get("notes", []),
    }
