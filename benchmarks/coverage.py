"""How often the 95% intervals cover the truth, with `hold` and with `linear`, which errs most wildly.

Usage: python -m benchmarks.coverage FOLDER, where the folder holds the clips of lever/test.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import tisim
from tisim.network.scenario.scenario import scenario_names
from tisim.statistics import compare, estimates

MEASURES = ("psnr_db", "deadline_miss_rate", "perceptible_miss_rate")


def simulate_pool(
    traces: Sequence[tisim.Trace], scenario: str, seeds: int, predictors: Sequence[str] = ("hold",)
) -> pd.DataFrame:
    """The rows of `seeds` runs of each trace, each run with a network draw of its own."""
    link = tisim.load_scenario(scenario)
    runs = [
        tisim.simulate(trace, link, predictor, seed, clip=clip).metrics
        for predictor in predictors
        for clip, trace in enumerate(traces)
        for seed in range(seeds)
    ]
    return pd.concat(runs, ignore_index=True)


def _estimates(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Those of `MEASURES`, and the differences in PSNR from hold."""
    found = estimates(rows, [*by, "predictor"], MEASURES)
    if rows["predictor"].nunique() == 1:
        return found
    return pd.concat([found, compare(rows, "hold", "psnr_db", by).assign(metric="difference")])


def coverage(pool: pd.DataFrame, seeds: int, trials: int = 500) -> pd.DataFrame:
    """Per stream, predictor and measure: the share of trials with an interval `shown`, and `covered`.

    A trial draws `seeds` runs of each clip from `pool`, whose own estimate stands for the truth.
    """
    random, keys = np.random.default_rng(0), ["stream", "predictor", "metric"]
    trial, seed = np.indices((trials, seeds)).reshape(2, -1)
    drawn = []
    for _, runs in pool.rename(columns={"seed": "run"}).groupby("trace"):
        chosen = random.integers(runs["run"].max() + 1, size=len(trial))
        drawn.append(pd.DataFrame({"trial": trial, "seed": seed, "run": chosen}).merge(runs))
    truth = _estimates(pool, ["stream"])[[*keys, "mean"]]
    found = _estimates(pd.concat(drawn), ["trial", "stream"]).merge(truth.rename(columns={"mean": "truth"}))
    shown = found["margin"].notna()
    covered = ((found["mean"] - found["truth"]).abs() <= found["margin"]).astype(float).where(shown)
    table = found.assign(shown=shown, covered=covered)
    return table.groupby(keys)[["shown", "covered"]].mean().reset_index()


def table(pools: dict[tuple[str, str], pd.DataFrame]) -> pd.DataFrame:
    """Per scenario and input, the least coverage in percent of any stream and predictor."""
    parts = [
        coverage(pool, seeds).assign(scenario=scenario, traces=traces, seeds=seeds)
        for (scenario, traces), pool in pools.items()
        for seeds in (5, 20)
    ]
    least = pd.concat(parts).groupby(["scenario", "traces", "metric", "seeds"])["covered"].min()
    return (100 * least).round().unstack(["metric", "seeds"])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    sets = {
        "m1_f_rigid": ([tisim.load_trace(folder / "m1_f_rigid.csv")], 600),
        "m2_a_rigid": ([tisim.load_trace(folder / "m2_a_rigid.csv")], 600),
        "folder": (tisim.load_traces(folder), 200),
        "generated": ([tisim.load_trace("generated/tap_and_hold")], 300),
    }
    for scenario in scenario_names():
        pools = {
            (scenario, name): simulate_pool(traces, scenario, seeds, ("hold", "linear"))
            for name, (traces, seeds) in sets.items()
        }
        print(table(pools).to_string(na_rep="none"), flush=True)
