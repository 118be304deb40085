"""Loading what a job's config names. The latest traces and scenario are kept for the next job."""

import json
from collections.abc import Mapping
from typing import Any

from tisim.core.trace import Trace
from tisim.network.invalid import InvalidCombination
from tisim.network.scenario.scenario import Scenario, parse_scenario
from tisim.predictors.base import own_side_refusal
from tisim.predictors.load import PredictorSpec, load_predictor
from tisim.runs.digests import Digests, link_digests, predictor_digests, trace_digests
from tisim.traces.load import load_traces

SIMULATE_KEYS = ("device", "mode", "loop", "perception", "metrics")

_latest_traces: dict[str, list[Trace]] = {}
_latest_scenario: dict[str, Scenario] = {}


def trace_key(config: Mapping[str, Any]) -> str:
    """Equal for jobs that replay the same traces."""
    keys = [config[key] for key in ("trace", "duration", "trace_seed", "read")]
    return json.dumps(keys, sort_keys=True, default=str)


def job_traces(config: Mapping[str, Any], expected: Digests) -> list[Trace]:
    """The job's traces. The last ones loaded serve again, if they have the `expected` hashes."""
    key = trace_key(config)
    if key not in _latest_traces or not trace_digests(_latest_traces[key]).items() <= expected.items():
        _latest_traces.clear()
        _latest_traces[key] = load_traces(
            config["trace"], duration=config["duration"], seed=config["trace_seed"], **config["read"]
        )
    return _latest_traces[key]


def job_scenario(config: Mapping[str, Any], expected: Digests | None = None) -> Scenario:
    """The last one loaded serves again, if its measurements have the `expected` hashes."""
    keys = dict(config["scenario"])
    key = json.dumps(keys, sort_keys=True)
    latest = _latest_scenario.get(key)
    if not (latest and link_digests(latest).items() <= (expected or {}).items()):
        _latest_scenario.clear()
        _latest_scenario[key] = parse_scenario(keys, keys.pop("name"))
    return _latest_scenario[key]


def simulate_options(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: config[key] or None for key in SIMULATE_KEYS}


def checked_predictor(config: Mapping[str, Any], source: PredictorSpec, mode: str, device: str) -> Digests:
    """Load the predictor, which checks its options, and hash what it is made of."""
    predictor = load_predictor(source, device=device)
    if predictor.reads_own_side and mode == "replay":
        raise InvalidCombination(str(own_side_refusal(predictor)))
    return predictor_digests(config, predictor)
