"""The hashes by which a change in a job's inputs is noticed."""

from collections.abc import Iterable, Mapping
from typing import Any

from tisim.core.digests import Digests
from tisim.core.keys import without
from tisim.core.targets import TARGET, Target
from tisim.core.trace import Trace
from tisim.metrics.extra import load_extra
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.base import Predictor

__all__ = ["Digests", "changed_input", "link_digests", "metric_digests", "predictor_digests", "trace_digests"]


def trace_digests(traces: Iterable[Trace]) -> Digests:
    return {f"trace {trace.name}": trace.digest for trace in traces}


def link_digests(scenario: Scenario) -> Digests:
    """Of the measurements that it replays, and of the user's classes in it."""
    measured = {f"measured link {path}": digest for path, digest in scenario.digests.items()}
    return measured | scenario.element_digests


def metric_digests(config: Mapping[str, Any]) -> Digests:
    """Of the user's own metrics in a job's config."""
    extras = load_extra(config["metrics"].get("extra", ()))
    return {name: digest for extra in extras for name, digest in extra.digests().items()}


def predictor_digests(config: Mapping[str, Any], predictor: Predictor) -> Digests:
    """Of its weights and, for a class of the user's, of its code and of the files that its options name."""
    digests = {"weight file": predictor.digest} if predictor.digest else {}
    if TARGET in config:
        digests |= Target.parse(without(config, ["name"]), "predictor").digests()
    return {f"{part} of {config['name']}": digest for part, digest in digests.items()}


def changed_input(before: Digests, now: Digests) -> str | None:
    """A file that has appeared since is none: the user's class may have written it."""
    names = [*before, *(name for name in now if not name.startswith("file "))]
    return next((name for name in names if before.get(name) != now.get(name)), None)
