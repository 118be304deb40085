"""A Tactile Internet testbed. Names load on first use, so importing the package is instant."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tisim.api import budget, sweep
    from tisim.core.errors import InputError
    from tisim.core.trace import Trace
    from tisim.endpoints.concealer import Concealer
    from tisim.live.endpoint import Endpoint
    from tisim.metrics.metric import Metric
    from tisim.modes.dmd import decompose
    from tisim.network.bottleneck import Bottleneck
    from tisim.network.link import Link
    from tisim.network.scenario.scenario import Scenario, load_scenario
    from tisim.predictors.base import Predictor
    from tisim.predictors.load import load_predictor
    from tisim.runs.store import read_results
    from tisim.shapley import shapley_values
    from tisim.simulation.result import Result
    from tisim.simulation.simulate import simulate
    from tisim.simulation.teleoperation import Teleoperation
    from tisim.traces.load import load_trace, load_traces
    from tisim.traces.save import save_trace

# Without this, ONNX Runtime stores a device id and sends events to Microsoft. It reads the variable when it
# is first imported, and worker processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Bottleneck",
    "Concealer",
    "Endpoint",
    "InputError",
    "Link",
    "Metric",
    "Predictor",
    "Result",
    "Scenario",
    "Teleoperation",
    "Trace",
    "budget",
    "decompose",
    "load_predictor",
    "load_scenario",
    "load_trace",
    "load_traces",
    "read_results",
    "save_trace",
    "shapley_values",
    "simulate",
    "sweep",
]

_HOMES = {
    "Bottleneck": "network.bottleneck",
    "Concealer": "endpoints.concealer",
    "Endpoint": "live.endpoint",
    "Link": "network.link",
    "Metric": "metrics.metric",
    "Teleoperation": "simulation.teleoperation",
    "InputError": "core.errors",
    "Predictor": "predictors.base",
    "Result": "simulation.result",
    "Scenario": "network.scenario.scenario",
    "Trace": "core.trace",
    "budget": "api",
    "decompose": "modes.dmd",
    "load_predictor": "predictors.load",
    "load_scenario": "network.scenario.scenario",
    "load_trace": "traces.load",
    "load_traces": "traces.load",
    "read_results": "runs.store",
    "save_trace": "traces.save",
    "shapley_values": "shapley",
    "simulate": "simulation.simulate",
    "sweep": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tisim' has no attribute {name!r}")
    return getattr(import_module(f"tisim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
