"""The ways of sending that the users search compares, written as `plain`, `bundle:4` and so on."""

from collections.abc import Sequence
from copy import copy

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.keys import Keys, without
from tisim.core.trace import STREAMS
from tisim.network.scenario.scenario import Scenario
from tisim.runs.budget.space import SearchSpace

PLAIN = "plain"
DEFAULT_DEADBAND = "10%"
_VALUE_KEYS = {
    "bundle": "transport.bundle",
    "deadband": "transport.deadband",
    "predictive": "transport.threshold",
}
WAYS = (PLAIN, *_VALUE_KEYS)


def ways_of(
    space: SearchSpace, wanted: Sequence[str] | None, rate: float, mode: str
) -> dict[str, SearchSpace]:
    """The ways that are `wanted`, by label. The default is the scenario's own way, or else all of them."""
    scenario = space.at(space.values[0])
    own = _own_way(scenario)
    possible = WAYS if mode == "replay" else (PLAIN, "bundle")
    ways = {}
    for text in wanted or (possible if own == PLAIN else [own]):
        name, _, value = text.partition(":")
        if name not in WAYS or (name == PLAIN and value):
            raise InputError(
                f"budget.users.sending: '{text}' is not one of {', '.join(WAYS)}; "
                "a value follows a colon, as in bundle:4, deadband:5% or predictive:1.5"
            )
        if name not in possible:
            raise InputError(f"budget.users.sending: in closed loop, users cannot share a link with {name}")
        value = value or _default_value(name, scenario, rate)
        way = copy(space)
        way.fixed = _keys(space.fixed, name, value)
        try:
            way.at(way.values[0])
        except InputError as error:
            raise InputError(f"budget.users.sending: {text}: {error}") from None
        ways[f"{name}:{value}" if value else name] = way
    return ways


def _own_way(scenario: Scenario) -> str:
    options = scenario.transport
    chosen = {"bundle": options.bundle > 1, "deadband": options.deadband, "predictive": options.predictive}
    return next(filter(chosen.get, chosen), PLAIN)


def _default_value(name: str, scenario: Scenario, rate: float) -> str:
    """The scenario's own. Otherwise a bundle is the largest that leaves the queue a tick or more."""
    if name == _own_way(scenario):
        return str(scenario.keys.get(_VALUE_KEYS.get(name, ""), ""))
    if name == "bundle":
        return str(min(max(int(min(map(scenario.slack, STREAMS)) * rate / SECOND), 2), 1000))
    return DEFAULT_DEADBAND if name == "deadband" else ""


def _keys(fixed: Keys, name: str, value: str) -> Keys:
    dropped = ["transport.predictive", *_VALUE_KEYS.values()]
    if name in (PLAIN, "bundle"):
        dropped.append("transport.heartbeat")
    keys = without(fixed, dropped)
    if name == "predictive":
        keys["transport.predictive"] = True
    return keys | ({_VALUE_KEYS[name]: value} if value else {})
