"""The one way to name a class or function of the user's, for any part that can be replaced."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tisim.core.blame import Blame
from tisim.core.digests import Digests, code_digest, path_digest, text_digest
from tisim.core.errors import InputError
from tisim.core.files import expand_home
from tisim.core.imports import allow_local_imports, import_named, module_of, name_of
from tisim.core.keys import leaves
from tisim.core.settings import Settings

TARGET = "_target_"
HYDRA_KEYS = ("_args_", "_convert_", "_recursive_", "_partial_")
"""What Hydra's `instantiate` reads beside `_target_`."""


@dataclass(frozen=True, eq=False)
class Target:
    """A class, a function or an object, with its options."""

    key: str
    """The setting that names it, such as "predictor". Messages begin with it."""
    path: str
    """Text that names it, fit for a stored config."""
    code: Any
    options: Mapping[str, Any]

    @classmethod
    def parse(cls, source: Any, key: str) -> Self:
        """From the thing itself, its import path, or a mapping of `_target_` and options."""
        options = {}
        if isinstance(source, Mapping):
            if source.get(TARGET) is None:
                raise InputError(f"{key}: a mapping needs the key _target_, such as my_module.MyClass")
            options = {name: value for name, value in source.items() if name != TARGET}
            source = source[TARGET]
        if isinstance(source, str):
            return cls(key, source, import_named(source, key), options)
        return cls(key, name_of(source), source, options)

    @property
    def name(self) -> str:
        """The last part of its path, such as "Radio"."""
        return re.split("[.:]", self.label)[-1]

    @property
    def label(self) -> str:
        """Its path as a reader should see it, such as "my.Radio"."""
        return self.path.partition("#")[0]

    @property
    def blame(self) -> Blame:
        return Blame(f"{self.key} {self.label}")

    def takes(self, name: str) -> bool:
        """Whether it has a parameter of this name."""
        return name in (self._model.model_fields if self._model else self._signature().parameters)

    def check(self, *arguments: Any, **offered: Any) -> None:
        """Refuse options that `build`, with the same arguments, could not pass on."""
        options = {key: value for key, value in self.options.items() if key not in HYDRA_KEYS}
        if self._model:
            self._model.parse(options, self.key)
            return
        try:
            self._signature().bind(*arguments, *self._own_arguments, **self._taken(offered) | options)
        except TypeError as error:
            raise InputError(f"{self.blame.label}: {error}") from None

    def build(self, *arguments: Any, **offered: Any) -> Any:
        """Call it with `arguments`, its options, and those of the `offered` keywords that it takes.

        A class whose attribute `Options` is a `Settings` class gets its options as one validated object.
        """
        if self.options.get("_partial_"):
            raise InputError(f"{self.key}._partial_: it must itself be built; its options may be partial")
        own = [self._built(value, f"_args_.{place}") for place, value in enumerate(self._own_arguments)]
        options = {
            key: self._built(value, key) for key, value in self.options.items() if key not in HYDRA_KEYS
        }
        if self._model:
            own, options = [self._model.parse(options, self.key)], {}
        elif options or not self.path.startswith("tisim."):
            self.check(*arguments, **offered)
        with self.blame:
            return self.code(*arguments, *own, **self._taken(offered) | options)

    def digests(self) -> Digests:
        """Of the user's code in it and in its options, as "code", and of each file that its options name."""
        values = list(leaves(self.options))
        nested = [Target.parse(value, self.key) for key, value in values if _is_target(key)]
        own = [each for each in (self, *nested) if not each.path.startswith("tisim.")]
        if not own:
            return {}
        code = text_digest("".join(code_digest(each.code, module_of(each.path)) for each in own))
        paths = [value for key, value in values if isinstance(value, str | Path) and not _is_target(key)]
        files = {f"file {path}": path_digest(expand_home(path)) for path in paths}
        return {"code": code} | {name: digest for name, digest in files.items() if digest}

    @property
    def _own_arguments(self) -> list[Any]:
        return list(self.options.get("_args_") or ())

    @property
    def _model(self) -> type[Settings] | None:
        model = getattr(self.code, "Options", None)
        return model if inspect.isclass(model) and issubclass(model, Settings) else None

    def _signature(self) -> inspect.Signature:
        try:
            return inspect.signature(self.code)
        except (TypeError, ValueError):
            raise InputError(f"{self.key}: expected a class or a function, not {self.code!r}") from None

    def _taken(self, offered: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in offered.items() if name in self._signature().parameters}

    def _built(self, value: Any, key: str) -> Any:
        """Hydra builds an option that holds a `_target_`. Only then is it imported, as that takes a while."""
        if self.options.get("_recursive_") is False or not any(_is_target(name) for name, _ in leaves(value)):
            return _fresh(value)
        from hydra.errors import InstantiationException
        from hydra.utils import instantiate
        from omegaconf.errors import OmegaConfBaseException

        allow_local_imports()
        try:
            return instantiate({key: value}, _convert_=self.options.get("_convert_") or "all")[key]
        except (InstantiationException, OmegaConfBaseException) as error:
            cause = " ".join(str(error).partition("\nfull_key")[0].split())
            cause = cause.replace(", set env var HYDRA_FULL_ERROR=1 to see chained exception.", "")
            raise InputError(f"{self.key}.{key}: {cause}") from None


def _fresh(value: Any) -> Any:
    """With lists and dictionaries of its own, so that an instance that alters them affects no other."""
    if type(value) is list:
        return [_fresh(inner) for inner in value]
    if type(value) is dict:
        return {key: _fresh(inner) for key, inner in value.items()}
    return value


def _is_target(key: str) -> bool:
    return key.rpartition(".")[2] == TARGET
