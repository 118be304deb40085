"""A config group, as Hydra has them: named YAML files, which may build on each other with `defaults:`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tisim.core.errors import InputError
from tisim.core.files import expand_home
from tisim.core.limits import MAX_NESTING
from tisim.core.yaml_files import read_yaml

SELF = "_self_"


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
        layers = []
        for layer in self._layers(path, ()):
            layers.append(layer)
            if len(layers) > MAX_NESTING:
                raise InputError(f"{path}: its defaults name more than the limit of {MAX_NESTING} files")
        return layers

    def _content(self, path: Path) -> dict[str, Any]:
        content = read_yaml(path, as_text=self.as_text)
        if not isinstance(content, dict):
            raise InputError(f"{path}: expected keys such as {self.example}")
        if content.keys() - {"defaults"} == {self.name} and isinstance(content[self.name], dict):
            content |= content.pop(self.name)  # as under Hydra's header `@package _global_`
        return content

    def _layers(self, path: Path, above: tuple[Path, ...]) -> Iterator[Layer]:
        content = self._content(path)
        content.pop("name", None)
        defaults = content.pop("defaults", None) or []
        if not isinstance(defaults, list):
            raise InputError(f"{path}: defaults: expected a list, such as [{next(iter(self.built_in))}]")
        for entry in defaults if SELF in defaults else [*defaults, SELF]:
            if entry == SELF:
                yield Layer(path, content)
                continue
            base = self._base(entry, path)
            if base.resolve() in above:
                raise InputError(f"{path}: defaults: {base.name} builds on this file in turn")
            if len(above) == MAX_NESTING:
                raise InputError(f"{path}: defaults: nested deeper than the limit of {MAX_NESTING} levels")
            yield from self._layers(base, (*above, path.resolve()))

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
