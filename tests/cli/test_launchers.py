import json
import os
import signal
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from omegaconf import OmegaConf

from tisim.cli import hydra_launch, launch, ray
from tisim.cli import run as run_command
from tisim.cli.compose import compose_request
from tisim.core.errors import InputError
from tisim.runs.store import read_results

SWEEP = "-m predictor=hold,mine.ThreadCounter scenario.link.loss=5% seeds=2"
SLURM = "run -m predictor=hold,linear duration=1s plots=false hydra/launcher=submitit_slurm out=out"


@pytest.fixture(autouse=True)
def environment(tmp_path):
    """Workers inherit a wish for many threads."""
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="4", OPENBLAS_NUM_THREADS="4", HOME=str(tmp_path)):
        os.environ.pop("RAY_ADDRESS", None)
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        yield


@pytest.mark.parametrize(("launcher", "plugin"), [("joblib", "joblib"), ("submitit_local", "submitit")])
def test_every_launcher_gives_the_same_metrics_on_one_thread_a_worker(run, mine, launcher, plugin):
    pytest.importorskip(f"hydra_plugins.hydra_{plugin}_launcher")
    options = "hydra.launcher.n_jobs=2" if launcher == "joblib" else ""
    rows = run(f"{SWEEP} hydra/launcher={launcher} {options}", launcher)
    pools, variable, process = Path("threads").read_text().split()
    assert (pools, variable) == ("{1}", "1") and int(process) != os.getpid()
    assert rows.equals(run(SWEEP))


def test_hydras_callbacks_hear_of_each_job(run):
    Path("mine.py").write_text(
        "from hydra.experimental.callback import Callback\n"
        "class Tally(Callback):\n"
        "    def on_job_end(self, **facts): print('.', file=open('tally', 'a'), flush=True)"
    )
    run("-m seed=0,1 +hydra.callbacks.tally._target_=mine.Tally")
    assert Path("tally").read_text().count(".") == 2


