"""The files of a stored run or sweep, and reading them back."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, ValidationError

from tisim.core.errors import InputError
from tisim.core.files import atomic, expand_home
from tisim.core.presentable import Presentable
from tisim.metrics.extra import from_records
from tisim.metrics.metric import Metric
from tisim.runs.merge import merged_manifest
from tisim.runs.shapes import FailureShape, JobShape, ManifestShape, ProvenanceShape
from tisim.runs.spreadsheet import read_csv
from tisim.runs.upgrade import format_notes, upgraded_table

FORMAT = 3
"""Raised whenever a stored file changes in a way that an older reader would misread."""

MANIFEST = "run.json"
"""At the root, written before any job starts: the swept keys and the list of jobs."""

JOB = "job.json"
"""In a job's folder, written before it starts: its resolved config and the hashes of its inputs."""

SAMPLES = "samples.parquet"

PACKETS = "packets.csv"
"""In the folder of a live job: the fate of each packet, as `link.replay` reads it."""

PROVENANCE = "provenance.json"
"""In a job's folder, written last: it lists the runs that are done."""

FAILURE = "failure.json"
"""In the folder of a job that failed: the cause and the traceback."""

LABELS = ("trace", "scenario", "predictor", "seed")
"""The first columns of each table."""

_NOT_RUN = "not run yet; the same command resumes it"
_SHAPES: dict[str, type[BaseModel]] = {JOB: JobShape, PROVENANCE: ProvenanceShape, FAILURE: FailureShape}


def write_json(content: Any, path: Path) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1, default=str) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise InputError(f"{path} is missing") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if path.name in _SHAPES:
        _check_shape(content, _SHAPES[path.name], path)
    return content


def _check_shape(content: Any, shape: type[BaseModel], path: Path) -> None:
    try:
        shape.model_validate(content)
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"])) or "its content"
        raise InputError(f"{path} is damaged: {key} is missing, or not as tisim wrote it") from None


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        no_folder = "it is a file; name its folder" if folder.exists() else "there is no such folder"
        cause = f"it has no {MANIFEST}" if folder.is_dir() else no_folder
        raise InputError(f"{folder} holds no results of `tisim run`: {cause}")
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or "tisim_format" not in manifest:
        raise InputError(f"{folder / MANIFEST} was not written by tisim")
    if (found := manifest["tisim_format"]) not in range(1, FORMAT + 1):
        raise InputError(f"{folder} is stored in format {found}, and this tisim reads formats 1 to {FORMAT}")
    _check_shape(manifest, ManifestShape, folder / MANIFEST)
    return manifest


@dataclass(frozen=True)
class Precision:
    """How a study with `precision` ended."""

    reached: bool
    seeds: int
    widest: float | None
    """The widest half-width, in the unit of the precision asked for."""
    text: str


