import shlex

import numpy as np
import pandas as pd
import pytest

from tisim.cli.main import execute
from tisim.runs.spreadsheet import write_csv
from tisim.runs.store import FORMAT, LABELS, MANIFEST, PROVENANCE, read_results, write_json

DEFAULTS = {
    "trace": "my.csv",
    "scenario": "mine",
    "ticks": 30_000,
    "generated": False,
    "accuracy": 99.0,
    "deadline_miss_rate": 0.1,
    "late_rate": 0.0,
    "perceptible_miss_rate": 0.05,
    "burst_mean": 1.0,
}


def with_gaps(table):
    """All of one length."""
    missed = (table["ticks"] * table["deadline_miss_rate"]).round()
    return table.assign(missed=missed, burst_rms=table["burst_mean"], burst_max=table["burst_mean"])


@pytest.fixture
def made_up(tmp_path):
    """Made-up stored results: per predictor, each seed's PSNR, or a dict of columns.

    With `key`, `scores` holds such a mapping for each of the key's values.
    """

    def store(scores, key=None, link=None, format=FORMAT):
        root = tmp_path / f"results{len(list(tmp_path.iterdir()))}"
        tables = []
        for value, predictors in (scores if key else {None: scores}).items():
            for predictor, columns in predictors.items():
                columns = columns if isinstance(columns, dict) else {"psnr_db": np.array(columns, float)}
                table = pd.DataFrame(
                    DEFAULTS | {"predictor": predictor} | columns | ({key: value} if key else {})
                )
                table = table.assign(seed=table.get("seed", table.index))
                tables.append(pd.concat([table.assign(stream="human"), table.assign(stream="robot")]))
        swept, jobs = ["predictor", *filter(None, [key])], []
        for number, table in enumerate(tables):
            (folder := root / str(number)).mkdir(parents=True)
            write_csv(with_gaps(table) if format == FORMAT else table, folder / "metrics.csv")
            bursts = (
                table[list(dict.fromkeys([*LABELS, *swept, "stream"]))]
                .drop_duplicates()
                .assign(length=1, count=3000)
            )
            write_csv(bursts, folder / "bursts.csv")
            facts = {"notes": [], "rate_hz": 1000, "config": {"scenario": {"forward": link or {}}}}
            facts["config"] |= {"seed": 0, "seeds": int(table["seed"].max()) + 1}
            facts["config"]["predictor"] = {"name": table["predictor"].iloc[0]}
            facts |= {"packages": {"tisim": "0"}, "inputs": {}, "tisim_format": format}
            write_json(facts, folder / PROVENANCE)
            jobs.append({"values": table[swept].iloc[0].to_dict(), "folder": folder.name, "invalid": ""})
        write_json({"tisim_format": format, "swept": swept, "jobs": jobs}, root / MANIFEST)
        return read_results(root)

    return store


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The folder of a real `tisim run`, or of another command."""

    def run(line, command="run"):
        folder = tmp_path_factory.mktemp("results") / "out"
        assert execute([command, *shlex.split(line), f"out='{folder}'"]) == 0
        return folder

    return run
