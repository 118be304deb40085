"""Loading a long link log, beside pandas' parser."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import tisim
from benchmarks.timing import Row, medians
from tisim.network.measured import replay

ROWS = 3_000_000


def logs(rows: int) -> dict[str, pd.DataFrame]:
    """Packets 1 ms apart, of which 1% are lost."""
    rng = np.random.default_rng(0)
    number = np.arange(rows)
    delay = np.where(rng.random(rows) < 0.01, np.nan, rng.lognormal(2, 0.3, rows))
    sent = 1_700_000_000 + number / 1000 + rng.uniform(0, 5e-5, rows)
    tick = number // 2
    return {
        "epoch times": pd.DataFrame({"seq": number, "sent_s": sent, "received_s": sent + delay / 1000}),
        "delays": pd.DataFrame({"seq": number, "delay_ms": delay}),
        "both directions": pd.DataFrame(
            {
                "direction": np.where(number % 2, "backward", "forward"),
                "seq": tick,
                "tick": tick,
                "sent_ns": tick * 1_000_000,
                "delay_ms": delay,
            }
        ),
    }


def load(path: Path) -> None:
    replay._read.cache_clear()
    tisim.load_scenario("ideal", [f"link.replay={path}"])


def link_logs() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "link.csv")
        for name, log in logs(ROWS).items():
            log.to_csv(path, index=False, float_format="%.6f")
            ours, theirs = medians(partial(load, path), partial(pd.read_csv, path), rounds=3)
            yield Row(f"A link log of {ROWS:,} rows, {name}", ours, "pandas, parsing only", theirs, 0.5)
