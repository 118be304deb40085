"""A scenario: a deadline, a link in each direction, and how the senders use them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tisim.errors import InputError
from tisim.network.errors import InvalidCombination
from tisim.network.keys import LinkKeys, ScenarioKeys, TransportKeys, scenario_keys
from tisim.network.layers import Keys, merge_direction, section, without
from tisim.network.link import Link, build_link, refuse_idle
from tisim.network.measurement import Measurement
from tisim.network.sources import flatten, nest, parse_overrides, read_scenario, scenario_names
from tisim.settings import Settings
from tisim.units import parse_duration

__all__ = [
    "InvalidCombination",
    "Scenario",
    "load_scenario",
    "parse_scenario",
    "scenario_keys",
    "scenario_names",
]

DIRECTIONS = ("forward", "backward")
DEFAULT_DEADLINE = "1ms"
DEFAULT_RETRIES = 3


@dataclass(frozen=True)
class TransportOptions:
    """Times are in nanoseconds, and 0 turns an option off."""

    retransmit: int = 0
    retries: int = 0
    redundancy: int = 1
    spacing: int = 0
    deadband: float = 0.0


@dataclass(frozen=True, eq=False)
class Scenario:
    """It holds any measurement that it replays, so it no longer depends on a file."""

    name: str
    deadline: int
    """Nanoseconds from sampling to rendering."""
    forward: Link
    """From the human to the robot."""
    backward: Link
    transport: TransportOptions
    keys: Keys
    """The dotted keys in force, with those of `link` written out for each direction."""
    notes: tuple[str, ...]
    """What a reader of the results should know about the links."""
    digests: dict[str, str]
    """The SHA-256 of each measured file."""

    def resolved(self) -> dict[str, Any]:
        """The keys in force, with their units, fit for JSON. `parse_scenario` reads them back."""
        return nest(self.keys)


def _validate(values: Mapping[str, Any], folder: Path) -> Keys:
    """The dotted keys that are set, in their standard spelling. Measured files are relative to `folder`."""
    keys = flatten(ScenarioKeys.parse(values, "scenario").model_dump(mode="json", exclude_none=True))
    return {
        key: str(folder / os.path.expanduser(value)) if key.endswith(".replay") else value  # noqa: PTH111
        for key, value in keys.items()
    }


def _numbers(model: type[Settings], keys: Keys) -> Keys:
    return flatten(model.parse(nest(keys)).model_dump(exclude_none=True))


def _transport(keys: Keys, links: Sequence[Link]) -> TransportOptions:
    refuse_idle(keys, {"retries": "retransmit", "spacing": "redundancy"}, "scenario.transport")
    options = TransportOptions(**{"retries": DEFAULT_RETRIES if "retransmit" in keys else 0} | keys)
    sends_later = options.retries or (options.spacing and options.redundancy > 1)
    if options.deadband and sends_later and any(link.has_bottleneck for link in links):
        raise InvalidCombination(
            "scenario.transport.deadband cannot be combined with retransmit or spacing at a limited rate"
        )
    return options


def _read(keys: Keys, files: dict[tuple[Any, ...], Measurement], where: str) -> Measurement:
    """The file that `replay` names, which is read once however many directions use it."""
    from tisim.network.replay import read_measurement

    request = (Path(keys["replay"]), keys.get("replay_interval"), keys.get("clock_offset", 0))
    try:
        return files.get(request) or files.setdefault(request, read_measurement(*request))
    except InputError as error:
        raise InputError(f"{where}.replay: {error}") from None


def _build(name: str, file: Keys, typed: Keys, unset: list[str]) -> Scenario:
    merged = {direction: merge_direction(file, typed, unset, direction) for direction in DIRECTIONS}
    alike = merged["forward"].keys == merged["backward"].keys
    in_force = without(without(file, unset) | typed, ["link", *DIRECTIONS])
    files: dict[tuple[Any, ...], Measurement] = {}
    links, notes = [], []
    for direction, (texts, shared_outages, replaced) in merged.items():
        where, keys = f"scenario.{'link' if alike else direction}", _numbers(LinkKeys, texts)
        measured = getattr(_read(keys, files, where), direction) if "replay" in keys else None
        links.append(build_link(keys, measured, shared_outages, where))
        notes += links[-1].notes()
        if replaced:
            notes.append(f"The overrides replace these keys of scenario {name}: {', '.join(replaced)}.")
        in_force |= {f"{direction}.{key}": value for key, value in texts.items()}
    if all(link.recurring and link.recurring.shared for link in links):
        in_force["link.outage.every"] = in_force.pop("forward.outage.every")
        del in_force["backward.outage.every"]
    return Scenario(
        name=name,
        deadline=parse_duration(in_force.setdefault("deadline", DEFAULT_DEADLINE)),
        forward=links[0],
        backward=links[1],
        transport=_transport(_numbers(TransportKeys, section(in_force, "transport")), links),
        keys=in_force,
        notes=tuple(dict.fromkeys([*(note for read in files.values() for note in read.notes), *notes])),
        digests={str(path): read.digest for (path, *_), read in files.items()},
    )


def parse_scenario(mapping: Mapping[str, Any], name: str) -> Scenario:
    """A scenario from nested keys, as a YAML file would hold them. None leaves a key unset."""
    return _build(name, _validate(mapping, Path()), {}, [])


def load_scenario(name_or_path: str | Path = "outage", overrides: Sequence[str] = ()) -> Scenario:
    """A built-in scenario or a YAML file, changed by overrides such as "link.delay=5ms"."""
    name, content, folder = read_scenario(name_or_path)
    try:
        file = _validate(nest(flatten(content)), folder)
    except InputError as error:
        raise InputError(f"{name_or_path}: {str(error).removeprefix('scenario.')}") from None
    typed = parse_overrides(overrides)
    unset = [key for key, value in typed.items() if value is None]
    return _build(name, file, _validate(nest(typed), Path()), unset)
