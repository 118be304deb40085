"""Train the shipped predictors: python scripts/train_shipped.py LEVER_TRAIN_FOLDER OUT [NAME ...]

Copy the folders of OUT into predictors/ afterwards. NAME limits the work, so that cores can share it.
"""

import sys
from pathlib import Path

from tisim.paper.entrants import METHODS
from tisim.predictors.neural.card import shipped_folder
from tisim.training.corpus import Corpus
from tisim.training.run import train
from tisim.training.settings import TrainSettings

CREDIT = (
    "Bilateral teleoperation experiments by Linda Feenstra and Christopher Ohara, TU Eindhoven "
    "(MIT licence), github.com/Ohara124c41/Haptics-Bilateral_Teleoperation-1DOF_Experiments"
)
SPLIT = (0.875, 0.125, 0)
"""The nine test clips are kept in another folder, which makes 70/10/20 over all 46."""

FORMS = [("transformer", True, 3), ("transformer", False, 3), ("resnet", True, 1), ("lstm", True, 1)]
VARIANTS = [(method, *form) for form in FORMS for method in reversed(METHODS)] + [
    ("mixture", "transformer", True, 1)
]


def main(data: str, out: str, *names: str) -> None:
    corpus = None
    for method, network, extrapolate, runs in VARIANTS:
        name = shipped_folder(method, network, extrapolate).name
        if name in names or not names:
            keys = {"predictor": method, "network": network, "extrapolate": extrapolate, "runs": runs}
            settings = TrainSettings(out=Path(out, name), data=data, split=SPLIT, credit=CREDIT, **keys)
            corpus = corpus or Corpus.load(settings)
            print(train(settings, corpus), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
