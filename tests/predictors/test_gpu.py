"""The GPU path, rehearsed on the CPU."""

import multiprocessing

import numpy as np
import pytest
import torch

import tisim
from tisim import InputError, load_predictor
from tisim.core import devices
from tisim.predictors.neural import runtime
from tisim.predictors.neural.nets.cuda import TorchRunner
from tisim.predictors.neural.nets.export import _export


@pytest.fixture(autouse=True)
def _fresh(gpus, monkeypatch):
    monkeypatch.setattr(runtime, "WIDE_CALL", 48)
    monkeypatch.setattr(runtime, "REPAYING_ROWS", 100)
    yield
    runtime._load_backend.cache_clear()


@pytest.fixture(scope="module")
def histories():
    signal = tisim.load_trace("generated/tapping", duration="3s").signals["robot"]
    return np.stack([signal[start : start + 1024] for start in range(0, 1920, 30)])


def assert_as_on_the_cpu(predictor, histories):
    expected = load_predictor(predictor.name, device="cpu").forecast(histories, 100)
    tolerance = 1e-3 * np.ptp(histories, axis=(0, 1))
    assert (np.abs(predictor.forecast(histories, 100) - expected) <= tolerance).all()


def out_of_memory(*_):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB")


@pytest.mark.parametrize("name", ["dmd_smv", "mixture"])
def test_a_graph_serves_every_row_count_up_to_its_own(name, histories):
    predictor = load_predictor(name, device="cuda:1")
    for windows in (histories[:6], histories[30:40], histories[50:56], histories[20:21]):
        assert_as_on_the_cpu(predictor, windows)
    assert sorted(predictor.run.backend._graphs) == [4, 32]
    assert predictor.device_used() == "cpu:1"


def test_a_network_that_cannot_be_captured_still_runs(histories):
    predictor = load_predictor("dmd_smv", device="cuda")
    predictor.run.backend.forecaster.register_forward_hook(
        lambda _, __, change: change + 0 * change.sum().item()
    )
    assert_as_on_the_cpu(predictor, histories[:2])
    assert not predictor.run.backend._graphs


def test_auto_moves_only_after_enough_wide_calls(histories):
    predictor = load_predictor("dmd_smv")
    for start in range(0, 60, 6):
        predictor.forecast(histories[start : start + 6], 100)
    assert predictor.device_used() == "cpu"
    assert_as_on_the_cpu(predictor, histories)
    assert predictor.device_used() == "cpu+cpu:0"


@pytest.mark.parametrize("failing", ["__init__", "__call__"])
def test_when_memory_runs_out_auto_goes_on_and_cuda_says_so(failing, histories, monkeypatch):
    monkeypatch.setattr(TorchRunner, failing, out_of_memory)
    predictor = load_predictor("dmd_smv")
    assert_as_on_the_cpu(predictor, histories)
    assert predictor.device_used() == "cpu"
    with pytest.raises(InputError, match="out of memory; use device=cpu"):
        load_predictor("dmd_smv", device="cuda").forecast(histories[0], 100)


def test_a_card_that_fails_the_probe_is_passed_over(monkeypatch):
    ones, broken = torch.ones, {"cpu:0"}

    def ones_on(*shape, device):
        if device in broken:
            raise RuntimeError("CUDA error: no kernel image is available\nCompile with TORCH_USE_CUDA_DSA")
        return ones(*shape)

    monkeypatch.setattr(torch, "ones", ones_on)
    monkeypatch.setattr(devices, "_probe", devices._probe.__wrapped__)
    assert devices.choose_device("auto") == "cpu:1"
    with pytest.raises(InputError, match=r"no kernel image is available$"):
        devices.choose_device("cuda:0")
    broken.add("cpu:1")
    assert devices.choose_device("auto") == "cpu"


@pytest.mark.parametrize(("worker", "gpu"), [("MainProcess", 0), ("LokyProcess-2", 1), ("LokyProcess-3", 0)])
def test_the_workers_of_a_pool_spread_over_the_gpus(worker, gpu, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "name", worker)
    assert devices.choose_device("cuda") == f"cpu:{gpu}"


@pytest.mark.parametrize(
    ("device", "count", "cause"),
    [("cuda", 0, "no CUDA GPU"), ("cuda:2", 2, "is cuda:1"), ("gpu", 2, "must be"), (0, 2, "must be")],
)
def test_a_device_that_is_not_there_is_refused(device, count, cause, monkeypatch):
    monkeypatch.setattr(devices, "gpu_count", lambda: count)
    with pytest.raises(InputError, match=cause):
        load_predictor("hold", device=device)


def test_the_users_precision_is_set_aside_and_given_back(histories):
    operations = torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn
    predictor, seen = load_predictor("dmd_smv", device="cuda"), set()
    predictor.run.backend.forecaster.register_forward_hook(
        lambda *_: seen.update(operation.fp32_precision for operation in operations)
    )
    with torch.backends.flags(fp32_precision="tf32"):
        predictor.forecast(histories[0], 100)
        assert {operation.fp32_precision for operation in operations} == {"tf32"}
    assert seen == {"ieee"}
    assert torch.backends.cuda.matmul.fp32_precision == "none"


@pytest.mark.parametrize("precision", ["ieee", "tf32"])
def test_a_network_is_exported_whatever_precision_the_user_has_set(precision, tmp_path):
    with torch.backends.flags(fp32_precision=precision):
        _export(torch.nn.Linear(2, 2), (torch.zeros(5, 2),), ("features",), tmp_path / "graph.onnx")
        assert torch.backends.cuda.matmul.fp32_precision == precision
    torch.backends.cudnn.fp32_precision = "none"  # torch's exporter leaves what it had inherited set
    assert (tmp_path / "graph.onnx").stat().st_size
