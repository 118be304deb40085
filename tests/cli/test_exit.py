import subprocess
import sys
from pathlib import Path

LIKE_TRITON = """
import os
import torch
from tisim.predictors.classical.simple import Hold

class Counted:
    def __del__(self, write=os.write):
        write(1, b"collected")

cycle = Counted()
cycle.itself = cycle

class Mine(Hold):
    pass
"""


def test_what_was_loaded_beside_torch_is_collected_before_the_command_ends():
    """Triton's bindings print "nanobind: leaked" for what is not."""
    Path("mine.py").write_text(LIKE_TRITON)
    command = [sys.executable, "-m", "tisim.cli", "run", "predictor=mine.Mine", "duration=1s", "plots=false"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith("collected")
