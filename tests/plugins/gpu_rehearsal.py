"""Two pretended GPUs, which are torch on the CPU.

The fixture `gpus` makes them visible to one test. `pytest --force-gpu` does so for every test, and also
sends all work of `device=auto` to them, however small.
"""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest


def pytest_addoption(parser):
    parser.addoption("--force-gpu", action="store_true", help="run the CUDA branch, on the CPU")


@pytest.fixture(scope="session", autouse=True)
def _forced(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.config.getoption("--force-gpu"):
            pretend(patch)
            patch.setattr("tisim.predictors.neural.runtime.WIDE_CALL", 0)
            patch.setattr("tisim.predictors.neural.runtime.REPAYING_ROWS", 0)
        yield


@pytest.fixture
def gpus(monkeypatch):
    """They are chosen as cuda:0 and cuda:1, and report themselves as cpu:0 and cpu:1."""
    pretend(monkeypatch)


def pretend(patch):
    import torch

    stream = SimpleNamespace(wait_stream=lambda other: None)
    patch.setattr("tisim.core.devices.GPU_TYPE", "cpu")
    patch.setattr("tisim.core.devices.gpu_count", lambda: 2)
    patch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    for name in ("Stream", "current_stream"):
        patch.setattr(torch.cuda, name, lambda: stream)
    for name in ("device", "stream"):
        patch.setattr(torch.cuda, name, nullcontext)
    patch.setattr(torch.cuda, "CUDAGraph", Graph)
    patch.setattr(torch.cuda, "graph", capture)


class Graph:
    """As a CUDA graph does, it repeats the operations on the same memory, and runs none of the Python."""

    def __init__(self):
        self.steps = []

    def replay(self):
        for operation, args, kwargs, captured in self.steps:
            fresh = operation(*args, **kwargs)
            pairs = (
                zip(captured, fresh, strict=True) if isinstance(fresh, tuple | list) else [(captured, fresh)]
            )
            for old, new in pairs:
                if old is not None and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@contextmanager
def capture(graph, stream, capture_error_mode):
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags):
                raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
            result = operation(*args, **kwargs or {})
            graph.steps.append((operation, args, kwargs or {}, result))
            return result

    with Recorder():
        yield
