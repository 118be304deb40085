"""Swept keys as axes: their names in words, their units, and their values in order."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError
from tisim.core.units import parse_bit_rate, parse_duration, parse_probability
from tisim.core.wording import axis_label, with_unit

SEEDS = ("seed", "trace_seed")
"""Swept keys whose values are pooled, and never compared."""

NAMED = ("trace", "scenario", "predictor")
"""Keys whose values are names."""

UNPAIRED_FOLDERS = "compare: folders of different clips have no runs to pair"

_WORDS = {
    "_target_": "link class",
    "delay": "one-way delay",
    "loss": "loss rate",
    "burst": "mean burst",
    "outage.duration": "outage length",
    "outage.every": "outage spacing",
    "duration": "trace length",
    "shared.users": "users",
    "threshold": "sender's threshold",
    "predictive": "predictive sending",
}
_UNITS_BY_ENDING = {
    "burst": "packets",
    "queue": "packets",
    "packet_size": "B",
    "update_interval": "ticks",
    "stiffness": "N/m",
    "damping": "N s/m",
    "mass": "kg",
    "force_limit": "N",
    "_hz": "Hz",
}
_PROBABILITIES = ("loss", "duplicate", "reorder", "deadband", "weber", "floor")


@dataclass(frozen=True)
class Key:
    name: str
    values: tuple[str, ...]
    """As typed; in rising order if they are numbers."""
    numbers: tuple[float, ...] = ()
    """The values in `unit`; empty for a categorical key."""
    unit: str = ""

    @classmethod
    def of(cls, name: str, values: Iterable[str]) -> "Key":
        typed = list(dict.fromkeys(values))
        unit, numbers = ("", []) if name in NAMED else _as_numbers(name, typed)
        if not numbers:
            return cls(name, tuple(typed))
        order = np.argsort(numbers, kind="stable")
        return cls(name, tuple(typed[i] for i in order), tuple(numbers[i] for i in order), unit)

    @property
    def words(self) -> str:
        """Such as "outage length" for scenario.link.outage.duration."""
        path = self.name
        for prefix in ("scenario.", "link.", "transport.", "loop.", "predictor."):
            path = path.removeprefix(prefix)
        direction, _, rest = path.partition(".")
        if direction in ("forward", "backward"):
            return f"{direction} {Key(rest, ()).words}"
        return _WORDS.get(path, path.removesuffix("_hz").replace(".", " ").replace("_", " "))

    @property
    def label(self) -> str:
        return axis_label(self.words, self.unit)

    @cached_property
    def ticks(self) -> dict[str, str]:
        """Per value, how an axis that carries the unit shows it."""
        shown = [f"{number:g}" for number in self.numbers] or self.values
        return dict(zip(self.values, shown, strict=True))

    def quantity(self, value: str) -> str:
        """A value with its unit."""
        return with_unit(self.ticks[value], self.unit)

    @property
    def plain(self) -> dict[str, float] | dict[str, str]:
        """Per value, its number in ms, in % or in Mbit/s; or its text, if the key is categorical."""
        scale = SECOND / MILLISECOND if self.unit == "s" else 1
        numbers = [float(f"{scale * number:.12g}") for number in self.numbers]
        return dict(zip(self.values, numbers, strict=True)) if numbers else self.ticks

    def phrase(self, value: str) -> str:
        """Such as "loss rate 1%"."""
        return f"{self.words} {self.quantity(value)}"

    def find(self, text: str) -> str | None:
        """The value that `text` stands for, which may be written in another unit, as 0.05s is for 50ms."""
        if text in self.values:
            return text
        pairs = (Key.of(self.name, [value, text]) for value in self.values)
        return next((pair.values[0] for pair in pairs if len(set(pair.numbers)) == 1), None)

    @cached_property
    def positions(self) -> np.ndarray:
        """Where the values lie on an axis from 0 to 1: linear or logarithmic, or evenly if both crowd."""
        even = np.linspace(0, 1, len(self.values))
        numbers = np.array(self.numbers)
        if len(set(self.numbers)) < 2:
            return even
        scales = [numbers, np.log(numbers)] if numbers[0] > 0 else [numbers]
        best = max(((scale - scale[0]) / np.ptp(scale) for scale in scales), key=lambda at: np.diff(at).min())
        return best if np.diff(best).min() * len(best) > 0.3 else even


def as_typed(value: Any) -> Any:
    """A number, a boolean or None as it would be typed in a command."""
    value = value.item() if isinstance(value, np.generic) else value
    return json.dumps(value) if isinstance(value, int | float | None) else value


def comparison(swept: Mapping[str, Sequence[str]], compare: str | None, reference: Any) -> tuple[Key, str]:
    """The compared key, and the value that the others are paired against: hold, or else the first.

    `swept` has the values of each swept key as typed, and under "predictor" the predictors' names.
    """
    name = compare or "predictor"
    if name in SEEDS:
        raise InputError(f"compare: the values of {name} are pooled, so they cannot be compared")
    if name not in swept:
        comparable = ", ".join(each for each in swept if each not in SEEDS)
        raise InputError(f"compare: '{name}' was not swept; choose from {comparable}")
    key = Key.of(name, swept[name])
    if reference is None:
        return key, "hold" if "hold" in key.values else swept[name][0]
    text = str(as_typed(reference))
    if (found := key.find(text)) is None:
        kind = "the predictors" if name == "predictor" else f"the values of {name}:"
        raise InputError(f"reference: '{text}' is not one of {kind} {', '.join(key.values)}")
    return key, found


def _as_numbers(name: str, values: list[str]) -> tuple[str, list[float]]:
    """The unit and the values in it; no values if they are not all numbers of one kind."""
    if name.endswith(_PROBABILITIES) or any(value.endswith("%") for value in values):
        return "%", [100 * share for share in _parsed(parse_probability, values)]
    if plain := _parsed(float, values):
        unit = next((unit for ending, unit in _UNITS_BY_ENDING.items() if name.endswith(ending)), "")
        return unit, plain if np.isfinite(plain).all() else []
    if times := _parsed(parse_duration, values):
        unit, scale = ("s", SECOND) if all(time >= SECOND for time in times if time) else ("ms", MILLISECOND)
        return unit, [time / scale for time in times]
    return "Mbit/s", [rate / 1e6 for rate in _parsed(parse_bit_rate, values)]


def _parsed(parse: Callable[[str], float], values: list[str]) -> list[float]:
    try:
        return [parse(value) for value in values]
    except ValueError:
        return []
