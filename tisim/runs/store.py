"""The files of a stored run or sweep, and reading them back."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.core.presentable import Presentable
from tisim.runs.spreadsheet import read_csv
from tisim.runs.upgrade import format_notes, upgraded_table

FORMAT = 2
"""Raised whenever a stored file changes in a way that an older reader would misread."""

MANIFEST = "run.json"
"""At the root, written before any job starts: the swept keys and the list of jobs."""

JOB = "job.json"
"""In a job's folder, written before it starts: its resolved config and the hashes of its inputs."""

SAMPLES = "samples.parquet"

PACKETS = "packets.csv"
"""In the folder of a live job: the fate of each packet, as `link.replay` reads it."""

PROVENANCE = "provenance.json"
"""In a job's folder, written last: a job is done exactly when this file exists."""

FAILURE = "failure.json"
"""In the folder of a job that failed: the cause and the traceback."""


def write_json(content: Any, path: Path) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1, default=str) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None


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
    return manifest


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

        `status` is done, failed or invalid, or pending in a sweep that was stopped.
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

    def detail(self, name: str) -> pd.DataFrame:
        """A table such as "ages" over all finished jobs, labelled like `metrics`."""
        text = {"trace", "scenario", "predictor", "stream", "channel", *self.swept} - {"seed"}
        paths = [folder / f"{name}.csv" for folder in self._finished]
        tables = [_read_table(path, text) for path in paths if name == "metrics" or path.exists()]
        filled = [table for table in tables if len(table)] or tables
        table = pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()
        return upgraded_table(name, table, self.format)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know about how the traces and links were read, each note once."""
        facts = [read_json(folder / PROVENANCE) for folder in self._finished]
        notes = [*format_notes(self.format), *self._attributed([own["notes"] for own in facts])]
        devices = {device for own in facts for device in own.get("device", "cpu").split("+")}
        if "cpu" in devices and len(devices) > 1:
            listed = " and ".join(sorted(devices))
            notes.append(f"The forecasts ran on {listed}, whose results differ by rounding.")
        return list(dict.fromkeys(notes))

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
        return read_json(self._finished[0] / PROVENANCE)

    @cached_property
    def _finished(self) -> list[Path]:
        return [self.folder / name for name in self.jobs.loc[self.jobs["status"] == "done", "folder"]]

    def _outcome(self, job: dict[str, Any]) -> dict[str, str]:
        folder = self.folder / job["folder"]
        if job["invalid"]:
            return {"status": "invalid", "cause": job["invalid"]}
        if (folder / PROVENANCE).exists():
            return {"status": "done", "cause": ""}
        if (folder / FAILURE).exists():
            return {"status": "failed", "cause": read_json(folder / FAILURE)["cause"]}
        return {"status": "pending", "cause": "not run yet; the same command resumes it"}


def _read_table(path: Path, text_columns: set[str]) -> pd.DataFrame:
    try:
        return read_csv(path, text_columns)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def read_results(folder: Path | str) -> Results:
    """The results under `folder`, a single run or the root of a sweep, with at least one finished job."""
    results = Results(Path(folder), read_manifest(Path(folder)))
    if not (results.jobs["status"] == "done").any():
        raise InputError(f"no job in {folder} has finished: {results.jobs['cause'].iloc[0]}")
    return results
