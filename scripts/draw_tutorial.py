"""Redraw docs/images/ with the tutorial's own commands: python scripts/draw_tutorial.py DATA_FOLDER"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tisim.traces.data_sets import find_set

DOCS = Path(__file__).parents[1] / "docs"
CLIP = "lever/test/m1_f_rigid"
PICTURES = {
    "recording.png": "clip/inspect.png",
    "gap.png": "three/figures/waveform.png",
    "outages.png": "lengths/figures/predictors.png",
}
STEP = re.compile(r"^```sh\n(.*?)^```(?:(?:(?!^```).)*^```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
"""A block of commands, and the output that the page quotes after it, if any."""


def run(command: str, work: Path) -> str:
    arguments = [sys.executable, "-m", "tisim.cli", *shlex.split(command)[1:]]
    variables = os.environ | {"TISIM_CACHE": str(work / "cache"), "COLUMNS": "110"}
    return subprocess.check_output(arguments, cwd=work, env=variables, encoding="utf-8")


def follow(work: Path) -> None:
    """The clip is in the cache already, so nothing is fetched."""
    for commands, quoted in STEP.findall((DOCS / "tutorial.md").read_text(encoding="utf-8")):
        printed = "".join(run(line, work) for line in commands.splitlines() if "tisim fetch" not in line)
        if " ".join(quoted.split()) not in " ".join(printed.split()):
            print(f"docs/tutorial.md quotes other output than this:\n{printed}", file=sys.stderr)


def main(data: str) -> None:
    if not (clip := find_set(CLIP, data)):
        return
    with TemporaryDirectory() as work:
        cached = Path(work, "cache", f"{CLIP}.csv")
        cached.parent.mkdir(parents=True)
        shutil.copy(clip, cached)
        follow(Path(work))
        for name, source in PICTURES.items():
            shutil.copy(Path(work, source), DOCS / "images" / name)


if __name__ == "__main__":
    main(*sys.argv[1:])
