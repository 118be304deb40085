"""Loading traces, beside pandas' parsing of the same files."""

import gzip
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import tisim
from benchmarks.timing import Row, medians
from tisim.core.errors import InputError

PARSING = "pandas, parsing only"


def reading() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        for seconds in (5, 300):
            trace = tisim.load_trace("generated/tap_and_hold", duration=f"{seconds}s", seed=5)
            full = tisim.save_trace(trace, Path(folder, "full.csv"))
            pd.read_csv(full).to_csv(short := Path(folder, "short.csv"), index=False, float_format="%.6f")
            parquet = tisim.save_trace(trace, Path(folder, "full.parquet"))
            for kind, path, peer in (
                ("CSV with every digit", full, pd.read_csv),
                ("CSV with six decimals", short, pd.read_csv),
                ("Parquet", parquet, pd.read_parquet),
            ):
                ours, theirs = medians(partial(tisim.load_trace, path), partial(peer, path))
                yield Row(f"load_trace, {kind}, {seconds} s", ours, PARSING, theirs)
        vast = Path(folder, "vast.csv.gz")
        vast.write_bytes(gzip.compress((b"0," * 499 + b"0\n") * 4000) * 3000)
        ours, theirs = medians(partial(_refuse, vast), partial(tisim.load_trace, full), rounds=3)
        yield Row("refusing a gzip file of 12 GB", ours, "loading the 300 s trace", theirs)


def _refuse(path: Path) -> None:
    with suppress(InputError):
        tisim.load_trace(path)
        raise AssertionError(f"{path} was read")
