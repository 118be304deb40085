"""The terms on which both ends must agree."""

import json
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from tisim.core.errors import InputError
from tisim.core.trace import STREAMS
from tisim.core.units import format_duration
from tisim.endpoints.side import Side
from tisim.predictors.base import Predictor

Terms = dict[str, Any]
"""Fit for JSON. Its `stream` must be the same at both ends, and so must its `run` if both have one."""


def terms_of(side: Side, first: np.ndarray, run: dict[str, Any] | None) -> Terms:
    """`first` is this side's sample 0."""
    scenario = side.scenario
    transport = {f"scenario.transport.{key}": value for key, value in asdict(scenario.transport).items()}
    stream = {
        "the version of tisim": version("tisim"),
        "the rate": f"{side.rate:.12g} Hz",
        "the number of axes": len(side.axes),
        "scenario.deadline": format_duration(scenario.deadline),
    }
    if scenario.transport.predictive:  # each sender runs the other end's
        stream |= predictor_terms(side.predictor)
    terms = {"side": side.name, "first": first.tolist(), "stream": stream | transport, "run": run}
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
        raise InputError("the peer's terms are not in the form of docs/appendix/wire-format.md") from None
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
