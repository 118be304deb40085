"""The sender that a scenario's `transport` keys describe."""

from collections.abc import Callable

import numpy as np

from tisim.core.errors import InputError
from tisim.endpoints.predictive import Predictive, Tolerance
from tisim.endpoints.receiver import Receiver, timing_of
from tisim.endpoints.sender import Deadband, Sender
from tisim.network.scenario.options import TransportOptions
from tisim.predictors.base import Predictor
from tisim.predictors.local import LocalPredictor


def open_sender(
    transport: TransportOptions,
    rate: float,
    groups: list[np.ndarray],
    predictor: Callable[[], Predictor],
    tolerance: Tolerance | None = None,
) -> Sender:
    """`predictor` gives a new instance of the receiver's own. Only a predictive sender asks for it."""
    if transport.deadband:
        return Deadband(transport.deadband, transport.heartbeat_ticks(rate), groups)
    if not transport.predictive:
        return Sender()
    own = predictor()
    if isinstance(own, LocalPredictor):
        raise InputError(
            f"scenario.transport.predictive: the sender cannot run {own.name}, which reads the other side"
        )
    twin = Receiver(own, sum(map(len, groups)), timing_of(rate, 0, 0, transport), transport)
    return Predictive(twin, groups, (tolerance or Tolerance()).times(transport.threshold))
