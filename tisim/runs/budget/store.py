"""The files of a stored budget, and reading them back. All formats have the same layout."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from tisim.core.errors import InputError
from tisim.runs.budget.parameters import SPACES
from tisim.runs.folder import BUDGET
from tisim.runs.spreadsheet import read_csv, write_csv
from tisim.runs.store import FORMAT, read_json, write_json
from tisim.runs.upgrade import upgraded_budget

LIMITS = "budget.csv"
"""Written last: a budget is done exactly when this file exists."""
PROBES, FIXED = "tables/budget_probes.csv", "tables/budget_fixed.csv"
"""Format 1 has these only beside its page."""

_TEXT = ("search", "predictor", "metric", "unit", "verdict", "stream", "range", "fixed", "sending")
_NUMBERS = (
    *("target", "limit", "low", "high", "fails_at"),
    *("multiple_of_hold", "multiple_low", "multiple_high"),
)


@dataclass(frozen=True)
class Subject:
    """What a budget was run on."""

    traces: list[str]
    generated: list[str] | None
    """Those of `traces` that are generated; None if that was not stored."""
    scenario: str
    mode: str
    seeds: list[int]
    """The numbers of seeds that the searches had, rising."""
    stream: str
    """Whose samples had to meet the targets."""
    notes: list[str]
    """How the traces and links were read, and what the searches left out."""
    replay: str | list[str] | None = None
    """The scenario's `link.replay`."""
    extra_metrics: list[dict[str, Any]] = field(default_factory=list)
    """The records of the user's own metrics."""


@dataclass(frozen=True)
class Budget:
    limits: pd.DataFrame
    """A row per search, way of sending and predictor, hold's first."""
    probes: pd.DataFrame
    """A row per value tried."""
    fixed: pd.DataFrame
    """A row per search: its range, and the scenario keys that it held fixed."""
    subject: Subject
    format: int = FORMAT
    folder: Path | None = None
    """Where it is stored."""


def write_budget(budget: Budget, provenance: dict[str, Any], folder: Path) -> None:
    write_json(provenance | {"subject": vars(budget.subject)}, folder / BUDGET)
    (folder / PROBES).parent.mkdir(exist_ok=True)
    for table, name in ((budget.probes, PROBES), (budget.fixed, FIXED), (budget.limits, LIMITS)):
        write_csv(table, folder / name)


def holds_budget(folder: Path) -> bool:
    return (folder / BUDGET).is_file()


def read_budget(folder: Path | str) -> Budget:
    """The results of `tisim budget` in `folder`, of any format so far."""
    folder = Path(folder)
    if not holds_budget(folder):
        raise InputError(f"{folder} holds no results of `tisim budget`: it has no {BUDGET}")
    facts = read_json(folder / BUDGET)
    try:
        if (found := facts["tisim_format"]) not in range(1, FORMAT + 1):
            raise InputError(f"{folder} is stored in format {found}, and this tisim reads up to {FORMAT}")
        if not (folder / LIMITS).is_file():
            raise InputError(f"the budget in {folder} did not finish; the same command runs it again")
        subject = Subject(**upgraded_budget(facts)["subject"])
    except (KeyError, TypeError):
        raise InputError(f"{folder / BUDGET} was not written by tisim") from None
    limits = _table(folder / LIMITS, ("search", "predictor", "metric", "verdict", "stream"), _NUMBERS)
    if limits.empty:
        raise InputError(f"{folder / LIMITS} is damaged: it has no rows")
    probes = _table(folder / PROBES, ("search", "predictor"), ("value", "mean", "runs"))
    if "users" in set(limits["search"]) and not {"sending", "share", "multiple_of_plain"} <= set(limits):
        raise InputError(f"{folder / LIMITS} is damaged: it lacks the columns of a users search")
    fixed = _table(folder / FIXED, ("search", "range", "fixed"), ())
    return Budget(limits, probes, fixed, subject, found, folder)


def _table(path: Path, texts: tuple[str, ...], numbers: tuple[str, ...]) -> pd.DataFrame:
    """With at least these columns. Empty if there is no such file."""
    if not path.exists():
        return pd.DataFrame(columns=[*texts, *numbers])
    try:
        table = read_csv(path, _TEXT)
        if missing := [name for name in (*texts, *numbers) if name not in table]:
            raise ValueError(f"it has no column {missing[0]}")
        if unknown := set(table["search"]) - set(SPACES):
            raise ValueError(f"there is no search '{min(unknown)}'")
        return table.assign(**{name: pd.to_numeric(table[name]) for name in numbers})
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
