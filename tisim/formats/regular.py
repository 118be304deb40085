"""The fast way through a block of lines: Arrow's parser, which needs rows that are alike."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tisim.formats.cells import COMMENT

Origins = dict[int, Decimal | None]
"""The columns to read, each with what is taken off its numbers, or with None if it is read as words."""

_EXACT = pa.decimal128(30, 9)
"""For epoch timestamps, whose last digits a float would round."""
ROUNDED_ABOVE = 10**6
"""A float keeps the nanoseconds of fewer seconds than this."""


def read_regular(
    text: str, separator: str, width: int, decimal_mark: str, origins: Origins, blanks: Sequence[str]
) -> dict[int, Any] | None:
    """Floats or words by column, or None if the block must be read cell by cell."""
    types = {column: _type(origin, decimal_mark in text) for column, origin in origins.items()}
    for tidy in (_as_it_is, _tidied):
        lines = tidy(text, separator, width)
        if lines is None or _too_wide(lines, separator, width):
            continue
        try:
            table = _parse(lines, separator, types, decimal_mark, blanks)
        except (pa.ArrowInvalid, pa.ArrowKeyError):
            continue
        if '"' in lines and len(table) != lines.strip("\n").count("\n") + 1:  # A quote spans lines.
            continue
        if tidy is _tidied or not _has_empty_rows(table, lines, separator):
            return _columns(table, origins)
    return None


def _type(origin: Decimal | None, fractions: bool) -> pa.DataType:
    if origin is None:
        return pa.string()
    if abs(origin) < ROUNDED_ABOVE:
        return pa.float64()
    return _EXACT if fractions or origin % 1 or abs(origin) > 2**62 else pa.int64()


def _columns(table: pa.Table, origins: Origins) -> dict[int, Any] | None:
    """None if a number is not finite."""
    block = {}
    for (index, origin), chunks in zip(origins.items(), table.columns, strict=True):
        column = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        if origin is None:
            import pyarrow.compute as pc

            block[index] = pc.utf8_trim_whitespace(column)
            continue
        block[index] = _floats(column, origin)
        if np.count_nonzero(np.isfinite(block[index])) + column.null_count < len(column):
            return None
    return block


def _floats(column: pa.Array, origin: Decimal) -> np.ndarray:
    """Less `origin`, with NaN for nulls. Read from Arrow's buffers, since `to_numpy` would import pandas."""
    validity, data = column.buffers()
    if column.type == _EXACT:
        words = np.frombuffer(data, np.uint64, 2 * len(column)).reshape(-1, 2)
        origin_high, origin_low = divmod(int(origin.scaleb(_EXACT.scale)), 2**64)
        low = (words[:, 0] - np.uint64(origin_low)).view(np.int64)
        high = words[:, 1].view(np.int64) - origin_high - (words[:, 0] < origin_low) + (low < 0)
        values = (high * 2.0**64 + low) / 10**_EXACT.scale
    elif column.type == pa.int64():
        values = (np.frombuffer(data, np.int64, len(column)) - int(origin)).astype(float)
    else:
        values = np.frombuffer(data, float, len(column))
        values = values - float(origin) if origin else values
    if not column.null_count:
        return values
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), count=len(column), bitorder="little")
    return np.where(valid, values, np.nan)


def _parse(
    text: str, separator: str, types: Mapping[int, pa.DataType], decimal_mark: str, blanks: Sequence[str]
) -> pa.Table:
    content = text.encode()
    named = {f"f{column}": kind for column, kind in types.items()}
    return pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(
            autogenerate_column_names=True, use_threads=False, block_size=len(content) + 1
        ),
        pyarrow.csv.ParseOptions(delimiter=separator),
        pyarrow.csv.ConvertOptions(
            column_types=named,
            include_columns=list(named),
            null_values=blanks,
            strings_can_be_null=True,
            decimal_point=decimal_mark,
        ),
    )


def _as_it_is(text: str, separator: str, width: int) -> str | None:
    """None where Arrow would read a comment, or the spaces that align columns, as cells."""
    if any(mark in text for mark in "#%/") and re.search(rf'\n[ \t"]*{COMMENT}', "\n" + text):
        return None
    if separator == " " and any(gap in "\n" + text for gap in ("\t", "  ", "\n ")):
        return None
    return text


def _tidied(text: str, separator: str, width: int) -> str:
    """Without comments and empty rows, and with the short rows filled up."""
    lines = re.sub(rf'\n[ \t"]*{COMMENT}.*', "", "\n" + text).split("\n")
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    filler = separator + ' \t"'
    rows = (line.rstrip(separator) for line in lines if line.strip(filler))
    return "\n".join([row + separator * (width - 1 - row.count(separator)) for row in rows])


def _too_wide(text: str, separator: str, width: int) -> bool:
    """Arrow sees to it that the other rows are as wide as the first."""
    first = re.search(r".+", text)
    unquoted = re.sub(r'"[^"]*"', "q", first[0]) if first else ""
    return unquoted.rstrip(separator + " ").count(separator) >= width


def _has_empty_rows(table: pa.Table, text: str, separator: str) -> bool:
    if any(not column.null_count and column.type != pa.string() for column in table):
        return False
    return re.search(rf'\n[{separator} \t"]+\n', f"\n{text}\n") is not None
