"""The keys and checks that the tests of stored studies share."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

import tisim

SMALL = {
    "trace": "generated/tapping",
    "duration": "1s",
    "scenario": "bursty",
    "predictor": ["hold", "linear"],
}
LOSSY = SMALL | {"scenario": "lossy", "scenario.link.loss": "25%"}
TABLES = ("metrics", "ages", "bursts", "channels", "delays", "waveform")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_same(one, other, names=TABLES):
    for name in names:
        pd.testing.assert_frame_equal(one.detail(name), other.detail(name), check_exact=True)


def two_clips():
    return [
        replace(tisim.load_trace("generated/tapping", duration="300ms", seed=n), name=f"={n}") for n in (0, 1)
    ]
