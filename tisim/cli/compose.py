"""Hydra composes a root config from conf/, an experiment and a launcher; the keys typed go on top."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tisim.cli.overrides import Groups, parse_overrides, single_values
from tisim.core.errors import InputError
from tisim.network.scenario.scenario import scenario_names
from tisim.network.scenario.sources import flatten
from tisim.predictors.load import predictor_names
from tisim.runs.combinations import Choice, Grid
from tisim.traces.generate import TASKS

EXTRAS = {"joblib": "joblib", "submitit_local": "slurm", "submitit_slurm": "slurm", "ray": "ray"}
"""Per launcher, the extra of this package that installs it."""

_HYDRA_KEY = re.compile(r"[+~]*hydra[./]")

GROUPS: Groups = {
    "scenario": scenario_names,
    "predictor": predictor_names,
    "trace": lambda: [f"generated/{task}" for task in TASKS],
}


@dataclass(frozen=True)
class Request:
    """What a command line asks for."""

    grid: Grid
    """Every key but Hydra's own, defaults included."""
    typed: frozenset[str]
    """The keys on the command line."""
    multirun: bool
    hydra: DictConfig
    """Hydra's own node, which holds the launcher."""


def compose_request(command: str, arguments: Sequence[str]) -> Request:
    flags = [argument for argument in arguments if argument in ("-m", "--multirun")]
    for_hydra = [argument for argument in arguments if _HYDRA_KEY.match(argument)]
    typed = parse_overrides([word for word in arguments if word not in flags + for_hydra], GROUPS)
    if "predictor._target_" in typed and "predictor" not in typed:
        typed["predictor"] = typed.pop("predictor._target_")
    experiment = single_values({"experiment": typed.pop("experiment", [Choice("", None)])}, "choose one")
    config = _compose(command, experiment["experiment"], for_hydra)
    composed = cast(dict[str, Any], OmegaConf.to_container(config))
    params = composed.pop("hydra")["sweeper"].get("params") or {}
    stored = [f"{key}={_as_typed(value)}" for key, value in (flatten(composed) | params).items()]
    defaults = parse_overrides(stored, GROUPS)
    grid = {key: choices for key, choices in defaults.items() if key not in typed} | typed
    grid = {key: list({choice.text: choice for choice in choices}.values()) for key, choices in grid.items()}
    multirun = bool(flags or experiment["experiment"]) or config.hydra.mode == RunMode.MULTIRUN
    return Request(grid, frozenset(typed), multirun, config.hydra)


def _as_typed(value: Any) -> str:
    """A value in a YAML file means what it would on the command line, so `1%,5%` is swept."""
    if isinstance(value, list):
        return f"[{','.join(map(_as_typed, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{_as_typed(inner)}' for key, inner in value.items())}}}"
    return value if isinstance(value, str) else json.dumps(value)


def experiment_names() -> list[str]:
    return sorted(path.stem for path in Path(str(files("tisim.conf")), "experiment").glob("*.yaml"))


def _compose(command: str, experiment: str | None, overrides: list[str]) -> DictConfig:
    for override in overrides:
        if re.match(r"\+*hydra\.(run|sweep)\.", override):
            raise InputError(f"{override}: name the folder with out=DIR")
        if re.match(r"\+*hydra/sweeper=(?!basic$)", override):
            raise InputError(f"{override}: only the basic sweeper, which runs every combination, can be used")
    try:
        chosen = [f"experiment={_experiment_name(experiment)}"] if experiment else []
        with initialize_config_module("tisim.conf", version_base="1.3"):
            return compose(command, chosen + overrides, return_hydra_config=True)
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group == "hydra/launcher" and name in EXTRAS:
            raise InputError(
                f"{group}={name} is not installed: pip install 'tisim[{EXTRAS[name]}]'"
            ) from None
        raise InputError(f"{group}: '{name}' is not one of {', '.join(error.options or ())}") from None
    except (HydraException, OmegaConfBaseException) as error:
        cause = f"{error}\n{error.__cause__ or ''}".strip().partition("\n")[0]
        raise InputError(cause if overrides else f"{experiment}: {cause}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{experiment}: not valid YAML: {' '.join(str(error).split())}") from None


def _experiment_name(source: str) -> str:
    """The option of Hydra's `experiment` group that stands for a preset or for the user's file."""
    presets = experiment_names()
    if source in presets:
        return source
    if not Path(str(source)).is_file():
        raise InputError(f"experiment: '{source}' is not a YAML file or one of {', '.join(presets)}")
    with Path(source).open("rb") as file:
        node = yaml.safe_load(file)
    if not isinstance(node, dict):
        raise InputError(f"{source}: an experiment's file holds keys and their values")
    node = {key: node.pop(key) for key in ("defaults", "hydra") if key in node} | flatten(node)
    ConfigStore.instance().store("from_file", node, group="experiment", package="_global_")
    return "from_file"
