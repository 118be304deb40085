"""A scenario: a deadline, a link in each direction, and how the senders use them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from tisim.clock import MILLISECOND, SECOND
from tisim.core.digests import Digests
from tisim.core.errors import InputError
from tisim.core.files import expand_home
from tisim.core.keys import Keys, dereferenced, flatten, has_references, nest, section, without
from tisim.core.settings import Settings
from tisim.core.targets import Target
from tisim.core.trace import Stream
from tisim.core.units import format_duration, parse_duration
from tisim.network.invalid import InvalidCombination
from tisim.network.measured.measurement import Capacity, Measurement, Probes
from tisim.network.measured.request import Replay
from tisim.network.model import LinkModel, build_link, idle_keys
from tisim.network.netem import netem_notes
from tisim.network.scenario.elements import element_keys, element_of, is_built_in, mark_options
from tisim.network.scenario.keys import LinkKeys, ScenarioKeys, SharedKeys, TransportKeys
from tisim.network.scenario.layers import DirectionKeys, link_keys, merge_direction
from tisim.network.scenario.options import Shared, TransportOptions, build_shared, build_transport
from tisim.network.scenario.sources import SCENARIOS, Overrides, override_keys, scenario_file

DIRECTIONS = ("forward", "backward")
DEFAULT_DEADLINE = "1ms"
_NETEM_KEYS = ("link.netem", "forward.netem", "backward.netem")

Files = dict[Replay, Measurement]


@dataclass(frozen=True, eq=False)
class Scenario:
    """It holds any measurement that it replays, so it no longer depends on a file."""

    name: str
    deadline: int
    """Nanoseconds from sampling to rendering."""
    forward: LinkModel
    """From the human to the robot."""
    backward: LinkModel
    transport: TransportOptions
    shared: Shared | None
    keys: Keys
    """The dotted keys in force. What the two directions have in common is under `link`."""
    notes: tuple[str, ...]
    """What a reader of the results should know about the links."""
    digests: dict[str, str]
    """The SHA-256 of each measured file."""

    def link(self, stream: Stream) -> LinkModel:
        """The link that carries the samples of this sender."""
        return self.forward if stream == "human" else self.backward

    @property
    def elements(self) -> list[Target]:
        """The user's classes in its links."""
        return [link.element for link in (self.forward, self.backward) if link.element]

    @property
    def element_digests(self) -> Digests:
        """Of their code, and of the files that their options name."""
        return {
            f"{part} of link {element.name}": digest
            for element in self.elements
            for part, digest in element.digests().items()
        }

    def slack(self, stream: Stream) -> int:
        """The deadline less the link's mean delay: how long a packet may stay in a shared bottleneck."""
        return self.deadline - self.link(stream).delay

    def measured_span(self, rate: float) -> int | None:
        """The nanoseconds after which the longer of its measurements repeats; None if it replays none."""
        spans = []
        for measured in (self.forward.measured, self.backward.measured, self.shared and self.shared.capacity):
            if isinstance(measured, Probes):
                spans.append(round(len(measured.lost) * (measured.interval or SECOND / rate)))
            elif isinstance(measured, Capacity):
                spans.append(int(measured.slots[-1]))
        return max(spans, default=None)

    def resolved(self) -> dict[str, Any]:
        """The keys in force, with their units, fit for JSON. `parse_scenario` reads them back."""
        return nest(self.keys)


def _within(folder: Path, files: str | list[str]) -> str | list[str]:
    if isinstance(files, str):
        return str(folder / expand_home(files))
    return [str(folder / expand_home(file)) for file in files]


def _validate(given: Keys, below: Keys, folder: Path) -> Keys:
    """The `given` keys that are set, in their standard spelling. They override those `below`.

    Measured files are relative to `folder`.
    """
    of_classes = element_keys(given, below)
    built_in = nest({key: value for key, value in given.items() if key not in of_classes}, "scenario.")
    keys = flatten(ScenarioKeys.parse(built_in, "scenario").model_dump(mode="json"))
    keys |= {key: _within(folder, value) for key, value in keys.items() if value and key.endswith(".replay")}
    return {key: value for key, value in (keys | of_classes).items() if value is not None}


def _numbers(model: type[Settings], keys: Keys, where: str = "") -> Keys:
    return flatten(model.parse(nest(keys), where).model_dump(exclude_none=True))


def _shared(texts: Keys, transport: TransportOptions, files: Files) -> Shared | None:
    keys = _numbers(SharedKeys, texts) if texts else {}
    measured = _read(keys, files, "scenario.shared").forward if "replay" in keys else None
    return build_shared(keys, measured, transport)


def _copy_notes(transport: TransportOptions, links: Sequence[LinkModel]) -> list[str]:
    """Copies that leave within one probe of a measurement meet the same fate, and so gain nothing."""
    probes = [link.measured for link in links if isinstance(link.measured, Probes)]
    interval = max((each.interval or MILLISECOND for each in probes), default=0)
    if transport.redundancy == 1 or transport.spacing >= interval:
        return []
    return [
        "Copies that are sent within one probe of the measurement share its delay and loss, so redundancy "
        f"gains little or nothing. Set transport.spacing to {format_duration(interval)} or more."
    ]


def _read(keys: Keys, files: Files, where: str) -> Measurement:
    """The file that `replay` names, which is read once however many directions use it."""
    from tisim.network.measured.replay import read_measurement  # It loads Arrow, which few scenarios need.

    request = Replay.from_keys(keys)
    try:
        return files.get(request) or files.setdefault(request, read_measurement(request))
    except InputError as error:
        raise InputError(f"{where}.replay: {error}") from None


