"""What was run, in the words of a title: the traces, the link and the seeds."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from tisim.network.scenario.sources import scenario_names
from tisim.report.labels import counted, listing
from tisim.report.sources import InMemory, Stored
from tisim.runs.upgrade import marks


def describe_runs(rows: pd.DataFrame, source: Stored | InMemory, seeds: str) -> str:
    names, scenarios = rows.get("clip_name", rows["trace"]), rows["scenario"].unique()
    parts = [describe_traces(list(names.unique()), list(names[rows["generated"].astype(bool)].unique()))]
    if len(scenarios) > 1:
        parts.append(counted(len(scenarios), "scenario"))
    else:
        parts.append(describe_link(scenarios[0], (keys.get("link.replay") for keys, _ in source.links())))
    if "stable" in rows and "mode" not in rows:
        parts.append("closed loop")
    if "trace_seed" in rows:
        parts.append(counted(rows["trace_seed"].nunique(), "trace seed"))
    if "users" in rows and rows["users"].nunique() == 1:
        parts.append(counted(rows["users"].iloc[0], "user"))
    return ", ".join([*parts, seeds, *marks(source.format)])


def describe_link(scenario: str, replays: Iterable[str | Sequence[str] | None]) -> str:
    """Measurements that replace a built-in scenario's link are named in its place."""
    if scenario in scenario_names() and all(files := set(map(_file_names, replays))):
        return counted(len(files), "measured link") if len(files) > 1 else f"measured link {files.pop()}"
    return f"scenario {scenario}"


def _file_names(replay: str | Sequence[str] | None) -> str:
    paths = [replay] if isinstance(replay, str | Path) else replay or []
    return listing([Path(path).name for path in paths])


def describe_traces(names: list[str], generated: list[str]) -> str:
    """Names one trace or counts several, and always says whether they are generated or recorded."""
    kind = "generated" if len(generated) == len(names) else "recorded"
    if len(names) == 1:
        return f"{kind} trace {names[0].removeprefix('generated/') if generated else names[0]}"
    if 0 < len(generated) < len(names):
        return f"{len(names)} traces ({len(generated)} generated)"
    return f"{len(names)} {kind} traces"
