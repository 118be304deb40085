"""Jobs that differ only in their trained network run together, as they can share most of their work."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tisim.runs.job import run_job
from tisim.runs.plan import Job

NEURAL = "tisim.predictors.neural.Neural"


def batches(jobs: Sequence[Job], workers: int = 1) -> list[list[Job]]:
    """Each job is alone where batches would leave some of the `workers` with nothing to do."""
    alike: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        alike[_what_decides_the_fits(job) if _can_share(job) else job.folder].append(job)
    if workers > 1 and sum(len(batch) > 1 for batch in alike.values()) < workers:
        return [[job] for job in jobs]
    return list(alike.values())


def _can_share(job: Job) -> bool:
    """In closed loop each network meets signals of its own, and one that is timed must do its own work."""
    predictor = job.config["predictor"]
    is_timed = predictor.get("compute_time") == "measured"
    return predictor.get("_target_") == NEURAL and not is_timed and job.config["mode"] == "replay"


def _what_decides_the_fits(job: Job) -> str:
    interval = job.config["predictor"].get("update_interval")
    return json.dumps(job.config | {"predictor": interval}, sort_keys=True)


def run_batch(jobs: Sequence[Job], root: Path) -> None:
    if len(jobs) == 1:
        run_job(jobs[0], root)
        return
    from tisim.predictors.neural.shared_fits import sharing_fits  # which classical predictors do without

    with sharing_fits():
        for job in jobs:
            run_job(job, root)
