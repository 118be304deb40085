"""A run on spare parts before the real one, so that no tick loads a module, a kernel or a network."""

from collections.abc import Callable
from contextlib import closing

import numpy as np

from tisim.clock import NEVER, send_time
from tisim.live import wire
from tisim.live.inbox import Inbox
from tisim.live.outbox import Outbox
from tisim.live.role import Role
from tisim.live.wire import Kind
from tisim.predictors.base import Predictor

TICKS = 400
LOST = {40, 60, 61, 62, *range(150, 390)}
"""Short gaps, and one that outlasts a forecast and a heartbeat."""


class _Nowhere:
    def now(self) -> int:
        return 0

    def send(self, kind: Kind, body: bytes) -> None:
        wire.seal(b"", kind, 0, body)


def rehearse(role: Role, first: np.ndarray, equip: Callable[[Predictor], np.ndarray | None]) -> None:
    """`equip` readies a predictor as the real one will be, and gives what `Receiver` takes as `local`."""
    samples = first + 0.01 * np.sin(np.arange(TICKS) / 20)[:, None, None]
    if role.is_sent(role.side):
        outbox = Outbox(role, first, _Nowhere(), None)
        with closing(outbox.fitter):
            _send(outbox, samples)
    if role.is_sent(role.far):
        predictor = role.open_predictor(role.far)
        local = None if equip(predictor) is None else samples
        inbox = Inbox(role, predictor, first, local)
        with closing(inbox.fitter):
            _receive(inbox, samples, role.rate)


def _send(outbox: Outbox, samples: np.ndarray) -> None:
    """At rest a sender falls silent for longer, and then it has something to send."""
    for tick in range(0, TICKS, 4):
        outbox.put(tick, samples[max(tick - TICKS + 20, 0)])
    outbox.flush()
    outbox.send_copies(NEVER - 1)


def _receive(inbox: Inbox, samples: np.ndarray, rate: float) -> None:
    for tick, sample in enumerate(samples):
        if tick not in LOST:
            body = wire.SAMPLES.pack(0, 0, 1, tick - 1) + wire.pack_samples([tick], [0.0], sample.tobytes())
            inbox.take(wire.unpack_samples(body, sample.shape[1]), send_time(tick, rate))
    for tick in range(len(samples)):
        inbox.render(tick)
        inbox.fitter.refresh(tick)
