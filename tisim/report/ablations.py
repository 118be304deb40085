"""What the paper's two steps, the modes and their selection, did in these runs."""

from tisim.metrics.catalog import METRICS
from tisim.report.difference import Difference
from tisim.report.labels import LOOP, SIDES, listing
from tisim.report.ranking import STEPS, rankings
from tisim.report.summary import Summary

_WORDS = (("DMD", ""), ("DMD with SMV", ""), ("SMV", " over using every mode"))
"""What each of `STEPS` adds, and to what."""


def ablations(summary: Summary) -> list[str]:
    """Whether the modes, and their selection, improve on the predictor that differs only by lacking them."""
    if summary.measure is None or summary.compare != "predictor":
        return []
    cases, sentences = rankings(summary, summary.measure, [*summary.names, "stream"]), []
    for (new, old), (step, over) in zip(STEPS, _WORDS, strict=True):
        if gaps := {
            case: each.gap(new, old) for case, each in cases.items() if {new, old} <= set(each.means)
        }:
            sentences.append(
                f"{step} {_verdict(list(gaps.values()))}{over}{_extent(summary, gaps, new, old)}."
            )
    return sentences


def _verdict(gaps: list[Difference]) -> str:
    if wins := [gap for gap in gaps if gap.is_win]:
        return "helps" if all(gap.clear for gap in wins) else "seems to help"
    return "does not help" if all(gap.is_tie or gap.is_settled for gap in gaps) else "is not shown to help"


def _extent(summary: Summary, gaps: dict[tuple[str, ...], Difference], new: str, old: str) -> str:
    wins = sum(gap.is_win for gap in gaps.values())
    if summary.keys:
        losses = sum(gap.is_settled for gap in gaps.values()) - wins
        harm = f", and does harm in {losses}" if losses else ""
        return f" in {wins or 'any'} of the {len(gaps)} conditions and directions{harm}"
    sides = [
        gap.against(old) + ("" if stream == LOOP else f" from {SIDES[stream].lower()}")
        for (stream,), gap in gaps.items()
    ]
    only = " on one side only" if 0 < wins < len(gaps) else ""
    return f"{only}: by {METRICS[str(summary.measure)].label}, {new} is {listing(sides)}"
