"""`tisim budget` through the command line: how its time grows from that of a small one."""

from collections.abc import Iterator

from benchmarks.commands import seconds_of
from benchmarks.timing import Row

SMALL = "predictor=hold seeds=5 plots=false"
LARGER = {
    "predictor=hold seeds=50 plots=false": 1 / 10,
    "predictor=hold seeds=5 duration=100s plots=false": 1 / 10,
    "predictor=hold seeds=5 mode=closed_loop plots=false": None,
    "predictor=dmd_smv seeds=5": None,
}


def budgets() -> Iterator[Row]:
    small = warm_seconds(SMALL)
    for keys, target in LARGER.items():
        yield Row(f"tisim budget {keys}", warm_seconds(keys), f"with {SMALL}", small, target)


def warm_seconds(keys: str) -> float:
    seconds_of(f"budget {keys} duration=2s seeds=1")  # compiles the kernels
    return seconds_of(f"budget {keys}")
