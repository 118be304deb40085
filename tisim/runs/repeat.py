"""Running a stored study again: from its jobs as they were resolved, or from its command with other keys."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from tisim.core.errors import InputError
from tisim.core.keys import without
from tisim.network.invalid import InvalidCombination
from tisim.runs.combinations import Choice, ChoicesByKey
from tisim.runs.digests import changed_input, link_digests
from tisim.runs.inputs import job_scenario
from tisim.runs.plan import Job, check_jobs, is_json
from tisim.runs.provenance import package_versions
from tisim.runs.store import FORMAT, JOB, Results, read_json

PLAIN_KEYS = ("seed", "seeds", "samples", "device")
"""They stand in each job's config as they were given, so a stored job can take other values."""


def command_record(grid: ChoicesByKey) -> dict[str, Any]:
    """The choices of a command, for the manifest. Keys that hold Python objects are only named."""
    kept = without(grid, ["out", "plots"])
    objects = [key for key, choices in kept.items() if not is_json([choice.value for choice in choices])]
    keys = {key: choices for key, choices in kept.items() if key not in objects}
    return json.loads(json.dumps({"keys": keys, "objects": objects}))


def stored_grid(earlier: Results, replaced: Collection[str]) -> ChoicesByKey:
    """The stored command's choices, apart from those of the `replaced` keys."""
    command = earlier.manifest.get("command")
    if command is None:
        raise InputError(
            f"experiment: {earlier.folder} does not hold its command, "
            f"so only {', '.join(PLAIN_KEYS)} and precision can change"
        )
    if lost := [key for key in command["objects"] if key not in replaced]:
        raise _object_error(earlier, lost[0])
    keys = command["keys"]
    return {key: [Choice(*each) for each in keys[key]] for key in keys if key not in replaced}


def stored_jobs(earlier: Results, changes: Mapping[str, Any]) -> list[Job]:
    """Its jobs, with `changes` to `PLAIN_KEYS`. No YAML file is read again, and no input may have changed."""
    if earlier.format == 1:
        raise InputError(f"experiment: {earlier.folder} is stored in format 1; run its command again")
    entries = earlier.manifest["jobs"]
    plans = {
        each["folder"]: read_json(earlier.folder / each["folder"] / JOB)
        for each in entries
        if not each["invalid"]
    }
    any_config = next(iter(plans.values()))["config"]
    if "live" in any_config:
        raise InputError(f"experiment: {earlier.folder} is a live run; use `tisim live` to measure again")
    if "trace" in earlier.manifest.get("command", {}).get("objects", ()):
        raise _object_error(earlier, "trace")
    notes = _version_notes(earlier)
    jobs = []
    for entry in entries:
        plan = plans.get(entry["folder"])
        job = Job(entry["values"], (plan["config"] if plan else any_config) | dict(changes))
        if "object" in job.config["predictor"]:
            raise _object_error(earlier, "predictor")
        if plan:
            job.notes = list(dict.fromkeys([*plan["notes"], *notes]))
            job.inputs = link_digests(job_scenario(job.config))
        else:
            job.error = InvalidCombination(entry["invalid"])
        jobs.append(job)
    check_jobs(jobs)
    for job, entry in zip(jobs, entries, strict=True):
        facts = earlier.facts.get(entry["folder"])
        if facts and job.error:
            raise InputError(f"experiment: {earlier.folder} cannot be repeated: {job.error}")
        if facts and (changed := changed_input(facts["inputs"], job.inputs)):
            raise InputError(f"experiment: the {changed} has changed since {earlier.folder} was made")
    return jobs


def refuse_other_seeds(earlier: Results) -> None:
    """A merge may hold a job twice, with other seeds in each. One choice of seeds cannot stand for both."""
    first_seeds: dict[tuple, int] = {}
    for entry, facts in earlier.finished:
        seed = facts["config"]["seed"]
        if first_seeds.setdefault(tuple(entry["values"].items()), seed) != seed:
            raise InputError(
                f"experiment: {earlier.folder} is a merge of studies that begin at different seeds, "
                "so its seeds cannot change; repeat one of those studies"
            )


def _version_notes(earlier: Results) -> list[str]:
    if earlier.format != FORMAT:
        return [
            f"This repeats a study in format {earlier.format}, whose runs were drawn and scored otherwise."
        ]
    stored = {facts["packages"]["tisim"] for facts in earlier.facts.values()} - {package_versions()["tisim"]}
    return [f"This repeats a study of tisim {version}, whose figures may differ." for version in stored]


def _object_error(earlier: Results, key: str) -> InputError:
    return InputError(f"experiment: the {key} of {earlier.folder} was a Python object; give {key} again")
