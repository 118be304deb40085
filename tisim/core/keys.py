"""Settings as dotted keys, such as "link.outage.every", and as the nested mappings that they stand for."""

from collections.abc import Iterable, Mapping
from typing import Any

from tisim.core.errors import InputError, first_line
from tisim.core.limits import MAX_NESTING

Keys = dict[str, Any]


def section(keys: Mapping[str, Any], name: str) -> Keys:
    """The keys under `name`, without that prefix."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): value for key, value in keys.items() if key.startswith(prefix)}


def without(keys: Mapping[str, Any], names: Iterable[str]) -> Keys:
    """Drop these keys and the keys under them."""
    prefixes = tuple(f"{name}." for name in names)
    return {key: value for key, value in keys.items() if not f"{key}.".startswith(prefixes)}


def flatten(nested: Mapping[str, Any], prefix: str = "") -> Keys:
    """Dotted keys and their values. An empty group becomes None."""
    flat: Keys = {}
    for key, value in nested.items():
        name = f"{prefix}{key}"
        found = (flatten(value, f"{name}.") or {name: None}) if isinstance(value, Mapping) else {name: value}
        if twice := found.keys() & flat.keys():
            raise InputError(f"'{min(twice)}' is set twice")
        flat |= found
    return flat


def nest(flat: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Undo `flatten`. `prefix` begins the key in a message."""
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *groups, leaf = _parts(key)
        level = nested
        for group in groups:
            if level.get(group) is None:
                level[group] = {}
            level = level[group]
            if not isinstance(level, dict):
                raise InputError(f"{prefix}{key}: '{group}' is also given a value of its own")
        if value is not None or not isinstance(level.get(leaf), dict):
            level[leaf] = value
    return nested


def overridden(base: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the nested `base`, with each dotted key of `values` set in turn."""
    tree = dict(base)
    for dotted, value in values.items():
        for key in reversed(_parts(dotted)):
            value = {key: value}
        tree = merged(tree, value)
    return tree


def merged(old: Any, new: Any) -> Any:
    """`new` over `old`. Mappings merge key by key, and any other value replaces what was there."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    return new


def _parts(key: str) -> list[str]:
    parts = str(key).split(".")
    if len(parts) > MAX_NESTING:
        raise InputError(f"{parts[0]}: a key has more than the limit of {MAX_NESTING} parts")
    return parts


def leaves(value: Any, key: str = "") -> Iterable[tuple[str, Any]]:
    """Every plain value in nested mappings and lists, with its dotted key."""
    if not isinstance(value, Mapping | list):
        yield key, value
        return
    for name, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
        yield from leaves(inner, f"{key}.{name}" if key else str(name))


def has_references(value: Any) -> bool:
    return any(isinstance(leaf, str) and "${" in leaf for _, leaf in leaves(value))


def dereferenced(tree: dict[str, Any], key: str) -> Any:
    """The value of the dotted `key` in `tree`, with `${other.key}` and `${oc.env:NAME}` filled in."""
    from omegaconf import OmegaConf  # few commands refer to anything
    from omegaconf.errors import OmegaConfBaseException

    try:
        value = OmegaConf.select(OmegaConf.create(tree, flags={"allow_objects": True}), key)
        return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
    except (OmegaConfBaseException, RecursionError) as error:
        raise InputError(f"{getattr(error, 'full_key', '') or key}: {first_line(error)}") from None
