"""The base of every group of settings: typed, frozen, and strict about unknown keys."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tisim.core.errors import InputError
from tisim.core.keys import overridden


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, values: Any, prefix: str = "") -> Self:
        """Validate `values`. The error names the first bad key in full, starting with `prefix`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(str(part) for part in (prefix, *fault["loc"]) if part != "")
            cause = fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "missing":
                cause = "it is required, and was not given"
            elif fault["type"] != "value_error":
                cause = f"{cause[0].lower()}{cause[1:]}, not {fault['input']!r}"
            raise InputError(f"{key}: {cause}" if key else cause) from None

    @classmethod
    def groups(cls) -> dict[str, type["Settings"]]:
        """The fields that hold further keys."""
        return {
            name: kind
            for name, field in cls.model_fields.items()
            for kind in alternatives(field.annotation)
            if isinstance(kind, type) and issubclass(kind, Settings)
        }

    @classmethod
    def homes(cls, key: str) -> Iterator[str]:
        """The dotted names under which `key` exists, here or in any group."""
        if key in cls.model_fields:
            yield key
            return
        for name, group in cls.groups().items():
            yield from (f"{name}.{home}" for home in group.homes(key))

    @classmethod
    def types_of(cls, key: str) -> list[Any]:
        """The types that a dotted key may have; none if it is unknown."""
        name, _, rest = key.partition(".")
        if name not in cls.model_fields:
            return []
        types = alternatives(cls.model_fields[name].annotation)
        if not rest:
            return types
        if types == [dict[str, str]]:
            return [str]
        return cls.groups()[name].types_of(rest) if name in cls.groups() else []

    @classmethod
    def nested(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """From dotted keys. Under a mapping of texts, the rest of a key is one name: figure.labels.0.5ms."""
        tree: dict[str, Any] = {}
        for key, value in values.items():
            field = ".".join(key.split(".")[:2])
            if field != key and cls.types_of(field) == [dict[str, str]]:
                key, value = field, {key.removeprefix(f"{field}."): value}
            tree = overridden(tree, {key: value})
        return tree

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown_key(key, [*cls.homes(key)], [*cls.model_fields]))
        return values


def unknown_key(key: object, homes: list[str], known: list[str]) -> str:
    """The message for a key that belongs in one of `homes`, or else may be a typo of a `known` one."""
    meant = homes or get_close_matches(str(key), known, n=1)
    if not meant:
        return f"unknown key '{key}'; the keys are {', '.join(known)}"
    return f"unknown key '{key}'; did you mean {' or '.join(map(repr, meant))}?"


def alternatives(annotation: Any) -> list[Any]:
    """The types that a field may have other than None, without their constraints."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [inner for member in get_args(annotation) for inner in alternatives(member)]
    return [] if annotation is NoneType else [annotation]


def skip_descriptions() -> None:
    """Spare the settings classes still to be imported the reading of their source, which only help needs."""
    Settings.model_config["use_attribute_docstrings"] = False
