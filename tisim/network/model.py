"""One direction of a scenario: its keys, checked against each other and turned into models."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tisim.clock import MILLISECOND
from tisim.core.targets import Target
from tisim.core.units import format_duration, format_probability
from tisim.network.delay import Histogram, Jitter
from tisim.network.invalid import InvalidCombination
from tisim.network.loss import GilbertElliott, MarkovLoss
from tisim.network.measured.measurement import Capacity, Measured, Probes
from tisim.network.netem import DEFAULT_LIMIT, parse_netem
from tisim.network.outage import Recurring

MAX_NEGATIVE_SHARE = 0.001
"""Negative draws leave at once, and more of them than this would shift the mean delay."""

_NEEDS = {
    "distribution": "jitter",
    "burst": "loss",
    "replay_interval": "replay",
    "replay_flow": "replay",
    "replay_columns": "replay",
    "clock_offset": "replay",
    "outage.duration": "outage.every",
    "outage.every": "outage.duration",
    "outage.random": "outage.every",
}


@dataclass(frozen=True)
class LinkModel:
    """Times are in nanoseconds."""

    delay: int
    jitter: Jitter | None
    """If present, it stands in for `delay`."""
    correlation: float
    fifo: bool
    loss: float | MarkovLoss | None
    """If None, the only losses are those that were measured."""
    duplicate: float
    reorder: float
    gap: int
    outages: tuple[tuple[int, int], ...]
    recurring: Recurring | None
    rate: float | None
    queue: int | None
    packet_size: int
    measured: Measured | None
    netem: bool
    """Whether packets are dropped and delayed before they are queued, as in netem, rather than after."""
    impairs: bool
    """Whether any key is set that could delay or drop a packet."""
    element: Target | None
    """A class of the user's, which takes the packets that all of the above has passed."""

    def notes(self) -> Iterator[str]:
        """Consequences of the keys that are easy to overlook."""
        if isinstance(self.measured, Probes | Histogram) and self.delay:
            yield f"A delay of {format_duration(self.delay)} is added to the measured delay."
        if isinstance(self.measured, Probes) and self.loss is not None and self.measured.lost.any():
            yield "The loss key replaces the measured losses."
        if self.element:
            yield f"Packets pass through the link class {self.element.label}."
        if self.recurring and self.recurring.duration >= self.recurring.every:
            yield "outage.duration is not shorter than outage.every, so the link is always down."
        if self.netem and self.queue and self.delay > self.queue * MILLISECOND:
            yield f"netem's limit of {self.queue} counts packets being delayed, so at 1 kHz it drops some."


def _with_netem(own: dict[str, Any]) -> dict[str, Any]:
    return {"queue": DEFAULT_LIMIT} | parse_netem(own["netem"]) | own if "netem" in own else own


def idle_keys(own: dict[str, Any], measured: Measured | None) -> dict[str, str]:
    """The keys that have no effect, each with the key it lacks. Zero counts as set: sweeps start there."""
    keys, needs = _with_netem(own), dict(_NEEDS)
    if not isinstance(measured, Histogram):
        needs["correlation"] = "jitter"
    if not isinstance(measured, Histogram | Probes):
        needs["reorder"] = "delay"
    if not ("netem" in own or isinstance(measured, Capacity)):
        needs["queue"] = "rate"
    return {key: needed for key, needed in needs.items() if own.get(key) and needed not in keys}


def _jitter(keys: dict[str, Any], clamp: bool, where: str) -> Jitter | None:
    if not keys.get("jitter"):
        return None
    jitter = Jitter(keys.get("distribution", "uniform"), keys.get("delay", 0), keys["jitter"])
    if clamp or (jitter.mean and jitter.quantile(np.array(MAX_NEGATIVE_SHARE)) >= 0):
        return jitter
    raise InvalidCombination(
        f"{where}.jitter: a {jitter.shape} jitter of {format_duration(jitter.spread)} around a delay of "
        f"{format_duration(jitter.mean)} makes over {format_probability(MAX_NEGATIVE_SHARE)} of the delays "
        "negative; raise the delay, lower the jitter, or use distribution=lognormal with a delay above 0"
    )


def _loss(keys: dict[str, Any], where: str) -> float | MarkovLoss | None:
    loss, burst = keys.get("loss"), keys.get("burst")
    if burst is None or loss is None or loss in (0, 1):
        return loss
    if isinstance(loss, MarkovLoss):
        raise InvalidCombination(f"{where}.burst cannot be combined with netem's gemodel or state loss")
    shortest = loss / (1 - loss)
    if burst < shortest * (1 - 1e-12):
        raise InvalidCombination(
            f"{where}.burst: a loss of {format_probability(loss)} needs bursts of at least {shortest:.4g}"
        )
    return GilbertElliott(p=min(shortest / burst, 1), r=1 / burst)


def _recurring(keys: dict[str, Any], shared: bool) -> Recurring | None:
    if not (keys.get("outage.duration") and "outage.every" in keys):
        return None
    return Recurring(keys["outage.duration"], keys["outage.every"], keys.get("outage.random", False), shared)


def build_link(
    own: dict[str, Any], measured: Measured | None, shared_outages: bool, element: Target | None, where: str
) -> LinkModel:
    """`own` holds one direction's validated keys under dotted names; errors call the direction `where`."""
    keys = _with_netem(own)
    if isinstance(measured, Capacity) and "rate" in keys:
        raise InvalidCombination(
            f"{where}.rate cannot be combined with a Mahimahi trace, which sets the rate"
        )
    return LinkModel(
        delay=keys.get("delay", 0),
        jitter=_jitter(keys, own.keys().isdisjoint({"delay", "jitter", "distribution"}), where),
        correlation=keys.get("correlation", 0.0),
        fifo=keys.get("fifo", False),
        loss=_loss(keys, where),
        duplicate=keys.get("duplicate", 0.0),
        reorder=keys.get("reorder", 0.0),
        gap=keys.get("gap", 1),
        outages=tuple((one["start"], one["start"] + one["duration"]) for one in keys.get("outages", ())),
        recurring=_recurring(keys, shared_outages),
        rate=keys.get("rate"),
        queue=keys.get("queue"),
        packet_size=keys.get("packet_size", 100),
        measured=measured,
        netem="netem" in own,
        impairs=bool(own.keys() - {"packet_size"}),
        element=element,
    )
