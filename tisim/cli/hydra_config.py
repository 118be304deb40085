"""Composing the user's primary config, experiment and further groups, together with Hydra's own keys."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra import compose, initialize
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tisim.cli.exits import warn
from tisim.core.config_folders import FILE_GROUPS
from tisim.core.config_source import ConfigFiles
from tisim.core.errors import InputError, first_line
from tisim.core.keys import flatten
from tisim.core.yaml_files import read_yaml

EXTRAS = {"joblib": "joblib", "submitit_local": "slurm", "submitit_slurm": "slurm", "ray": "ray"}
"""Per launcher, the extra of this package that installs it."""

OWN_FOLDERS = (
    *("hydra/hydra_logging=none", "hydra/job_logging=none"),
    *("hydra.output_subdir=null", "hydra.sweep.subdir=.", "hydra.job.chdir=false"),
)
"""tisim names the folders, and stores each job's config itself."""


def composed(
    primary: Path | str | None, experiment: Path | None, overrides: Sequence[str], folders: Sequence[Path]
) -> tuple[dict[str, Any], DictConfig]:
    """The dotted keys, and Hydra's own node. `overrides` are Hydra's, and `folders` hold more configs."""
    for override in overrides:
        if re.match(r"\+*hydra\.(run|sweep)\.", override):
            raise InputError(f"{override}: name the folder with out=DIR")
        if re.match(r"\+*hydra/sweeper=(?!basic$)", override):
            raise InputError(f"{override}: only the basic sweeper, which runs every combination, can be used")
    source = ConfigFiles(_keys_of, folders)
    name = source.name_of(primary) if isinstance(primary, Path) else primary
    chosen = ["+" + source.name_of(experiment, "experiment").replace("/", "=")] if experiment else []
    try:
        with initialize(None, job_name="tisim", version_base="1.3"):
            GlobalHydra.instance().config_loader().get_sources().insert(-1, source)  # The schema stays last.
            config = compose(name, [*OWN_FOLDERS, *chosen, *overrides], return_hydra_config=True)
    except InputError:
        raise
    except MissingConfigException as error:
        raise _missing(error) from None
    except (HydraException, OmegaConfBaseException, ValueError, RecursionError) as error:
        cause = first_line(error) or first_line(error.__cause__)
        raise InputError(f"{experiment}: {cause}" if experiment and not overrides else cause) from None
    config.hydra.overrides.hydra = config.hydra.overrides.hydra[len(OWN_FOLDERS) :]
    content: Any = OmegaConf.to_container(config)
    swept = content.pop("hydra")["sweeper"].get("params") or {}
    written: dict[str, Any] = {}
    for key, value in content.items():
        written |= flatten({key: value})
    return written | {key.lstrip("+"): value for key, value in swept.items()}, config.hydra


def _missing(error: MissingConfigException) -> InputError:
    group, _, name = str(error.missing_cfg_file).rpartition("/")
    if group == "hydra/launcher" and name in EXTRAS:
        return InputError(f"{group}={name} is not installed: pip install 'tisim[{EXTRAS[name]}]'")
    if not (group and error.options):
        return InputError(f"there is no config '{error.missing_cfg_file}'; name its folder with --config-dir")
    return InputError(f"{group}: '{name}' is not one of {', '.join(error.options)}")


def _keys_of(path: Path) -> dict[str, Any]:
    """With the keys below `scenario` and `predictor` dotted, as those two hold the name of their option."""
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected keys and their values")
    own = content["hydra"] if isinstance(content.get("hydra"), dict) else {}
    for key in flatten(own).keys() & {"run.dir", "sweep.dir"}:
        warn(f"{path}: hydra.{key} has no effect; name the folder with out")
    if own.pop("searchpath", None):
        warn(f"{path}: hydra.searchpath has no effect in a file; name the folder with --config-dir")
    groups = {name: content.pop(name) for name in FILE_GROUPS if isinstance(content.get(name), dict)}
    if "name" in groups.get("scenario", ()):  # written out whole, as --cfg job prints it
        content["scenario"] = "ideal"
    return content | flatten(groups)
