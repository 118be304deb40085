"""Choosing between the CPU and a GPU, and computing alike on both."""

import multiprocessing
import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from importlib.metadata import version
from typing import Annotated, Any

from pydantic import AfterValidator

from tisim.core.errors import InputError

GPU_TYPE = "cuda"
"""torch's name for the GPUs. Other code takes any device but "cpu" for one, so tests can put another here."""


def _well_formed(device: Any) -> str:
    if not (isinstance(device, str) and re.fullmatch(rf"auto|cpu|(cuda|{GPU_TYPE})(:[0-9]{{1,4}})?", device)):
        raise ValueError(f"must be auto, cpu, cuda or a numbered GPU such as cuda:1, not {device!r}")
    return device


Device = Annotated[str, AfterValidator(_well_formed)]


@cache
def gpu_count() -> int:
    if version("torch").endswith("+cpu"):  # spares the seconds that importing torch takes
        return 0
    import torch

    return torch.cuda.device_count()


def check_device(device: str) -> None:
    """Refuse a device that is unknown or not there. It starts no GPU, so a launcher may call it."""
    try:
        _well_formed(device)
    except ValueError as error:
        raise InputError(f"device: {error}") from None
    if device in ("auto", "cpu"):
        return
    count = gpu_count()
    if not count:
        raise InputError(
            f"device={device}: torch finds no CUDA GPU on this machine; use device=cpu or device=auto"
        )
    if int(device.partition(":")[2] or 0) >= count:
        raise InputError(f"device={device}: the last GPU that torch finds is cuda:{count - 1}")


def choose_device(device: str) -> str:
    """Either "cpu", or a GPU that has passed a probe, such as "cuda:0".

    "auto" takes any GPU that works, so call this only for work that repays the seconds of starting one.
    """
    check_device(device)
    if device == "cpu":
        return device
    number = device.partition(":")[2]
    gpus = [f"{GPU_TYPE}:{index}" for index in ([int(number)] if number else _in_order_of_choice())]
    for gpu in gpus:
        if _probe(gpu) is None:
            return gpu
    if device == "auto":
        return "cpu"
    raise InputError(f"device={device}: {gpus[0]} does not work with this torch: {_probe(gpus[0])}")


def _in_order_of_choice() -> list[int]:
    """A pool numbers its workers, as in "LokyProcess-3". Each starts at another GPU."""
    worker = re.search(r"\d+$", multiprocessing.current_process().name)
    first = int(worker[0]) - 1 if worker else 0
    return [(first + step) % gpu_count() for step in range(gpu_count())]


@cache
def _probe(gpu: str) -> str | None:
    """Why a small product fails there, as on a card that is too old for this torch, or full; else None."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(8, 8, device=gpu)
            (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0]
    return None


def is_out_of_memory(error: RuntimeError) -> bool:
    """torch's allocator has a class for it, but the driver, cuBLAS and cuDNN each have only their words."""
    return bool(re.search(r"out of memory|ALLOC(ATION)?_FAILED", str(error)))


def full_precision() -> AbstractContextManager[None]:
    """Inside, torch computes in true float32, whatever the user has set. TF32 would part from the CPU."""
    return _precision("ieee")


def legible_precision() -> AbstractContextManager[None]:
    """Inside, torch's older flag for cuDNN can be read, as its exporter does. It must match the newer."""
    from torch import backends

    with _precision("tf32"), suppress(RuntimeError):
        if backends.cudnn.allow_tf32:
            return _precision("tf32")
    return _precision("ieee")


@contextmanager
def _precision(wanted: str) -> Iterator[None]:
    """It uses `fp32_precision` alone, since reading the older flags can raise once that has been set."""
    from torch import backends

    cudnn: Any = backends.cudnn
    operations = (backends.cuda.matmul, cudnn.conv, cudnn.rnn)
    before = [operation.fp32_precision for operation in operations]
    for operation in operations:
        operation.fp32_precision = wanted
    try:
        yield
    finally:
        for operation, precision in zip(operations, before, strict=True):
            operation.fp32_precision = "none"  # which inherits, as it may have done before
            if operation.fp32_precision != precision:
                operation.fp32_precision = precision
