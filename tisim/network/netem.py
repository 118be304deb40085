"""tc-netem argument strings, with the grammar and defaults of iproute2."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from tisim.core.errors import InputError
from tisim.core.units import parse_bit_rate, parse_duration, parse_probability, parse_quantity
from tisim.network.loss import FourState, GilbertElliott
from tisim.network.tc import is_printed, netem_arguments

DEFAULT_LIMIT = 1000
MAX_QUEUE = 10_000_000

_PREFIXES = {"": 1} | {
    prefix + binary: base ** (power + 1)
    for power, prefix in enumerate("kmgt")
    for binary, base in (("", 1000), ("i", 1024))
}
# To tc, "bps" is bytes a second, and a bare number is bits a second.
_RATE_UNITS = {"": 1} | {
    prefix + unit: scale * bits
    for prefix, scale in _PREFIXES.items()
    for unit, bits in (("bit", 1), ("bps", 8))
}
_OPTION = re.compile(r"(loss\s+(?:random|gemodel|state)\b|distribution\s+\S+|\S+)((?:\s+[-+.\d]\S*)*)")
_SYNONYMS = {"latency": "delay", "drop": "loss"}


def _percent(text: str) -> float:
    """tc reads a bare number as a percentage."""
    return parse_probability(text.removesuffix("%") + "%")


def _refuse_correlation(correlation: str, instead: str) -> None:
    if _percent(correlation):
        raise InputError(f"netem's correlation ({correlation}) distorts the figures before it; {instead}")


def _delay(time: str, jitter: str = "0", correlation: str = "0") -> dict[str, Any]:
    _refuse_correlation(correlation, "leave it out and set the key correlation")
    return {"delay": parse_duration(time), "jitter": parse_duration(jitter)}


def _chance(key: str, instead: str, chance: str, correlation: str = "0") -> dict[str, Any]:
    _refuse_correlation(correlation, instead)
    return {key: _percent(chance)}


def _gemodel(*values: str) -> dict[str, Any]:
    p, *rest = map(_percent, values)
    return {"loss": GilbertElliott(p, *(rest or [1 - p]))}


def _state(*values: str) -> dict[str, Any]:
    p13, *rest = map(_percent, values)
    p31, p32, p23, p14 = rest + [1 - p13, 0, 1, 0][len(rest) :]
    if max(p13 + p14, p31 + p32) > 1 + 1e-12:
        raise InputError("the chances of leaving a state add up to more than 100%")
    return {"loss": FourState(p13, p31, p32, p23, p14)}


def _rate(rate: str, *overheads: str) -> dict[str, Any]:
    if any(overhead != "0" for overhead in overheads):
        raise InputError("packet overhead and cell size are not modelled; include them in packet_size")
    bits: Decimal = parse_quantity(rate, _RATE_UNITS, "a rate such as 10mbit")
    return {"rate": parse_bit_rate(f"{bits:f}bit/s")}


def _count(key: str, least: int, count: str) -> dict[str, Any]:
    if not (count.isdecimal() and least <= float(count) <= MAX_QUEUE):
        raise InputError(f"expected a number of packets from {least} to {MAX_QUEUE}, not {count}")
    return {key: int(count)}


_random_loss = partial(_chance, "loss", "leave it out and set the key burst")
_OPTIONS: dict[str, tuple[Callable[..., dict[str, Any]], int]] = {
    "delay": (_delay, 3),
    "loss": (_random_loss, 2),
    "loss random": (_random_loss, 2),
    "loss gemodel": (_gemodel, 4),
    "loss state": (_state, 5),
    "duplicate": (partial(_chance, "duplicate", "leave it out"), 2),
    "reorder": (partial(_chance, "reorder", "leave it out"), 2),
    "gap": (partial(_count, "gap", 0), 1),
    "limit": (partial(_count, "queue", 1), 1),
    "rate": (_rate, 4),
    "seed": (lambda seed: {}, 1),
}
"""Each option's reader, and the most values that it takes."""
_TABLES = {"uniform": "uniform"} | {name: f"netem {name}" for name in ("normal", "pareto", "paretonormal")}


def _read_option(name: str, values: list[str]) -> dict[str, Any]:
    if name.startswith("distribution"):
        table = name.removeprefix("distribution").strip()
        if table not in _TABLES or values:
            raise InputError(f"expected one of {', '.join(_TABLES)}")
        return {"distribution": _TABLES[table]}
    if name not in _OPTIONS:
        raise InputError(f"this option is not modelled; the options are distribution, {', '.join(_OPTIONS)}")
    read, most = _OPTIONS[name]
    if not 1 <= len(values) <= most:
        raise InputError(f"expected at most {most} value(s)" if values else "a value is missing")
    return read(*values)


def parse_netem(text: str) -> dict[str, Any]:
    """What the string sets, under the names of a link's own keys (and `gap`)."""
    arguments = netem_arguments(text)
    arguments = re.sub(r"\w+", lambda word: _SYNONYMS.get(word[0], word[0]), arguments)
    keys: dict[str, Any] = {}
    for words, values in _OPTION.findall(arguments):
        name = " ".join(words.split())
        try:
            found = _read_option(name, values.split())
            if found.keys() & keys.keys():
                raise InputError("this option is given twice")
        except InputError as error:
            raise InputError(f"'{name}{values}': {error}") from None
        keys |= found
    for option, needed in (("distribution", "jitter"), ("reorder", "delay"), ("gap", "reorder")):
        if keys.get(option) and not keys.get(needed):
            raise InputError(f"'{option}' needs a {needed} above 0")
    return {"distribution": "uniform"} | keys if "delay" in keys else keys


def netem_notes(text: str) -> list[str]:
    """What a reader of the results should know about the string."""
    words = netem_arguments(text).split()
    notes = []
    if is_printed(text) and "distribution" not in words:
        notes.append(
            "tc never prints netem's distribution, so any jitter is taken as uniform; "
            "if the link has another, add it to the string, as in 'distribution normal'."
        )
    if "seed" in words:
        notes.append("netem's seed is not used; tisim's own seed sets the draws.")
    return notes
