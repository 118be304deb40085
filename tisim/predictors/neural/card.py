"""A trained folder: its model card, its weights, and the graph compiled from them."""

import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Final, Literal

from pydantic import BeforeValidator, Field, PlainSerializer, ValidationError

from tisim.core.errors import InputError
from tisim.core.files import atomic, sha256
from tisim.core.settings import Settings
from tisim.core.units import parse_frequency
from tisim.predictors.neural.knots import SLOTS

CARD, WEIGHTS, GRAPH, NEAR_GRAPH = "card.json", "weights.safetensors", "graph.onnx", "near.onnx"
FORMAT: Final = 2
DIGEST_DIGITS = 16
"""Of a trace's digest, as a card keeps it."""

Method = Literal["baseline", "dmd", "dmd_smv", "mixture"]
Backbone = Literal["transformer", "resnet", "lstm"]


def _format_frequency(hertz: float) -> str:
    return f"{hertz}Hz"


Hertz = Annotated[
    float, BeforeValidator(parse_frequency), PlainSerializer(_format_frequency, when_used="json")
]


class ModeSettings(Settings):
    """The `dmd.*` keys: how a window is decomposed, and how much of that `dmd_smv` keeps."""

    max_modes: int = Field(9, ge=1, le=32)
    """The most modes sought in each channel of a window."""
    bandwidth: Hertz = Field(1.5, ge=0.1, le=25)
    """A mode's half-power bandwidth, stated at a rate of 1 kHz."""
    keep: int | None = Field(None, ge=1, le=SLOTS)
    """The mode slots that dmd_smv keeps. By default as many as halve the network's FLOPs, or else one."""


DEFAULT_MODES = ModeSettings()


class Architecture(Settings):
    """All that is needed to build the network again."""

    method: Method
    network: str | None
    """A `Backbone`, or a user's torch module as `module.Class`. None for `mixture`, which has its own."""
    extrapolate: bool = True
    memory: bool = False
    """Whether it remembers the whole run, and has a near network. In format 1, none does."""
    dmd: ModeSettings = DEFAULT_MODES
    slots: tuple[int, ...] = Field((), max_length=SLOTS)
    """The mode slots that it is given."""


class Card(Settings):
    format: Literal[1, 2]
    architecture: Architecture
    compute_time_ns: int = Field(ge=0)
    """The p99 of a fit and a nine-channel forecast, on the machine that measured it."""
    weights_sha256: str
    graph_sha256: str
    near_graph_sha256: str | None = None
    parameters: int
    flops: int
    """Per nine-channel forecast between updates, extrapolators included."""
    training: dict[str, Any]
    """Settings, data, credit and curves."""
    shapley_db: tuple[float, ...] | None = None
    """Each slot's Shapley value, from which `dmd_smv` chose its own."""
    learned_traces: tuple[str, ...] = ()
    """The digests of the traces that trained or validated it, or a folder that it was fine-tuned from."""

    def trained_on(self, digest: str) -> bool:
        """Whether any part of the trace with this `Trace.digest` trained or validated these weights."""
        if self.format == 1:  # it has one hash of all its traces, which names a trace only if that was alone
            return self.training.get("data", {}).get("sha256") == hashlib.sha256(digest.encode()).hexdigest()
        return digest[:DIGEST_DIGITS] in self.learned_traces


def shipped_folder(method: Method, network: str, extrapolate: bool = True, memory: bool = True) -> Path:
    """`memory` chooses between the two Transformers. The other forms ship in one version each."""
    name = method if method == "mixture" else f"{method}_{network}"
    if not extrapolate:
        name += "_plain"
    elif memory and network == "transformer":
        name = method
    return Path(str(files("tisim.shipped"))) / name


def run_folder(folder: Path, run: int) -> Path:
    """Where a training keeps each of its runs. The first is the predictor itself."""
    return folder / f"run_{run + 1}" if run else folder


def write_card(folder: Path, card: Card) -> None:
    with atomic(folder / CARD) as scratch:
        scratch.write_text(card.model_dump_json() + "\n", encoding="utf-8")


def read_card(folder: Path) -> Card:
    """The card of a trained folder, once its other files are known to be the ones that it describes."""
    for name in (CARD, WEIGHTS, GRAPH):
        if not (folder / name).is_file():
            raise InputError(f"{folder}: not a trained predictor, or not finished: it has no {name}")
    try:
        card = Card.model_validate_json((folder / CARD).read_bytes())
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"] == ("format",):
            raise InputError(
                f"{folder / CARD}: this tisim reads formats up to {FORMAT}; upgrade it"
            ) from None
        raise InputError(f"{folder / CARD}: {' '.join([*map(str, fault['loc']), fault['msg']])}") from None
    digests: dict[str, str | None] = {WEIGHTS: card.weights_sha256, GRAPH: card.graph_sha256}
    if card.architecture.memory:
        digests[NEAR_GRAPH] = card.near_graph_sha256
    for name, digest in digests.items():
        if not (folder / name).is_file() or sha256(folder / name) != digest:
            raise InputError(f"{folder / name}: damaged or replaced: its hash is not the one in {CARD}")
    return card
