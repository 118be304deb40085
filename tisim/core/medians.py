"""The median by which a range is kept free of glitches."""

from tisim.core.jit import inlined


@inlined
def median_of_five(a: float, b: float, c: float, d: float, e: float) -> float:
    """`e`, clamped between the middle two of the other four. It has no branch, so loops over it use SIMD."""
    one = max(min(a, b), min(c, d))
    other = min(max(a, b), max(c, d))
    return max(min(one, other), min(max(one, other), e))
