"""Running one planned job, and storing its results or the cause of its failure."""

import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tisim.core.blame import UserCodeError
from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.core.trace import Trace
from tisim.network.scenario.scenario import Scenario
from tisim.runs import inputs
from tisim.runs.digests import changed_input, link_digests, metric_digests, trace_digests
from tisim.runs.plan import Job
from tisim.runs.provenance import job_provenance
from tisim.runs.schedule import Run, list_runs, measured_span
from tisim.runs.store import FAILURE, JOB, PROVENANCE, read_json, write_json
from tisim.runs.tables import job_tables
from tisim.simulation.result import Result
from tisim.simulation.simulate import simulator


def run_job(job: Job, root: Path) -> None:
    """It ends with a provenance file in the job's folder under `root`, or a failure file."""
    folder = root / job.folder
    if is_complete(job, root):  # a cluster may start a job again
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


def is_complete(job: Job, root: Path) -> bool:
    """Whether its folder holds all of its seeds."""
    path = root / job.folder / PROVENANCE
    return path.exists() and read_json(path)["config"]["seeds"] == job.config["seeds"]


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
    stored = read_json(folder / PROVENANCE) if (folder / PROVENANCE).exists() else None
    runs = list_runs(traces, job.config["seed"], job.config["seeds"], measured_span(traces, scenario))
    new_runs = runs[len(stored["runs"]) :] if stored else runs
    store_job(job, folder, traces, scenario, _results(job, traces, scenario, new_runs), stored)


def _results(
    job: Job, traces: list[Trace], scenario: Scenario, runs: list[Run]
) -> Iterator[tuple[Run, Result]]:
    simulate = simulator(traces, scenario, job.predictor, **inputs.simulate_options(job.config))
    with progress("Runs", len(runs)) as advance:
        for run in runs:
            yield run, simulate(*run)
            advance(1)


def store_job(
    job: Job,
    folder: Path,
    traces: list[Trace],
    scenario: Scenario,
    results: Iterable[tuple[Run, Result]],
    stored: dict[str, Any] | None = None,
) -> None:
    """Write the tables, any samples and the provenance of one or more runs, each dropped before the next.

    They follow the runs of the `stored` provenance, if the job has one.
    """
    runs = [Run(**run) for run in stored["runs"]] if stored else []
    per_trace = stored["traces"] if stored else {}
    devices = set(stored["device"].split("+")) if stored else set()
    with job_tables(folder, traces, {run.seed for run in runs}) as tables:
        for run, result in results:
            details = {
                name: table for name, table in result.details.items() if name != "waveform" or not runs
            }
            tables.add(_labels(job, result, run), {"metrics": result.metrics, **details})
            if job.config["samples"]:
                tables.add_samples(result)
            if traces[run.clip].name not in per_trace:
                per_trace[traces[run.clip].name] = result.provenance
            runs.append(run)
            devices |= result.devices
            del result
        _refuse_if_replaced(job, folder)
    write_json(job_provenance(job, traces, scenario, runs, per_trace, devices), folder / PROVENANCE)


def _unchanged_inputs(job: Job) -> tuple[list[Trace], Scenario]:
    config = job.config
    traces, scenario = job.traces(), inputs.job_scenario(config, job.inputs)
    found = trace_digests(traces) | link_digests(scenario) | metric_digests(config)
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
