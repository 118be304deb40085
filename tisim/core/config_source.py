"""tisim's YAML files as Hydra sees them. Hydra works out what each `defaults:` means.

`ConfigFiles.order` does without `GlobalHydra`, so it also works in threads and inside a user's own Hydra app.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from hydra._internal.config_repository import ConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf

from tisim.core.config_folders import CONF, FILE_GROUPS, group_folders, option_file, option_names
from tisim.core.errors import InputError
from tisim.core.limits import MAX_CONFIG_FILES

_PACKAGE = re.compile(rb"^\s*#\s*@package +(\S+)", re.MULTILINE)
_LOADS_PER_FILE = 2
"""Hydra loads a file once for its header, and once for its `defaults`."""


class ConfigFiles(ConfigSource):
    """The built-in configs and those in `folders`. `read` gives a file's content.

    An option of `scenario` or `predictor` composes to its name alone, and the loader of that group reads it.
    """

    def __init__(self, read: Callable[[Path], dict[str, Any]], folders: Sequence[Path] = ()) -> None:
        super().__init__("tisim", "tisim://")
        self._read, self._folders = cache(read), folders
        self._named: dict[str, Path] = {}
        self._loads = 0

    def name_of(self, file: Path, group: str = "") -> str:
        """Gives Hydra a name for a file anywhere, since it would misread a path with `@` or `${`."""
        name = f"{group}/file_{len(self._named)}".lstrip("/")
        self._named[name] = file
        return name

    def file(self, name: str) -> Path | None:
        return self._named.get(name) or option_file("", name, [CONF, *self._folders])

    def order(self, primary: Path) -> Sequence[str]:
        """The names of `primary` and of the configs that it builds on, from weakest to strongest."""
        found = create_defaults_list(_Repository(self), self.name_of(primary), [], False, False)
        return [str(default.config_path) for default in found.defaults]

    def content(self, name: str) -> dict[str, Any]:
        group, _, option = name.removesuffix(".yaml").partition("/")
        file = self.file(name)
        return self._read(file) if file and group not in FILE_GROUPS else {group: option}

    def load_config(self, config_path: str) -> ConfigResult:
        group, file = config_path.partition("/")[0], self.file(config_path)
        self._loads += 1
        if self._loads > _LOADS_PER_FILE * MAX_CONFIG_FILES:
            cause = f"the files name each other in a circle, or are more than the limit of {MAX_CONFIG_FILES}"
            raise InputError(f"{file}: defaults: {cause}")
        package = "_global_" if group in (*FILE_GROUPS, "experiment") else None
        is_in_folder = file and config_path not in self._named and group not in FILE_GROUPS
        if file and is_in_folder and (header := _PACKAGE.search(file.read_bytes())):
            package = header[1].decode()
        config = OmegaConf.create(self.content(config_path))
        return ConfigResult(self.provider, self.full_path(), config, {"package": package})

    def is_config(self, config_path: str) -> bool:
        group, _, option = config_path.removesuffix(".yaml").partition("/")
        return bool(self.file(config_path)) or (group in FILE_GROUPS and option in option_names(group))

    def is_group(self, config_path: str) -> bool:
        return any(folder.is_dir() for folder in group_folders(config_path, self._folders))

    def available(self) -> bool:
        return True

    @staticmethod
    def scheme() -> str:
        return "tisim"

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return [] if results_filter == ObjectType.GROUP else option_names(config_path, self._folders)


class _Repository(ConfigRepository):
    """Without Hydra's own configs and plugins, which take longer to load than all of ours."""

    def __init__(self, source: ConfigFiles) -> None:
        self.sources = [source]
