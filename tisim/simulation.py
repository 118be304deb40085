"""`simulate`: one trace over one scenario with one predictor."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tisim import engine
from tisim.clock import SECOND, send_times
from tisim.errors import InputError
from tisim.loop import ClosedLoop, refuse_changed
from tisim.metrics.errors import Perception
from tisim.metrics.loop import LoopResult
from tisim.metrics.result import Result
from tisim.network.scenario import Scenario, load_scenario
from tisim.network.transport import Transport
from tisim.plant.settings import LoopSettings
from tisim.predictors.load import PredictorSpec, load_predictor
from tisim.progress import progress
from tisim.receiver.receiver import Receiver
from tisim.traces.trace import STREAMS, Trace


def lag_steps(deadline: int, rate: float) -> int:
    """Steps from a sample to the first plant step that its rendering can act on."""
    return max(1, int(np.ceil(deadline * rate / SECOND - 1e-9)))


def simulate(
    trace: Trace,
    scenario: Scenario | str = "outage",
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
    if mode not in ("replay", "closed_loop"):
        raise InputError(f"mode: must be replay or closed_loop, not {mode!r}")
    if seed < 0:
        raise InputError(f"seed: must be 0 or more, not {seed}")
    if isinstance(scenario, str):
        scenario = load_scenario(scenario)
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
        transport = Transport(scenario, stream, seed, trace.rate)
        directions[stream] = engine.Direction(payloads, transport, receiver, np.zeros(len(trace), bool))
    links = list(directions.values())
    if closed:
        closed.connect(links, sent)
    with progress("Closing the loop" if closed else "Replaying", 2 * len(trace)) as report:
        engine.run(closed or engine.Source(), links, sent, block or engine.LARGEST_BLOCK, report)
    run = scenario, seed, sent, directions, thresholds
    return LoopResult(closed, *run) if closed else Result(trace, *run)
