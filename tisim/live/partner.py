"""The robot as a second process, where both ends are on this host. Run as a module, it is that process."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from tempfile import TemporaryFile

from tisim.core.errors import InputError
from tisim.live.connection import PeerGone
from tisim.live.greeting import Meeting
from tisim.live.pacing import on_own_cores
from tisim.live.player import Player
from tisim.simulation.setup import Setup

LEAVE_S = 3
"""How long it gets to end by itself."""


@contextmanager
def partner(setup: Setup, meeting: Meeting) -> Iterator[Callable[[], None]]:
    """Start it, and yield a check that raises if it has ended. Its orders and key go by a private file."""
    with TemporaryFile() as orders, TemporaryFile() as errors:
        try:
            pickle.dump((setup, meeting, os.getpid()), orders)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise InputError(
                f"predictor: it cannot go to a second process: {error}; name it by _target_"
            ) from None
        orders.seek(0)
        paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-P", "-m", __name__]
        process = subprocess.Popen(command, stdin=orders, stderr=errors, env=os.environ | paths)

        def check() -> None:
            if process.poll() is not None:
                errors.seek(0)
                words = errors.read().decode(errors="backslashreplace").strip().rpartition("\n")[2]
                raise PeerGone(f"the robot's process ended: {words or f'exit code {process.returncode}'}")

        try:
            yield check
            with suppress(subprocess.TimeoutExpired):
                process.wait(LEAVE_S)
        finally:
            process.kill()
            process.wait()


def _serve() -> None:
    setup, meeting, parent = pickle.load(sys.stdin.buffer)

    def check() -> None:
        if os.name == "posix" and os.getppid() != parent:
            raise PeerGone("the human's process ended")

    with on_own_cores(1), closing(meeting.open_port()) as port:
        Player(setup, "robot").play(meeting, port, check)
    sys.stdout.flush()
    os._exit(0)  # the interpreter's shutdown would only keep the human waiting


if __name__ == "__main__":
    _serve()
