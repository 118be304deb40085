"""The fastest way through a long table: a kernel for blocks of plainly written numbers and a few words.

It is faster than Arrow's parser or pandas', and rounds as they do. It declines any block that
it is not sure of.
"""

import sys
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
from numba import njit, uint64
from numba.core.cgutils import false_bit
from numba.extending import intrinsic

from tisim.core.jit import exact
from tisim.formats.regular import ROUNDED_ABOVE, Origins

_inlined = njit(forceinline=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]
"""With `_nrt`, each call would count references to the text, which doubles the time."""
_U = np.uint64
"""Unsigned indices spare numba its check for negative ones."""
_NEWLINE, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _E = b'\n "+-0e'
_HASH, _PERCENT, _SLASH = b"#%/"
_PADDING = "\n" * 9
_BYTES = 0x0101010101010101
_MAX_DIGITS, _MAX_EXPONENT, _NO_NUMBER = 19, 250, 1000
_EXACT_TENS = 22
_MOST_WORDS = 16
_WORDS = -2
"""In place of a column's decimals."""
_TENS = np.array([10**n for n in range(_MAX_DIGITS + 1)], _U)


def _two_floats(power: Fraction) -> tuple[float, float]:
    return float(power), float(power - Fraction(float(power)))


_POWERS = np.array([_two_floats(Fraction(10) ** n) for n in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1)])


def read_plain(
    text: str, separator: str, width: int, decimal_mark: str, origins: Origins, blanks: Sequence[str]
) -> dict[int, Any] | None:
    """Floats less their origin, or coded words, by column. None if declined."""
    slots = np.full(width, -1)
    slots[list(origins)] = range(len(origins))
    decimals = [_decimals(origin) for origin in origins.values()]
    starts = [x.scaleb(n) if x and n >= 0 else 0 for x, n in zip(origins.values(), decimals, strict=True)]
    in_range = all(-ROUNDED_ABOVE < origin < 10**_MAX_DIGITS for origin in origins.values() if origin)
    if not in_range or any(start % 1 for start in starts):
        return None
    content = (text + _PADDING).encode()
    codes = np.frombuffer(content, np.uint8)
    values = np.empty((len(origins), len(content) // max(width, 2)))  # No row is shorter.
    marks = (ord(separator), ord(decimal_mark))
    spans = np.zeros((_MOST_WORDS, 2), _U)
    whole_starts = np.array(list(map(int, starts)), _U)
    rows = _parse(codes, marks, slots, "" in blanks, np.array(decimals), whole_starts, spans, values)
    if rows < 0:
        return None
    words = [content[start:end].decode().strip() for start, end in spans.tolist() if end]
    block: dict[int, Any] = {}
    for (column, origin), found in zip(origins.items(), values[:, :rows], strict=True):
        if origin is None:
            block[column] = _coded(found, words, blanks)
        else:
            block[column] = found - float(origin) if 0 < abs(origin) < ROUNDED_ABOVE else found
    return block


def _decimals(origin: Decimal | None) -> int:
    """How many a stamp from this origin can have within 64 bits; -1 for a column that is read as floats."""
    if origin is None:
        return _WORDS
    return _MAX_DIGITS - 1 - origin.adjusted() if origin >= ROUNDED_ABOVE else -1


def _coded(codes: np.ndarray, words: list[str], blanks: Sequence[str]) -> pa.Array:
    known = pa.array([None if word in blanks else word for word in words], pa.string())
    return known.take(pa.array(codes.astype(np.int8)))


@exact
def _parse(
    text: np.ndarray,
    marks: tuple[int, int],
    slots: np.ndarray,
    empty_cells: bool,
    decimals: np.ndarray,
    starts: np.ndarray,
    spans: np.ndarray,
    values: np.ndarray,
) -> int:
    """Fill `values` and return the number of rows, or -1. `slots` has each column's place there, or -1.

    A slot with `decimals` of 0 or more holds epoch stamps, which are counted from its start in whole numbers.
    One of `_WORDS` gets each word's place in `spans`, which say where in the text it first stood.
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
                at = _after_word(text, at, separator)
            elif decimals[slot] == _WORDS:
                start, at = at, _after_word(text, at, separator)
                code = _code(text, start, at, spans)
                if code < 0:
                    return -1
                values[slot, row] = code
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
def _after_word(text: np.ndarray, at: np.uint64, separator: int) -> np.uint64:
    while text[at] != separator and text[at] >= _SPACE and text[at] != _QUOTE:
        at += _U(1)
    return at


@_inlined
def _code(text: np.ndarray, start: np.uint64, end: np.uint64, spans: np.ndarray) -> int:
    """The word's place in `spans`, to which it is added if it is new. -1 if they are full."""
    length = end - start
    for code in range(len(spans)):
        if spans[code, 1] == 0:
            spans[code, 0], spans[code, 1] = start, end
            return code
        if spans[code, 1] - spans[code, 0] == length:
            alike = _U(0)
            while alike < length and text[start + alike] == text[spans[code, 0] + alike]:
                alike += _U(1)
            if alike == length:
                return code
    return -1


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
    if digits < _U(2**53) and -_EXACT_TENS <= exponent < 0:  # Both are exact, so only the quotient rounds.
        return high / _POWERS[_MAX_EXPONENT - exponent, 0]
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
