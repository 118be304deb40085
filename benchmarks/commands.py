"""Timings through the command line, start-up included."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Row, medians, use_every_core

TISIM = str(Path(sys.executable).with_name("tisim"))


def commands() -> Iterator[Row]:
    lines = {
        "--help": 1 / 0.3,
        "run predictor=hold plots=false": 1 / 1.5,
        "run plots=false": None,
        "run plots=false duration=600s": None,
        "run": 1 / 1.5,
        "decompose": 1 / 3,
        "evaluate predictor=dmd_smv": None,
    }
    with TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        for line, target in lines.items():
            works = partial(run, [TISIM, *line.split()]), partial(run, [sys.executable, "-c", "import torch"])
            ours, theirs = medians(*works, rounds=3)
            yield Row(f"tisim {line}", ours, "import torch", theirs, target)
        run = partial(run, preexec_fn=use_every_core)
        works = partial(run, [TISIM, "run"]), partial(run, [sys.executable, "-c", "import torch"])
        ours, theirs = medians(*works)
        yield Row(f"tisim run, on {os.cpu_count()} cores", ours, "import torch", theirs, lines["run"])
