"""How much memory a job needs, and how much Linux has free for it."""

import os
import re
from pathlib import Path

from tisim.runs.plan import Job

PROC, CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")

# Each is rounded up from the peaks of jobs in replay, in closed loop and on a shared link.
PROCESS_BYTES = 400_000_000
TICK_BYTES = 300
AXIS_TICK_BYTES = 220
SHARED_AXIS_TICK_BYTES = 700
USER_TICK_BYTES = 40
USER_AXIS_BYTES = 40_000
TRAINED_AXIS_BYTES = 2_000_000


def job_bytes(job: Job) -> int:
    """An estimate of the peak of a process that runs the job."""
    axis_tick_bytes = AXIS_TICK_BYTES if job.users == 1 else SHARED_AXIS_TICK_BYTES
    signals = job.ticks * (TICK_BYTES + job.axes * axis_tick_bytes)
    users = job.users * (job.ticks * USER_TICK_BYTES + job.axes * USER_AXIS_BYTES)
    is_trained = ".neural." in str(job.config["predictor"].get("_target_"))
    users_at_once = job.users if job.config["mode"] == "closed_loop" else 1
    predictors = users_at_once * job.axes * TRAINED_AXIS_BYTES if is_trained else 0
    return PROCESS_BYTES + signals + users + predictors


def free_bytes() -> int:
    """What is available without swapping, within the limits of a container or a Slurm allocation."""
    kilobytes = re.findall(r"MemAvailable:\s+(\d+)", (PROC / "meminfo").read_text())
    limits = [file.read_text().strip() for file in _limit_files() if os.access(file, os.R_OK)]
    return min(
        [1024 * int(size) for size in kilobytes] + [int(size) for size in limits if size != "max"], default=0
    )


def _limit_files() -> list[Path]:
    """Where this process's control group and those above it may state a limit, in either version."""
    listing = PROC / "self/cgroup"
    groups = (
        re.findall(r"^\d+:(|memory):/(.*)", listing.read_text(), re.MULTILINE) if listing.exists() else []
    )
    return [
        CGROUPS / controller / folder / name
        for controller, group in groups
        for folder in (Path(group), *Path(group).parents)
        for name in ("memory.max", "memory.limit_in_bytes")
    ]
