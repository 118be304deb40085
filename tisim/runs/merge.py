"""Several stored studies as one, where their results can be compared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from tisim.core.errors import InputError
from tisim.core.keys import flatten, without

if TYPE_CHECKING:
    from tisim.runs.store import Results

FREE_KEYS = ("seed", "seeds", "samples", "device")
"""Studies may differ in these, as in their predictors and in any key that one of them sweeps."""
_TRACE_KEYS = ("trace", "duration", "trace_seed", "read")


def merged_manifest(studies: Sequence[Results]) -> dict[str, Any]:
    """It lists the jobs of all the studies, by their absolute folders."""
    swept = list(dict.fromkeys(key for study in studies for key in study.swept if key != "seed"))
    predictors = {facts["config"]["predictor"]["name"] for study in studies for _, facts in study.finished}
    if len(predictors) > 1 and "predictor" not in swept:
        swept.append("predictor")
    entries = [_entries(study, swept) for study in studies]
    _refuse_unlike(studies, entries)
    jobs = [entry for own in entries for entry in own]
    return {"tisim_format": studies[0].format, "swept": swept, "jobs": jobs}


def _entries(study: Results, swept: list[str]) -> list[dict[str, Any]]:
    """The study's jobs, each with a value for every key of `swept`."""
    fixed = {key: _fixed_value(study, key) for key in swept if key not in study.swept}
    folder = study.folder.resolve()
    return [
        entry
        | {"folder": str(folder / entry["folder"])}
        | {"values": {key: (entry["values"] | fixed)[key] for key in swept}}
        for entry in study.manifest["jobs"]
    ]


def _fixed_value(study: Results, key: str) -> str:
    """Of a key that only another study sweeps: as it was typed, or else as it stands in the config."""
    config = flatten(study.provenance["config"])
    if key in ("scenario", "predictor"):
        return config[f"{key}.name"]
    if typed := study.manifest.get("command", {}).get("keys", {}).get(key):
        return typed[0][0]
    if config.get(key) is None:
        raise InputError(
            f"{study.folder} cannot be merged with a sweep of {key}, since it does not set that key"
        )
    return str(config[key])


def _refuse_unlike(studies: Sequence[Results], entries: list[list[dict[str, Any]]]) -> None:
    """Jobs must agree on each setting wherever they agree on the swept keys that bear on it."""
    jobs = [
        (number, entry["values"], _settings(study.facts[listed["folder"]]))
        for number, (study, own) in enumerate(zip(studies, entries, strict=True))
        for entry, listed in zip(own, study.manifest["jobs"], strict=True)
        if listed["folder"] in study.facts
    ]
    for name in dict.fromkeys(name for _, _, settings in jobs for name in settings):
        keys = [key for key in jobs[0][1] if _bears_on(key, name)]
        found: dict[tuple, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for number, values, settings in jobs:
            if name in settings or not name.startswith("the "):  # Only some jobs read an input.
                found[tuple(values[key] for key in keys)][number].add(str(settings.get(name, "unset")))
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
    return settings | {"seeds": placing} | {f"the {name}": digest for name, digest in facts["inputs"].items()}


def _bears_on(key: str, setting: str) -> bool:
    if setting.startswith("the trace "):
        return key.partition(".")[0] in _TRACE_KEYS
    if setting == "seeds":
        return key == "scenario" or "replay" in key
    return f"{setting}.".startswith(f"{key}.") or (key, setting.partition(".")[0]) == ("mode", "loop")


def _refuse(name: str, *sides: tuple[Results, set[str]]) -> NoReturn:
    folders = " and ".join(str(study.folder) for study, _ in sides)
    values = " and ".join(f"{', '.join(sorted(found))} in {study.folder}" for study, found in sides)
    cause = f"{name} differs" if name.startswith("the ") else f"{name} is {values}"
    raise InputError(f"{folders} cannot be merged: {cause}")
