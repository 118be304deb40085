"""`simulate`: one trace over one scenario with one predictor."""

from collections.abc import Mapping
from os import PathLike, fspath
from typing import Any, Literal

import numpy as np
from pydantic import Field

from tisim.clock import SECOND, send_times
from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.core.settings import Settings
from tisim.core.trace import STREAMS, Trace
from tisim.endpoints.receiver import Receiver
from tisim.metrics.scores import Perception
from tisim.network.scenario.scenario import Scenario, load_scenario
from tisim.network.transport import Transport
from tisim.plant.settings import LoopSettings
from tisim.predictors.load import PredictorSpec, load_predictor
from tisim.simulation import engine
from tisim.simulation.loop import ClosedLoop, refuse_changed
from tisim.simulation.loop_result import LoopResult
from tisim.simulation.result import Result


class _Run(Settings):
    seed: int = Field(ge=0)
    mode: Literal["replay", "closed_loop"]
    block: int = Field(ge=1)


def lag_steps(deadline: int, rate: float) -> int:
    """Steps from a sample to the first plant step that its rendering can act on."""
    return max(1, int(np.ceil(deadline * rate / SECOND - 1e-9)))


def simulate(
    trace: Trace,
    scenario: Scenario | str | PathLike[str] = "outage",
    predictor: PredictorSpec = "dmd_smv",
    seed: int = 0,
    *,
    device: str = "auto",
    mode: str = "replay",
    loop: Mapping[str, Any] | None = None,
    perception: Mapping[str, Any] | None = None,
    block: int | None = None,
) -> Result:
    """Send both streams of `trace` over `scenario`, and conceal what is late or lost.

    In `mode="closed_loop"` the trace only sets the operator's aim, and `loop` holds the plant's settings.
    `seed` fixes the network alone. `block`, the most packets handled at a time, changes only the speed.
    """
    run = _Run.parse({"seed": seed, "mode": mode, "block": engine.LARGEST_BLOCK if block is None else block})
    if not isinstance(trace, Trace):
        raise InputError(f"trace: expected what load_trace returns, not a {type(trace).__name__}")
    if isinstance(scenario, str | PathLike):
        scenario = load_scenario(fspath(scenario))
    if not isinstance(scenario, Scenario):
        raise InputError(f"scenario: expected a name, a file or what load_scenario returns, not {scenario!r}")
    thresholds = Perception.parse(perception or {}, "perception")
    sent = send_times(0, len(trace), trace.rate)
    due, lag = sent + scenario.deadline, lag_steps(scenario.deadline, trace.rate)
    closed = ClosedLoop(trace, loop or {}, lag) if mode == "closed_loop" else None
    if closed:
        trace = closed.trace
    elif loop:
        refuse_changed(LoopSettings.parse(loop, "loop"), list(loop), "has no effect without mode=closed_loop")
    directions = {}
    for stream in STREAMS:
        payloads = np.ascontiguousarray(trace.signals[stream], np.float64)
        state = load_predictor(predictor, stream, trace.rate, device, present=trace.present(stream))
        receiver = closed.receiver(stream, state, due) if closed else Receiver(state, payloads, due, lag)
        transport = Transport(scenario, stream, run.seed, trace.rate)
        directions[stream] = engine.Direction(payloads, transport, receiver, np.zeros(len(trace), bool))
    links = list(directions.values())
    if closed:
        closed.connect(links, sent)
    with progress("Closing the loop" if closed else "Replaying", 2 * len(trace)) as report:
        engine.run(closed or engine.Source(), links, sent, run.block, report)
    records = {stream: direction.record(sent, scenario.deadline) for stream, direction in directions.items()}
    outcome = scenario, run.seed, state, records, thresholds
    return LoopResult(closed, *outcome) if closed else Result(trace, *outcome)
