"""The fastest way through a long table: a kernel for blocks that hold nothing but plainly written numbers.

It is faster than Arrow's parser or pandas', and rounds as they do. It declines any block that
it is not sure of.
"""

import sys
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numba import njit, uint64
from numba.core.cgutils import false_bit
from numba.extending import intrinsic

from tisim.core.jit import exact
from tisim.formats.regular import ROUNDED_ABOVE

_inlined = njit(forceinline=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]
"""With `_nrt`, each call would count references to the text, which doubles the time."""
_U = np.uint64
"""Unsigned indices spare numba its check for negative ones."""
_NEWLINE, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _E = b'\n "+-0e'
_HASH, _PERCENT, _SLASH = b"#%/"
_PADDING = "\n" * 9
_BYTES = 0x0101010101010101
_MAX_DIGITS, _MAX_EXPONENT, _NO_NUMBER = 19, 250, 1000
_TENS = np.array([10**n for n in range(_MAX_DIGITS + 1)], _U)


def _two_floats(power: Fraction) -> tuple[float, float]:
    return float(power), float(power - Fraction(float(power)))


_POWERS = np.array([_two_floats(Fraction(10) ** n) for n in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1)])


def read_plain(
    text: str,
    separator: str,
    width: int,
    decimal_mark: str,
    origins: Mapping[int, Decimal],
    empty_cells: bool,
) -> dict[int, np.ndarray] | None:
    """Each column less its origin, with NaN for an empty cell if those are allowed. None if declined."""
    slots = np.full(width, -1)
    slots[list(origins)] = range(len(origins))
    decimals = np.array(
        [_MAX_DIGITS - 1 - x.adjusted() if x >= ROUNDED_ABOVE else -1 for x in origins.values()]
    )
    starts = [x.scaleb(int(n)) if n >= 0 else 0 for x, n in zip(origins.values(), decimals, strict=True)]
    if any(start % 1 for start in starts) or not all(
        -ROUNDED_ABOVE < x < 10**_MAX_DIGITS for x in origins.values()
    ):
        return None
    content = np.frombuffer((text + _PADDING).encode(), np.uint8)
    values = np.empty((len(origins), np.count_nonzero(content == _NEWLINE)))
    marks = (ord(separator), ord(decimal_mark))
    rows = _parse(content, marks, slots, empty_cells, decimals, np.array(list(map(int, starts)), _U), values)
    if rows < 0:
        return None
    for column, origin in zip(values, origins.values(), strict=True):
        if 0 < abs(origin) < ROUNDED_ABOVE:
            column[:rows] -= float(origin)
    return dict(zip(origins, values[:, :rows], strict=True))


@exact
def _parse(
    text: np.ndarray,
    marks: tuple[int, int],
    slots: np.ndarray,
    empty_cells: bool,
    decimals: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
) -> int:
    """Fill `values` and return the number of rows, or -1. `slots` has each column's place there, or -1.

    A slot with `decimals` of 0 or more holds epoch stamps, which are counted from its start in whole numbers.
    """
    separator, decimal_mark = marks
    at, row = _U(0), 0
    while at < _U(len(text)):
        at = _after_spaces(text, at)
        first = text[at]
        if first == _NEWLINE:
            at += _U(1)
            continue
        if first < _SPACE or first in (separator, _HASH, _PERCENT, _SLASH):
            return -1
        for column in range(len(slots)):
            slot = slots[column]
            ending = _NEWLINE if column == len(slots) - 1 else separator
            at = _after_spaces(text, at)
            if slot < 0:
                while text[at] != separator and text[at] >= _SPACE and text[at] != _QUOTE:
                    at += _U(1)
            elif text[at] == ending and empty_cells:
                values[slot, row] = np.nan
            else:
                negative = text[at] == _MINUS
                at, digits, exponent = _decimal(text, at + _U(negative), decimal_mark)
                if decimals[slot] < 0:
                    value = _nearest(digits, exponent) * (1 - 2 * negative)
                else:
                    value = np.nan if negative else _since(digits, exponent, starts[slot], decimals[slot])
                if np.isnan(value):
                    return -1
                values[slot, row] = value
            if text[at] != ending:
                return -1
            at += _U(1)
        row += 1
    return row


@_inlined
def _after_spaces(text: np.ndarray, at: np.uint64) -> np.uint64:
    while text[at] == _SPACE:
        at += _U(1)
    return at


