"""The lever recordings: a one-axis leader and follower, at 1 kHz. Their download, conversion and clips."""

import csv
import os
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.core.progress import progress
from tisim.traces.download import DownloadError, ServerUnavailable, cache_folder, download
from tisim.traces.names import VECTORS, some

REPOSITORY = "Ohara124c41/Haptics-Bilateral_Teleoperation-1DOF_Experiments"
COMMIT = "2ae23ed4f6e6b9726be4153a1f094085124c0c57"
PARTS = ("test", "train")
CREDIT = (
    "The lever recordings are by Linda Feenstra and Christopher Ohara, TU Eindhoven, under the MIT licence: "
    f"github.com/{REPOSITORY}, commit {COMMIT[:7]}."
)

_LEVER_M = 0.075
_RATE = 1000
_STRIDE = 2
"""The workspaces were logged at 2 kHz."""


class Workspace(NamedTuple):
    """The MATLAB file from which a clip comes."""

    path: str
    size: int
    sha256: str


@cache
def workspaces() -> dict[str, Workspace]:
    """By clip, such as "test/m1_f_rigid"."""
    with Path(__file__).with_name("lever_files.csv").open(encoding="utf-8") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["clip"])
    return {row["clip"]: Workspace(row["path"], int(row["bytes"]), row["sha256"]) for row in rows}


def folder() -> Path:
    return cache_folder() / "lever"


def fetch(part: str = "") -> list[str]:
    """Download, check and convert the clips of `part`, such as "test", or all. Returns their names.

    `TISIM_LEVER` names a mirror: the address of a folder with the repository's files. A clip that fails does
    not stop the others.
    """
    site = os.environ.get("TISIM_LEVER") or f"https://raw.githubusercontent.com/{REPOSITORY}/{COMMIT}"
    clips = _clips(part)
    failures = {}
    with progress("Downloading", len(clips)) as advance:
        for clip in clips:
            try:
                _fetch_clip(site, clip)
            except (ServerUnavailable, OSError) as error:
                raise InputError(f"could not fetch lever/{clip} from {site}: {error}") from None
            except DownloadError as error:
                failures[f"lever/{clip}"] = error
            advance(1)
    if failures:
        name, cause = next(iter(failures.items()))
        more = f", nor {len(failures) - 1} more" * (len(failures) > 1)
        ready = [f"lever/{clip}" for clip in clips if f"lever/{clip}" not in failures]
        rest = f". Ready to use: {some(ready, 3)}. {CREDIT}" if ready else ""
        raise InputError(f"could not fetch {name}{more} from {site}: {cause}{rest}")
    return clips


def clip_files(part: str) -> dict[str, Path]:
    """The files of "train", "test" or one clip. Every one of them must have been fetched."""
    if not part.strip("/"):
        raise InputError("lever: name lever/test, lever/train, or a clip such as lever/test/m1_f_rigid")
    files = {clip: _file(clip) for clip in _clips(part)}
    if missing := sum(not file.is_file() for file in files.values()):
        what = "the recordings are" if missing == len(files) else f"{missing} of its {len(files)} clips are"
        raise InputError(f"lever/{part}: {what} not on this machine yet; run `tisim fetch lever`")
    return files


def convert(workspace: Path, target: Path) -> None:
    """The rig logged angles and torques. A trace has them at the end of the lever, to seven digits."""
    from scipy.io import loadmat

    variables = loadmat(workspace, variable_names=["scope", "env_est1"], simplify_cells=True)
    angles, torques = (signal["values"] for signal in variables["scope"]["signals"][:2])
    columns = []
    for side in range(2):
        speeds = variables["env_est1"]["signals"][side]["values"][:, 1]
        columns += [angles[:, side] * _LEVER_M, speeds * _LEVER_M, torques[:, side] / _LEVER_M]
    samples = np.column_stack(columns)[::_STRIDE]
    rows = np.column_stack([np.arange(len(samples)) / _RATE, samples])
    header = ",".join(["time_s", *(f"{vector}_x" for vector in VECTORS)])
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic(target) as scratch:
        np.savetxt(scratch, rows, "%.7g", ",", header=header, comments="")


def _fetch_clip(site: str, clip: str) -> None:
    source = workspaces()[clip]
    url = f"{site.rstrip('/')}/{source.path}"
    workspace = download(url, f"sha256:{source.sha256}", folder() / "source" / source.path, source.size)
    convert(workspace, _file(clip))


def _file(clip: str) -> Path:
    return folder() / f"{clip}.csv"


def _clips(part: str) -> list[str]:
    wanted = part.strip("/").removesuffix(".csv")
    clips = [clip for clip in workspaces() if wanted in ("", clip, *clip.split("/"))]
    if not clips:
        near = get_close_matches(wanted, [*workspaces(), *PARTS], n=1)
        hint = f"did you mean lever/{near[0]}?" if near else "the parts are lever/test and lever/train"
        raise InputError(f"lever/{part}: no such clip; {hint}")
    return clips
