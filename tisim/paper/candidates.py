"""The predictors that are compared."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tisim.core.trace import Trace
from tisim.paper.settings import EvaluateSettings
from tisim.predictors.base import own_side_refusal
from tisim.predictors.load import load_predictor, predictor_config
from tisim.predictors.neural.card import CARD, Backbone, Card, Method, run_folder, shipped_folder
from tisim.runs.predictor_choice import predictor_configs
from tisim.training.settings import TrainSettings

if TYPE_CHECKING:
    from tisim.training.corpus import Corpus

METHODS: tuple[Method, ...] = ("baseline", "dmd", "dmd_smv")
REFERENCES = ("hold", "ar")
RANKED, PLAIN = "ranked", "plain transformer"
"""The groups beside the paper's three networks. The plain form has no extrapolators."""


@dataclass(frozen=True, eq=False)
class Candidate:
    group: str
    name: str
    run: int
    config: dict[str, Any]
    """What `load_predictor` takes."""
    card: Card | None
    source: str = ""
    """What the user typed, if they named it."""

    @property
    def key(self) -> dict[str, str | int]:
        return {"group": self.group, "predictor": self.name, "run": self.run}

    def ranked_as_retrained(self) -> "Candidate":
        return replace(self, group=RANKED, name=f"{self.name} (retrained)")

    def trained_on(self, trace: Trace) -> bool:
        if self.card is None:
            return False
        if self.card.format > 1:
            return self.card.trained_on(trace.digest)
        clips = self.card.training["data"]["clips"]
        return Path(trace.name).name.partition("[")[0] in (*clips["training"], *clips["validation"])


def _candidate(group: str, config: dict[str, Any], run: int = 0, source: str = "") -> Candidate:
    """Loading it here refuses a bad one before any work is done."""
    predictor = load_predictor(config, device="cpu")
    if predictor.reads_own_side:
        raise own_side_refusal(predictor)
    return Candidate(group, predictor.name, run, config, predictor.card, source)


def ranked_candidates(settings: EvaluateSettings) -> list[Candidate]:
    """The user's predictors, or else the shipped methods, beside the references and mixture."""
    sources = dict.fromkeys(
        [*REFERENCES, *(() if settings.predictor else METHODS), "mixture", *settings.predictor]
    )
    return [
        _candidate(RANKED, config, source=source if source in settings.predictor else "")
        for source, config in predictor_configs({source: source for source in sources}, {}).items()
    ]


def paper_candidates(settings: EvaluateSettings, corpus: "Corpus | None") -> Iterator[Candidate]:
    """Each method with each network. With a `corpus` they are trained on it, under `out`."""
    groups: dict[str, tuple[Backbone, bool]] = {network: (network, True) for network in settings.networks}
    if "transformer" in groups:
        groups[PLAIN] = ("transformer", False)
    for group, (network, extrapolate) in groups.items():
        for method in METHODS:
            folder = shipped_folder(method, network, extrapolate, memory=False)
            if corpus:
                from tisim.training.run import train

                keys = {"predictor": method, "network": network, "extrapolate": extrapolate, "memory": False}
                folder = train(
                    train_settings(settings, settings.out / "models" / folder.name, **keys), corpus
                )
            for run, trained in enumerate(_run_folders(folder)[: settings.runs]):
                yield _candidate(group, predictor_config(trained) | {"name": method}, run)


def _run_folders(folder: Path) -> list[Path]:
    folders = (run_folder(folder, run) for run in count())
    return list(takewhile(lambda each: (each / CARD).is_file(), folders))


def train_settings(settings: EvaluateSettings, out: Path, **keys: object) -> TrainSettings:
    shared = {key: getattr(settings, key) for key in ("data", "read", "split", "credit", "runs", "device")}
    return TrainSettings.parse(shared | {"out": out, "preset": settings.preset or "standard"} | keys)
