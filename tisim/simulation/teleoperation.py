"""`Teleoperation`: a human and a robot as SimPy elements, with the links between them left open."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import simpy
from pydantic import Field

from tisim.core.settings import Settings
from tisim.core.trace import Trace
from tisim.core.units import Duration
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario, as_scenario, bare_scenario
from tisim.predictors.load import PredictorSpec
from tisim.simulation.packets import PacketPair
from tisim.simulation.setup import Setup


class _Keys(Settings):
    deadline: Duration | None
    packet_size: int | None = Field(ge=1, le=65_535)


class Teleoperation(PacketPair):
    """Sends both streams of `trace`, a packet a tick, from the environment's present time on.

    Connect `human.out` through any elements to `robot`, and `robot.out` to `human`, and run `env`, which
    counts seconds. The `deadline` is 1 ms and the `packet_size` 100 bytes, unless given here or by a
    `scenario`, whose `transport` keys also say what the senders withhold, bundle and copy. `seed` only
    labels the result. The other arguments are those of `simulate`.
    """

    def __init__(
        self,
        env: simpy.Environment,
        trace: Trace,
        predictor: PredictorSpec = "dmd_smv",
        deadline: str | None = None,
        *,
        scenario: Scenario | str | PathLike[str] | None = None,
        packet_size: int | None = None,
        flow_id: Any = 0,
        seed: int = 0,
        device: str = "auto",
        mode: str = "replay",
        loop: Mapping[str, Any] | None = None,
        perception: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
    ) -> None:
        keys = _Keys.parse({"deadline": deadline, "packet_size": packet_size})
        given = as_scenario(scenario) if scenario else None
        terms, draw = _with_keys(given or bare_scenario(), keys), Draw.parse({"seed": seed})
        setup = Setup(trace, terms, predictor, draw, device, mode, loop, perception, metrics)
        super().__init__(env, setup, setup.open_source(), flow_id)
        self.scenario = given


def _with_keys(scenario: Scenario, keys: _Keys) -> Scenario:
    if keys.deadline is not None:
        scenario = replace(scenario, deadline=keys.deadline)
    if keys.packet_size:
        forward = replace(scenario.forward, packet_size=keys.packet_size)
        backward = replace(scenario.backward, packet_size=keys.packet_size)
        scenario = replace(scenario, forward=forward, backward=backward)
    return scenario
