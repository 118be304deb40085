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
from tisim.simulation.crowd import Crowd, Repertoire
from tisim.simulation.result import Result
from tisim.simulation.shared_result import SharedResult
from tisim.simulation.teleoperation import BLOCK, Teleoperation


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
            Crowd(Repertoire([trace], scenario, predictor, options), scenario, draw, 0, block)
        )
    pair = Teleoperation(simpy.Environment(), trace, predictor, scenario=scenario, seed=draw.seed, **options)
    links = pair.connect(scenario, draw)
    if block > 1 and not (mode == "closed_loop" and scenario.transport.withholds):
        pair.book(links, block, {})
    with progress("Closing the loop" if mode == "closed_loop" else "Replaying", len(trace)) as advance:
        pair.on_progress = advance
        pair.env.run()
        return pair.result()


def simulator(
    clips: Sequence[Trace], scenario: Scenario, predictor: PredictorSpec, **options: Any
) -> Callable[[int, int, float | None], Result]:
    """`simulate` for many runs, each given by its clip, seed and start.

    On a shared link, user 0 plays that clip and the others the following ones.
    """
    repertoire = Repertoire(clips, scenario, predictor, options) if scenario.shared else None

    def run(clip: int, seed: int, start: float | None) -> Result:
        if repertoire:
            return SharedResult(Crowd(repertoire, scenario, Draw(seed=seed, clip=clip, start=start), clip))
        return simulate(clips[clip], scenario, predictor, seed, clip=clip, start=start, **options)

    return run
