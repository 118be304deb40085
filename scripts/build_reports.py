"""Rebuild reports/: python scripts/build_reports.py DATA_FOLDER [NAME ...]"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from train_shipped import CREDIT, SPLIT

from tisim.traces.data_sets import find_set

REPORTS = Path(__file__).parents[1] / "reports"
REAL = "trace=lever/test/m1_f_rigid.csv"
COMPARED = "predictor=hold,ar,baseline,dmd,dmd_smv,mixture"
OUTAGES = f"run -m scenario.link.outage.duration=10ms,25ms,50ms,100ms,200ms {COMPARED} seeds=20"
COMMANDS = {
    "paper": "evaluate trace=generated/tap_and_hold,lever/test data=lever/train retrain=false "
    f"split={','.join(map(str, SPLIT))} duration=60s periods=600",
    "outages_generated": f"{OUTAGES} duration=60s",
    "outages_real": f"{OUTAGES} {REAL}",
    "budget_generated": f"budget {COMPARED} duration=20s seeds=5",
    "budget_real": f"budget {COMPARED} {REAL} seeds=20",
    "quality_by_packets": "run experiment=quality_by_packets",
    "quality_by_users": "run experiment=quality_by_users",
    "budget_users": "budget budget.search=users scenario.shared.rate=10Mbit/s predictor=hold,dmd_smv",
    "stability_delay": "run experiment=stability_delay",
    "stability_outage": "run experiment=stability_outage",
    "stability_budget": f"budget mode=closed_loop {COMPARED},linear,kalman,model_mediated seeds=2 "
    "scenario.link.delay=5ms scenario.link.outage.every=250ms budget.search=outage,delay "
    "budget.outage.min=25ms budget.outage.max=240ms budget.delay.min=4ms budget.delay.max=200ms",
}
KEPT = ("report.html", "figures", "tables")


def build(name: str, work: Path) -> None:
    """Commands run beside a link to the recordings, so that no page names a local path."""
    arguments = [*COMMANDS[name].split(), f"out={name}", *([f"credit='{CREDIT}'"] if name == "paper" else [])]
    subprocess.run([sys.executable, "-m", "tisim.cli", *arguments], cwd=work, check=True)
    shutil.rmtree(REPORTS / name, ignore_errors=True)
    (REPORTS / name).mkdir()
    for entry in KEPT:
        shutil.move(work / name / entry, REPORTS / name)


def main(data: str, *names: str) -> None:
    lever = find_set("lever", data)
    with TemporaryDirectory() as work:
        if lever:
            Path(work, "lever").symlink_to(lever.resolve())
        for name in names or COMMANDS:
            if lever or "lever/" not in COMMANDS[name]:
                build(name, Path(work))
            else:
                print(f"Skipping the report {name}, which needs the lever recordings", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
