"""Stored results, arranged for comparison: which keys vary, what is averaged over, and the estimates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tisim.clock import SECOND
from tisim.core.units import parse_duration
from tisim.network.scenario.sources import flatten
from tisim.report.keys import Key
from tisim.report.labels import LOOP, LOOP_METRICS, METRICS, SIDES, counted, listing
from tisim.runs.store import PROVENANCE, Results, read_json
from tisim.statistics import REPLICATES, estimate, paired, share_interval, zero_rate_bound

NOT_CAUSAL = "interpolate"
"""The predictor that may use later samples: shown as a reference, and never ranked."""

MISS_RATES = ("loss_rate", "late_rate", "deadline_miss_rate", "uncovered_rate", "perceptible_miss_rate")
UNKNOWN_BURST = 100
"""The ticks allowed for where a link has memory but states no burst length."""

_WITH_MEMORY = (".netem", ".replay", ".correlation", ".fifo", ".rate", ".deadband")
_NOT_CONDITIONS = ("predictor", "seed", "trace_seed")


class Summary:
    """A condition is one value of each key in `keys`. Within it, clips and seeds are averaged over."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.predictors: list[str] = list(results.metrics["predictor"].unique())
        self.contenders = [name for name in self.predictors if name != NOT_CAUSAL]
        keys = [Key.of(name, self._values(name)) for name in results.swept if name not in _NOT_CONDITIONS]
        self.keys = [key for key in keys if len(key.values) > 1]
        self.names = [key.name for key in self.keys]
        self.rows = self.arrange(results.metrics)

    def _values(self, name: str) -> pd.Series:
        """Traces go by their own names, not by what was typed. Other keys keep values whose jobs failed."""
        return (self.results.metrics if name == "trace" else self.results.jobs)[name].astype(str)

    def arrange(self, table: pd.DataFrame) -> pd.DataFrame:
        """A stored table with its keys and predictors in order, and a `clip` column."""
        orders = {key.name: key.values for key in self.keys} | {"predictor": tuple(self.predictors)}
        ordered = {name: pd.Categorical(table[name], pd.Index(order)) for name, order in orders.items()}
        clip = ("" if "trace" in self.names else table["trace"] + " ") + table.get("trace_seed", "")
        return table.assign(clip=clip, **ordered)

    @cached_property
    def values(self) -> pd.DataFrame:
        """A row per run, `stream` and `metric`, with its `value`. Metrics of a whole loop appear once."""
        run = [*self.names, "predictor", *REPLICATES]
        metrics = [name for name in METRICS if name in self.rows]
        wide = self.rows.astype(dict.fromkeys(metrics, float))
        long = wide.melt([*run, "stream"], [name for name in metrics if name not in LOOP_METRICS], "metric")
        if of_loop := [name for name in metrics if name in LOOP_METRICS]:
            loops = wide.groupby(run, observed=True)[of_loop].first().reset_index()
            long = pd.concat(
                [long, loops.melt(run, var_name="metric").assign(stream=LOOP)], ignore_index=True
            )
        gains = paired(long[long["metric"] == "psnr_db"], "hold", "value", [*self.names, "stream"])
        gains = gains.assign(metric="psnr_gain_db", value=gains["difference"]).drop(columns="difference")
        long = pd.concat([long, gains], ignore_index=True)
        orders = {"stream": list(SIDES), "metric": list(METRICS)}
        return long.astype({name: pd.CategoricalDtype(order) for name, order in orders.items()})

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Per condition, stream, predictor and metric: `mean`, `margin`, `low`, `high`, `runs` and `empty`.

        A miss rate of zero has its upper bound as `high`, and the burst allowed for as `assumed_burst`.
        """
        by = [*self.names, "stream", "predictor"]
        table = estimate(self.values, [*by, "metric"])
        bounds = np.array([metric.bounds for metric in METRICS.values()])[table["metric"].cat.codes].T
        table["low"] = np.clip(table["mean"] - table["margin"], *bounds)
        table["high"] = np.clip(table["mean"] + table["margin"], *bounds)
        shares = (table["metric"] == "stable") & (table["runs"] > 1)
        wilson = share_interval(table.loc[shares, "mean"], table.loc[shares, "runs"])
        table.loc[shares, "low"], table.loc[shares, "high"], table.loc[shares, "margin"] = *wilson, np.nan
        exposure = table[by].merge(self._exposure(by), how="left")
        zero = table["metric"].isin(MISS_RATES) & (table["mean"] == 0)
        in_gaps = table["metric"].isin(["uncovered_rate", "perceptible_miss_rate"])
        burst = np.fmax(exposure["burst"], exposure["burst_mean"].clip(upper=UNKNOWN_BURST).where(in_gaps))
        table["assumed_burst"] = np.where(zero, burst, np.nan)
        table.loc[zero, "low"] = 0.0
        table.loc[zero, "high"] = zero_rate_bound(exposure["ticks"][zero], burst[zero])
        return table

    def _exposure(self, by: list[str]) -> pd.DataFrame:
        """Per group, the `ticks` in which misses could occur independently, and the `burst` to allow for.

        Clips that share a seed meet the same packet fates, so only the longest of them counts.
        """
        rows = self.rows.assign(burst=self._scenario_bursts())
        seeds = rows.groupby([*by, "seed"], observed=True)[["ticks", "burst", "burst_mean"]].max()
        return (
            seeds.groupby(by, observed=True)
            .agg({"ticks": "sum", "burst": "max", "burst_mean": "max"})
            .reset_index()
        )

    def _scenario_bursts(self) -> np.ndarray:
        """Per row, the burst length that its scenario could produce."""
        keys = [name for name in self.results.swept if name.partition(".")[0] == "scenario"]
        jobs = self.results.jobs[self.results.jobs["status"] == "done"].assign(all=0)
        jobs = jobs.drop_duplicates([*keys, "all"])
        facts = (read_json(self.results.folder / folder / PROVENANCE) for folder in jobs["folder"])
        bursts = [expected_burst(each["config"]["scenario"], each["rate_hz"]) for each in facts]
        rows = self.results.metrics[keys].assign(all=0)
        return rows.merge(jobs[[*keys, "all"]].assign(burst=bursts), how="left")["burst"].to_numpy()

    def detail(self, name: str, conditions: pd.DataFrame | None = None) -> pd.DataFrame:
        """A stored table such as "ages", arranged. Given `conditions`, only their jobs are read."""
        results = self.results
        keys = [key for key in self.names if key != "trace"]  # A job may hold many traces.
        if conditions is not None and keys:
            wanted = set(conditions[keys].itertuples(index=False, name=None))
            jobs = [job for job in results.manifest["jobs"] if tuple(map(job["values"].get, keys)) in wanted]
            results = replace(results, manifest=results.manifest | {"jobs": jobs})
        table = results.detail(name)
        if table.empty:
            return table
        table = self.arrange(table)
        return table.merge(conditions[self.names]) if conditions is not None and self.names else table

    def headed(self, table: pd.DataFrame) -> pd.DataFrame:
        """For a reader: keys under labels that carry their units, and streams as directions."""
        words = {key.name: key.ticks for key in self.keys} | {"stream": SIDES}
        labels = {key.name: key.label for key in self.keys}
        labels |= {"stream": "Direction", "predictor": "Predictor", "channel": "Channel"}
        columns = {name: table[name].astype(str).map(words[name]) for name in words if name in table}
        return table.assign(**columns).rename(columns=labels).reset_index(drop=True)

    def select(self, metric: str, stream: str | None = None) -> pd.DataFrame:
        """The estimates of one metric that are not empty."""
        table = self._by_metric.get(metric, self.estimates.iloc[:0])
        return table if stream is None else table[table["stream"] == stream]

    @cached_property
    def _by_metric(self) -> dict[Any, pd.DataFrame]:
        return dict(iter(self.estimates.dropna(subset="mean").groupby("metric", observed=True)))

    def has(self, metric: str) -> bool:
        return metric in self._by_metric

    def streams(self, metric: str) -> list[str]:
        """The streams in which the metric has a value."""
        return list(self.select(metric)["stream"].drop_duplicates().sort_values())

    def differences(self, values: pd.DataFrame, reference: str, by: Sequence[str] = ()) -> pd.DataFrame:
        """Estimates of each predictor's paired difference from `reference`, over the keys not in `by`."""
        pairs = paired(values, reference, "value", [*self.names, "stream", "metric"])
        return estimate(pairs, [*by, "stream", "predictor", "metric"], "difference")

    def conditions(self, table: pd.DataFrame, keys: Sequence[Key] | None = None) -> dict[str, pd.DataFrame]:
        """`table` split by `keys` (by default all), under titles such as "loss rate 1%, scenario wifi"."""
        keys = self.keys if keys is None else keys
        if not keys:
            return {"": table}
        groups = table.groupby([key.name for key in keys], observed=True)
        return {
            ", ".join(
                f"{key.words} {key.quantity(str(value))}" for key, value in zip(keys, values, strict=True)
            ): part
            for values, part in groups
        }

    @cached_property
    def subject(self) -> str:
        """What was run, such as "generated/tapping (generated) over outage, 5 seeds"."""
        rows = self.rows
        traces, scenarios = list(rows["trace"].unique()), list(rows["scenario"].unique())
        parts = [
            describe_traces(traces, list(rows.loc[rows["generated"].astype(bool), "trace"].unique())),
            f"scenario {scenarios[0]}" if len(scenarios) == 1 else counted(len(scenarios), "scenario"),
            *(["closed loop"] if self.has("stable") else []),
            *([counted(rows["trace_seed"].nunique(), "trace seed")] if "trace_seed" in rows else []),
            counted(rows["seed"].nunique(), "seed"),
        ]
        return ", ".join(parts)

    @cached_property
    def averaged_over(self) -> str:
        """Such as "9 clips and 5 seeds"; empty if each condition was run once."""
        counts = {name: self.rows[name].nunique() for name in REPLICATES}
        return listing([counted(count, name) for name, count in counts.items() if count > 1])


def expected_burst(scenario: dict[str, Any], rate: float) -> float:
    """The mean length in ticks of the runs of misses that these nested scenario keys would give."""
    lengths = [1.0]
    for key, value in flatten(scenario).items():
        if key.endswith(".burst"):
            lengths.append(value)
        elif key.endswith(".outage.duration"):
            lengths.append(parse_duration(value) * rate / SECOND)
        elif key.endswith(_WITH_MEMORY) and value not in (False, "0%"):
            lengths.append(UNKNOWN_BURST)
    return max(lengths)


def describe_traces(names: list[str], generated: list[str]) -> str:
    """Names one trace or counts several, and always says whether they are generated or recorded."""
    kind = "generated" if len(generated) == len(names) else "recorded"
    if len(names) == 1:
        return f"{kind} trace {names[0].removeprefix('generated/') if generated else names[0]}"
    if 0 < len(generated) < len(names):
        return f"{len(names)} traces ({len(generated)} generated)"
    return f"{len(names)} {kind} traces"
