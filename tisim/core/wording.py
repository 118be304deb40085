"""Numbers and their units as text."""

import math

BLANK = "\N{EN DASH}"
"""Stands for an empty value."""


def with_unit(number: str, unit: str) -> str:
    return f"{number}{'' if unit in ('', '%') else ' '}{unit}"


def axis_label(name: str, unit: str) -> str:
    return name[0].upper() + name[1:] + (f" ({unit})" if unit else "")


def significant(value: float, digits: int = 3) -> str:
    """`digits` significant digits, in plain notation wherever that is short. Whole digits are all kept."""
    if math.isnan(value):
        return BLANK
    if 10**digits - 0.5 <= abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value:z.{digits}g}"
