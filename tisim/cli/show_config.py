"""`--cfg job`: print what would run."""

from collections.abc import Sequence
from typing import Any

import yaml
from omegaconf import OmegaConf

from tisim.cli.compose import Request
from tisim.core.errors import InputError


def show_config(request: Request, configs: Sequence[dict[str, Any]]) -> None:
    """A YAML document per job."""
    if request.flags.cfg != "job":
        hydra = {"hydra": OmegaConf.to_container(request.hydra, enum_to_str=True)}
        configs = [hydra | config for config in configs] if request.flags.cfg == "all" else [hydra]
    parts = [_part(config, request.flags.package) for config in configs]
    documents = [yaml.safe_dump(part, sort_keys=False, allow_unicode=True) for part in parts]
    print("---\n".join(document.replace("\n...\n", "\n") for document in documents), end="")


def _part(config: Any, package: str | None) -> Any:
    for name in package.split(".") if package and package != "_global_" else ():
        if not isinstance(config, dict) or name not in config:
            raise InputError(f"--package: the config has no key {package}")
        config = config[name]
    return config
