"""How a job's results were made, and what their reader should know."""

import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tisim.clock import SECOND
from tisim.core.trace import Trace
from tisim.network.scenario.scenario import Scenario
from tisim.runs.plan import Job
from tisim.runs.schedule import Run, measured_span, share_met
from tisim.runs.store import FORMAT

PACKAGES = ("tisim", "numpy", "numba", "scipy", "pandas", "simpy", "torch", "onnxruntime", "hydra-core")


@cache
def package_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def job_provenance(
    job: Job,
    traces: Sequence[Trace],
    scenario: Scenario,
    runs: Sequence[Run],
    per_trace: dict[str, dict[str, Any]],
    devices: set[str],
) -> dict[str, Any]:
    """`per_trace` holds the provenance of each trace's first run. The first also stands at the top."""
    notes = [*job.notes, *(note for own in per_trace.values() for note in own["notes"])]
    met = share_met(traces, scenario, runs)
    if met is not None:
        notes.append(_measurement_note(job, traces, scenario, len(runs), met))
    return {
        "tisim_format": FORMAT,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "packages": package_versions(),
        "config": job.config,
        "inputs": job.inputs,
        **next(iter(per_trace.values())),
        "device": "+".join(sorted(devices)),
        "measurement_met": met,
        "runs": [run._asdict() for run in runs],
        "notes": list(dict.fromkeys(notes)),
        "traces": per_trace,
    }


def _measurement_note(job: Job, traces: Sequence[Trace], scenario: Scenario, runs: int, met: float) -> str:
    files = " and ".join(Path(path).name for path in scenario.digests)
    seconds = (measured_span(traces, scenario) or 0) / SECOND
    percent = f"{100 * met:.2g}" if met < 0.01 else int(100 * met + 1e-6)
    who = "One run" if runs == 1 else f"{runs:,} runs"
    note = f"{who} met {percent}% of the {float(f'{seconds:.3g}'):,g} s measured in {files}."
    if met < 0.99 and job.config["seeds"]:
        note += " With seeds unset, there are enough runs to cover it."
    return note
