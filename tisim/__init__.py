"""A Tactile Internet testbed. Names load on first use, so importing the package is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tisim.errors import InputError
    from tisim.modes.dmd import decompose
    from tisim.network.scenario import load_scenario
    from tisim.predictors.base import Predictor
    from tisim.predictors.load import load_predictor
    from tisim.shapley import shapley_values
    from tisim.simulation import simulate
    from tisim.traces.load import load_trace, load_traces
    from tisim.traces.save import save_trace
    from tisim.traces.trace import Trace

__all__ = [
    "InputError",
    "Predictor",
    "Trace",
    "decompose",
    "load_predictor",
    "load_scenario",
    "load_trace",
    "load_traces",
    "save_trace",
    "shapley_values",
    "simulate",
]

_HOMES = {
    "InputError": "errors",
    "Predictor": "predictors.base",
    "Trace": "traces.trace",
    "decompose": "modes.dmd",
    "load_predictor": "predictors.load",
    "load_scenario": "network.scenario",
    "load_trace": "traces.load",
    "load_traces": "traces.load",
    "save_trace": "traces.save",
    "shapley_values": "shapley",
    "simulate": "simulation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tisim' has no attribute {name!r}")
    return getattr(import_module(f"tisim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
