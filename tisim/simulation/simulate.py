"""`simulate`: one trace over one scenario with one predictor."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

import simpy
from pydantic import Field

from tisim.core.progress import progress
from tisim.core.settings import Settings
from tisim.core.trace import Trace
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario, as_scenario
from tisim.predictors.load import PredictorSpec
from tisim.simulation.blocks import BLOCK, BlockPair
from tisim.simulation.booking import book, can_book, schedules
from tisim.simulation.packets import PacketPair
from tisim.simulation.pair import Pair
from tisim.simulation.result import Result
from tisim.simulation.setup import Setup
from tisim.simulation.shared import SharedRun, Workload
from tisim.simulation.shared_result import SharedResult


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
    options: dict[str, Any] = {"device": device, "mode": mode, "loop": loop}
    options |= {"perception": perception, "metrics": metrics}
    if scenario.shared:
        return SharedResult(
            SharedRun(Workload([trace], scenario, predictor, options), scenario, draw, 0, block)
        )
    setup = Setup(trace, scenario, predictor, draw, **options)
    pair = _pair(setup, block)
    with progress("Replaying" if setup.is_replay else "Closing the loop", len(trace)) as advance:
        return pair.run(advance)


def _pair(setup: Setup, block: int) -> Pair:
    source = setup.open_source()
    if block > 1 and can_book(setup):
        bookings = {stream: book(setup, stream, own) for stream, own in schedules(setup, source).items()}
        return BlockPair(setup, source, bookings, block)
    pair = PacketPair(simpy.Environment(), setup, source)
    pair.connect()
    return pair


def simulator(
    clips: Sequence[Trace], scenario: Scenario, predictor: PredictorSpec, **options: Any
) -> Callable[[int, int, float | None], Result]:
    """`simulate` for many runs, each given by its clip, seed and start.

    On a shared link, user 0 plays that clip and the others the following ones.
    """
    workload = Workload(clips, scenario, predictor, options) if scenario.shared else None

    def run(clip: int, seed: int, start: float | None) -> Result:
        if workload:
            return SharedResult(SharedRun(workload, scenario, Draw(seed=seed, clip=clip, start=start), clip))
        return simulate(clips[clip], scenario, predictor, seed, clip=clip, start=start, **options)

    return run
