"""Loading what a job's config names, and the hashes by which a change in it is noticed."""

import hashlib
import inspect
import json
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tisim.core.trace import Trace
from tisim.network.scenario.scenario import InvalidCombination, Scenario, parse_scenario
from tisim.predictors.load import load_predictor
from tisim.predictors.local import LocalPredictor
from tisim.traces.load import load_traces

Digests = dict[str, str]
"""From what an input is, such as "trace my.csv", to its SHA-256."""

_latest_traces: dict[str, list[Trace]] = {}


def allow_local_imports() -> None:
    """Let `_target_` name a module in the working directory. Installed packages come first."""
    if (directory := str(Path.cwd())) not in sys.path:
        sys.path.append(directory)


def trace_key(config: Mapping[str, Any]) -> str:
    """Equal for jobs that replay the same traces."""
    return json.dumps([config[key] for key in ("trace", "duration", "trace_seed", "read")], sort_keys=True)


def job_traces(config: Mapping[str, Any], expected: Digests) -> list[Trace]:
    """The job's traces. The last ones loaded serve again, if they have the `expected` hashes."""
    key = trace_key(config)
    if key not in _latest_traces or not trace_digests(_latest_traces[key]).items() <= expected.items():
        _latest_traces.clear()
        _latest_traces[key] = load_traces(
            config["trace"], duration=config["duration"], seed=config["trace_seed"], **config["read"]
        )
    return _latest_traces[key]


def job_scenario(config: Mapping[str, Any]) -> Scenario:
    keys = dict(config["scenario"])
    return parse_scenario(keys, keys.pop("name"))


def simulate_options(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: config[key] or None for key in ("device", "mode", "loop", "perception")}


def trace_digests(traces: list[Trace]) -> Digests:
    return {f"trace {trace.name}": trace.digest for trace in traces}


def link_digests(measured: Mapping[str, str]) -> Digests:
    return {f"measured link {path}": digest for path, digest in measured.items()}


def predictor_digests(config: Mapping[str, Any], mode: str, device: str) -> Digests:
    """Load the predictor, which checks its options, and hash its weights and any code of the user's."""
    predictor = load_predictor(config, device=device)
    if isinstance(predictor, LocalPredictor) and mode == "replay":
        raise InvalidCombination(str(predictor.refusal()))
    digests = {"weight file": predictor.digest}
    if not config["_target_"].startswith("tisim."):
        digests["code"] = _source_digest(resolve_name(config["_target_"]))
    return {f"{part} of {config['name']}": digest for part, digest in digests.items() if digest}


@cache
def _source_digest(target: Any) -> str | None:
    """Cached, since it stands for the code that this process imported."""
    file = getattr(inspect.getmodule(target), "__file__", None)
    return hashlib.sha256(Path(file).read_bytes()).hexdigest() if file else None
