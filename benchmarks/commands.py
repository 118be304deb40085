"""Timings through the command line, start-up included."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from benchmarks.timing import ROOT, Row, medians, use_every_core

TISIM = str(Path(sys.executable).with_name("tisim"))


def seconds_of(line: str, **options: Any) -> float:
    """Carry out one tisim command in an empty folder."""
    with TemporaryDirectory() as folder:
        start = perf_counter()
        subprocess.run(
            [TISIM, *shlex.split(line)], cwd=folder, check=True, stdout=subprocess.DEVNULL, **options
        )
        return perf_counter() - start


def _beside_torch(line: str, rounds: int, **options: Any) -> list[float]:
    import_torch = partial(subprocess.run, [sys.executable, "-c", "import torch"], check=True, **options)
    return medians(partial(seconds_of, line, **options), import_torch, rounds=rounds)


def demo_line() -> str:
    """What `make demo` gives to tisim."""
    makefile = (ROOT / "Makefile").read_text().replace("\\\n", " ")
    return re.findall(r"^demo:.*\n\t\S*tisim (.*)", makefile, re.MULTILINE)[0]


def demo() -> Iterator[Row]:
    ours, theirs = _beside_torch(demo_line(), rounds=3, preexec_fn=use_every_core)
    yield Row(f"make demo, on {os.cpu_count()} cores", ours, "import torch", theirs, 1 / 15)


def commands() -> Iterator[Row]:
    lines = {
        "--help": 1 / 0.3,
        "run predictor=hold plots=false": 1 / 1.5,
        "run plots=false": None,
        "run plots=false duration=600s": None,
        "run": None,
        "decompose": 1 / 3,
        "evaluate predictor=dmd_smv": None,
    }
    for line, target in lines.items():
        ours, theirs = _beside_torch(line, rounds=3)
        yield Row(f"tisim {line}", ours, "import torch", theirs, target)
    ours, theirs = _beside_torch("run", rounds=5, preexec_fn=use_every_core)
    yield Row(f"tisim run, on {os.cpu_count()} cores", ours, "import torch", theirs)
