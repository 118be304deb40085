"""Where a report's tables come from: a stored folder, or one result in memory."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from tisim.core.keys import flatten
from tisim.metrics.extra import from_records
from tisim.runs.store import FORMAT, PROVENANCE, Results, read_json
from tisim.statistics.runs import with_replicates

if TYPE_CHECKING:
    from tisim.simulation.result import Result


class Stored:
    def __init__(self, results: Results) -> None:
        self._results = results
        self.jobs, self.swept, self.format = results.jobs, results.swept, results.format
        self.extra_metrics = results.extra_metrics
        self.shown = results.manifest.get("settings", {}) | {"figure": results.manifest.get("figure", {})}
        """The `compare`, `reference` and `figure` that the study was run with."""
        self._trace_labels: dict[str, str] = {}
        self.metrics = (
            self._by_trace("metrics", results.manifest["jobs"]) if self._sweeps_traces else results.metrics
        )

    @property
    def _sweeps_traces(self) -> bool:
        return "trace" in self.swept and self.jobs["trace"].nunique() > 1

    def _read(self, name: str, jobs: list[dict[str, Any]]) -> pd.DataFrame:
        return replace(self._results, manifest=self._results.manifest | {"jobs": jobs}).detail(name)

    def _by_trace(self, name: str, jobs: list[dict[str, Any]]) -> pd.DataFrame:
        """A table whose `trace` is the swept value: a folder as typed, or one trace by its own name.

        `clip_name` then holds the name of each row's own trace.
        """
        parts = []
        for typed in dict.fromkeys(job["values"]["trace"] for job in jobs):
            part = self._read(name, [job for job in jobs if job["values"]["trace"] == typed])
            if len(part):
                names = part["trace"]
                label = self._trace_labels.setdefault(typed, typed if names.nunique() > 1 else names.iloc[0])
                parts.append(with_replicates(part).assign(trace=label, clip_name=names))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    @property
    def notes(self) -> list[str]:
        return self._results.notes

    def detail(self, name: str, wanted: pd.DataFrame) -> pd.DataFrame:
        """A table such as "ages", from the jobs whose swept keys agree with a row of `wanted`."""
        keys = [key for key in wanted if key in self.swept and set(wanted[key]) <= set(self.jobs[key])]
        chosen = set(wanted[keys].itertuples(index=False, name=None)) if keys else {()}
        every = self._results.manifest["jobs"]
        jobs = [job for job in every if tuple(map(job["values"].get, keys)) in chosen]
        return self._by_trace(name, jobs) if self._sweeps_traces else self._read(name, jobs)

    def links(self) -> list[tuple[dict[str, Any], float]]:
        """Per row of `metrics`, its scenario's dotted keys and its rate. Equal links are one object."""
        keys = [name for name in self.swept if name.partition(".")[0] == "scenario"]
        jobs = self.jobs[self.jobs["status"] == "done"]
        known: dict[tuple[str, ...], tuple[dict[str, Any], float]] = {}
        for *values, folder in jobs[[*keys, "folder"]].itertuples(index=False):
            if tuple(values) not in known:
                facts = read_json(self._results.folder / folder / PROVENANCE)
                known[tuple(values)] = flatten(facts["config"]["scenario"]), facts["rate_hz"]
        return [known[tuple(values)] for values in self.metrics[keys].to_numpy()]


class InMemory:
    def __init__(self, result: "Result") -> None:
        self._result = result
        self.metrics = result.metrics
        self.jobs = pd.DataFrame({"status": ["done"]})
        self.swept: list[str] = []
        self.format = FORMAT
        self.shown: dict[str, Any] = {"figure": {}}
        self.extra_metrics = from_records(result.provenance["extra_metrics"])

    @property
    def notes(self) -> list[str]:
        return self._result.provenance["notes"]

    def detail(self, name: str, wanted: pd.DataFrame) -> pd.DataFrame:
        labels = {key: self.metrics[key].iloc[0] for key in ("trace", "scenario", "predictor", "seed")}
        return self._result.details[name].assign(**labels)

    def links(self) -> list[tuple[dict[str, Any], float]]:
        """Links of the user's own are taken as measured ones are: nothing is known of their bursts."""
        scenario = self._result.scenario
        keys = scenario.keys if scenario else {"link.replay": "unknown"}
        return [(keys, self._result.trace.rate)] * len(self.metrics)


def source_of(results: "Results | Result") -> Stored | InMemory:
    return Stored(results) if isinstance(results, Results) else InMemory(results)
