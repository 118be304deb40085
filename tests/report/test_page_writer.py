import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys
from tisim.cli.report import presenter, take_report_keys
from tisim.runs.store import read_results

with presenter(take_report_keys(sys.argv[2:])[1], plots=True) as present:
    present(read_results(sys.argv[1]))
print("matplotlib" in sys.modules)
"""

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="it needs Linux and a second core"
)


def presented(folder, *keys):
    command = [sys.executable, "-c", SCRIPT, folder, *keys]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_another_process_writes_the_page(made_up):
    folder = made_up({"hold": [20], "ar": [21]}).folder
    assert presented(folder).stdout.endswith("False\n")
    assert (folder / "figures/predictors.pdf").exists()


def test_its_failure_is_met_again_and_told_once(made_up):
    done = presented(made_up({"hold": [20], "ar": [21]}).folder, "figure.font=Nothing")
    assert done.stderr.count("InputError: figure.font") == 1
