"""Resolving and checking every job before the first one starts, so that later edits change nothing."""

import json
import secrets
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from tisim.core.blame import UserCodeError
from tisim.core.errors import InputError
from tisim.core.keys import overridden, section, without
from tisim.core.trace import Trace
from tisim.metrics.extra import load_extra
from tisim.network.invalid import InvalidCombination
from tisim.network.scenario.scenario import Scenario, load_scenario
from tisim.network.scenario.sources import SCENARIOS, scenario_file
from tisim.runs import inputs
from tisim.runs.combinations import Choice, unique_labels
from tisim.runs.digests import Digests, link_digests, metric_digests, trace_digests
from tisim.runs.predictor_choice import OBJECT, predictor_configs
from tisim.runs.settings import RunSettings

T = TypeVar("T")

NAMED = ("trace", "scenario", "predictor")
"""The keys that name something. From Python, they may also hold the thing itself."""


@dataclass
class Job:
    """One combination of the swept values."""

    values: dict[str, str]
    """The label of each swept key."""
    config: dict[str, Any]
    """All that decides the results, fit for JSON."""
    inputs: Digests = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    objects: dict[str, Any] = field(default_factory=dict)
    """The `trace` list or the `predictor` that Python gave, which `config` only labels."""
    error: InputError | None = None
    """Why it cannot run, although other jobs can."""
    folder: str = "."
    ticks: int = 0
    """Of all its traces together."""
    axes: int = 0
    """The most that one of its traces has."""

    @property
    def users(self) -> int:
        return self.config["scenario"].get("shared", {}).get("users", 1)

    @property
    def invalid(self) -> str:
        return str(self.error) if isinstance(self.error, InvalidCombination) else ""

    @property
    def predictor(self) -> Any:
        """As `simulate` takes it."""
        return self.objects.get("predictor", self.config["predictor"])

    def traces(self) -> list[Trace]:
        return self.objects.get("trace") or inputs.job_traces(self.config, self.inputs)


def run_settings(choices: dict[str, Choice]) -> RunSettings:
    """Validate the dotted keys other than those below `scenario` and `predictor`."""
    values = {key: choice.value for key, choice in without(choices, ["scenario", "predictor"]).items()}
    for key in NAMED:
        value = choices[key].value
        if isinstance(value, list) and not (key == "trace" and value and isinstance(value[0], Trace)):
            raise InputError(f"{key}: a list in brackets is one value; to sweep, write {key}=a,b")
        if isinstance(value, dict) and key != "predictor":
            raise InputError(f"{key}: expected a name or a path, not {choices[key].text}")
    names = {key: _source(choices[key]) for key in NAMED}
    return RunSettings.parse(overridden({}, values | names))


def resolve_jobs(combinations: Sequence[dict[str, Choice]], swept: list[str]) -> list[Job]:
    """A job per combination, with its config, before any trace or weights are read."""
    resolver = _Resolver(combinations, swept)
    return [resolver.job(choices) for choices in combinations]


def plan_jobs(
    combinations: Sequence[dict[str, Choice]], swept: list[str], typed: Collection[str] = ()
) -> list[Job]:
    """A job per combination, with the hashes of its inputs. `typed` holds the keys set on purpose.

    A value that is wrong in itself is refused at once. An impossible combination or an unreadable
    trace becomes that job's `error`, unless no job is left to run.
    """
    jobs = resolve_jobs(combinations, swept)
    if any(job.config["metrics"]["extra"] != jobs[0].config["metrics"]["extra"] for job in jobs):
        raise InputError("metrics.extra: it cannot be swept; list several in brackets, as in [my.a,my.b]")
    idle = [name for name in ("duration", "trace_seed") if name in typed]
    if idle and not any(_is_generated(job.config["trace"]) for job in jobs):
        for job in jobs:
            job.notes.append(
                f"A recording is replayed whole: only a generated trace takes {' or '.join(idle)}."
            )
    check_jobs(jobs)
    return jobs


def check_jobs(jobs: list[Job]) -> None:
    """Load and hash each job's predictor, metrics and traces, and give it a folder."""
    once = _Memo()
    for job in jobs:
        config = job.config
        job.inputs |= metric_digests(config)
        try:
            job.inputs |= once(_predictor_inputs, config["predictor"], config["mode"], unseen=job.predictor)
        except InvalidCombination as error:
            job.error = error
        if not job.error:
            found = once(_trace_inputs, inputs.trace_key(config), unseen=job)
            if isinstance(found, InputError):
                job.error = found
            else:
                digests, job.ticks, job.axes = found
                job.inputs |= digests
    refuse_if_none_can_run(jobs)
    if len(jobs) > 1:
        _refuse_shared_seeds(jobs)
        for number, job in enumerate(jobs):
            job.folder = f"jobs/{number:0{len(str(len(jobs) - 1))}}"


def refuse_if_none_can_run(jobs: Sequence[Job]) -> None:
    errors = [job.error for job in jobs if job.error]
    if len(errors) == len(jobs):
        raise errors[0]


def swept_values(jobs: Sequence[Job]) -> dict[str, list[str]]:
    """The values of each swept key as typed, and under "predictor" the predictors' names."""
    values = {key: [job.values[key] for job in jobs] for key in jobs[0].values}
    return values | {"predictor": [job.config["predictor"]["name"] for job in jobs]}


def extra_names(jobs: Sequence[Job]) -> list[str]:
    """Those of the user's own metrics, which all jobs share."""
    return [extra.metric.name for extra in load_extra(jobs[0].config["metrics"].get("extra", ()))]


