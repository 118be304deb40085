"""How often the 95% intervals cover the truth, and how wide they are beside the true spread.

Usage: python -m benchmarks.coverage DATA, where DATA holds lever/test and network/edaf.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import tisim
from tisim.network.draw import Draw
from tisim.network.scenario.sources import scenario_names
from tisim.precision import seed_counts
from tisim.statistics import compare, estimates
from tisim.statistics.runs import GAP_COLUMNS

MEASURES = ("psnr_db", "deadline_miss_rate", "perceptible_miss_rate")
CASE = ["stream", "predictor", "metric"]
SEEDS = (5, 20, 60, 300)
SELDOM = 0.2
"""An interval that is shown in a smaller share of the trials has too few of them to be judged."""


def simulate_pool(
    trace: tisim.Trace, scenario: tisim.Scenario | str, seeds: int, predictors: Sequence[str] = ("hold",)
) -> pd.DataFrame:
    """The rows of `seeds` runs, whose pooled figures stand for the truth."""
    link = tisim.load_scenario(scenario)
    results = (tisim.simulate(trace, link, name, seed) for name in predictors for seed in range(seeds))
    return pd.DataFrame([row for result in results for row in result.rows])


@cache
def _phases(trial: int, seeds: int) -> np.ndarray:
    return np.array([Draw(seed=1024 * trial + seed).phase("trial") for seed in range(seeds)])


def studies(pool: pd.DataFrame, seeds: int, trials: int) -> pd.DataFrame:
    """The rows of `trials` studies, each with its own block of `seeds` seeds.

    A seed takes the pool's run that is nearest to its phase, or a random run on a link without phases.
    """
    trial, seed = np.indices((trials, seeds)).reshape(2, -1)
    drawn = pd.DataFrame({"trial": trial, "seed": seed, "phase": np.nan})
    places = np.random.default_rng(0).random(len(drawn))
    if pool["phase"].notna().any():
        drawn["phase"] = places = np.concatenate([_phases(each, seeds) for each in range(trials)])
    place = pool.groupby(["stream", "predictor"])["phase"].rank(method="first", na_option="top") - 1
    runs = pool[[*CASE[:2], *MEASURES, "ticks", *GAP_COLUMNS]].assign(place=place.astype(int), clip=0)
    runs = runs.astype({"stream": "category", "predictor": "category"})
    return drawn.assign(place=(places * pool["seed"].nunique()).astype(int)).merge(runs)


def _estimates(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Those of `MEASURES`, and the gains in PSNR over hold."""
    found = estimates(rows, [*by, "predictor"], MEASURES)
    if rows["predictor"].nunique() == 1:
        return found
    return pd.concat([found, compare(rows, "hold", "psnr_db", by).assign(metric="gain")])


def _judged(found: pd.DataFrame, pool: pd.DataFrame) -> pd.DataFrame:
    """Per case: the share of trials with an interval `shown`, how many of those `covered`, and their `width`.

    The width is the median margin over the true one, which 95% of the trials' errors stay under.
    """
    truth = _estimates(pool, ["stream"])[[*CASE, "mean"]].rename(columns={"mean": "truth"})
    found = found.merge(truth)
    error, shown = (found["mean"] - found["truth"]).abs(), found["margin"].notna()
    covered = (error <= found["margin"] + 1e-9).astype(float).where(shown)
    cases = found.assign(error=error, shown=shown, covered=covered).groupby(CASE)
    width = cases["margin"].median() / cases["error"].quantile(0.95)
    return cases[["shown", "covered"]].mean().assign(width=width).reset_index()


def coverage(pool: pd.DataFrame, seeds: int, trials: int = 400) -> pd.DataFrame:
    """Of studies with a fixed number of seeds."""
    return _judged(_estimates(studies(pool, seeds, trials), ["trial", "stream"]), pool)


def stopped_coverage(pool: pd.DataFrame, most_seeds: int, trials: int = 400) -> pd.DataFrame:
    """Of studies that stop as soon as an interval is as sharp as it usually is at half of `most_seeds`.

    Each interval stops by itself here. A real study waits for its widest, which is kinder to the others.
    """
    rows = studies(pool, most_seeds, trials)
    steps = {n: _estimates(rows[rows["seed"] < n], ["trial", "stream"]) for n in seed_counts(most_seeds)}
    found = pd.concat(step.assign(seeds=seeds) for seeds, step in steps.items())
    goals = steps[most_seeds].groupby(CASE)["margin"].median().rename("goal") * np.sqrt(2)
    found = found.merge(goals.reset_index())
    ended = found[(found["margin"] <= found["goal"]) | (found["seeds"] == most_seeds)]
    return _judged(ended.sort_values("seeds").drop_duplicates(["trial", *CASE]), pool)


def cases(pool: pd.DataFrame) -> pd.DataFrame:
    parts = [coverage(pool, seeds).assign(seeds=str(seeds)) for seeds in SEEDS]
    return pd.concat([*parts, stopped_coverage(pool, SEEDS[-1]).assign(seeds="stopped")], ignore_index=True)


def _pools(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    links = {name: tisim.load_scenario(name) for name in scenario_names() if name != "ideal"}
    links["EDAF"] = tisim.load_scenario(
        "ideal", {"link.replay": data / "network/edaf/uplink.csv", "deadline": "30ms"}
    )
    traces = [
        tisim.load_trace(data / "lever/test/m1_f_rigid.csv"),
        tisim.load_trace("generated/tap_and_hold", duration="6s", seed=1),
    ]
    for name, link in links.items():
        has_many_gaps = name in ("jittery", "lossy", "5g_midband")
        seeds = 256 if has_many_gaps else 1024
        for trace in traces:
            yield name, simulate_pool(trace, link, seeds, ("hold", "linear", "dmd_smv"))


def report(table: pd.DataFrame) -> None:
    judged = table[table["shown"] >= SELDOM]
    judged = judged.assign(all="all", under_90=judged["covered"] < 0.9)
    columns = {
        "cases": ("covered", "size"),
        "covered": ("covered", "mean"),
        "cases under 90%": ("under_90", "sum"),
        "least covered": ("covered", "min"),
        "median width": ("width", "median"),
    }
    for title, metrics in (("PSNR and gains", ["psnr_db", "gain"]), ("Miss rates", list(MEASURES[1:]))):
        own = judged[judged["metric"].isin(metrics)]
        parts = [own.groupby(key).agg(**columns) for key in ("all", "predictor", "seeds", "link")]
        print(title, pd.concat(parts).round(3).to_string(), "", sep="\n")


if __name__ == "__main__":
    report(pd.concat(cases(pool).assign(link=name) for name, pool in _pools(Path(sys.argv[1]))))
