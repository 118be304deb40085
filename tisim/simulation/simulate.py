"""`simulate`: one trace over one scenario with one predictor."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import simpy
from pydantic import Field

from tisim.core.progress import progress
from tisim.core.settings import Settings
from tisim.core.trace import Trace, other_stream
from tisim.network.link import SENDERS, Link
from tisim.network.scenario.scenario import Scenario, as_scenario
from tisim.predictors.load import PredictorSpec
from tisim.simulation.result import Result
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
    env, scenario = simpy.Environment(), as_scenario(scenario)
    pair = Teleoperation(
        env,
        trace,
        predictor,
        scenario=scenario,
        seed=seed,
        device=device,
        mode=mode,
        loop=loop,
        perception=perception,
        metrics=metrics,
    )
    links = {}
    for direction, stream in SENDERS.items():
        links[stream] = link = Link(env, scenario, direction, seed, clip=clip, start=start, rate=trace.rate)
        pair.endpoint(stream).out, link.out = link, pair.endpoint(other_stream(stream))
    pair.book(links, block)
    with progress("Closing the loop" if mode == "closed_loop" else "Replaying", len(trace)) as advance:
        pair.on_progress = advance
        env.run()
        return pair.result()
