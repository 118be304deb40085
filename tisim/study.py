"""A run or a sweep from its keys to its results, for `tisim run` and `tisim.sweep` alike."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import field_validator

from tisim.core.errors import InputError
from tisim.core.keys import without
from tisim.core.progress import progress
from tisim.precision import Goal, Sharpness, seed_counts, sharpness
from tisim.report.settings import ReportSettings
from tisim.report.summary import Summary
from tisim.runs.combinations import Choice, ChoicesByKey, combinations, refuse_swept, swept_keys
from tisim.runs.cores import worker_count
from tisim.runs.inputs import job_scenario
from tisim.runs.launcher import Launcher, in_process
from tisim.runs.plan import Job, plan_jobs, run_settings, swept_values
from tisim.runs.repeat import PLAIN_KEYS, command_record, stored_grid, stored_jobs
from tisim.runs.resume import stored_seeds
from tisim.runs.schedule import is_random
from tisim.runs.settings import RunSettings
from tisim.runs.store import MANIFEST, Results, read_manifest, write_json
from tisim.runs.sweep import prepare, running

_REMEMBERED = {"precision", "compare", "reference"}
"""They decide where a study with a precision stops, so repeating it needs them."""


class StudySettings(ReportSettings):
    """The keys that belong to no job, and so may differ when a study is resumed."""

    precision: str | None = None
    """Add seeds until the 95% intervals are this narrow, such as 0.5dB for the lead PSNR or its gains, or 10%
    for the rate of deadline misses. `seeds` is then the cap."""

    @field_validator("precision", mode="before")
    @classmethod
    def _is_a_goal(cls, value: Any) -> Any:
        if value is not None:
            Goal.parse(str(value))
        return value


@dataclass(frozen=True)
class Study:
    jobs: list[Job]
    swept: list[str]
    settings: StudySettings
    common: RunSettings
    """For the keys that all jobs share: `out`, `plots`, and the cap on `seeds`."""
    command: dict[str, Any] | None
    """What the manifest keeps, so that the study can be repeated with other keys."""


def plan_study(
    grid: ChoicesByKey,
    typed: Collection[str],
    settings: StudySettings,
    earlier: Path | None = None,
    resolved: Callable[[dict[str, Choice]], dict[str, Choice]] = dict,
) -> Study:
    """Check all jobs. `typed` holds the keys of `grid` that were given, which replace an `earlier` study's.

    `resolved` fills in one combination's references to other keys.
    """
    refuse_swept(grid, "out", "plots")
    stored = Results(earlier, read_manifest(earlier)) if earlier else None
    if stored:
        settings = _with_remembered(settings, stored)
    own = {key: grid[key] for key in grid if key in typed}
    changed = without(own, ["out", "plots"])
    if stored and all(
        key in PLAIN_KEYS and key not in stored.swept and len(own[key]) == 1 for key in changed
    ):
        study = _repeated(stored, grid, changed, settings)
    else:
        if stored:
            before = stored_grid(stored, own)
            grid = without(grid, [*before, *own]) | before | own
        chosen = [resolved(choices) for choices in combinations(grid)]
        jobs = plan_jobs(chosen, swept_keys(grid), typed)
        study = Study(jobs, swept_keys(grid), settings, run_settings(chosen[0]), command_record(grid))
    settings.check(swept_values(study.jobs))
    if settings.precision and (fixed := {"seed", "seeds"}.intersection(study.swept)):
        raise InputError(f"precision: it chooses the seeds itself, so {min(fixed)} cannot be swept")
    return study


def _with_remembered(settings: StudySettings, stored: Results) -> StudySettings:
    remembered = StudySettings.parse(stored.manifest.get("settings", {}))
    given = settings.model_fields_set
    names = _REMEMBERED - given - ({"reference"} if "compare" in given else set())
    return settings.model_copy(update={name: getattr(remembered, name) for name in names})


def _repeated(stored: Results, grid: ChoicesByKey, changed: ChoicesByKey, settings: StudySettings) -> Study:
    """The stored jobs themselves. Their seeds are no cap unless they were one."""
    command = stored.manifest.get("command")
    first = {key: choices[0] for key, choices in grid.items()}
    if command and stored.manifest["settings"].get("precision") and "seeds" not in changed:
        first["seeds"] = Choice(*command["keys"]["seeds"][0])
    common = run_settings(first)
    changes = {key: getattr(common, key) for key in changed if getattr(common, key) is not None}
    if command:
        command = command | {"keys": command["keys"] | command_record(changed)["keys"]}
    return Study(stored_jobs(stored, changes), stored.swept, settings, common, command)


def run_study(
    study: Study,
    root: Path,
    launcher: Launcher = in_process,
    may_fork: bool = False,
    on_resume: Callable[[int], None] = lambda done: None,
) -> Results:
    """Run what the claimed folder `root` still lacks. `on_resume` hears how many jobs were there already."""
    goal = Goal.parse(study.settings.precision) if study.settings.precision else None
    counts = _seed_counts(study, goal, root) if goal else []
    left = _prepared(study, root, counts[0] if goal else None)
    if done := sum(not job.error for job in study.jobs) - len(left):
        on_resume(done)
    most_work = _with_seeds(study.jobs, counts[-1]) if goal else left
    with running(root, launcher, worker_count(most_work) if may_fork else 1) as run:
        results = run(left)
        return _sharpened(study, results, goal, counts, run) if goal else results


def _prepared(study: Study, root: Path, seeds: int | None) -> list[Job]:
    extras = {"settings": study.settings.model_dump(include=_REMEMBERED, exclude_none=True)}
    extras |= {"command": study.command} if study.command else {}
    return prepare(root, _with_seeds(study.jobs, seeds) if seeds else study.jobs, study.swept, extras)


def _sharpened(
    study: Study, results: Results, goal: Goal, counts: list[int], run: Callable[[Sequence[Job]], Results]
) -> Results:
    """`results` has the first of the seed `counts`. A job that fails on a later seed ends the study."""
    root, cap = results.folder, counts[-1]
    for seeds, following in zip(counts, [*counts[1:], cap], strict=True):
        if not results.finished or results.jobs.query("status == 'done'")["cause"].any():
            return results
        found = _judged(study, results, goal, seeds)
        if seeds in (found.needed, cap):
            break
        with progress(f"Seeds for {goal.text(goal.width)}: {following}", min(found.needed, cap)) as advance:
            advance(seeds)
            results = run(_prepared(study, root, following))
    manifest = results.manifest | {"precision": asdict(found.record)}
    write_json(manifest, root / MANIFEST)
    return Results(root, manifest)


def _seed_counts(study: Study, goal: Goal, root: Path) -> list[int]:
    """Seeds that are stored are never dropped. A cap below them is refused when the jobs are prepared."""
    counts, least = seed_counts(study.common.seeds or goal.cap), stored_seeds(root)
    return [seeds for seeds in counts if seeds >= least] or [study.common.seeds or least]


def _with_seeds(jobs: list[Job], seeds: int) -> list[Job]:
    return [replace(job, config=job.config | {"seeds": seeds}) for job in jobs]


def _judged(study: Study, results: Results, goal: Goal, seeds: int) -> Sharpness:
    summary = Summary(results, study.settings.reference, study.settings.compare)
    links = (job_scenario(job.config, job.inputs) for job in study.jobs if not job.error)
    return sharpness(summary, goal, seeds, lambda: any(map(is_random, links)))
