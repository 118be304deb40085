"""The first release as a peer. It is taken from git history, and runs in a process of its own."""

import compileall
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Work

COMMIT = "804dbc8"
NAME = "tisim 0.1.0"
ROOT = Path(__file__).parents[1]

_SIMULATOR = """
import importlib.resources, json, sys, tisim
seconds, base, keys, predictor, mode = json.loads(sys.argv[1])
trace = tisim.load_trace("generated/tap_and_hold", duration=f"{seconds}s", seed=5)
scenario = tisim.load_scenario(base, keys)
if predictor.endswith("_transformer"):  # the first release's own dmd_smv, which both versions ship
    predictor = f"{importlib.resources.files('tisim.shipped')}/{predictor}"
for _ in sys.stdin:
    print(len(tisim.simulate(trace, scenario, predictor, mode=mode, device="cpu").metrics), flush=True)
"""


@cache
def environment() -> dict[str, str]:
    """The variables under which `python -P` imports the release. Its compiled kernels are kept."""
    package = ROOT / "outputs" / "release" / "tisim"
    if not package.is_dir():
        with TemporaryDirectory() as scratch:
            archive = Path(scratch, "release.tar")
            subprocess.run(["git", "archive", "--output", archive, COMMIT], cwd=ROOT, check=True)
            shutil.unpack_archive(archive, scratch, filter="data")
            for folder, name in (("conf", "conf"), ("scenarios", "scenarios"), ("predictors", "shipped")):
                Path(scratch, folder).rename(Path(scratch, "tisim", name))
            shutil.move(Path(scratch, "tisim"), package)
    compileall.compile_dir(package, quiet=1)
    return os.environ | {"PYTHONPATH": str(package.parent)}


@contextmanager
def simulator(arguments: list, released: bool) -> Iterator[Work]:
    """Work that has a warm process call `simulate` once. Both versions pay the same for the pipe."""
    command = [sys.executable, "-P", "-c", _SIMULATOR, json.dumps(arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment() if released else None, **pipes) as process:

        def work() -> None:
            print(file=process.stdin, flush=True)
            if not process.stdout.readline():
                raise RuntimeError("the simulating process has failed")

        yield work
