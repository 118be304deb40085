"""How a trace was read, as plain data."""

from dataclasses import dataclass, field

from tisim.core.trace import Trace


@dataclass(frozen=True)
class Description:
    trace: Trace
    """With its rate, axes, absent channels, holes and notes."""
    kind: str
    """Of the file, such as "text in utf-8"."""
    rows: int
    """In the file. The trace may have more samples, or fewer."""
    columns: dict[str, str] = field(default_factory=dict)
    """From our names to the file's, with the time first."""
    unused: tuple[str, ...] = ()
    """The file's other columns."""
    advice: dict[str, str] = field(default_factory=dict)
    """The keys to try if the reading is wrong, each with when it helps."""


def trace_advice(trace: Trace) -> dict[str, str]:
    """The keys that may help with any recording."""
    advice = {f"read.rate={trace.rate:g}Hz": "with another rate, if this one is wrong"}
    if len(trace.holes):
        longest = (trace.holes[:, 1] - trace.holes[:, 0]).max() + 2
        advice[f"read.max_gap={1000 * longest / trace.rate:.6g}ms"] = "if the gaps between rows are no holes"
    if len(trace.axes) == 6 and len(trace.groups) == 1:
        advice["read.axes=[x,y,z,rx,ry,rz]"] = "if the last three axes are rotations"
    return advice | {"read.swap_sides=true": "if the human and the robot are the wrong way round"}
