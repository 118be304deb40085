"""What a value costs besides its score: perceptible misses, packets and compute time."""

import math
from collections.abc import Iterator

from tisim.core.wording import significant
from tisim.metrics.catalog import METRICS
from tisim.report.labels import listing
from tisim.report.ranking import Ranking

MISSES = "deadline_miss_rate"
FELT, PACKETS, COMPUTE = COSTS = ("perceptible_miss_rate", "packets_per_s", "compute_time_ms")


def costs(ranking: Ranking, value: str, rival: str) -> Iterator[tuple[str, str]]:
    """Such as ("sends more packets", "2000 a second against 1000"), for each cost that differs."""
    own, other = ranking.means[value], ranking.means[rival]
    felt = ranking.differences(METRICS[FELT], value, rival) if FELT in own else None
    if felt and felt.is_settled:
        shares = [METRICS[FELT].quantity(means[FELT]) for means in (own, other)]
        if shares[0] != shares[1]:
            yield f"has {_more(felt.mean)} perceptible misses", " of ticks against ".join(shares)
    if differ(own.get(PACKETS, 0), other.get(PACKETS, 0)):
        rates = [significant(means[PACKETS]) for means in (own, other)]
        yield f"sends {_more(own[PACKETS] - other[PACKETS])} packets", " a second against ".join(rates)
    if own.get(COMPUTE, 0) > other.get(COMPUTE, 0):
        yield "is charged more compute time", f"{significant(own[COMPUTE])} ms a forecast"


def price(ranking: Ranking, values: list[str], rival: str) -> str:
    """A sentence on what each of `values` costs against `rival`; empty if nothing differs."""
    each = {value: [f"{cost} ({size})" for cost, size in costs(ranking, value, rival)] for value in values}
    parts = [f"{ranking.called(value)} {listing(own)}" for value, own in each.items() if own]
    return f"Against {ranking.called(rival)}, {'; '.join(parts)}." if parts else ""


def saving_packets(ranking: Ranking, rival: str) -> list[str]:
    """The values that send fewer packets than `rival`, which may be worth a lower score."""
    sent = {value: ranking.means[value].get(PACKETS, 0) for value in ranking.order}
    return [value for value in sent if sent[value] < sent[rival] and differ(sent[value], sent[rival])]


def cheapest(ranking: Ranking) -> str:
    """A sentence that names the cheapest of the leaders, by packets or else by compute time, if any."""
    for column, unit in ((PACKETS, "packets a second"), (COMPUTE, "ms a forecast")):
        paid = {value: ranking.means[value].get(column, 0) for value in ranking.leaders}
        least, most = min(paid.values()), max(paid.values())
        if differ(least, most):
            names = ranking.names([value for value in paid if not differ(paid[value], least)])
            others = significant(most) if len(paid) == 2 else f"up to {significant(most)}"
            word = "cheaper" if len(paid) == 2 else "cheapest"
            return f"The {word} of them is {names}, with {significant(least)} {unit} against {others}."
    return ""


def differ(cost: float, other: float) -> bool:
    """By more than 1%."""
    return not math.isnan(cost - other) and not math.isclose(cost, other, rel_tol=0.01)


def _more(change: float) -> str:
    return "more" if change > 0 else "fewer"
