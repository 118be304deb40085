"""A config group, as Hydra has them: named YAML files, which may build on each other with `defaults:`."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from tisim.core.errors import InputError
from tisim.core.files import expand_home
from tisim.core.keys import without
from tisim.core.limits import MAX_CONFIG_FILES
from tisim.core.yaml_files import read_yaml

SELF = "_self_"

Defaults = tuple[Path | None, ...]
"""The files that a `defaults:` names, with None for `_self_`."""


class Layer(NamedTuple):
    path: Path
    content: dict[str, Any]
    """The file's own keys, without `defaults` and `name`."""


@dataclass(frozen=True)
class ConfigGroup:
    name: str
    folder: Path
    """Holds the built-in options."""
    example: str
    """Keys that a file is expected to have, for a message."""
    as_text: bool = False
    """Whether scalars stay as they are written."""

    @cached_property
    def built_in(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self.folder.glob("*.yaml"), key=lambda path: path.stem)}

    def find(self, source: str | Path) -> Path | None:
        """The file of a built-in name or of a path."""
        path = self.built_in.get(str(source)) or expand_home(source)
        return path if path.is_file() else None

    def label(self, path: Path) -> str:
        """The file's `name`, or else its stem. A user's outage.yaml is not passed off as the built-in one."""
        if self.built_in.get(path.stem) == path:
            return path.stem
        return str(
            self._content(path).get("name") or (path.name if path.stem in self.built_in else path.stem)
        )

    def layers(self, path: Path) -> list[Layer]:
        """The file and those that its `defaults` name, from weakest to strongest."""
        contents: dict[Path, dict[str, Any]] = {}
        defaults: dict[Path, Defaults] = {}
        files = [path]
        for file in files:
            contents[file] = self._content(file)
            defaults[file] = self._defaults(contents[file].get("defaults") or [], file)
            files += dict.fromkeys(base for base in defaults[file] if base and base not in files)
            if len(files) > MAX_CONFIG_FILES:
                raise InputError(f"{path}: defaults: more than the limit of {MAX_CONFIG_FILES} files")
        order = _order(tuple(defaults.items())) if defaults[path] else [path]
        return [Layer(file, without(contents[file], ["defaults", "name"])) for file in order]

    def _content(self, path: Path) -> dict[str, Any]:
        content = read_yaml(path, as_text=self.as_text)
        if not isinstance(content, dict):
            raise InputError(f"{path}: expected keys such as {self.example}")
        if content.keys() - {"defaults"} == {self.name} and isinstance(content[self.name], dict):
            content |= content.pop(self.name)  # as under Hydra's header `@package _global_`
        return content

    def _defaults(self, entries: Any, path: Path) -> Defaults:
        if not isinstance(entries, list):
            raise InputError(f"{path}: defaults: expected a list, such as [{next(iter(self.built_in))}]")
        if len(entries) > MAX_CONFIG_FILES:
            raise InputError(f"{path}: defaults: more than the limit of {MAX_CONFIG_FILES} files")
        if entries.count(SELF) > 1:
            raise InputError(f"{path}: defaults: {SELF} stands twice")
        return tuple(None if entry == SELF else self._base(entry, path) for entry in entries)

    def _base(self, entry: Any, path: Path) -> Path:
        """An entry is `wifi`, `/scenario/wifi` or `scenario: wifi`: a file beside `path`, or a built-in."""
        if isinstance(entry, dict) and len(entry) == 1:
            ((group, option),) = entry.items()
            if str(group).removeprefix("override ").partition("@")[0].lstrip("/") == self.name:
                entry = option
        if not isinstance(entry, str):
            raise InputError(f"{path}: defaults: {entry} names no {self.name}")
        name = entry.removesuffix("@_here_").removeprefix(f"/{self.name}/")
        for beside in (path.parent / f"{name}.yaml", path.parent / expand_home(name)):
            if beside.is_file() and not beside.samefile(path):
                return beside
        if name not in self.built_in:
            known = ", ".join(self.built_in)
            raise InputError(f"{path}: defaults: '{name}' is neither a file beside it nor one of {known}")
        return self.built_in[name]


@lru_cache(maxsize=256)
def _order(defaults: tuple[tuple[Path, Defaults], ...]) -> list[Path]:
    """Hydra's order for the first of these files. It is cached, so that a sweep composes each option once."""
    from tisim.core.config_source import ConfigFiles  # loads Hydra, which most files do without

    def read(file: Path) -> dict[str, Any]:
        return {"defaults": [source.name_of(base) if base else SELF for base in dict(defaults)[file]]}

    source = ConfigFiles(read)
    return list(filter(None, map(source.file, source.order(defaults[0][0]))))