def _links(merged: dict[str, DirectionKeys], files: Files) -> list[LinkModel]:
    alike = merged["forward"].keys == merged["backward"].keys
    shared_outages = all(direction.shared_outages for direction in merged.values())
    links, used = [], set()
    idle: dict[str, str] = {}
    for direction, (texts, _, _) in merged.items():
        where = f"scenario.{'link' if alike else direction}"
        element = element_of(texts, where)
        keys = _numbers(
            LinkKeys, {key: text for key, text in texts.items() if not element or is_built_in(key)}, where
        )
        measured = getattr(_read(keys, files, where), direction) if "replay" in keys else None
        links.append(build_link(keys, measured, shared_outages, element, where))
        lacking = idle_keys(keys, measured)
        idle |= {key: f"{where}.{key} has no effect without {needed}" for key, needed in lacking.items()}
        used |= keys.keys() - lacking.keys()
    if complaints := [complaint for key, complaint in idle.items() if key not in used]:
        raise InvalidCombination(complaints[0])
    return links


def _build(name: str, file: Keys, typed: Keys, unset: list[str]) -> Scenario:
    merged = {direction: merge_direction(file, typed, unset, direction) for direction in DIRECTIONS}
    files: Files = {}
    links = _links(merged, files)
    in_force = _stacked(file, typed, unset)
    transport = build_transport(_numbers(TransportKeys, section(in_force, "transport")))
    shared = _shared(section(in_force, "shared"), transport, files)
    if replaced := dict.fromkeys(key for direction in merged.values() for key in direction.replaced):
        note = f"The overrides replace these keys of scenario {name}: {', '.join(replaced)}."
        in_force["notes"] = [*in_force.get("notes", ()), note]
    notes = [*in_force.get("notes", ()), *(note for read in files.values() for note in read.notes)]
    notes += [note for link in links for note in link.notes()]
    notes += [note for key, text in in_force.items() if key in _NETEM_KEYS for note in netem_notes(text)]
    notes += _copy_notes(transport, links)
    return Scenario(
        name=name,
        deadline=parse_duration(in_force.setdefault("deadline", DEFAULT_DEADLINE)),
        forward=links[0],
        backward=links[1],
        transport=transport,
        shared=shared,
        keys=in_force,
        notes=tuple(dict.fromkeys(notes)),
        digests={path: digest for read in files.values() for path, digest in read.digests.items()},
    )


def parse_scenario(mapping: Mapping[str, Any], name: str) -> Scenario:
    """A scenario from nested keys, as a YAML file would hold them. None leaves a key unset."""
    return _build(name, _validate(flatten(mapping), {}, Path()), {}, [])


@cache
def bare_scenario() -> Scenario:
    """The default of every key, for a pair or a receiver that is given no scenario."""
    return parse_scenario({}, "")


def load_scenario(name_or_path: str | Path | Scenario = "outage", overrides: Overrides = ()) -> Scenario:
    """A built-in scenario, a YAML file or another `Scenario`, changed by `overrides`.

    They are texts such as "link.delay=5ms", or a mapping such as {"link.delay": "5ms"}.
    """
    typed = override_keys(overrides)
    if isinstance(name_or_path, Scenario):
        name, file = name_or_path.name, name_or_path.keys
    else:
        path = scenario_file(name_or_path)
        name, file = SCENARIOS.label(path), file_keys(path, typed)
    typed = mark_options(typed, file)
    unset = _unset(typed)
    return _build(name, without(file, unset), _validate(typed, file, Path()), unset)


def file_keys(path: Path, typed: Keys) -> Keys:
    """The keys of a file. It changes those of its `defaults` just as overrides would.

    A reference such as `${scenario.link.delay}` sees the `typed` overrides.
    """
    layers = SCENARIOS.layers(path)
    keys: Keys = {}
    written: Keys = {}
    for layer in layers:
        with _blaming(layer.path):
            written |= flatten(layer.content)
    for layer in layers:
        with _blaming(layer.path):
            own = {
                key: _filled_in(key, value, written | typed) for key, value in flatten(layer.content).items()
            }
            own = mark_options(own, keys)
            unset, own = _unset(own), _validate(own, keys, layer.path.parent)
        keys = _stacked(without(keys, unset), own, unset) if keys else own
    return keys


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix('scenario.')}") from None


def _filled_in(key: str, value: Any, others: Keys) -> Any:
    if key == "notes" or not has_references(value):
        return value
    return dereferenced({"scenario": nest(without(others, ["notes"]) | {key: value})}, f"scenario.{key}")


def _unset(keys: Keys) -> list[str]:
    return [key for key, value in keys.items() if value is None]


def _stacked(lower: Keys, upper: Keys, unset: list[str]) -> Keys:
    directions = (merge_direction(lower, upper, unset, direction) for direction in DIRECTIONS)
    return without(lower | upper, ["link", *DIRECTIONS]) | link_keys(*directions)


def as_scenario(source: Scenario | str | PathLike[str]) -> Scenario:
    """A scenario as it is, or from its name or file."""
    if isinstance(source, str | PathLike):
        return load_scenario(fspath(source))
    if not isinstance(source, Scenario):
        raise InputError(f"scenario: expected a name, a file or what load_scenario returns, not {source!r}")
    return source