def _refuse_shared_seeds(jobs: list[Job]) -> None:
    if "seed" not in jobs[0].values:
        return
    firsts = sorted({job.config["seed"] for job in jobs})
    seeds = max(job.config["seeds"] or 1 for job in jobs)
    for first, second in pairwise(firsts):
        if second - first < seeds:
            raise InputError(f"seed={first},{second} with seeds={seeds} would count seed {second} twice")


class _Memo:
    """Caches a function by its arguments' repr. `unseen` is passed on, but is not part of the key."""

    def __init__(self) -> None:
        self._results: dict[str, Any] = {}

    def __call__(self, function: Callable[..., T], *arguments: Any, unseen: Any) -> T:
        key = f"{function.__name__}{arguments!r}"
        if key not in self._results:
            self._results[key] = function(*arguments, unseen)
        return self._results[key]


class _Resolver:
    """Reads each distinct scenario and predictor once."""

    def __init__(self, combinations: Sequence[dict[str, Choice]], swept: list[str]):
        self._swept, self._once = swept, _Memo()
        self._used = {
            key: {_source(choices[key]): choices[key].value for choices in combinations}
            for key in (*NAMED, "mode")
        }
        self._token = secrets.token_hex(4)

    def job(self, choices: dict[str, Choice]) -> Job:
        settings = run_settings(choices)
        values = {key: choice.value for key, choice in choices.items()}
        job = Job({}, self._plain_keys(settings, values))
        if not isinstance(values["trace"], str):
            job.objects["trace"] = values["trace"]
        self._add_predictor(job, settings.predictor, section(values, "predictor"))
        self._add_scenario(job, settings.scenario, section(values, "scenario"))
        names = {key: job.config[key]["name"] for key in ("scenario", "predictor")} | {
            "trace": settings.trace
        }
        job.values = {key: names.get(key, choices[key].text) for key in self._swept}
        return job

    def _plain_keys(self, settings: RunSettings, values: dict[str, Any]) -> dict[str, Any]:
        """`read` and `loop` go to the jobs that they bear on."""
        config = settings.model_dump(mode="json", exclude={"plots", "out"})
        given = overridden({}, without(values, NAMED))
        config |= {key: json.loads(json.dumps(given.get(key) or {}, default=str)) for key in ("read", "loop")}
        if _is_generated(settings.trace) and not all(map(_is_generated, self._used["trace"])):
            config["read"] = {}
        if config["loop"] and "closed_loop" not in self._used["mode"]:
            raise InputError(f"loop.{next(iter(config['loop']))} has no effect without mode=closed_loop")
        if settings.mode == "replay":
            config["loop"] = {}
        return config

    def _add_predictor(self, job: Job, source: str, options: dict[str, Any]) -> None:
        """No hash tells whether an object is what it was, so each plan gives it a token of its own."""
        identities = {key: (value, 0 if is_json(value) else id(value)) for key, value in options.items()}
        config = self._once(_predictors, identities, unseen=self._used["predictor"])[source]
        if OBJECT not in config and is_json(config):
            job.config["predictor"] = config
            return
        job.objects["predictor"] = config.get(OBJECT, config)
        job.config["predictor"] = {"name": config["name"], "object": f"{self._token}-{id(config):x}"}

    def _add_scenario(self, job: Job, source: str, overrides: dict[str, Any]) -> None:
        scenarios = self._used["scenario"]
        name = overrides.pop("name", None)
        if name is not None and len(scenarios) > 1:
            raise InputError("scenario.name takes one scenario")
        name = str(name or self._once(_scenario_labels, unseen=scenarios)[source])
        job.config["scenario"] = {"name": name}
        try:
            keys, digests = self._once(_resolved_scenario, source, overrides, unseen=scenarios)
        except InvalidCombination as error:
            job.error = error
            return
        job.config["scenario"] |= keys
        job.inputs |= digests
        if job.config["seeds"] is None and ("seed" in self._swept or not digests):
            job.config["seeds"] = 1


def _source(choice: Choice) -> Any:
    """What tells one choice of a key that names something from the others."""
    return choice.value if isinstance(choice.value, str | None) else choice.text


def is_json(value: Any) -> bool:
    try:
        return json.loads(json.dumps(value)) == value
    except (TypeError, ValueError):
        return False


def _is_generated(trace: str) -> bool:
    return trace.startswith("generated/") and not Path(trace).is_file()


def _predictors(options: dict[str, tuple[Any, int]], sources: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each option comes with its identity, since two objects may print alike."""
    return predictor_configs(sources, {key: value for key, (value, _) in options.items()})


def _scenario_labels(scenarios: dict[str, str | Scenario]) -> dict[str, str]:
    names = {
        source: SCENARIOS.label(scenario_file(scenario)) if isinstance(scenario, str) else source
        for source, scenario in scenarios.items()
    }
    return unique_labels(names)


def _resolved_scenario(
    source: str, overrides: dict[str, Any], scenarios: dict[str, str | Scenario]
) -> tuple[dict[str, Any], Digests]:
    scenario = load_scenario(scenarios[source], overrides)
    return scenario.resolved(), link_digests(scenario)


def _predictor_inputs(config: dict[str, Any], mode: str, source: Any) -> Digests:
    try:
        return inputs.checked_predictor(config, source, mode, "cpu")
    except UserCodeError:  # its job meets it again, and records the traceback
        return {}


def _trace_inputs(key: str, job: Job) -> tuple[Digests, int, int] | InputError:
    try:
        traces = job.traces()
    except InputError as error:
        return error
    return trace_digests(traces), sum(map(len, traces)), max(len(trace.axes) for trace in traces)
