"""`simulate`: one trace over one scenario with one predictor."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tisim import engine
from tisim.clock import SECOND, send_times
from tisim.errors import InputError
from tisim.metrics.errors import Perception
from tisim.metrics.result import Result
from tisim.network.scenario import Scenario, load_scenario
from tisim.network.transport import Transport
from tisim.predictors.load import PredictorSpec, load_predictor
from tisim.progress import progress
from tisim.receiver.receiver import Receiver
from tisim.traces.trace import STREAMS, Trace

REPLAY_BLOCK = 16_384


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

    `seed` fixes the network alone. `block`, the packets handled at a time, changes only the speed.
    """
    if mode != "replay":
        raise InputError(f"mode: must be replay, not {mode!r}")
    if seed < 0:
        raise InputError(f"seed: must be 0 or more, not {seed}")
    if isinstance(scenario, str):
        scenario = load_scenario(scenario)
    thresholds = Perception.parse(perception or {}, "perception")
    sent = send_times(0, len(trace), trace.rate)
    due, lag = sent + scenario.deadline, lag_steps(scenario.deadline, trace.rate)
    directions = {}
    for stream in STREAMS:
        payloads = np.ascontiguousarray(trace.signals[stream], np.float64)
        state = load_predictor(predictor, stream, trace.rate, device, present=trace.present(stream))
        directions[stream] = engine.Direction(
            payloads,
            Transport(scenario, stream, seed, trace.rate),
            Receiver(state, payloads, due, lag),
            np.zeros(len(trace), bool),
        )
    with progress("Replaying", 2 * len(trace)) as advance:
        engine.run(list(directions.values()), sent, block or REPLAY_BLOCK, advance)
    return Result(trace, scenario, seed, sent, directions, thresholds)
