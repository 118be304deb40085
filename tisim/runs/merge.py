"""Several stored studies as one, where their results can be compared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from tisim.core.errors import InputError
from tisim.core.keys import flatten, without
from tisim.runs.combinations import Choice

if TYPE_CHECKING:
    from tisim.runs.store import Results

FREE_KEYS = ("seed", "seeds", "samples", "device")
"""Studies may differ in these, as in their predictors and in any key that one of them sweeps."""
_TRACE_KEYS = ("trace", "duration", "trace_seed", "read")


@dataclass
class _Job:
    study: int
    """The place of its study among those merged."""
    entry: dict[str, Any]
    """In that study's manifest."""
    facts: dict[str, Any] | None
    """Its provenance, if it has finished."""
    values: dict[str, str]
    """A label for every key that any of the studies sweeps."""


def merged_manifest(studies: Sequence[Results]) -> dict[str, Any]:
    """It lists the jobs of all the studies, by their absolute folders. It is shown as the first one was."""
    swept = list(dict.fromkeys(key for study in studies for key in study.swept if key != "seed"))
    predictors = {facts["config"]["predictor"]["name"] for study in studies for _, facts in study.finished}
    if len(predictors) > 1 and "predictor" not in swept:
        swept.append("predictor")
    jobs = [job for number, study in enumerate(studies) for job in _jobs(number, study, swept)]
    _spell_alike(jobs)
    _refuse_unlike(studies, [job for job in jobs if job.facts])
    roots = [study.folder.resolve() for study in studies]
    entries = [
        job.entry | {"folder": str(roots[job.study] / job.entry["folder"]), "values": job.values}
        for job in jobs
    ]
    first = studies[0].manifest
    shown = {"settings": without(first.get("settings", {}), ["precision"]), "figure": first.get("figure", {})}
    return {"tisim_format": studies[0].format, "swept": swept, "jobs": entries, **shown}


def _jobs(number: int, study: Results, swept: list[str]) -> Iterator[_Job]:
    for entry in study.manifest["jobs"]:
        facts = study.facts.get(entry["folder"])
        config = (facts or study.provenance)["config"]
        own = entry["values"]
        values = {key: own[key] if key in own else _unswept_value(study, config, key) for key in swept}
        yield _Job(number, entry, facts, values)


def _unswept_value(study: Results, config: dict[str, Any], key: str) -> str:
    """Of a key that only another study sweeps: as it was typed, or else as it stands in the job's config."""
    if key in ("scenario", "predictor"):
        return config[key]["name"]
    typed = study.manifest.get("command", {}).get("keys", {}).get(key)
    if typed and "${" not in (text := Choice(*typed[0]).text):
        return text
    if (value := flatten(config).get(key)) is None:
        raise InputError(
            f"{study.folder} cannot be merged with a sweep of {key}, since it does not set that key"
        )
    return str(value)


def _spell_alike(jobs: list[_Job]) -> None:
    """Give a value that is written in several ways, such as 1% and 0.01, the label that it had first."""
    first_labels: dict[tuple[str, str], str] = {}
    respelled: dict[tuple[str, str], str] = {}
    for job in jobs:
        config = flatten(job.facts["config"]) if job.facts else {}
        for key in job.values.keys() & config.keys():
            label = job.values[key]
            respelled[key, label] = first_labels.setdefault((key, str(config[key])), label)
    for job in jobs:
        job.values = {key: respelled.get((key, label), label) for key, label in job.values.items()}


def _refuse_unlike(studies: Sequence[Results], finished: list[_Job]) -> None:
    """Jobs must agree on each setting wherever they agree on the swept keys that bear on it."""
    settings = [_settings(job.facts or {}) for job in finished]
    for name in dict.fromkeys(name for own in settings for name in own):
        keys = [key for key in finished[0].values if _bears_on(key, name)]
        found: dict[tuple, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for job, own in zip(finished, settings, strict=True):
            if name in own or not name.startswith("the "):  # Only some jobs read an input.
                condition = tuple(job.values[key] for key in keys)
                found[condition][job.study].add(str(own.get(name, "unset")))
        for by_study in found.values():
            (first, expected), *others = by_study.items()
            for other, actual in others:
                if actual != expected:
                    _refuse(name, (studies[first], expected), (studies[other], actual))


def _settings(facts: dict[str, Any]) -> dict[str, Any]:
    """All that decides a job's scores, under the names that a refusal uses."""
    config = facts["config"]
    if "live" in config:
        raise InputError("a live run is a measurement of its own, and cannot be merged")
    placing = f"unset, from seed {config['seed']}" if config["seeds"] is None else "set"
    settings = {"format": facts["tisim_format"], "tisim": facts["packages"]["tisim"]}
    settings |= {
        key: value for key, value in without(flatten(config), FREE_KEYS).items() if value is not None
    }
    # The digests below tell whether two metrics of one name are the same, however each was imported.
    settings["metrics.extra"] = sorted(record["name"] for record in facts.get("extra_metrics", ()))
    return settings | {"seeds": placing} | {f"the {name}": digest for name, digest in facts["inputs"].items()}


def bears_on_seeds(key: str) -> bool:
    """Whether its values may have different seeds, since a measured link gets enough runs to cover it."""
    return key == "scenario" or "replay" in key


def _bears_on(key: str, setting: str) -> bool:
    if setting.startswith("the trace "):
        return key.partition(".")[0] in _TRACE_KEYS
    if setting == "seeds":
        return bears_on_seeds(key)
    return f"{setting}.".startswith(f"{key}.") or (key, setting.partition(".")[0]) == ("mode", "loop")


def _refuse(name: str, *sides: tuple[Results, set[str]]) -> NoReturn:
    folders = " and ".join(str(study.folder) for study, _ in sides)
    values = " and ".join(f"{', '.join(sorted(found))} in {study.folder}" for study, found in sides)
    cause = f"{name} differs" if name.startswith("the ") else f"{name} is {values}"
    raise InputError(f"{folders} cannot be merged: {cause}")
