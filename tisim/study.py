"""A run or a sweep from its keys to its results, for `tisim run` and `tisim.sweep` alike."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import field_validator

from tisim.core.errors import InputError
from tisim.core.keys import without
from tisim.core.progress import progress
from tisim.precision import Sharpness, Tolerance, seed_counts, sharpness
from tisim.report.keys import Key
from tisim.report.settings import ReportSettings
from tisim.report.summary import Summary
from tisim.runs.combinations import Choice, ChoicesByKey, combinations, refuse_swept, swept_keys
from tisim.runs.cores import worker_count
from tisim.runs.inputs import job_scenario
from tisim.runs.launcher import Launcher, in_process
from tisim.runs.plan import Job, plan_jobs, run_settings, swept_values
from tisim.runs.repeat import PLAIN_KEYS, command_record, refuse_other_seeds, stored_grid, stored_jobs
from tisim.runs.resume import stored_seeds
from tisim.runs.schedule import is_random
from tisim.runs.settings import RunSettings
from tisim.runs.store import MANIFEST, Results, read_manifest, write_json
from tisim.runs.sweep import complaints, prepare, running

_REMEMBERED = {"precision", "compare", "reference"}
"""They decide where a study with a precision stops, so repeating it needs them."""


class StudySettings(ReportSettings):
    """The keys that belong to no job, and so may differ when a study is resumed."""

    precision: str | None = None
    """Add seeds until the 95% intervals are this narrow, such as 0.5dB for the lead PSNR or its gains, or 10%
    for the rate of deadline misses. `seeds` is then the cap."""

    @field_validator("precision", mode="before")
    @classmethod
    def _is_a_tolerance(cls, value: Any) -> Any:
        if value is not None:
            Tolerance.parse(str(value))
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
    least_seeds: int = 0
    """Where the study that this one repeats had stopped, which growing it may have made later than needed."""


Resolver = Callable[[dict[str, Choice]], dict[str, Choice]]


def plan_study(
    grid: ChoicesByKey,
    typed: Collection[str],
    settings: StudySettings,
    earlier: Path | None = None,
    resolved: Resolver = dict,
) -> Study:
    """Check all jobs. `typed` holds the keys of `grid` that were given, which replace an `earlier` study's.

    `resolved` fills in one combination's references to other keys.
    """
    refuse_swept(grid, "out", "plots")
    if earlier:
        own = {key: grid[key] for key in grid if key in typed}
        study = _from_stored(Results(earlier, read_manifest(earlier)), grid, own, settings, resolved)
    else:
        study = _from_grid(grid, typed, settings, resolved)
    study.settings.check([job for job in study.jobs if not job.invalid])
    if study.settings.precision and (fixed := {"seed", "seeds"}.intersection(study.swept)):
        raise InputError(f"precision: it chooses the seeds itself, so {min(fixed)} cannot be swept")
    return study


def _from_grid(
    grid: ChoicesByKey, typed: Collection[str], settings: StudySettings, resolved: Resolver
) -> Study:
    chosen = [resolved(choices) for choices in combinations(grid)]
    jobs = plan_jobs(chosen, swept_keys(grid), typed)
    return Study(jobs, swept_keys(grid), settings, run_settings(chosen[0]), command_record(grid))


def _from_stored(
    stored: Results, grid: ChoicesByKey, own: ChoicesByKey, given: StudySettings, resolved: Resolver
) -> Study:
    """`own` and `given` are what the command itself sets. All else is as in the `stored` study."""
    remembered = StudySettings.parse(stored.manifest.get("settings", {}))
    precision = (given if "precision" in given.model_fields_set else remembered).precision
    settings = given.model_copy(update={"precision": precision})
    own = _implied_seeds(stored, remembered.precision, precision) | own
    changed = without(own, ["out", "plots"])
    if _jobs_can_stay(stored, changed, precision):
        study = _repeated(stored, grid, changed, settings)
    else:
        before = stored_grid(stored, own)
        study = _from_grid(without(grid, [*before, *own]) | before | own, own, settings, resolved)
    comparison = _kept_comparison(given, remembered, swept_values(study.jobs), own)
    study = replace(study, settings=settings.model_copy(update=comparison))
    is_same_question = (
        not without(changed, ["samples", "device"]) and not given.model_fields_set & _REMEMBERED
    )
    if stored.precision and is_same_question:
        return replace(study, least_seeds=stored.precision.seeds)
    return study


def _implied_seeds(stored: Results, had_precision: str | None, precision: str | None) -> ChoicesByKey:
    """`seeds` is a cap with a precision and a count without, so neither carries over as the other."""
    if precision and not had_precision:
        return {"seeds": [Choice("null", None)]}
    if stored.precision and not precision:
        return {"seeds": [Choice(str(stored.precision.seeds), stored.precision.seeds)]}
    return {}


def _jobs_can_stay(stored: Results, changed: ChoicesByKey, precision: str | None) -> bool:
    """Whether the stored jobs can take the `changed` keys without being resolved anew."""
    if any(key not in PLAIN_KEYS or key in stored.swept or len(changed[key]) > 1 for key in changed):
        return False
    unsets_seeds = "seeds" in changed and changed["seeds"][0].value is None
    return bool(precision) or not unsets_seeds  # How many seeds that means depends on each job's link.


def _kept_comparison(
    given: StudySettings, remembered: StudySettings, swept: dict[str, list[str]], own: Collection[str]
) -> dict[str, Any]:
    """The stored `compare` and `reference`, unless the command sets them, or has taken their values away."""
    key, reference = remembered.compare, remembered.reference
    if "compare" in given.model_fields_set or key not in swept:
        return {}
    is_gone = reference is not None and key in own and Key.of(key, swept[key]).find(reference) is None
    if "reference" in given.model_fields_set or is_gone:
        return {"compare": key}
    return {"compare": key, "reference": reference}


def _repeated(stored: Results, grid: ChoicesByKey, changed: ChoicesByKey, settings: StudySettings) -> Study:
    """The stored jobs themselves."""
    if changed.keys() & {"seed", "seeds"}:
        refuse_other_seeds(stored)
    command = stored.manifest.get("command")
    chosen = {key: choices[0] for key, choices in (grid | changed).items()}
    if command:
        command = command | {"keys": command["keys"] | command_record(changed)["keys"]}
    if command and settings.precision:  # The jobs hold the seeds that were run, and the command their cap.
        chosen["seeds"] = Choice(*command["keys"]["seeds"][0])
    common = run_settings(chosen)
    changes = {key: getattr(common, key) for key in changed if getattr(common, key) is not None}
    return Study(stored_jobs(stored, changes), stored.swept, settings, common, command)


def run_study(
    study: Study,
    root: Path,
    launcher: Launcher = in_process,
    may_fork: bool = False,
    on_resume: Callable[[str], None] = lambda state: None,
) -> Results:
    """Run what the claimed folder `root` still lacks. `on_resume` is told in words what was there already."""
    tolerance = Tolerance.parse(study.settings.precision) if study.settings.precision else None
    counts = _seed_counts(study, tolerance, root) if tolerance else []
    left = _prepared(study, root, counts[0] if tolerance else None)
    if done := sum(not job.error for job in study.jobs) - len(left):
        on_resume(f"{done} of {len(study.jobs)} done" + (f" up to {counts[0]} seeds" if tolerance else ""))
    most_work = _with_seeds(study.jobs, counts[-1]) if tolerance else left
    with running(root, launcher, worker_count(most_work) if may_fork else 1) as run:
        results = run(left)
        return _sharpened(study, results, tolerance, counts, run) if tolerance else results


def _prepared(study: Study, root: Path, seeds: int | None) -> list[Job]:
    extras = {"settings": study.settings.model_dump(include=_REMEMBERED, exclude_none=True)}
    extras |= {"figure": study.settings.figure.model_dump(exclude_defaults=True)}
    extras |= {"command": study.command} if study.command else {}
    return prepare(root, _with_seeds(study.jobs, seeds) if seeds else study.jobs, study.swept, extras)


def _sharpened(
    study: Study,
    results: Results,
    tolerance: Tolerance,
    counts: list[int],
    run: Callable[[Sequence[Job]], Results],
) -> Results:
    """`results` has the first of the seed `counts`. A job that fails on a later seed ends the study."""
    root, cap = results.folder, counts[-1]
    seeds = counts[0]
    while found := _judged(study, results, tolerance, seeds):
        if seeds in (found.needed, cap):
            manifest = results.manifest | {"precision": asdict(found.record)}
            write_json(manifest, root / MANIFEST)
            return Results(root, manifest)
        following = counts[counts.index(seeds) + 1]
        with progress(
            f"Seeds for {tolerance.text(tolerance.width)}: {following}", min(found.needed, cap)
        ) as advance:
            advance(seeds)
            results = run(_prepared(study, root, following))
        seeds = following
    return results


def _seed_counts(study: Study, tolerance: Tolerance, root: Path) -> list[int]:
    """Seeds that are stored are never dropped. A cap below them is refused when the jobs are prepared."""
    counts = seed_counts(study.common.seeds or tolerance.cap)
    least = max(stored_seeds(root), study.least_seeds)
    return [seeds for seeds in counts if seeds >= least] or [study.common.seeds or least]


def _with_seeds(jobs: list[Job], seeds: int) -> list[Job]:
    return [replace(job, config=job.config | {"seeds": seeds}) for job in jobs]


def _judged(study: Study, results: Results, tolerance: Tolerance, seeds: int) -> Sharpness | None:
    """None if jobs failed that are needed to tell: all of them, the reference, or any on a later seed."""
    done = results.jobs.query("status == 'done'")
    if done.empty or (done["cause"] != "").any():
        return None
    try:
        summary = Summary(results, study.settings.reference, study.settings.compare)
    except InputError:
        if complaints(results):
            return None
        raise
    links = (job_scenario(job.config, job.inputs) for job in study.jobs if not job.error)
    return sharpness(summary, tolerance, seeds, lambda: any(map(is_random, links)))
