"""What one end is to do, and the terms on which both ends must agree."""

import json
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from tisim.core.errors import InputError
from tisim.core.trace import STREAMS, Stream, axis_groups, other_stream
from tisim.core.units import format_duration
from tisim.endpoints.opening import open_sender
from tisim.endpoints.packing import Packing
from tisim.endpoints.predictive import Tolerance
from tisim.endpoints.sender import Sender
from tisim.live import wire
from tisim.network.draw import Draw
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.base import Predictor
from tisim.predictors.load import PredictorSpec, load_predictor

Terms = dict[str, Any]
"""Fit for JSON. Its `stream` must be the same at both ends, and so must its `run` if both have one."""


@dataclass(frozen=True, eq=False)
class Role:
    side: Stream
    scenario: Scenario
    predictor: PredictorSpec
    rate: float
    axes: tuple[str, ...]
    present: dict[Stream, np.ndarray]
    """Per stream, which channels exist, (3, axes). A stream without any is not sent."""
    draw: Draw
    device: str = "auto"
    tolerance: Tolerance | None = None
    """Of a predictive sender."""

    @property
    def far(self) -> Stream:
        """The stream that this end renders."""
        return other_stream(self.side)

    def is_sent(self, stream: Stream) -> bool:
        return bool(self.present[stream].any())

    def open_predictor(self, stream: Stream) -> Predictor:
        return load_predictor(self.predictor, stream, self.rate, self.device, present=self.present[stream])

    def open_sender(self, stream: Stream) -> Sender:
        predictor, groups = partial(self.open_predictor, stream), axis_groups(self.axes)
        return open_sender(self.scenario.transport, self.rate, groups, predictor, self.tolerance)

    def packing(self, stream: Stream) -> Packing:
        size = self.scenario.link(stream).packet_size
        return Packing(size, int(self.present[stream].sum()), self.scenario.transport.bundle)

    def packet_bytes(self, stream: Stream, samples: int, header_bytes: int | None) -> int:
        """The scenario's size or, on a real path that adds `header_bytes`, a datagram's, padded to it."""
        size = self.packing(stream).bytes_of(samples)
        if header_bytes is None:
            return size
        padded = max(size - header_bytes, wire.samples_size(samples, len(self.axes)))
        return min(padded, wire.LARGEST_DATAGRAM) + header_bytes

    def terms(self, first: np.ndarray, predictor: Predictor, run: dict[str, Any] | None) -> Terms:
        """`first` is this side's sample 0."""
        transport = {f"scenario.transport.{key}": n for key, n in asdict(self.scenario.transport).items()}
        stream = {
            "the version of tisim": version("tisim"),
            "the rate": f"{self.rate:.12g} Hz",
            "the number of axes": len(self.axes),
            "scenario.deadline": format_duration(self.scenario.deadline),
        }
        if self.scenario.transport.predictive:  # each sender runs the other end's
            stream |= predictor_terms(predictor)
        terms = {"side": self.side, "first": first.tolist(), "stream": stream | transport, "run": run}
        return json.loads(json.dumps(terms, default=str))


def predictor_terms(predictor: Predictor) -> dict[str, Any]:
    return {"predictor": predictor.name, "the predictor's weight file": (predictor.digest or "none")[:12]}


def read_terms(own: Terms, message: bytes) -> Terms:
    """The peer's terms, if they suit this end's `own`."""
    try:
        peers = json.loads(message)
        _refuse_differences(own, peers)
        first = np.array(peers["first"], float)
        if first.shape != np.shape(own["first"]) or not np.isfinite(first).all():
            raise ValueError
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError("the peer's terms are not in the form that docs/live.md describes") from None
    return peers | {"first": first, "run": peers.get("run")}


def _refuse_differences(own: Terms, peers: Terms) -> None:
    """The stream's terms that a peer leaves out are this end's to set."""
    if peers["side"] not in set(STREAMS) - {own["side"]}:
        raise InputError(f"side: this end is the {own['side']}, so the peer must be the other side")
    here, there = own["stream"], own["stream"] | peers["stream"]
    if own["run"] and peers.get("run"):
        first = {key: here[key] for key in list(here)[:1]}  # a differing version explains all else
        here, there = first | own["run"] | here, peers["run"] | there
    for key in here | there:
        if here.get(key) != there.get(key):
            ours, theirs = (str(terms.get(key, "unset"))[:200] for terms in (here, there))
            raise InputError(f"the two ends differ: {key} is {ours} here, and {theirs} at the peer")
