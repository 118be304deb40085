"""The predictors that the experiments compare."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from tisim.paper.settings import EvaluateSettings
from tisim.predictors.base import Predictor
from tisim.predictors.load import load_predictor
from tisim.predictors.neural.card import CARD, Backbone, Card, Method, run_folder, shipped_folder
from tisim.training.corpus import Corpus
from tisim.training.run import train
from tisim.training.settings import TrainSettings

METHODS: tuple[Method, ...] = ("baseline", "dmd", "dmd_smv")
REFERENCES = ("hold", "ar")
REFERENCE, PLAIN = "reference", "plain transformer"
"""The groups beside the three networks. The plain form has no extrapolators."""


@dataclass(frozen=True)
class Entrant:
    group: str
    method: str
    run: int
    predictor: Predictor

    @property
    def card(self) -> Card | None:
        return getattr(self.predictor, "card", None)

    @property
    def key(self) -> dict[str, str | int]:
        return {"group": self.group, "predictor": self.method, "run": self.run}


def entrants(settings: EvaluateSettings, corpus: Corpus | None) -> Iterator[Entrant]:
    """With a `corpus`, every network is trained on it, under `out`; otherwise the shipped ones enter."""
    for name in REFERENCES:
        yield Entrant(REFERENCE, name, 0, load_predictor(name))
    groups: dict[str, tuple[Backbone, bool]] = {network: (network, True) for network in settings.networks}
    if "transformer" in groups:
        groups[PLAIN] = ("transformer", False)
    for group, (network, extrapolate) in groups.items():
        for method in METHODS:
            folder = shipped_folder(method, network, extrapolate)
            if corpus:
                keys = {"predictor": method, "network": network, "extrapolate": extrapolate}
                folder = train(
                    train_settings(settings, settings.out / "models" / folder.name, **keys), corpus
                )
            runs = takewhile(lambda run: (run / CARD).is_file(), (run_folder(folder, run) for run in count()))
            for run, trained in enumerate(list(runs)[: settings.runs]):
                yield Entrant(group, method, run, load_predictor(trained, device=settings.device))


def train_settings(settings: EvaluateSettings, out: Path, **keys: object) -> TrainSettings:
    shared = {key: getattr(settings, key) for key in ("data", "read", "split", "credit", "runs", "device")}
    return TrainSettings.parse(shared | {"out": out, "preset": settings.preset or "standard"} | keys)