@dataclass(frozen=True, repr=False)
class Results(Presentable):
    """A run or a sweep as it stands on disk. Tables are read on first use."""

    folder: Path
    manifest: dict[str, Any]

    @property
    def format(self) -> int:
        """The version of the stored files. Format 1 was scored per channel, by its own definitions."""
        return self.manifest["tisim_format"]

    @property
    def swept(self) -> list[str]:
        """The swept keys, in the order of the command."""
        return list(self.manifest["swept"])

    @cached_property
    def jobs(self) -> pd.DataFrame:
        """A row per job: the swept keys, `status`, `cause` and `folder`.

        `status` is done, failed or invalid, or pending in a sweep that was stopped. A job that is done has
        a `cause` only if it lacks seeds that were asked for later.
        """
        rows = [
            job["values"] | self._outcome(job) | {"folder": job["folder"]} for job in self.manifest["jobs"]
        ]
        return pd.DataFrame(rows, columns=[*self.swept, "status", "cause", "folder"])

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row per finished job, trace, seed and stream.

        Swept keys hold their values as typed, such as "50ms". `trace`, `scenario` and `predictor`
        hold names, and `seed` is an integer.
        """
        return self.detail("metrics")

    @cached_property
    def extra_metrics(self) -> dict[str, Metric]:
        """The records of the user's own metrics, by name. They have no function."""
        stored = {repr(own.get("extra_metrics")): own.get("extra_metrics", ()) for own in self.facts.values()}
        return from_records([record for records in stored.values() for record in records])

    def detail(self, name: str) -> pd.DataFrame:
        """A table such as "ages" over all finished jobs, labelled like `metrics`."""
        tables = []
        seen: dict[tuple, set[int]] = defaultdict(set)
        for job, facts in self.finished:
            values = tuple(job["values"].items())
            seeds = _seeds(facts) - seen[values]  # Merged studies may hold the same run.
            seen[values] |= seeds
            if name == "metrics" or (self.folder / job["folder"] / f"{name}.csv").exists():
                tables.append(self._job_table(job, name, seeds))
        filled = [table for table in tables if len(table)] or tables
        return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()

    def _job_table(self, job: dict[str, Any], name: str, seeds: set[int]) -> pd.DataFrame:
        """The rows of `seeds`. Others are those of an earlier merged job too, or a kill left them behind.

        Swept keys are labelled as in the manifest, since growing or merging can add or respell one.
        """
        folder = self.folder / job["folder"]
        text = {*LABELS, "stream", "channel", *self.swept} - {"seed"}
        table = upgraded_table(name, lambda each: _read_table(folder / f"{each}.csv", text), self.format)
        if not (is_kept := table["seed"].isin(seeds)).all():
            table = table[is_kept]
        if name == "metrics":
            is_live = "live" in self.facts[job["folder"]]["config"]
            _refuse_missing_rows(table, seeds, folder / "metrics.csv", may_be_uneven=is_live)
        labels = {
            key: value
            for key, value in job["values"].items()
            if key not in LABELS and (key not in table or value not in table[key].array[:1])
        }
        if labels:
            table = table.assign(**labels)[list(dict.fromkeys([*LABELS, *self.swept, *table]))]
        return table

    @property
    def precision(self) -> Precision | None:
        """None unless the study asked for one, and ran to its end."""
        return Precision(**self.manifest["precision"]) if self.manifest.get("precision") else None

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know about how the traces and links were read, each note once."""
        facts = list(self.facts.values())
        notes = [*format_notes(self.format), *self._attributed([own["notes"] for own in facts])]
        devices = {device for own in facts for device in own.get("device", "cpu").split("+")}
        if "cpu" in devices and len(devices) > 1:
            listed = " and ".join(sorted(devices))
            notes.append(f"The forecasts ran on {listed}, whose results differ by rounding.")
        return list(dict.fromkeys([*notes, *([self.precision.text] if self.precision else [])]))

    def _attributed(self, notes_by_job: list[list[str]]) -> list[str]:
        """A note that holds for only some of the swept traces begins with their names."""
        done = self.jobs[self.jobs["status"] == "done"]
        traces = list(done["trace"]) if "trace" in self.swept else [""] * len(done)
        holders: dict[str, list[str]] = {}
        for trace, notes in zip(traces, notes_by_job, strict=True):
            for note in notes:
                holders.setdefault(note, []).append(trace)
        return [
            note
            if set(names) == set(traces) or note.startswith(names[0])
            else f"{', '.join(dict.fromkeys(names))}: {note}"
            for note, names in holders.items()
        ]

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """That of the first finished job: `config`, `packages`, the hashes of its inputs, and so on."""
        return self.finished[0][1]

    @cached_property
    def facts(self) -> dict[str, dict[str, Any]]:
        """The provenance of each finished job, by its folder."""
        paths = {job["folder"]: self.folder / job["folder"] / PROVENANCE for job in self.manifest["jobs"]}
        return {folder: read_json(path) for folder, path in paths.items() if path.exists()}

    @property
    def finished(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """Each finished job's entry in the manifest, and its provenance."""
        return [
            (job, self.facts[job["folder"]]) for job in self.manifest["jobs"] if job["folder"] in self.facts
        ]

    def _outcome(self, job: dict[str, Any]) -> dict[str, str]:
        folder = self.folder / job["folder"]
        if job["invalid"]:
            return {"status": "invalid", "cause": job["invalid"]}
        failure = read_json(folder / FAILURE)["cause"] if (folder / FAILURE).exists() else None
        if job["folder"] not in self.facts:
            return {"status": "failed" if failure is not None else "pending", "cause": failure or _NOT_RUN}
        seeds = self.facts[job["folder"]]["config"]["seeds"]
        wanted = read_json(folder / JOB)["config"]["seeds"] if (folder / JOB).exists() else seeds
        cause = f"it has {seeds} of {wanted} seeds; the rest: {failure or _NOT_RUN}"
        return {"status": "done", "cause": "" if seeds == wanted else cause}


def _seeds(facts: dict[str, Any]) -> set[int]:
    """Those that a job's provenance vouches for."""
    if "runs" in facts:
        return {run["seed"] for run in facts["runs"]}
    first = facts["config"]["seed"]  # Format 1 does not list its runs.
    return set(range(first, first + facts["config"]["seeds"]))


def _read_table(path: Path, text_columns: set[str]) -> pd.DataFrame:
    try:
        table = read_csv(path, text_columns)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    refuse_cut_table(path)
    if "seed" not in table:
        raise _damaged_table(path, "it has no column 'seed'")
    return table


def refuse_cut_table(path: Path) -> None:
    """A copy that was cut short would read as other numbers."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1, 0))
        if file.read() != b"\n":
            raise _damaged_table(path, "its last row is not whole")


def _refuse_missing_rows(metrics: pd.DataFrame, seeds: set[int], path: Path, may_be_uneven: bool) -> None:
    """Every seed of a job has as many rows as the others, unless a live series was stopped within a seed."""
    rows = Counter(metrics["seed"].tolist())
    expected = 1 if may_be_uneven else max(rows.values(), default=1)
    if lacking := [seed for seed in seeds if rows[seed] < expected]:
        raise _damaged_table(path, f"rows of seed {min(lacking)} are missing")


def _damaged_table(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is damaged: {cause}. To run its job again, delete the {PROVENANCE} beside it")


def read_results(folder: Path | str | Sequence[Path | str]) -> Results:
    """The results under `folder`, a single run or the root of a sweep, with at least one finished job.

    With a list of folders, all of them as one, in which a run that two of them hold counts once.
    """
    is_one = isinstance(folder, str) or not isinstance(folder, Iterable)
    folders: Any = [folder] if is_one else folder
    studies = [_read_folder(as_folder(each, "read_results")) for each in folders]
    if not studies:
        raise InputError("read_results: the list of folders is empty")
    if len(studies) == 1:
        return studies[0]
    root = os.path.commonpath([study.folder.resolve() for study in studies])
    return Results(Path(root), merged_manifest(studies))


def as_folder(value: Any, key: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{key}: expected a path, such as results.folder, not a {type(value).__name__}")
    return expand_home(os.fspath(value))


def _read_folder(folder: Path) -> Results:
    results = Results(folder, read_manifest(folder))
    if not (results.jobs["status"] == "done").any():
        raise InputError(f"no job in {folder} has finished: {results.jobs['cause'].iloc[0]}")
    return results
