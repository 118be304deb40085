import os
from pathlib import Path
from unittest import mock

import pytest

from tisim.cli import ray
from tisim.cli.compose import compose_request
from tisim.core.errors import InputError

SWEEP = "-m predictor=hold,mine.ThreadCounter scenario.link.loss=5% seeds=2"


@pytest.fixture(autouse=True)
def environment(tmp_path):
    """Workers inherit a wish for many threads, and Ray keeps its files out of the user's home."""
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="4", OPENBLAS_NUM_THREADS="4", HOME=str(tmp_path)):
        os.environ.pop("RAY_ADDRESS", None)
        yield


@pytest.mark.parametrize(
    ("launcher", "plugin"), [("joblib", "joblib"), ("submitit_local", "submitit"), ("ray", "ray")]
)
def test_every_launcher_gives_the_same_metrics_on_one_thread_a_worker(run, mine, launcher, plugin):
    pytest.importorskip(f"hydra_plugins.hydra_{plugin}_launcher")
    if launcher == "ray" and not ray.can_isolate():
        pytest.skip("Ray starts only in a network namespace of its own, and none can be made here")
    options = "hydra.launcher.n_jobs=2" if launcher == "joblib" else ""
    rows = run(f"{SWEEP} hydra/launcher={launcher} {options}", launcher)
    pools, variable, process = Path("threads").read_text().split()
    assert (pools, variable) == ("{1}", "1") and int(process) != os.getpid()
    assert rows.equals(run(SWEEP))


@pytest.fixture
def networked(monkeypatch):
    """Hydra's node for a launcher, on a machine that seems to have a network. Nothing is launched."""
    pytest.importorskip("hydra_plugins.hydra_ray_launcher")
    monkeypatch.setattr(ray.socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    monkeypatch.delenv("TISIM_ISOLATED", raising=False)
    return lambda launcher: compose_request("run", [f"hydra/launcher={launcher}"]).hydra


def test_a_local_ray_may_not_start_beside_a_network(networked):
    hydra = networked("ray")
    assert not ray.prepare_ray(hydra)
    assert (hydra.launcher.ray.init.address, hydra.launcher.ray.init.include_dashboard) == ("local", False)
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"


def test_rays_aws_launcher_is_refused(networked):
    with pytest.raises(InputError, match="AWS"):
        ray.prepare_ray(networked("ray_aws"))


def test_without_namespaces_a_local_ray_is_refused(monkeypatch):
    monkeypatch.setattr(ray, "ISOLATED", ("false",))
    with pytest.raises(InputError, match="hydra/launcher=joblib"):
        ray.run_isolated(["--version"])
