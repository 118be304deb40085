"""tisim and its dependencies store no identifier and send nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

NO_NETWORK = ["unshare", "--map-root-user", "--net"]
"""The namespace has only loopback, which is down. Linux counts each attempt to send there."""
CACHES = (".cache/tisim", ".cache/matplotlib", ".cache/fontconfig")

RUN = "tisim run -m predictor=hold,dmd_smv duration=2s"
SIMULATE = "tisim.simulate(tisim.load_trace('generated/tapping', duration='2s'), 'outage', 'dmd_smv')"
USES = {
    "command": f"{RUN} figure.formats=[png]",
    "workers": f"{RUN} plots=false hydra/launcher=joblib hydra.launcher.n_jobs=2",
    "python": f'python -c "import tisim; {SIMULATE}"',
}


@pytest.fixture(scope="module", autouse=True)
def namespaces():
    if not shutil.which("unshare") or subprocess.run([*NO_NETWORK, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a network namespace")


def packets_tried(counters):
    names, values = (line.split() for line in counters.splitlines() if line.startswith("Ip:"))
    counted = dict(zip(names, values, strict=True))
    return int(counted["OutRequests"]) + int(counted["OutNoRoutes"])


@pytest.mark.parametrize("use", USES)
def test_nothing_but_caches_is_left_in_an_empty_home_and_nothing_is_sent(use, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    # The commands get no variable of this process, so none can switch telemetry off for them.
    bare = ["env", "-i", f"HOME={home}", f"PATH={Path(sys.executable).parent}{os.pathsep}{os.defpath}"]
    script = f"{USES[use]} && cat /proc/net/snmp > counters"
    done = subprocess.run(
        [*NO_NETWORK, *bare, "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    written = [file.relative_to(home) for file in home.rglob("*") if file.is_file()]
    assert [file for file in written if not any(file.is_relative_to(cache) for cache in CACHES)] == []
    assert packets_tried((tmp_path / "counters").read_text()) == 0
