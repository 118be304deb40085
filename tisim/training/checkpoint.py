"""A training's whole state in one safetensors file."""

import json
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from tisim.core.files import atomic

TensorGroups = dict[str, dict[str, Tensor]]


def write_checkpoint(path: Path, groups: TensorGroups, state: dict[str, Any]) -> None:
    tensors = {
        f"{group}/{name}": value.cpu().contiguous().clone()
        for group, members in groups.items()
        for name, value in members.items()
    }
    with atomic(path) as scratch:
        save_file(tensors, scratch, {"state": json.dumps(state)})


def read_checkpoint(path: Path) -> tuple[TensorGroups, dict[str, Any]]:
    groups: TensorGroups = {}
    for key, value in load_file(path).items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = value.clone()
    with safe_open(path, "pt") as file:
        return groups, json.loads(file.metadata()["state"])
