"""Choosing one of the flows in a file by `replay_flow`."""

import re
from collections.abc import Iterable, Mapping

from tisim.core.errors import InputError

_MOST_LISTED = 8


def matching(names: Iterable[str], wanted: str | None) -> list[str]:
    """The name that is `wanted`, or else those that hold each of its words."""
    names = list(names)
    if wanted in names:
        return [wanted]
    words = [re.compile(rf"(?<!\w){re.escape(word)}(?!\w)") for word in (wanted or "").split()]
    return [name for name in names if all(word.search(name) for word in words)]


def choose_flow(packets: Mapping[str, int], wanted: str | None) -> tuple[str, ...]:
    """All the flows, starting with the chosen one. `packets` counts those of each."""
    found = matching(packets, wanted)
    if not found:
        raise InputError(f"no flow matches replay_flow={wanted}; the flows are {listed(packets)}")
    if len(found) > 1:
        choices = listed({name: packets[name] for name in found})
        raise InputError(f"it holds several flows; set replay_flow to one, or to a part of it: {choices}")
    return (found[0], *(name for name in packets if name != found[0]))


def listed(packets: Mapping[str, int]) -> str:
    names = sorted(packets, key=lambda name: -packets[name])
    shown = [f"{name} ({packets[name]:,} packets)" for name in names[:_MOST_LISTED]]
    if len(names) > _MOST_LISTED:
        shown.append(f"and {len(names) - _MOST_LISTED:,} more")
    return ", ".join(shown)
