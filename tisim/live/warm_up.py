"""A short run with a spare sender and receiver, so that no tick loads a module, a kernel or a network."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from tisim.clock import NEVER, send_time
from tisim.endpoints.gaps import OwnSide
from tisim.endpoints.side import Side
from tisim.live import wire
from tisim.live.inbox import Inbox
from tisim.live.outbox import Outbox
from tisim.live.wire import MessageType
from tisim.network.draw import Draw

TICKS = 400
LOST = {40, 60, 61, 62, *range(150, 390)}
"""Short gaps, and one that outlasts a forecast and a heartbeat."""


class _Nowhere:
    def now(self) -> int:
        return 0

    def send(self, kind: MessageType, body: bytes) -> None:
        wire.seal(b"", kind, 0, body)


def warm_up(side: Side, first: np.ndarray, own_side: OwnSide | None) -> None:
    samples = first + 0.01 * np.sin(np.arange(TICKS) / 20)[:, None, None]
    if side.sends:
        outbox = Outbox(side, Draw(), first, _Nowhere(), None)
        with closing(outbox.fitter):
            _send(outbox, samples)
    if side.receives:
        spare = replace(side)  # it has a predictor of its own
        inbox = Inbox(spare, first, own_side and own_side._replace(samples=samples))
        with closing(inbox.fitter):
            _receive(inbox, samples, side.rate)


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
