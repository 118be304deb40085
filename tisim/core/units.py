"""Quantities as users write them: `5ms`, `1%`, `10Mbit/s`."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from tisim.clock import MILLISECOND, SECOND
from tisim.core.errors import InputError

TIME_UNITS = {"h": 3600 * SECOND, "min": 60 * SECOND, "s": SECOND, "ms": MILLISECOND, "us": 1000, "ns": 1}
MAX_DURATION = 1000 * TIME_UNITS["h"]
"""Far beyond any run, and small enough that sums of times stay within int64."""

TIME_SPELLINGS = TIME_UNITS | {"sec": SECOND, "msec": MILLISECOND, "usec": 1000, "μs": 1000}
_RATE_PREFIXES = {"g": 10**9, "m": 10**6, "k": 1000, "": 1}
_RATE_SPELLINGS = {
    prefix + unit: scale
    for prefix, scale in _RATE_PREFIXES.items()
    for unit in ("bit/s", "bit", "bps", "b/s")
}
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)\s*([^\d.,]*)")


def parse_quantity(value: object, units: Mapping[str, int | Decimal], example: str) -> Decimal:
    """A non-negative number times the scale of its unit, exactly. `units` has lower-case keys."""
    match = _QUANTITY.fullmatch(str(value).strip())
    if not match:
        hint = " (the decimal mark is a point)" if re.search(r"\d,\d", str(value)) else ""
        raise InputError(f"expected {example}, not {value!r}{hint}")
    number, unit = Decimal(match[1]), match[2].casefold()
    if number < 0:
        raise InputError(f"{value} is negative")
    if unit in units:
        return number * units[unit]
    if unit:
        raise InputError(f"unknown unit in {value!r}; expected {example}")
    if number:
        raise InputError(f"{value} has no unit; expected {example}")
    return number


def parse_duration(value: object) -> int:
    """Nanoseconds, from `5ms`, `250us`, `1.5s`, `2min` or 0."""
    duration = round(parse_quantity(value, TIME_SPELLINGS, "a time such as 5ms, 250us or 2s"))
    if duration > MAX_DURATION:
        raise InputError(f"{value} is longer than the limit of {format_duration(MAX_DURATION)}")
    return duration


def parse_probability(value: object) -> float:
    """A fraction, from `1%` or `0.01`. A bare 1 or more could be either, so it is refused."""
    share = parse_quantity(value, {"%": Decimal("0.01"), "": 1}, "a probability such as 1% or 0.01")
    if share >= 1 and "%" not in str(value):
        raise InputError(f"{value} is ambiguous; write a percentage such as 1% or a fraction below 1")
    if share > 1:
        raise InputError(f"{value} is more than 100%")
    return float(share)


def parse_rate(value: object) -> float:
    """Ticks a second, from `500Hz`, `1kHz` or a bare number."""
    return float(parse_quantity(value, {"": 1, "hz": 1, "khz": 1000}, "a sample rate such as 500Hz or 1kHz"))


def parse_frequency(value: object) -> float:
    """Hertz, from `3Hz` or a bare number."""
    return float(parse_quantity(value, {"hz": 1, "": 1}, "a frequency such as 3Hz"))


def parse_bit_rate(value: object) -> float:
    """Bits a second, from `10Mbit/s`, `64kbps` or `1Gbit`."""
    if re.search(r"B(ps|/s)", str(value)):
        raise InputError(f"{value} may mean bytes; give bits a second, as in 10Mbit/s")
    rate = parse_quantity(value, _RATE_SPELLINGS, "a bit rate such as 10Mbit/s or 64kbit/s")
    if not 1 <= rate <= 10**15:
        raise InputError(f"{value} is outside the range from 1bit/s to 1000000Gbit/s")
    return float(rate)


def _plain(number: float, scale: int | Decimal) -> str:
    return f"{(Decimal(str(number)) / scale).normalize():f}"


def format_duration(ns: int) -> str:
    """The text that `parse_duration` reads back exactly, such as `1.5ms`."""
    for unit in ("h", "min"):
        if ns > TIME_UNITS[unit] and ns % TIME_UNITS[unit] == 0:
            return f"{ns // TIME_UNITS[unit]}{unit}"
    unit = next((unit for unit in ("s", "ms", "us", "ns") if abs(ns) >= TIME_UNITS[unit]), "ms")
    return _plain(ns, TIME_UNITS[unit]) + unit


def format_probability(share: float) -> str:
    return _plain(share, Decimal("0.01")) + "%"


def format_bit_rate(rate: float) -> str:
    return _plain(rate, 1) + "bit/s"


# In JSON mode each type is written with its unit, so that stored settings can be read again.
Duration = Annotated[int, BeforeValidator(parse_duration), PlainSerializer(format_duration, when_used="json")]
Probability = Annotated[
    float, BeforeValidator(parse_probability), PlainSerializer(format_probability, when_used="json")
]
BitRate = Annotated[
    float, BeforeValidator(parse_bit_rate), PlainSerializer(format_bit_rate, when_used="json")
]
