"""Rebuild reports/: python scripts/build_reports.py DATA_FOLDER [NAME ...]"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from train_shipped import LEVER, SPLIT

from tisim.traces.data_sets import find_set

REPORTS = Path(__file__).parents[1] / "reports"
CLIP = "lever/test/m1_f_rigid"
REAL = "trace={clip}"
RIGS = ("lever/test", "arm", "wam_door", "panda_guided", "fr3_follower")
COMPARED = "predictor=hold,ar,baseline,dmd,dmd_smv,mixture"
OUTAGES = f"run -m scenario.link.outage.duration=10ms,25ms,50ms,100ms,200ms {COMPARED} precision=0.5dB"


class Report(NamedTuple):
    command: str
    figure: str
    """The one figure that is kept in git. The page beside it holds them all."""
    sets: tuple[str, ...] = ()
    """The recordings without which it is skipped."""


RECIPES = {
    "outages_real": Report(f"{OUTAGES} {REAL}", "predictors", (CLIP,)),
    "rigs": Report(f"run -m trace={{rigs}} {COMPARED} seeds=32", "predictors"),
    "paper": Report(
        "evaluate trace=generated/tap_and_hold,lever/test data=lever/train retrain=false "
        f"split={','.join(map(str, SPLIT))} duration=60s periods=600",
        "ranking_lever_test",
        ("lever/test", "lever/train"),
    ),
    "budget_real": Report(f"budget {COMPARED} {REAL}", "budget", (CLIP,)),
    "quality_by_packets": Report("run experiment=quality_by_packets", "quality_by_packets"),
    "quality_by_users": Report("run experiment=quality_by_users", "predictors"),
    "budget_users": Report(
        "budget budget.search=users scenario.shared.rate=10Mbit/s predictor=hold,dmd_smv", "budget_users"
    ),
    "stability_delay": Report("run experiment=stability_delay", "stable_map"),
    "stability_budget": Report(
        "budget mode=closed_loop predictor=hold,ar,dmd_smv,mixture,model_mediated seeds=2 "
        "scenario.link.delay=5ms scenario.link.outage.every=250ms budget.search=outage,delay "
        "budget.outage.min=25ms budget.outage.max=240ms budget.delay.min=4ms budget.delay.max=200ms",
        "budget",
    ),
}


def build(name: str, work: Path, rigs: list[str]) -> None:
    """Commands run beside links to the recordings, so that no page names a local path."""
    report = RECIPES[name]
    clip = f"{CLIP}.csv" if (work / f"{CLIP}.csv").exists() else CLIP  # the latter names the fetched one
    arguments = report.command.format(clip=clip, rigs=",".join([*rigs, "generated/tap_and_hold"])).split()
    if name == "paper":
        arguments.append(f"credit='{LEVER.credit}'")
    command = [sys.executable, "-m", "tisim.cli", *arguments, f"out={name}"]
    printed = subprocess.check_output(
        command, cwd=work, env=os.environ | {"COLUMNS": "130"}, encoding="utf-8"
    )
    (REPORTS / f"{name}.txt").write_text(printed, encoding="utf-8")
    shutil.copy(work / name / "report.html", REPORTS / f"{name}.html")
    shutil.copy(work / name / "figures" / f"{report.figure}.png", REPORTS / f"{name}.png")


def main(data: str, *names: str) -> None:
    with TemporaryDirectory() as work:
        for folder in Path(data).resolve().glob("*/"):
            Path(work, folder.name).symlink_to(folder)
        rigs = [rig for rig in RIGS if find_set(rig, data)]
        for name in names or RECIPES:
            if all(find_set(each, data) for each in RECIPES[name].sets):
                build(name, Path(work), rigs)
            else:
                print(f"Skipping the report {name}, whose recordings are absent", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
