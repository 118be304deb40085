"""`simulate`: one trace over one scenario with one predictor."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

import simpy
from pydantic import Field

from tisim.clock import send_time
from tisim.core.progress import progress
from tisim.core.settings import Settings
from tisim.core.trace import Stream, Trace, other_stream
from tisim.network.carrier import SENDERS
from tisim.network.draw import Draw
from tisim.network.invalid import InvalidCombination
from tisim.network.link import Link
from tisim.network.scenario.scenario import Scenario, as_scenario
from tisim.predictors.load import PredictorSpec
from tisim.simulation import crowd
from tisim.simulation.result import Result
from tisim.simulation.shared_result import SharedResult
from tisim.simulation.teleoperation import Teleoperation

BLOCK = 4096
"""Packets that are passed on together, few enough to stay in the processor's cache."""


class _Keys(Settings):
    block: int = Field(ge=1)


def simulate(
    trace: Trace,
    scenario: Scenario | str | PathLike[str] = "outage",
    predictor: PredictorSpec = "dmd_smv",
    seed: int = 0,
    *,
    clip: int = 0,
    start: float | None = None,
    device: str = "auto",
    mode: str = "replay",
    loop: Mapping[str, Any] | None = None,
    perception: Mapping[str, Any] | None = None,
    metrics: Mapping[str, Any] | None = None,
    block: int | None = None,
) -> Result:
    """Send the streams of `trace` over `scenario`, and conceal what is late or lost.

    `seed` and `clip`, the trace's place among several, fix the network alone. `start` is how far into a
    measured link the run begins, as a share of its length. In `mode="closed_loop"` the trace only sets the
    operator's aim, and `loop` holds the plant's settings. `block`, the most packets passed on at a time,
    changes only the speed.
    """
    block = _Keys.parse({"block": BLOCK if block is None else block}).block
    scenario, draw = as_scenario(scenario), Draw.parse({"seed": seed, "clip": clip, "start": start})
    options: dict[str, Any] = {"scenario": scenario, "seed": draw.seed, "device": device, "mode": mode}
    options |= {"loop": loop, "perception": perception, "metrics": metrics}

    def new_pair() -> Teleoperation:
        return Teleoperation(simpy.Environment(), trace, predictor, **options)

    can_book = not (mode == "closed_loop" and scenario.transport.withholds)
    if scenario.shared:
        if not can_book:
            raise InvalidCombination(
                "scenario.shared: in closed loop it cannot be combined with transport.deadband or "
                "transport.predictive; connect tisim.Teleoperation and tisim.Bottleneck yourself"
            )
        return _share(new_pair, scenario, draw, block)
    pair = new_pair()
    links = _connect(pair, scenario, draw)
    if can_book and block > 1:
        pair.book(links, block, {})
    with progress("Closing the loop" if mode == "closed_loop" else "Replaying", len(trace)) as advance:
        pair.on_progress = advance
        pair.env.run()
        return pair.result()


def _connect(pair: Teleoperation, scenario: Scenario, draw: Draw) -> dict[Stream, Link]:
    links = {}
    for direction, stream in SENDERS.items():
        links[stream] = link = Link(pair.env, scenario, direction, rate=pair.trace.rate, **dict(draw))
        pair.endpoint(stream).out, link.out = link, pair.endpoint(other_stream(stream))
    return links


def _share(new_pair: Callable[[], Teleoperation], scenario: Scenario, draw: Draw, block: int) -> Result:
    """What a user sends does not depend on the others, so the bottleneck is worked out first, for all."""
    assert scenario.shared is not None
    model = new_pair()
    period = send_time(len(model.trace), model.trace.rate)
    waits = {
        stream: crowd.waits(scenario, stream, draw, *outgoing.schedule(), period)
        for stream, outgoing in model.outgoing.items()
    }

    def run_user(user: int) -> Result:
        pair = new_pair()
        for stream, outgoing in pair.outgoing.items():
            outgoing.choose_as(model.outgoing[stream])
        links = _connect(pair, scenario, draw.model_copy(update={"user": user}))
        pair.book(links, block, {stream: each[user] for stream, each in waits.items()})
        pair.env.run()
        return pair.result()

    return SharedResult(run_user, scenario.shared.users)