@_inlined
def _decimal(text: np.ndarray, start: np.uint64, mark: int) -> tuple[np.uint64, np.uint64, int]:
    """Where a number ends, its digits, and its power of ten, which is out of range if it is no number."""
    at, digits, exponent = start, _U(0), 0
    while _U(text[at]) - _U(_ZERO) < _U(10) and digits < _TENS[_MAX_DIGITS - 1]:
        digits = digits * _U(10) + _U(text[at]) - _U(_ZERO)
        at += _U(1)
    if at == start:
        return at, digits, _NO_NUMBER
    if text[at] == mark:
        start = at + _U(1)
        at, digits = _digits(text, start, digits)
        exponent = -int(np.int64(at - start))
    if text[at] | 32 == _E:
        sign = text[at + _U(1)]
        start = at + _U(2 if sign in (_PLUS, _MINUS) else 1)
        at, power = _digits(text, start, _U(0))
        if at == start or power > _U(_MAX_EXPONENT):
            return at, digits, _NO_NUMBER
        exponent += int(np.int64(power)) * (-1 if sign == _MINUS else 1)
    return at, digits, exponent


@_inlined
def _since(digits: np.uint64, exponent: int, start: np.uint64, decimals: int) -> float:
    shift = decimals + exponent
    if not 0 <= shift <= _MAX_DIGITS or digits >= _TENS[_MAX_DIGITS - shift]:
        return np.nan
    stamp = digits * _TENS[shift]
    span = float(stamp - start) if stamp >= start else -float(start - stamp)
    return span / float(_TENS[decimals])


@_inlined
def _digits(text: np.ndarray, at: np.uint64, value: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Append digits to `value`, up to eight at a time, as the bytes of a word. It stops short of overflow."""
    count = _U(8)
    while count == _U(8):
        word = _eight_bytes(text, at) ^ _U(_ZERO * _BYTES)  # type: ignore[call-arg]
        others = (word + _U(0x76 * _BYTES) | word) & _U(0x80 * _BYTES)  # A bit in each byte that is no digit
        count = _trailing_zeros(others) >> _U(3)
        if not count or value >= _TENS[_U(_MAX_DIGITS) - count]:
            break
        word <<= _U(64) - _U(8) * count
        word = (word * _U(10) + (word >> _U(8))) & _U(0x00FF00FF00FF00FF)
        word = (word * _U(100) + (word >> _U(16))) & _U(0x0000FFFF0000FFFF)
        word = (word * _U(10_000) + (word >> _U(32))) & _U(0xFFFFFFFF)
        value = value * _TENS[count] + word
        at += count
    return at, value


@intrinsic
def _eight_bytes(_typing: Any, text: Any, at: Any) -> Any:
    """In one load, the first of them lowest. The text's padding keeps it within bounds."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start = builder.gep(context.make_array(text)(context, builder, arguments[0]).data, [arguments[1]])
        word = builder.load(builder.bitcast(start, context.get_value_type(uint64).as_pointer()), align=1)
        return word if sys.byteorder == "little" else builder.bswap(word)

    return uint64(text, at), build


@intrinsic
def _trailing_zeros(_typing: Any, word: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], false_bit)

    return uint64(word), build


@_inlined
def _nearest(digits: np.uint64, exponent: int) -> float:
    """The float nearest to digits * 10^exponent, or NaN if twice a float's precision cannot tell which."""
    high = float(digits)
    if exponent == 0:
        return high
    if abs(exponent) > _MAX_EXPONENT:
        return np.nan
    low = float(np.int64(digits - _U(high)))
    power_high, power_low = _POWERS[exponent + _MAX_EXPONENT, 0], _POWERS[exponent + _MAX_EXPONENT, 1]
    product = high * power_high
    rest = _rounding_error(high, power_high, product) + (high * power_low + low * power_high)
    doubt = product * 2.0**-95
    return product + rest if product + (rest - doubt) == product + (rest + doubt) else np.nan


@_inlined
def _rounding_error(a: float, b: float, product: float) -> float:
    """a * b - product, exactly, by Dekker's splitting of each factor into halves."""
    a_scaled, b_scaled = a * (2**27 + 1), b * (2**27 + 1)
    a_high, b_high = a_scaled - (a_scaled - a), b_scaled - (b_scaled - b)
    a_low, b_low = a - a_high, b - b_high
    return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
