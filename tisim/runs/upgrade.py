"""Results in an older format, brought up to date as they are read. The stored files never change."""

from typing import Any

import pandas as pd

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


def upgraded_table(name: str, table: pd.DataFrame, format: int) -> pd.DataFrame:
    """A stored table such as "metrics", with the columns that its format left unsaid."""
    if format == 1 and name == "metrics" and len(table):
        return table.assign(draw=table["seed"])  # All clips of a seed met the same network draw.
    return table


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
