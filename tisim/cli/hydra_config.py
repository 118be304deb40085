"""Hydra composes a primary config, an experiment, a launcher and any config groups of the user's."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tisim.cli.exits import warn
from tisim.cli.groups import EXTRAS, FILE_GROUPS, option_names
from tisim.core.errors import InputError
from tisim.core.keys import flatten
from tisim.core.yaml_files import read_yaml

OWN_FOLDERS = (
    *("hydra/hydra_logging=none", "hydra/job_logging=none"),
    *("hydra.output_subdir=null", "hydra.sweep.subdir=.", "hydra.job.chdir=false"),
)
"""tisim names the folders, and stores each job's config itself."""

_PACKAGE = re.compile(rb"^\s*#\s*@package +(\S+)", re.MULTILINE)


def composed(
    primary: Path | str | None, experiment: Path | None, overrides: Sequence[str], folders: Sequence[Path]
) -> tuple[dict[str, Any], DictConfig]:
    """The dotted keys, and Hydra's own node. `overrides` are Hydra's, and `folders` hold more configs."""
    config = _compose(primary, experiment, overrides, folders)
    content: Any = OmegaConf.to_container(config)
    swept = content.pop("hydra")["sweeper"].get("params") or {}
    written: dict[str, Any] = {}
    for key, value in content.items():
        written |= flatten({key: value})
    return written | {key.lstrip("+"): value for key, value in swept.items()}, config.hydra


def _compose(
    primary: Path | str | None, experiment: Path | None, overrides: Sequence[str], folders: Sequence[Path]
) -> DictConfig:
    for override in overrides:
        if re.match(r"\+*hydra\.(run|sweep)\.", override):
            raise InputError(f"{override}: name the folder with out=DIR")
        if re.match(r"\+*hydra/sweeper=(?!basic$)", override):
            raise InputError(f"{override}: only the basic sweeper, which runs every combination, can be used")
    sources = ",".join(f"'tisim://{quote(str(folder))}'" for folder in (*folders, ""))
    ours = [f"hydra.searchpath=[{sources}]", *OWN_FOLDERS]
    Plugins.instance().register(_Folder)
    try:
        chosen = [f"+experiment={_stored(experiment, 'experiment')}"] if experiment else []
        name = _stored(primary, None) if isinstance(primary, Path) else primary
        with initialize_config_module("tisim.conf", job_name="tisim", version_base="1.3"):
            config = compose(name, [*ours, *chosen, *overrides], return_hydra_config=True)
    except MissingConfigException as error:
        raise _missing(error) from None
    except (HydraException, OmegaConfBaseException, ValueError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        cause = f"{error}\n{error.__cause__ or ''}".strip().partition("\n")[0]
        raise InputError(f"{experiment}: {cause}" if experiment and not overrides else cause) from None
    config.hydra.overrides.hydra = [typed for typed in config.hydra.overrides.hydra if typed not in ours]
    return config


def _missing(error: MissingConfigException) -> InputError:
    group, _, name = str(error.missing_cfg_file).rpartition("/")
    if group == "hydra/launcher" and name in EXTRAS:
        return InputError(f"{group}={name} is not installed: pip install 'tisim[{EXTRAS[name]}]'")
    if not (group and error.options):
        return InputError(f"there is no config '{error.missing_cfg_file}'; name its folder with --config-dir")
    return InputError(f"{group}: '{name}' is not one of {', '.join(error.options)}")


def _stored(file: Path, group: str | None) -> str:
    """The name under which Hydra now finds `file`, as an option of `group` or else as a primary config."""
    ConfigStore.instance().store("from_file", _keys_of(file), group=group, package="_global_")
    return "from_file"


def _keys_of(path: Path) -> dict[str, Any]:
    """With the keys below `scenario` and `predictor` dotted, as those two hold the name of their option."""
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected keys and their values")
    own = flatten(content["hydra"]) if isinstance(content.get("hydra"), dict) else {}
    for key in own.keys() & {"run.dir", "sweep.dir"}:
        warn(f"{path}: hydra.{key} has no effect; name the folder with out")
    groups = {name: content.pop(name) for name in FILE_GROUPS if isinstance(content.get(name), dict)}
    if "name" in groups.get("scenario", ()):  # written out whole, as --cfg job prints it
        content["scenario"] = "ideal"
    return content | flatten(groups)


class _Folder(ConfigSource):
    """The user's configs, through tisim's reader, and the options of `scenario` and `predictor`.

    Such an option composes to its name alone. The planner reads its file, as Python's loaders do.
    With no path, it holds the built-in options.
    """

    def __init__(self, provider: str, path: str) -> None:
        super().__init__(provider, path)
        self._folders = [Path(unquote(self.path))] if self.path else []

    @staticmethod
    def scheme() -> str:
        return "tisim"

    def available(self) -> bool:
        return True

    def load_config(self, config_path: str) -> ConfigResult:
        group, _, name = config_path.removesuffix(".yaml").partition("/")
        content: dict[str, Any] = {group: name}
        package = "_global_" if group in (*FILE_GROUPS, "experiment") else None
        if group not in FILE_GROUPS:
            (file,) = self._files(config_path)
            content = _keys_of(file)
            if header := _PACKAGE.search(file.read_bytes()):
                package = header[1].decode()
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(content), {"package": package})

    def is_group(self, config_path: str) -> bool:
        return config_path in FILE_GROUPS or any((folder / config_path).is_dir() for folder in self._folders)

    def is_config(self, config_path: str) -> bool:
        group, _, name = config_path.removesuffix(".yaml").partition("/")
        if group in FILE_GROUPS and name in option_names(group, []):
            return True
        return any(file.is_file() for file in self._files(config_path))

    def _files(self, config_path: str) -> list[Path]:
        return [folder / f"{config_path.removesuffix('.yaml')}.yaml" for folder in self._folders]

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return [] if results_filter == ObjectType.GROUP else option_names(config_path, self._folders)
