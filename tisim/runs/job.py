"""Running one planned job, and storing its results or the cause of its failure."""

import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tisim.core.blame import UserCodeError
from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.core.progress import progress
from tisim.core.trace import Trace
from tisim.network.scenario.scenario import Scenario
from tisim.runs import inputs
from tisim.runs.digests import changed_input, link_digests, trace_digests
from tisim.runs.plan import Job
from tisim.runs.provenance import job_provenance
from tisim.runs.schedule import Run, list_runs, measured_span
from tisim.runs.spreadsheet import write_csv
from tisim.runs.store import FAILURE, JOB, PROVENANCE, SAMPLES, read_json, write_json
from tisim.simulation.result import Result
from tisim.simulation.simulate import simulator

Part = tuple[dict[str, Any], pd.DataFrame]
"""A table of one simulation, and the labels of all its rows."""


def run_job(job: Job, root: Path) -> None:
    """It ends with a provenance file in the job's folder under `root`, or a failure file."""
    folder = root / job.folder
    if (folder / PROVENANCE).exists():  # a cluster may start a job again
        return
    try:
        _run(job, folder)
    except (Exception, SystemExit) as error:
        for cause in (
            error,
            error.__cause__ or error.__context__,
        ):  # compiled code wraps what a signal raises
            if cause and _is_request_to_stop(cause):
                raise cause from None
        record_failure(error, folder)


def _is_request_to_stop(error: BaseException) -> bool:
    """Ctrl-C, or the exit by which submitit requeues a job. A predictor's own exit is its failure."""
    if isinstance(error, SystemExit):
        frames = traceback.walk_tb(error.__traceback__)
        return any(frame.f_globals.get("__name__", "").startswith("submitit.") for frame, _ in frames)
    return isinstance(error, KeyboardInterrupt)


def record_failure(error: BaseException, folder: Path) -> None:
    """Bad input is its own explanation; an error in tisim's code or the user's keeps its traceback."""
    failure = {"cause": str(error)}
    if not isinstance(error, InputError):
        failure["cause"] = f"{type(error).__name__}: {error}"
    if isinstance(error, UserCodeError) or not isinstance(error, InputError):
        failure["traceback"] = "".join(traceback.format_exception(error))
    write_json(failure, folder / FAILURE)


def _run(job: Job, folder: Path) -> None:
    traces, scenario = _unchanged_inputs(job)
    store_job(job, folder, traces, scenario, _results(job, traces, scenario))


def _results(job: Job, traces: list[Trace], scenario: Scenario) -> Iterator[tuple[Run, Result]]:
    config, options = job.config, inputs.simulate_options(job.config)
    runs = list_runs(traces, config["seed"], config["seeds"], measured_span(traces, scenario))
    simulate = simulator(traces, scenario, job.predictor, **options)
    with progress("Runs", len(runs)) as advance:
        for run in runs:
            yield run, simulate(*run)
            advance(1)


def store_job(
    job: Job, folder: Path, traces: list[Trace], scenario: Scenario, results: Iterable[tuple[Run, Result]]
) -> None:
    """Write the tables, any samples and the provenance of one or more runs, each dropped before the next."""
    tables: dict[str, list[Part]] = defaultdict(list)
    runs: list[Run] = []
    facts: list[dict[str, Any]] = []
    with _samples_file(folder / SAMPLES, traces) as write_samples:
        for run, result in results:
            labels = _labels(job, result, run)
            for name, table in {"metrics": result.metrics, **result.details}.items():
                if name != "waveform" or not runs:
                    tables[name].append((labels, table))
            runs.append(run)
            facts.append(result.provenance)
            if job.config["samples"]:
                write_samples(result)
            del result
        _refuse_if_replaced(job, folder)
    for name, parts in tables.items():
        write_csv(_stacked(parts), folder / f"{name}.csv")
    write_json(job_provenance(job, traces, scenario, runs, facts), folder / PROVENANCE)


def _unchanged_inputs(job: Job) -> tuple[list[Trace], Scenario]:
    config = job.config
    traces, scenario = job.traces(), inputs.job_scenario(config, job.inputs)
    found = trace_digests(traces) | link_digests(scenario.digests)
    found |= inputs.checked_predictor(config["predictor"], job.predictor, config["mode"], config["device"])
    if changed := changed_input(job.inputs, found):
        raise InputError(f"the {changed} has changed since the run began")
    return traces, scenario


def _labels(job: Job, result: Result, run: Run) -> dict[str, Any]:
    labels = {key: job.config[key]["name"] for key in ("scenario", "predictor")}
    labels = {"trace": result.trace.name} | labels | {"seed": run.seed}
    return labels | {key: value for key, value in job.values.items() if key not in labels}


def _refuse_if_replaced(job: Job, folder: Path) -> None:
    """A cancelled job may outlive its command, and the folder may by then belong to another plan."""
    planned = read_json(folder / JOB)
    if (planned["config"], planned["inputs"]) != (job.config, job.inputs):
        raise KeyboardInterrupt(f"{folder} now belongs to another command.")


def _stacked(parts: list[Part]) -> pd.DataFrame:
    """One table, with the labels first."""
    labels, tables = zip(*[part for part in parts if len(part[1])] or parts[:1], strict=True)
    lengths = [len(table) for table in tables]
    columns = {key: np.repeat([each[key] for each in labels], lengths) for key in labels[0]}
    stacked = pd.concat(tables, ignore_index=True).drop(columns=list(columns), errors="ignore")
    return pd.concat([pd.DataFrame(columns), stacked], axis=1)


@contextmanager
def _samples_file(path: Path, traces: list[Trace]) -> Iterator[Callable[[Result], None]]:
    """Yield a function that appends a result's samples, so that only one pair's are ever in memory."""
    writer = None
    channels = dict.fromkeys(channel for trace in traces for channel in trace.channels)

    def append(result: Result) -> None:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        nonlocal writer
        for part in result.sample_parts():
            samples = part.reindex(columns=[*(name for name in part if name not in channels), *channels])
            samples["trace"] = pd.Series(result.trace.name, samples.index, "category")
            samples["seed"] = result.metrics["seed"].iloc[0]
            table = pa.Table.from_pandas(samples, preserve_index=False)
            if writer is None:
                scratch = stack.enter_context(atomic(path))
                writer = stack.enter_context(ParquetWriter(scratch, table.schema))
            writer.write_table(table)

    with ExitStack() as stack:
        yield append