@pytest.mark.parametrize(
    ("device", "expected"), [("cuda", ["0", "1", "0"]), ("cuda:1", ["0,1"] * 3), ("cpu", [""] * 3)]
)
def test_local_submitit_jobs_see_the_gpus_in_turn(monkeypatch, device, expected):
    submitit = pytest.importorskip("submitit")

    def map_array(executor, function, *arguments):
        for each in zip(*arguments, strict=True):
            with mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES=""):  # as submitit starts its processes
                outcome = function(*each)
            yield SimpleNamespace(results=lambda outcome=outcome: [outcome])

    monkeypatch.setattr(submitit.AutoExecutor, "map_array", map_array)
    monkeypatch.setattr(submitit, "JobEnvironment", lambda: SimpleNamespace(job_id="1"))
    monkeypatch.setattr(hydra_launch, "gpu_count", lambda: 2)
    hydra = compose_request("run", ["hydra/launcher=submitit_local"]).hydra
    work = [partial(os.getenv, "CUDA_VISIBLE_DEVICES")] * 3
    assert launch.hydra_launcher(hydra, Path("out"), [device])(work) == expected


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """A Slurm whose commands only write to a log, and a user who stops waiting for it by `stop`."""
    submitit = pytest.importorskip("submitit")
    log, folder = tmp_path / "slurm.log", tmp_path / "bin"
    log.touch(), folder.mkdir()
    for name in ("sbatch", "scancel", "srun", "sacct", "scontrol"):
        answer = f"echo Submitted batch job 7$(grep -c sbatch {log})" if name == "sbatch" else ""
        (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {log}\n{answer}\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    def stop(error):
        monkeypatch.setattr(submitit.Job, "results", mock.Mock(side_effect=error))

    def calls():
        lines = [line.split() for line in log.read_text().splitlines()]
        return [" ".join(words[: 1 + (words[0] == "scancel")]) for words in lines if words[0] != "sacct"]

    return SimpleNamespace(stop=stop, calls=calls, folder=folder)


def test_ctrl_c_cancels_the_slurm_array_and_resuming_deletes_none_of_it(tisim, slurm):
    slurm.stop(KeyboardInterrupt)
    outcome = tisim(SLURM)
    assert outcome.code == 130 and "out=out resumes" in outcome.err
    assert slurm.calls() == ["sbatch", "scancel 71"]
    queued = set(Path("out/.submitit").rglob("*.pkl"))
    tisim(SLURM)
    assert slurm.calls() == ["sbatch", "scancel 71", "sbatch", "scancel 72"]
    assert len(queued) == 2 and queued < set(Path("out/.submitit").rglob("*.pkl"))


def test_an_array_that_outlived_its_command_is_cancelled_before_another_is_submitted(tisim, slurm):
    slurm.stop(RuntimeError("the login node is going down"))
    assert tisim(SLURM).code == 1
    working = (slurm.folder / "scancel").read_text()
    (slurm.folder / "scancel").write_text("#!/bin/sh\necho no controller >&2; exit 1")
    assert "may still run job 71" in tisim(SLURM).err and slurm.calls() == ["sbatch"]
    (slurm.folder / "scancel").write_text(working)
    tisim(SLURM)
    assert slurm.calls() == ["sbatch", "scancel 71", "sbatch"]


def test_without_accounting_a_job_that_has_left_the_queue_is_not_waited_for(tisim, slurm, monkeypatch):
    from submitit.slurm.slurm import SlurmJob

    monkeypatch.setattr(SlurmJob, "watcher", SlurmJob.watcher)
    monkeypatch.setattr(SlurmJob, "_results_timeout_s", 0)
    (slurm.folder / "sacct").write_text("#!/bin/sh\necho Slurm accounting storage is disabled >&2; exit 1")
    (slurm.folder / "squeue").write_text("#!/bin/sh\necho 71_1")
    (slurm.folder / "squeue").chmod(0o755)
    outcome = tisim(SLURM)
    assert outcome.code == 1 and "Job 71_0" in outcome.err and "sacct" not in outcome.err
    assert not SlurmJob.watcher.is_done("71_1")


def test_slurm_is_asked_for_a_gpu_when_the_jobs_need_one(tisim, slurm):
    slurm.stop(KeyboardInterrupt)
    tisim(f"{SLURM} device=cuda")
    assert "--gpus-per-node=1" in next(Path("out/.submitit").rglob("*.sh")).read_text()


def test_a_job_that_submitit_preempts_is_requeued_and_not_failed(tisim, mine, monkeypatch):
    submitit = pytest.importorskip("submitit")
    from submitit.core.job_environment import SignalHandler

    cluster, job = mock.Mock(global_rank=0), submitit.helpers.DelayedSubmission(print)
    job.set_timeout(60, 3)
    before = signal.signal(signal.SIGUSR2, SignalHandler(cluster, None, job).checkpoint_and_try_requeue)
    line = "run duration=1s plots=false predictor=mine.Preempted out=out"
    Path("preempt").touch()
    try:
        with pytest.raises(SystemExit):
            tisim(line)
    finally:
        signal.signal(signal.SIGUSR2, before)
    assert cluster._requeue.called and not Path("out/failure.json").exists()
    Path("preempt").unlink()
    assert tisim(line).code == 0 and len(read_results("out").metrics) == 2


def test_a_predictor_that_exits_fails_only_its_job(tisim, mine):
    assert tisim("run -m duration=1s plots=false predictor=mine.Quitter,hold out=out").code == 1
    assert "SystemExit" in json.loads(Path("out/jobs/0/failure.json").read_text())["cause"]


@pytest.fixture
def networked(monkeypatch):
    """Hydra's node for one of Ray's launchers, on a machine that seems to have a network."""
    monkeypatch.setattr(ray.socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    monkeypatch.delenv("TISIM_ISOLATED", raising=False)
    monkeypatch.setitem(sys.modules, "ray", None)
    module = "hydra_plugins.hydra_ray_launcher"
    return lambda name: OmegaConf.create({"launcher": {"_target_": f"{module}.{name}", "ray": {"init": {}}}})


def test_a_local_ray_may_not_start_beside_a_network(networked):
    hydra = networked("RayLauncher")
    assert not ray.prepare_ray(hydra)
    assert (hydra.launcher.ray.init.address, hydra.launcher.ray.init.include_dashboard) == ("local", False)
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"


def test_a_run_on_a_local_ray_is_handed_to_a_namespace_and_launches_nothing_here(
    tisim, networked, monkeypatch
):
    Path("conf/hydra/launcher").mkdir(parents=True)
    OmegaConf.save(networked("RayLauncher").launcher, "conf/hydra/launcher/lab.yaml")
    monkeypatch.setattr(run_command, "hydra_launcher", launcher := mock.Mock())
    monkeypatch.setattr(run_command, "run_isolated", isolated := mock.Mock(return_value=0))
    assert tisim("run --config-dir conf hydra/launcher=lab").code == 0
    assert isolated.called and not launcher.called


def test_rays_aws_launcher_is_refused(networked):
    with pytest.raises(InputError, match="AWS"):
        ray.prepare_ray(networked("RayAWSLauncher"))


def test_without_namespaces_a_local_ray_is_refused(monkeypatch):
    monkeypatch.setattr(ray, "ISOLATED", ("false",))
    with pytest.raises(InputError, match="hydra/launcher=joblib"):
        ray.run_isolated(["--version"])
