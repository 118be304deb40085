"""Resolving and checking every job before the first one starts, so that later edits change nothing."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from tisim.core.errors import InputError
from tisim.core.keys import overridden
from tisim.network.scenario.layers import section, without
from tisim.network.scenario.scenario import InvalidCombination, load_scenario
from tisim.network.scenario.sources import SCENARIOS, scenario_file
from tisim.runs import inputs
from tisim.runs.combinations import Choice, unique_labels
from tisim.runs.inputs import Digests
from tisim.runs.predictor_choice import predictor_configs
from tisim.runs.settings import RunSettings

T = TypeVar("T")


@dataclass
class Job:
    """One combination of the swept values."""

    values: dict[str, str]
    """The label of each swept key."""
    config: dict[str, Any]
    """All that decides the results, fit for JSON."""
    inputs: Digests = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    error: InputError | None = None
    """Why it cannot run, although other jobs can."""
    folder: str = "."

    @property
    def invalid(self) -> str:
        return str(self.error) if isinstance(self.error, InvalidCombination) else ""


def run_settings(values: dict[str, Any]) -> RunSettings:
    """Validate the dotted keys other than those below `scenario` and `predictor`."""
    names: dict[str, Any] = {key: values[key] for key in ("scenario", "predictor") if key in values}
    return RunSettings.parse(overridden(names, without(values, names)))


def scenario_overrides(values: dict[str, Any]) -> list[str]:
    """The keys below `scenario`, as `load_scenario` takes them."""
    return [
        f"{key}='{value}'" if isinstance(value, str) else f"{key}={json.dumps(value, ensure_ascii=False)}"
        for key, value in section(values, "scenario").items()
    ]


def plan_jobs(
    combinations: Sequence[dict[str, Choice]], swept: list[str], typed: Collection[str] = ()
) -> list[Job]:
    """A job per combination. `typed` holds the keys that were set on purpose.

    A value that is wrong in itself is refused at once. An impossible combination or an unreadable
    trace becomes that job's `error`, unless no job is left to run.
    """
    inputs.allow_local_imports()
    planner = _Planner(combinations, swept, typed)
    jobs = [planner.job(choices) for choices in combinations]
    errors = [job.error for job in jobs if job.error]
    if len(errors) == len(jobs):
        raise errors[0]
    if swept:
        _refuse_shared_seeds(jobs)
        for number, job in enumerate(jobs):
            job.folder = f"jobs/{number:0{len(str(len(jobs) - 1))}}"
    return jobs


def _refuse_shared_seeds(jobs: list[Job]) -> None:
    firsts = sorted({job.config["seed"] for job in jobs})
    seeds = max(job.config["seeds"] for job in jobs)
    for first, second in pairwise(firsts):
        if second - first < seeds:
            raise InputError(f"seed={first},{second} with seeds={seeds} would count seed {second} twice")


class _Planner:
    """Reads and checks each distinct trace, scenario and predictor once."""

    def __init__(self, combinations: Sequence[dict[str, Choice]], swept: list[str], typed: Collection[str]):
        self._swept, self._typed = swept, typed
        self._memo: dict[str, Any] = {}
        self._used = {
            key: list(dict.fromkeys(str(choices[key].value) for choices in combinations))
            for key in ("trace", "scenario", "predictor", "mode")
        }

    def job(self, choices: dict[str, Choice]) -> Job:
        values = {key: choice.value for key, choice in choices.items()}
        settings = run_settings(values)
        config = self._plain_keys(settings, values)
        options = section(values, "predictor")
        predictors = self._once(predictor_configs, self._used["predictor"], options)
        predictor = config["predictor"] = predictors[settings.predictor]
        name = self._once(_scenario_labels, self._used["scenario"])[settings.scenario]
        names = {"trace": settings.trace, "scenario": name, "predictor": str(predictor["name"])}
        job = Job({key: names.get(key, choices[key].text) for key in self._swept}, config)
        try:
            job.inputs |= self._once(_checked_predictor, predictor, settings.mode)
            keys, digests = self._once(_resolved_scenario, settings.scenario, scenario_overrides(values))
            config["scenario"] = {"name": name} | keys
            job.inputs |= digests
        except InvalidCombination as error:
            job.error = error
            return job
        self._read_traces(job)
        return job

    def _plain_keys(self, settings: RunSettings, values: dict[str, Any]) -> dict[str, Any]:
        """`read` and `loop` go to the jobs that they bear on."""
        config = settings.model_dump(mode="json", exclude={"plots", "out"})
        config |= {key: overridden({}, values).get(key) or {} for key in ("read", "loop")}
        if _is_generated(settings.trace) and not all(map(_is_generated, self._used["trace"])):
            config["read"] = {}
        if config["loop"] and "closed_loop" not in self._used["mode"]:
            raise InputError(f"loop.{next(iter(config['loop']))} has no effect without mode=closed_loop")
        if settings.mode == "replay":
            config["loop"] = {}
        return config

    def _read_traces(self, job: Job) -> None:
        key = inputs.trace_key(job.config)
        if key not in self._memo:
            try:
                self._memo[key] = inputs.trace_digests(inputs.job_traces(job.config, {}))
            except InputError as error:
                self._memo[key] = error
        if isinstance(self._memo[key], InputError):
            job.error = self._memo[key]
            return
        job.inputs |= self._memo[key]
        idle = [name for name in ("duration", "trace_seed") if name in self._typed]
        if idle and not _is_generated(trace := job.config["trace"]):
            job.notes.append(f"{trace} is replayed whole: {' and '.join(idle)} only shape generated traces.")

    def _once(self, function: Callable[..., T], *arguments: Any) -> T:
        key = f"{function.__name__}{arguments!r}"
        if key not in self._memo:
            self._memo[key] = function(*arguments)
        return self._memo[key]


def _is_generated(trace: str) -> bool:
    return trace.startswith("generated/") and not Path(trace).is_file()


def _scenario_labels(sources: list[str]) -> dict[str, str]:
    return unique_labels({source: SCENARIOS.label(scenario_file(source)) for source in sources})


def _resolved_scenario(source: str, overrides: list[str]) -> tuple[dict[str, Any], Digests]:
    scenario = load_scenario(source, overrides)
    return scenario.resolved(), inputs.link_digests(scenario.digests)


def _checked_predictor(config: dict[str, Any], mode: str) -> Digests:
    try:
        return inputs.predictor_digests(config, mode, "cpu")
    except InputError:
        raise
    except Exception:  # a fault in the user's class: its job meets it again, and records the traceback
        return {}
