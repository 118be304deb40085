"""Following jobs on a Slurm that keeps no accounting.

submitit asks only `sacct`. Where that fails, it warns at every call, and never learns that a job was killed.
"""

import getpass
import shutil
import subprocess

from submitit.slurm.slurm import SlurmInfoWatcher, SlurmJob


class QueueWatcher(SlurmInfoWatcher):
    """A job has ended once it has left the queue."""

    def _make_command(self) -> list[str]:
        return ["squeue", "--all", "--array", "--noheader", "--format=%i", f"--user={getpass.getuser()}"]

    def read_info(self, string: bytes | str) -> dict[str, dict[str, str]]:
        queued = set((string if isinstance(string, str) else string.decode()).split())
        return {job: {"State": "RUNNING" if job in queued else "ENDED"} for job in self._registered}


def watch_queue_if_no_accounting() -> None:
    """The probe asks for a single job, since listing all of a user's can be slow."""
    probe = ["sacct", "--jobs=1"]
    if not shutil.which("sacct") or subprocess.run(probe, capture_output=True).returncode != 0:
        SlurmJob.watcher = QueueWatcher(delay_s=60)
