"""A trained folder: its model card, its weights, and the graph compiled from them."""

import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any, Final, Literal

from pydantic import Field, ValidationError

from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.core.settings import Settings
from tisim.predictors.neural.knots import SLOTS

CARD, WEIGHTS, GRAPH = "card.json", "weights.safetensors", "graph.onnx"
FORMAT: Final = 1

Method = Literal["baseline", "dmd", "dmd_smv", "mixture"]
Backbone = Literal["transformer", "resnet", "lstm"]


class Architecture(Settings):
    """All that is needed to build the network again."""

    method: Method
    network: Backbone | None
    """None for `mixture`, which has its own."""
    extrapolate: bool = True
    slots: tuple[int, ...] = Field((), max_length=SLOTS)
    """The mode slots that it is given."""


class Card(Settings):
    format: Literal[1]
    architecture: Architecture
    compute_time_ns: int = Field(ge=0)
    """The p99 of a fit and a nine-channel forecast, on the machine that measured it."""
    weights_sha256: str
    graph_sha256: str
    parameters: int
    flops: int
    """Per nine-channel forecast between updates, extrapolators included."""
    training: dict[str, Any]
    """Settings, data, credit and curves."""
    shapley_db: tuple[float, ...] | None = None
    """Each slot's Shapley value, from which `dmd_smv` chose its own."""


def shipped_folder(method: Method, network: Backbone, extrapolate: bool = True) -> Path:
    name = method if method == "mixture" else f"{method}_{network}{'' if extrapolate else '_plain'}"
    return Path(str(files("tisim.shipped"))) / name


def run_folder(folder: Path, run: int) -> Path:
    """Where a training keeps each of its runs. The first is the predictor itself."""
    return folder / f"run_{run + 1}" if run else folder


def write_card(folder: Path, card: Card) -> None:
    with atomic(folder / CARD) as scratch:
        scratch.write_text(card.model_dump_json() + "\n", encoding="utf-8")


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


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
            raise InputError(f"{folder / CARD}: this tisim reads format {FORMAT} only; upgrade it") from None
        raise InputError(f"{folder / CARD}: {' '.join([*map(str, fault['loc']), fault['msg']])}") from None
    for name, digest in ((WEIGHTS, card.weights_sha256), (GRAPH, card.graph_sha256)):
        if sha256(folder / name) != digest:
            raise InputError(f"{folder / name}: damaged or replaced: its hash is not the one in {CARD}")
    return card
