"""Where and in which precision a training computes."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from tisim.core.devices import choose_device, full_precision
from tisim.training.settings import Recipe

REPAYING_ROWS = 200_000
"""How many examples the CPU trains on in about the time that a GPU takes to start."""


def training_device(device: str, recipe: Recipe) -> str:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for repeatable products; read at the start
    short = recipe.epochs * recipe.steps * recipe.batch < REPAYING_ROWS
    return "cpu" if device == "auto" and short else choose_device(device)


def quick_products(device: str) -> AbstractContextManager:
    """Products in bfloat16 on a CPU that has it, which is four times as fast at them."""
    native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


@contextmanager
def repeatable(device: str) -> Iterator[None]:
    """Inside, a GPU gives the same bits every time, as the CPU does anyway."""
    if device == "cpu":
        yield
        return
    strict = torch.are_deterministic_algorithms_enabled()
    warns = torch.is_deterministic_algorithms_warn_only_enabled()
    benchmarks = torch.backends.cudnn.benchmark
    torch.use_deterministic_algorithms(True, warn_only=True)  # a user's network may have no such form
    torch.backends.cudnn.benchmark = False
    try:
        with full_precision():
            yield
    finally:
        torch.use_deterministic_algorithms(strict, warn_only=warns)
        torch.backends.cudnn.benchmark = benchmarks
