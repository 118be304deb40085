"""What the paper's two steps, the modes and their selection, did in these runs."""

from tisim.report.labels import LOOP, METRICS, SIDES, listing
from tisim.report.summary import Summary

NEGLIGIBLE_DB = 0.1
"""About 1% of RMS error. A smaller gain is not called a help, however steady it is."""
LEAST_AGREEING = 5
"""Fewer runs cannot pass a sign test."""

_ABLATIONS = (
    ("DMD", "dmd", "baseline", ""),
    ("DMD with SMV", "dmd_smv", "baseline", ""),
    ("SMV", "dmd_smv", "dmd", " over using every mode"),
)


def ablations(summary: Summary) -> list[str]:
    """Whether the modes, and their selection, improve on the predictor that differs only by lacking them."""
    tests = [test for test in _ABLATIONS if set(test[1:3]) <= set(summary.predictors)]
    return list(filter(None, (_effect(summary, *test) for test in tests))) if summary.measure else []


def _effect(summary: Summary, what: str, new: str, old: str, over: str) -> str:
    name = str(summary.measure)
    metric, gaps = METRICS[name], summary.differences(name, old, ["stream"])
    gaps = gaps[gaps["predictor"] == new]
    if gaps.empty:
        return ""
    helps = gaps["mean"] * metric.better > (NEGLIGIBLE_DB if metric.unit == "dB" else 0)
    too_few = gaps["margin"].isna() & (gaps["draws"] < LEAST_AGREEING)
    helps &= gaps["clear"] | (too_few & (gaps["agreeing"] == gaps["draws"]))
    verb = "seems to help" if too_few.any() else "helps"
    verdict = f"{verb}{over}" if helps.all() else f"{verb}{over} on one side only"
    if not helps.any():
        verdict = f"does not help{over}"
    changes = [
        ("+" if gap["mean"] > 0 else "")
        + metric.difference.quantity(gap["mean"], gap["margin"])
        + ("" if gap["stream"] == LOOP else f" from {SIDES[gap['stream']].lower()}")
        for _, gap in gaps.iterrows()
    ]
    return f"{what} {verdict}: the {metric.name} of {new} minus that of {old} is {listing(changes)}."
