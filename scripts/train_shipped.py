"""Train the shipped predictors: python scripts/train_shipped.py DATA OUT [NAME ...]

DATA holds the sets below; one that is absent is skipped by name. Copy the folders of OUT, but for
`trunk`, into predictors/ afterwards. NAME limits the work, so that cores can share it.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

from tisim.predictors.neural.card import Method, shipped_folder
from tisim.traces.data_sets import find_set
from tisim.training.corpus import Corpus
from tisim.training.run import train
from tisim.training.settings import TrainSettings


class Recordings(NamedTuple):
    folder: str
    share: float
    credit: str


LEVER = Recordings(
    "lever/train",
    0.54,
    "Bilateral teleoperation experiments by Linda Feenstra and Christopher Ohara, TU Eindhoven "
    "(MIT licence), github.com/Ohara124c41/Haptics-Bilateral_Teleoperation-1DOF_Experiments",
)
SETS = [
    LEVER,
    Recordings(
        "wam_free",
        0.16,
        "WAM teleoperation by Faezeh Haghverd (MIT licence), "
        "github.com/fahaghverd/Dynamic-Compensated-WAM-Haptic-Teleop",
    ),
    Recordings(
        "wam_press",
        0.2,
        "WAM teleoperation by Amir Noohian (BSD licence), github.com/amir-noohian/wam-teleop",
    ),
    Recordings(
        "iiwa_guided",
        0.04,
        "KUKA iiwa motions by Moses Nah (MIT licence), github.com/mosesnah-shared/ModularRobotControl",
    ),
    Recordings(
        "tool_force",
        0.06,
        "Contour following and peg placing by Vochten, Mousavi, Verduyn and Burlizzi (MIT licence), "
        "github.com/trajectory-invariants/invariants_mat",
    ),
]
SPLIT = (0.875, 0.125, 0)
"""The test clips are kept in other folders. With lever's nine, that makes 70/10/20 over all its 46."""

METHODS: tuple[Method, ...] = ("dmd_smv", "dmd", "baseline")
TRUNK = {
    "epochs": 20,
    "steps": 585,
    "examples": 300_000,
    "draws": 20,
    "milestones": (8, 12, 15, 18),
    "factor": 0.6,
}
"""A `baseline`, from whose layers the four predictors with memory start. It sees each example twice."""
FINISH = {
    "epochs": 4,
    "steps": 195,
    "examples": 800_000,
    "draws": 1,
    "learning_rate": 5e-4,
    "milestones": (2, 3),
    "factor": 0.35,
    "masked_epochs": 2,
}
"""The same for all four."""
WINDOW_ONLY = {"memory": False, "generated_share": 0.4, "transplanted_share": 0, "felt_weight": 0}
FORMS = [("transformer", True, 3), ("transformer", False, 3), ("resnet", True, 1), ("lstm", True, 1)]
"""For the paper's tables: the network, whether it has extrapolators, and the number of runs."""


def with_memory(out: Path) -> dict[str, dict[str, Any]]:
    finishes = {
        method: FINISH | {"predictor": method, "init": str(out / "trunk")} for method in (*METHODS, "mixture")
    }
    return {"trunk": TRUNK | {"predictor": "baseline", "masked_epochs": 0}} | finishes


def window_only() -> dict[str, dict[str, Any]]:
    trainings = {}
    for network, extrapolate, runs in FORMS:
        for method in METHODS:
            keys = {"predictor": method, "network": network, "extrapolate": extrapolate, "runs": runs}
            trainings[shipped_folder(method, network, extrapolate, memory=False).name] = WINDOW_ONLY | keys
    return trainings


def train_all(trainings: dict[str, dict[str, Any]], sets: dict[Recordings, Path], out: Path) -> None:
    shared = {
        "data": list(sets.values()),
        "set_shares": [recordings.share for recordings in sets],
        "credit": "; ".join(recordings.credit for recordings in sets) or None,
        "split": SPLIT,
    }
    corpus = None
    for name, keys in trainings.items():
        settings = TrainSettings.parse(shared | keys | {"out": out / name})
        corpus = corpus or Corpus.load(settings)
        print(train(settings, corpus), flush=True)


def main(data: Path, out: Path, names: list[str]) -> None:
    present = {recordings: path for recordings in SETS if (path := find_set(recordings.folder, data))}
    lever = {LEVER: present[LEVER]} if LEVER in present else {}
    for trainings, sets in ((with_memory(out), present), (window_only(), lever)):
        train_all({name: keys for name, keys in trainings.items() if name in names or not names}, sets, out)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
