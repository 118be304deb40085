"""Which value each key has in one direction, when several places set it.

From weakest to strongest: the file's `link`, the file's direction, overrides of `link`, overrides of the
direction. Keys are dotted, such as "link.outage.every", and hold validated values.
"""

from typing import NamedTuple

from tisim.core.keys import Keys, section, without
from tisim.core.targets import TARGET
from tisim.network.netem import parse_netem
from tisim.network.scenario.elements import is_built_in


class DirectionKeys(NamedTuple):
    keys: Keys
    shared_outages: bool
    """Whether the spacing of its outages was set under `link`."""
    replaced: list[str]
    """The file's keys that gave way to an override under another name."""


def _stack(lower: Keys, upper: Keys) -> Keys:
    """A netem string overrides the keys that it mentions, just as those keys would.

    A class brings its own options, so those of the class below it go.
    """
    if TARGET in upper:
        lower = {key: value for key, value in lower.items() if is_built_in(key)}
    mentioned = set(parse_netem(upper["netem"])) if "netem" in upper else set()
    return without(lower, mentioned | ({"burst"} if "loss" in mentioned else set())) | upper


def _replaced(file: Keys, typed: Keys) -> list[str]:
    """A netem string, a measurement or a class describes a whole link, and a list all of its outages."""
    replaced: Keys = {}
    if "netem" in typed or "replay" in typed or TARGET in typed:
        replaced = without(file, ["packet_size"])
    elif "outages" in typed:
        replaced = {key: value for key, value in file.items() if key.startswith("outage.")}
    if section(typed, "outage"):
        replaced = without(replaced, ["outage"])
    return [key for key in replaced if key not in typed]


def merge_direction(file: Keys, typed: Keys, unset: list[str], direction: str) -> DirectionKeys:
    """`typed` holds the overrides, and `unset` the keys that they set to null."""
    nulls = dict.fromkeys(unset)
    below, above = (_stack(section(keys, "link"), section(keys, direction)) for keys in (file, typed))
    below = without(below, section(nulls, "link") | section(nulls, direction))
    above = without(above, section(nulls, direction))
    replaced = _replaced(below, above)
    every = f"{direction}.outage.every"
    own_times = every in typed or (every in file and "link.outage.every" not in typed)
    keys = without(below, replaced) | above
    return DirectionKeys(keys, "outage.every" in keys and not own_times, replaced)


def link_keys(forward: DirectionKeys, backward: DirectionKeys) -> Keys:
    """Keys that merge into these two directions again, with what they have in common under `link`."""
    common = {}
    if all(forward.keys.get(key) == backward.keys.get(key) for key in ("netem", TARGET)):
        common = {key: value for key, value in forward.keys.items() if backward.keys.get(key) == value}
    common.pop("outage.every", None)
    if forward.shared_outages and backward.shared_outages:
        common["outage.every"] = forward.keys["outage.every"]
    parts = {
        "link": common,
        "forward": without(forward.keys, common),
        "backward": without(backward.keys, common),
    }
    return {f"{name}.{key}": value for name, keys in parts.items() for key, value in keys.items()}
