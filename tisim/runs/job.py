"""Running one planned job, and storing its results or the cause of its failure."""

import platform
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.core.progress import progress
from tisim.core.trace import Trace
from tisim.runs import inputs
from tisim.runs.spreadsheet import write_csv
from tisim.runs.store import FAILURE, FORMAT, JOB, PROVENANCE, SAMPLES, read_json, write_json
from tisim.simulation.result import Result
from tisim.simulation.simulate import simulate

PACKAGES = ("tisim", "numpy", "numba", "scipy", "pandas", "simpy", "torch", "onnxruntime", "hydra-core")

Part = tuple[dict[str, Any], pd.DataFrame]
"""A table of one simulation, and the labels of all its rows."""


def run_job(folder: Path) -> None:
    """Run the job that `folder` describes. It ends with a provenance file there, or a failure file."""
    if (folder / PROVENANCE).exists():  # a cluster may start a job again
        return
    try:
        _run(read_json(folder / JOB), folder)
    except (Exception, SystemExit) as error:
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None  # compiled code reports Ctrl-C as another error
        record_failure(error, folder)


def record_failure(error: BaseException, folder: Path) -> None:
    """Bad input is its own explanation; any other error keeps its traceback."""
    failure = {"cause": str(error)}
    if not isinstance(error, InputError):
        failure["cause"] = f"{type(error).__name__}: {error}"
        failure["traceback"] = "".join(traceback.format_exception(error))
    write_json(failure, folder / FAILURE)


def _run(job: dict[str, Any], folder: Path) -> None:
    config = job["config"]
    tables: dict[str, list[Part]] = defaultdict(list)
    per_trace: dict[str, dict[str, Any]] = {}
    traces = inputs.job_traces(config, job["inputs"])
    with _samples_file(folder / SAMPLES, traces) as write_samples:
        for result in _results(job, traces):
            labels = {key: result.metrics.at[0, key] for key in ("trace", "scenario", "predictor", "seed")}
            labels |= {key: value for key, value in job["values"].items() if key not in labels}
            for name, table in {"metrics": result.metrics, **result.details}.items():
                if name != "waveform" or not per_trace:
                    tables[name].append((labels, table))
            per_trace.setdefault(result.trace.name, result.provenance)
            if config["samples"]:
                write_samples(result)
            del result  # before the next one is made
    for name, parts in tables.items():
        write_csv(_stacked(parts), folder / f"{name}.csv")
    write_json(_provenance(job, per_trace), folder / PROVENANCE)


def _results(job: dict[str, Any], traces: list[Trace]) -> Iterator[Result]:
    config = job["config"]
    scenario = inputs.job_scenario(config)
    inputs.allow_local_imports()
    found = inputs.trace_digests(traces) | inputs.link_digests(scenario.digests)
    found |= inputs.predictor_digests(config["predictor"], config["mode"], config["device"])
    if changed := sorted(found.items() ^ job["inputs"].items()):
        raise InputError(f"the {changed[0][0]} has changed since the run began")
    options = inputs.simulate_options(config)
    with progress("Seeds", len(traces) * config["seeds"]) as advance:
        for trace in traces:
            for seed in range(config["seed"], config["seed"] + config["seeds"]):
                yield simulate(trace, scenario, config["predictor"], seed, **options)
                advance(1)


def _stacked(parts: list[Part]) -> pd.DataFrame:
    labels, tables = zip(*[part for part in parts if len(part[1])] or parts[:1], strict=True)
    left = pd.DataFrame(labels)
    left = left.loc[left.index.repeat([len(table) for table in tables])].reset_index(drop=True)
    return left.join(pd.concat(tables, ignore_index=True).drop(columns=left.columns, errors="ignore"))


@contextmanager
def _samples_file(path: Path, traces: list[Trace]) -> Iterator[Callable[[Result], None]]:
    """Yield a function that appends a result's samples, so that only one seed's are ever in memory."""
    writer = None
    channels = dict.fromkeys(channel for trace in traces for channel in trace.channels)

    def append(result: Result) -> None:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        nonlocal writer
        samples = result.samples.reindex(columns=list(dict.fromkeys(result.samples) | channels))
        samples = samples[[name for name in samples if name not in channels] + list(channels)]
        samples["trace"] = pd.Series(result.trace.name, samples.index, "category")
        samples["seed"] = result.metrics["seed"].iloc[0]
        table = pa.Table.from_pandas(samples, preserve_index=False)
        writer = writer or stack.enter_context(ParquetWriter(stack.enter_context(atomic(path)), table.schema))
        writer.write_table(table)

    with ExitStack() as stack:
        yield append


@cache
def package_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def _provenance(job: dict[str, Any], per_trace: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The first trace's facts stand at the top level, and each trace's under `traces`."""
    notes = [*job["notes"], *(note for facts in per_trace.values() for note in facts["notes"])]
    return {
        "tisim_format": FORMAT,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "packages": package_versions(),
        "config": job["config"],
        "inputs": job["inputs"],
        **next(iter(per_trace.values())),
        "notes": list(dict.fromkeys(notes)),
        "traces": per_trace,
    }
