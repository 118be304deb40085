"""What a column's heading says, for traces and link logs alike."""

import re
from functools import lru_cache

from tisim.clock import MILLISECOND, SECOND
from tisim.core.units import TIME_SPELLINGS

_PREFIXES = {SECOND: [""], MILLISECOND: ["milli", "m"], 1000: ["micro", "u"], 1: ["nano", "n"]}
_UNITS = TIME_SPELLINGS | {"millis": MILLISECOND, "micros": 1000, "nanos": 1}
_UNITS |= {
    prefix + ending: scale
    for scale, prefixes in _PREFIXES.items()
    for prefix in prefixes
    for ending in ("sec", "secs", "second", "seconds")
}
_TSHARK_UNITS = {"frame_time_epoch": SECOND, "frame_time_relative": SECOND}
_TSHARK_UNITS |= {"icmp_resptime": MILLISECOND, "icmpv6_resptime": MILLISECOND}
_WORD_BREAK = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{3})(?=[mun]s$)")
_EPOCH_SECONDS = (946_684_800, 4_102_444_800)
"""The years 2000 to 2100."""


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation: "Delay (ms)" becomes "delay_ms"."""
    return re.sub(r"[\W_]+", "_", re.sub("[\u00b5\u03bc]", "u", name.lower())).strip("_")


def stem_and_unit(name: str) -> tuple[str, int | None]:
    """A plain name less the unit of time at its end, and that unit in nanoseconds."""
    words = plain_name(_WORD_BREAK.sub("_", name))
    stem, _, unit = words.rpartition("_")
    if unit not in _UNITS:
        return words, _TSHARK_UNITS.get(words)
    stem = stem.removesuffix(f"_{unit}")  # A row of units may repeat the one in the name.
    return stem.removesuffix("_in"), _UNITS[unit]


def epoch_unit(stamp: float) -> int | None:
    """The one unit, in nanoseconds, in which a timestamp is a date of this century."""
    low, high = _EPOCH_SECONDS
    return next((unit for unit in _PREFIXES if low <= stamp * unit / SECOND < high), None)
