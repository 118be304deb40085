"""Results arranged for comparison: which keys vary, which measure leads, and the estimates."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tisim.core.errors import InputError
from tisim.metrics.catalog import GAIN, LOOP_METRICS, METRICS
from tisim.metrics.metric import Group, Metric
from tisim.predictors.config import PREDICTORS, SHIPPED
from tisim.report.bounds import assumed_bursts, with_bounds
from tisim.report.figure_settings import FigureSettings
from tisim.report.keys import NAMED, SEEDS, UNPAIRED_FOLDERS, Key, comparison
from tisim.report.labels import LOOP, SIDES, TRAINED_MARK, counted, listing, shorten
from tisim.report.sharing import per_run
from tisim.report.sources import source_of
from tisim.report.subject import describe_runs
from tisim.runs.merge import bears_on_seeds
from tisim.runs.store import Results
from tisim.statistics import MISS_RATES, REPLICATES, compare, estimates
from tisim.statistics.runs import with_replicates

if TYPE_CHECKING:
    from tisim.simulation.result import Result


class Summary:
    """The values of the `compared` key are paired and ranked within each condition.

    A condition is one value of each key in `keys`. Within it, clips and seeds are averaged over.
    `reference` and `compare` are by default those that the study was run with.
    """

    def __init__(
        self, results: "Results | Result", reference: Any = None, compare: str | None = None
    ) -> None:
        self.source = source = source_of(results)
        self.predictors: list[str] = list(source.metrics["predictor"].unique())
        swept = {name: self._values(name) for name in source.swept if name not in SEEDS}
        if "clip_name" not in source.metrics:  # The clips of one folder are no conditions.
            swept.pop("trace", None)
        swept["predictor"] = self.predictors
        stored_key = source.shown.get("compare", "predictor")
        compare = compare or (stored_key if stored_key in swept else "predictor")
        self._is_as_run = compare == stored_key
        if compare in swept:  # A value whose jobs all failed has nothing to be compared by.
            finished = set(source.metrics[compare].astype(str))
            swept[compare] = [value for value in swept[compare] if value in finished]
        if reference is None and self._is_as_run and "reference" in source.shown:
            reference = Key.of(compare, swept[compare]).find(source.shown["reference"])
        self.compared, self.reference = comparison(swept, compare, reference)
        self.compare = self.compared.name
        if self.compare == "trace" and (source.metrics.groupby("trace")["clip_name"].nunique() > 1).any():
            raise InputError(UNPAIRED_FOLDERS)
        self.reference_chosen = reference is not None
        keys = [Key.of(name, values) for name, values in swept.items() if name != self.compare]
        self.keys = [key for key in keys if len(key.values) > 1]
        self.names = [key.name for key in self.keys]
        self.links_differ = any(map(_is_of_link, [self.compare, *self.names]))
        self.metrics = METRICS | source.extra_metrics
        """The record of every metric that these results could have, by name."""
        self.extra = list(source.extra_metrics)
        stored = [metric for name, metric in self.metrics.items() if name in source.metrics]
        scores = source.metrics.astype({metric.name: float for metric in stored})
        rows = self.arrange(per_run(scores, source.swept, stored))
        self.recorded = [name for name, metric in self.metrics.items() if name in rows and metric.group]
        rows["trained_on"] = rows["trained_on"].eq(True) if "trained_on" in rows else False
        is_surplus = self._is_surplus(rows)
        self.rows, self.surplus = rows[~is_surplus], rows[is_surplus]
        """The runs that count, and those that are left out since another compared value lacks their seed."""
        self.trained: list[str] = list(self.rows.loc[self.rows["trained_on"], "predictor"].unique())
        """The predictors that had been trained on one of the clips."""
        self._selected: dict[str, pd.DataFrame] = {}

    def _values(self, name: str) -> list[str]:
        """Traces go by the labels of their rows. Other keys keep values whose jobs failed."""
        return list((self.source.metrics if name == "trace" else self.source.jobs)[name].astype(str).unique())

    def _is_surplus(self, rows: pd.DataFrame) -> pd.Series:
        """Means and paired differences agree only on the seeds that all values of a condition have.

        Values with no seed in common keep theirs. So do measured links, whose runs cover the measurement.
        """
        condition = [*self.names, "stream"]
        values = rows.groupby(condition, observed=True)[self.compare].transform("nunique")
        with_seed = rows.groupby([*condition, "seed"], observed=True)[self.compare].transform("nunique")
        is_common = (with_seed == values) | bears_on_seeds(self.compare)
        has_common = is_common.groupby([rows[name] for name in condition], observed=True).transform("any")
        return ~is_common & has_common

    def figure(self, given: FigureSettings) -> FigureSettings:
        """The `figure` keys that the study was run with, under those that are `given`."""
        stored = FigureSettings.parse(self.source.shown["figure"], "figure")
        finished = self.compared if self._is_as_run else Key(self.compare, ())
        keys = dict(stored.for_values(finished, drops_others=True))
        keys["panels"] = stored.panels if self._is_as_run else None
        spelt = given.for_values(self.compared)
        for name in given.model_fields_set:
            own = getattr(spelt, name)
            keys[name] = keys[name] | own if own and isinstance(own, dict) else own
        return stored.model_copy(update=keys)

    def arrange(self, table: pd.DataFrame) -> pd.DataFrame:
        """A stored table with its keys, streams and predictors in order, and a `clip` column."""
        orders = {"predictor": tuple(self.predictors), "stream": tuple(SIDES)}
        orders |= {key.name: key.values for key in (*self.keys, self.compared)}
        ordered = {name: pd.Categorical(table[name], pd.Index(order)) for name, order in orders.items()}
        if self.compare == "trace":  # Different traces are paired by their seeds alone.
            table = table.assign(clip=table.get("trace_seed", ""))
        return with_replicates(table).assign(**ordered)

    @property
    def compares(self) -> bool:
        """Whether the compared key has several values."""
        return len(self.compared.values) > 1

    @cached_property
    def own(self) -> list[str]:
        """The user's own predictors, where predictors are compared."""
        built_in = {*PREDICTORS.built_in, *(path.name for path in SHIPPED.iterdir())}
        return [name for name in self.predictors if name not in built_in and self.compare == "predictor"]

    def called(self, value: str) -> str:
        """A compared value in a sentence or a legend, such as "hold" or "redundancy 2"."""
        return value if self.compare in NAMED else self.compared.phrase(value)

    @cached_property
    def psnr(self) -> str | None:
        """The PSNR that suits the compared key; None if nothing was missed."""
        return self._psnr_for([self.compare])

    @cached_property
    def measure(self) -> str | None:
        """What ranks the compared values."""
        return "position_error_mm" if self._filled("position_error_mm") else self.psnr

    @cached_property
    def lead(self) -> str | None:
        """What suits the conditions as well, and so leads the tables and figures."""
        return self.measure if self.measure in LOOP_METRICS else self._psnr_for([self.compare, *self.names])

    def _psnr_for(self, varied: Sequence[str]) -> str | None:
        """Only PSNR with waiting compares deadlines, and only that of all ticks compares links or senders."""
        withholds = "withheld_rate" in self.rows and self.rows["withheld_rate"].any()
        suits = {
            "psnr_now_db": "scenario.deadline" in varied,
            "psnr_all_db": withholds or any(map(_is_of_link, varied)),
            "psnr_db": True,
        }
        if not withholds and not self._filled("psnr_db") and not suits["psnr_now_db"]:
            return None
        return next((name for name in suits if suits[name] and self._filled(name)), None)

    def _filled(self, metric: str) -> bool:
        return metric in self.rows and bool(self.rows[metric].notna().any())

    def metric(self, name: str) -> Metric:
        if name == GAIN:
            return replace(METRICS[name], label=f"gain over {shorten(self.called(self.reference), 24)}")
        return self.metrics[name]

    def in_group(self, group: Group) -> list[str]:
        """The recorded metrics of one table."""
        return [name for name in self.recorded if self.metrics[name].group == group]

    def runs(self, metric: str) -> pd.DataFrame:
        """The rows that carry `metric`. One of a whole loop is in both streams' rows, and counts once."""
        return self._loops if metric in LOOP_METRICS else self.rows

    @cached_property
    def _loops(self) -> pd.DataFrame:
        loops = self.rows[self.rows["stream"] == self.rows["stream"].iloc[0]]
        return loops.assign(stream=pd.Categorical([LOOP] * len(loops), pd.Index(SIDES)))

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Per condition, stream, compared value and metric, the columns of `statistics.estimate`.

        A miss rate of zero has its upper bound as `high`, and the burst allowed for as `assumed_burst`.
        `trained_on` says whether the predictor was trained on one of the clips.
        """
        by = [*self.names, "stream", self.compare]
        of_streams = [self.metrics[name] for name in self.recorded if name not in LOOP_METRICS]
        parts = [estimates(self.rows, by, of_streams)]
        if of_loop := self.in_group("loop"):
            parts.append(estimates(self._loops, by, of_loop))
        if len(self.gains) and self.measure == self.psnr:
            parts.append(self.gains.assign(metric=GAIN)[parts[0].columns])
        table = pd.concat(parts, ignore_index=True).astype({name: self.rows[name].dtype for name in by})
        table["metric"] = pd.Categorical(table["metric"], pd.Index(self.metrics))
        table = table.sort_values([*by, "metric"], ignore_index=True)
        table["trained_on"] = self.trained_on(table)
        if not (table["metric"].isin(MISS_RATES) & (table["mean"] == 0)).any():
            return with_bounds(table, None)
        rows = self.rows.assign(burst=pd.Series(assumed_bursts(self.source.links())))
        return with_bounds(table, table[by].merge(self._exposure(rows, by), how="left"))

    @cached_property
    def gains(self) -> pd.DataFrame:
        """Per condition, stream and value, the paired difference in `psnr` from the reference, if any."""
        if self.psnr is None or not self.compares:
            return pd.DataFrame()
        return self.differences(self.psnr, by=[*self.names, "stream"])

    def _exposure(self, rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
        """Per group, the `ticks` and the samples `sent` that could be missed, and the bursts to allow for.

        Runs that met the same network `draw` count once.
        """
        draw = ["draw"] if "draw" in rows else list(REPLICATES)
        rows = rows.assign(sent=rows["ticks"] * (1 - rows.get("withheld_rate", 0.0)))
        totals = {"ticks": "sum", "sent": "sum", "burst": "max", "burst_mean": "max"}
        draws = rows.groupby([*by, *draw], observed=True)[list(totals)].max()
        return draws.groupby(by, observed=True).agg(totals).reset_index()

    def trained_on(self, table: pd.DataFrame) -> np.ndarray:
        """Per row of a table by condition and compared value, whether the predictor had seen a clip there."""
        if not self.trained:
            return np.zeros(len(table), bool)
        by = [*self.names, self.compare]
        seen = pd.MultiIndex.from_frame(self.rows.loc[self.rows["trained_on"], by])
        return pd.MultiIndex.from_frame(table[by]).isin(seen)

    def differences(self, metric: str, reference: str | None = None, by: Sequence[str] = ()) -> pd.DataFrame:
        """Each compared value's paired difference from `reference`, averaged over whatever is not in `by`."""
        match = [*self.names, "stream"]
        rows, record = self.runs(metric), self.metrics[metric]
        return compare(rows, reference or self.reference, record, by, match, self.compare)

    def detail(self, name: str, wanted: pd.DataFrame | None = None) -> pd.DataFrame:
        """A stored table such as "ages", arranged. `wanted` lists the conditions or predictors to read."""
        wanted = pd.DataFrame() if wanted is None else wanted
        table = self.source.detail(name, wanted.drop(columns="trace", errors="ignore").astype(str))
        if table.empty:
            return table
        table = self.arrange(table)
        if len(self.surplus):
            table = table.merge(self.rows[[*self.names, self.compare, "seed"]].drop_duplicates())
        return table.merge(wanted.drop_duplicates()) if len(wanted.columns) else table

    def headed(self, table: pd.DataFrame) -> pd.DataFrame:
        """For a reader: keys under labels that carry their units, and streams as directions."""
        keys = [*self.keys, self.compared]
        words = {key.name: key.ticks for key in keys} | {"stream": SIDES}
        labels = {key.name: key.label for key in keys} | {"stream": "Direction", "channel": "Channel"}
        columns = {name: table[name].astype(str).map(words[name]) for name in words if name in table}
        if "predictor" in table and self.compare in table:
            marks = np.where(self.trained_on(table), TRAINED_MARK, "")
            columns["predictor"] = table["predictor"].astype(str) + marks
        labels |= {name: self.metric(name).heading for name in (GAIN, *self.extra)} | {"stable": "Stable"}
        return table.assign(**columns).rename(columns=labels).reset_index(drop=True)

    def select(self, metric: str, stream: str | None = None) -> pd.DataFrame:
        """The estimates of one metric that are not empty."""
        if metric not in self._selected:
            table = self.estimates
            self._selected[metric] = table[(table["metric"] == metric) & table["mean"].notna()]
        table = self._selected[metric]
        return table if stream is None else table[table["stream"] == stream]

    def has(self, metric: str) -> bool:
        return metric in self._with_values

    @cached_property
    def _with_values(self) -> set[str]:
        return set(self.estimates.loc[self.estimates["mean"].notna(), "metric"].unique())

    def streams(self, metric: str) -> list[str]:
        """The streams in which the metric has a value."""
        return list(self.select(metric)["stream"].drop_duplicates().sort_values())

    def varies(self, metric: str) -> bool:
        """Whether the metric differs between values or conditions, so that its figure shows something."""
        means = self.select(metric).groupby("stream", observed=True)["mean"]
        return (
            self.has(GAIN)
            if metric == GAIN
            else bool(((means.max() - means.min()) > 1e-9 * means.max().abs()).any())
        )

    def conditions(self, table: pd.DataFrame, keys: Sequence[Key] | None = None) -> dict[str, pd.DataFrame]:
        """`table` split by `keys` (by default all), under titles such as "loss rate 1%, scenario wifi"."""
        keys = self.keys if keys is None else keys
        if not keys:
            return {"": table}
        groups = table.groupby([key.name for key in keys], observed=True)
        return {self.title(values, keys): part for values, part in groups}

    def title(self, values: Iterable[Any], keys: Sequence[Key] | None = None) -> str:
        """The title of the condition in which `keys`, by default all, have these values."""
        pairs = zip(self.keys if keys is None else keys, values, strict=True)
        return ", ".join(key.phrase(str(value)) for key, value in pairs)

    @cached_property
    def subject(self) -> str:
        """What was run, such as "generated trace tapping, scenario outage, 5 seeds"."""
        subject = describe_runs(self.rows, self.source, self.seeds)
        is_named_in_tables = "predictor" in (self.compare, *self.names)
        return subject if is_named_in_tables else f"{subject}, predictor {self.predictors[0]}"

    @cached_property
    def seeds(self) -> str:
        """Such as "5 seeds", or "3 to 6 seeds" if some figures stand on more than others."""
        counts = self.rows.groupby([*self.names, self.compare], observed=True)["seed"].nunique()
        return f"{counts.min():,} to " * (counts.nunique() > 1) + counted(counts.max(), "seed")

    @cached_property
    def averaged_over(self) -> str:
        """Such as "9 clips and 5 seeds"; empty if each condition was run once."""
        clips = self.rows["clip"].nunique()
        words = counted(clips, "clip")
        if "trace" in self.names:
            clips = self.rows.groupby("trace", observed=True)["clip"].nunique().max()
            words = "each folder's clips"
        return listing([words] * int(clips > 1) + [self.seeds] * (self.seeds != "1 seed"))


def _is_of_link(key: str) -> bool:
    return key.partition(".")[0] == "scenario"
