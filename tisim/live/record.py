"""What one end measured, and the form in which it goes to the other."""

import json
from io import BytesIO
from typing import Any, Self
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from tisim.clock import NEVER
from tisim.core.record import PACKET
from tisim.live.connection import PeerGone
from tisim.live.wire import SampleMessage

_PER_TICK = (
    "samples",
    "selected",
    "rendered",
    "applied",
    "arrival",
    "source",
    "anchor",
    "lateness",
    "compute",
)


class Record:
    """Arrays have a row per tick, and are all written before the run, so that memory stays as it is."""

    def __init__(self, samples: np.ndarray) -> None:
        ticks = len(samples)
        self.samples = samples
        """(ticks, 3, axes): this side's own."""
        self.selected = np.full(ticks, False)
        """Which of them were sent."""
        self.rendered, self.received = np.full(samples.shape, 0.0), np.full(samples.shape, 0.0)
        """The peer's stream as it was rendered, and those of its samples that came."""
        self.applied = np.empty((0, *samples.shape[1:]))
        """What passivity control made of the rendering."""
        self.arrival, self.anchor = np.full(ticks, NEVER), np.full(ticks, 0)
        self.source, self.energy = np.full(ticks, PACKET, np.int8), np.full(ticks, 0.0)
        self.previous = np.arange(-1, ticks - 1)
        """Of each sample that came, the tick that was sent before it."""
        self.lateness, self.compute = np.full(ticks, 0, np.float32), np.full(ticks, 0, np.float32)
        """Nanoseconds from a tick's deadline to the end of its rendering, and those that this took."""
        self.ticks = 0
        """How many were both taken and rendered."""
        self.facts: dict[str, Any] = {}
        """The counts and the clock, fit for JSON."""

    def take(self, samples: SampleMessage, arrival: int) -> None:
        for row, tick in enumerate(samples.ticks.tolist()):
            if tick < len(self.arrival) and arrival < self.arrival[tick]:
                self.arrival[tick], self.previous[tick] = arrival, samples.previous[row]
                self.received[tick].flat, self.energy[tick] = samples.values[row], samples.energy[row]

    def packed(self, with_samples: bool) -> bytes:
        """What the peer already has is left out: a trace's samples, and a tick rendered from its packet."""
        arrays = {name: getattr(self, name)[: self.ticks] for name in _PER_TICK}
        arrays["rendered"] = arrays["rendered"][arrays["source"] != PACKET]
        arrays["samples"] = arrays["samples"][: self.ticks * with_samples]
        buffer = BytesIO()
        np.savez_compressed(buffer, facts=json.dumps(self.facts), **arrays)
        return buffer.getvalue()

    @classmethod
    def unpacked(cls, message: bytes, replayed: np.ndarray | None, own: np.ndarray) -> Self:
        """The peer's record, from its `replayed` samples if it has any, and this end's `own`."""
        record = cls(own[:0])
        try:
            with np.load(BytesIO(message), allow_pickle=False) as arrays:
                vars(record).update({name: arrays[name] for name in _PER_TICK})
                record.facts = json.loads(str(arrays["facts"]))
            record.ticks, concealed = len(record.source), record.rendered
            record.rendered = own[: record.ticks].copy()
            record.rendered[record.source != PACKET] = concealed
        except (ValueError, KeyError, IndexError, TypeError, EOFError, BadZipFile, ZlibError):
            raise PeerGone("the peer's record cannot be read") from None
        record.samples = record.samples if replayed is None else replayed
        return record
