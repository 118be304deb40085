"""Choosing between the CPU and a GPU."""

from functools import cache
from importlib.metadata import version
from typing import Literal, get_args

from tisim.core.errors import InputError

Device = Literal["auto", "cpu", "cuda"]


@cache
def _has_cuda() -> bool:
    if version("torch").endswith("+cpu"):  # spares the seconds that importing torch takes
        return False
    import torch

    return torch.cuda.is_available()


def check_device(device: str) -> None:
    """Refuse a device that is unknown or not there."""
    if device not in get_args(Device):
        raise InputError(f"device: must be auto, cpu or cuda, not {device!r}")
    if device == "cuda" and not _has_cuda():
        raise InputError(
            "device=cuda: torch finds no CUDA GPU on this machine; use device=cpu or device=auto"
        )


def choose_device(device: str) -> str:
    """`device`, with "auto" replaced by "cuda" or "cpu"."""
    check_device(device)
    return "cuda" if device != "cpu" and _has_cuda() else "cpu"
