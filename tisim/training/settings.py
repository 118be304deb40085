"""The keys of `tisim train`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from tisim.core.devices import Device
from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.predictors.neural.card import DEFAULT_MODES, Method, ModeSettings
from tisim.traces.reading import ReadingSettings

Preset = Literal["quick", "standard", "paper"]
Optimiser = Literal["muon", "adam"]
Share = Annotated[float, Field(ge=0, le=1)]


class Recipe(Settings):
    """How long and how fast to train. The defaults are the `standard` preset."""

    epochs: int = Field(20, ge=1, le=100_000)
    """The number of epochs. Changing it stretches the preset's `milestones` and `masked_epochs`."""
    steps: int = Field(100, ge=1)
    """Batches per epoch."""
    batch: int = Field(1024, ge=2, le=65_536)
    """Examples per batch."""
    examples: int = Field(300_000, ge=100, le=5_000_000)
    """The windows held in memory at a time, at about 7 kB each."""
    generated_share: Share = 0.33
    """The share of the examples that come from generated runs."""
    transplanted_share: Share = 0.3
    """Of the recorded examples, the share slowed down and sensed as if on another device."""
    sparse_share: Share = 0.2
    """The share of the examples whose history a predictive sender has thinned."""
    set_shares: tuple[Annotated[float, Field(ge=0)], ...] = ()
    """How often each set in `data` is drawn. By default, as the square root of its size."""
    draws: int = Field(4, ge=1)
    """How many times the examples are prepared anew, at even steps through the epochs."""
    felt_weight: float = Field(0.7, ge=0, le=100)
    """The weight of perceptible errors in the loss, beside that of squared errors."""
    optimiser: Optimiser = "muon"
    """Muon orthogonalises the steps of the hidden layers' matrices, and leaves the rest to Adam."""
    learning_rate: float = Field(4e-3, gt=0, le=1)
    """The learning rate at the start. With `init`, the default is 0.0005."""
    weight_decay: float = Field(0.1, ge=0, le=10)
    """The weight decay, which is decoupled from the gradient."""
    milestones: tuple[int, ...] = (10, 13, 15, 17, 18, 19)
    """After each of these epochs, the learning rate is multiplied by `factor`."""
    factor: float = Field(0.5, gt=0, le=1)
    """What each milestone multiplies the learning rate by. The paper's 0.005 all but ends learning."""
    masked_epochs: int = Field(8, ge=0)
    """For this many epochs, mode slots are hidden at random. `dmd_smv` then chooses its slots."""
    patience: int = Field(12, ge=1)
    """Stop after this many epochs without a better validation loss."""
    runs: int = Field(1, ge=1, le=100)
    """How many networks to train. Further ones go into run_2, run_3 and so on, with the next seeds."""


PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        "epochs": 4,
        "steps": 10,
        "batch": 64,
        "examples": 1500,
        "draws": 1,
        "milestones": (3,),
        "masked_epochs": 2,
    },
    "standard": {},
    "paper": {
        "epochs": 200,
        "steps": 160,
        "batch": 256,
        "optimiser": "adam",
        "draws": 1,
        "learning_rate": 1e-3,
        "weight_decay": 0,
        "milestones": (80, 120, 170),
        "factor": 0.005,
        "masked_epochs": 40,
        "patience": 200,
        "runs": 10,
    },
}
WINDOW_ONLY = {"steps": 160, "batch": 256, "optimiser": "adam", "draws": 1, "sparse_share": 0}
"""`standard` for the paper's forms, which are smaller and have no memory."""
FINE_TUNING_RATE = 5e-4


class TrainSettings(Settings):
    """A key of `Recipe` that is left unset takes its value from the preset."""

    out: Path
    data: str | tuple[str, ...] | None = None
    """A recording, a folder of them, or a list of such sets. Without it, only generated traces are used."""
    read: ReadingSettings = ReadingSettings()
    credit: str | None = None
    """Whose recordings they are, for the model card."""
    split: tuple[Share, Share, Share] = (0.7, 0.1, 0.2)
    """The shares of each set for training, validation and testing. A set of ten clips or more is split by
    clip. In a smaller set, each clip is cut in time."""
    predictor: Method = "dmd_smv"
    """The method to train."""
    network: str = "transformer"
    """transformer, resnet, lstm, or a torch module of your own, as my.Module."""
    extrapolate: bool = True
    """false is the paper's plain form, with neither fitted extrapolators nor memory."""
    memory: bool = True
    """false gives a network that knows only the last 1,024 samples."""
    dmd: ModeSettings = DEFAULT_MODES
    init: str | None = None
    """A shipped name or a trained folder to fine-tune. With another `predictor` or other `dmd.*` keys, a new
    network starts from the layers that the two share."""
    preset: Preset = "standard"
    """Sets the defaults of the keys from `epochs` to `runs`."""
    seed: int = Field(0, ge=0, le=2**62)
    """The training's seed. The split and the examples are the same for every seed."""
    device: Device = "auto"
    """cpu, cuda, or a numbered GPU such as cuda:1. auto takes a working GPU, unless the training is too short
    to repay starting one, and the CPU if the GPU's memory runs out."""

    epochs: int | None = None
    steps: int | None = None
    batch: int | None = None
    examples: int | None = None
    generated_share: float | None = None
    transplanted_share: float | None = None
    sparse_share: float | None = None
    set_shares: tuple[float, ...] | None = None
    draws: int | None = None
    felt_weight: float | None = None
    optimiser: Optimiser | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    milestones: tuple[int, ...] | None = None
    factor: float | None = None
    masked_epochs: int | None = None
    patience: int | None = None
    runs: int | None = None

    @field_validator("data", mode="before")
    @classmethod
    def _as_text(cls, data: Any) -> Any:
        """A folder may be named by a number, or be given as a Path."""
        if isinstance(data, list | tuple):
            return tuple(map(str, data))
        return None if data is None else str(data)

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.data,) if isinstance(self.data, str) else self.data or ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if abs(sum(self.split) - 1) > 1e-6 or 0 in self.split[:2]:
            raise ValueError("split: the shares must add up to 1, with some for training and for validation")
        if self.predictor == "mixture" and (self.network != "transformer" or not self.extrapolate):
            raise ValueError(
                "predictor=mixture has its own network, and takes neither network nor extrapolate"
            )
        if self.set_shares and (len(self.set_shares) != len(self.sources) or not any(self.set_shares)):
            raise ValueError(
                f"set_shares: needs a share for each of the {len(self.sources)} sets in data, not all 0"
            )
        return self

    def recipe(self, method: Method, tuning: bool = False) -> Recipe:
        """Epoch numbers that the preset gives are scaled to the number of epochs asked for.

        `tuning` says that the network is trained already, slots and all.
        """
        given = self.model_dump(include=set(Recipe.model_fields), exclude_none=True)
        window_only = self.preset == "standard" and not (self.memory and self.extrapolate)
        preset = Recipe.parse(WINDOW_ONLY if window_only else PRESETS[self.preset])
        epochs = max(1, given.get("epochs", preset.epochs))
        stretch = epochs / preset.epochs
        implied: dict[str, Any] = {
            "milestones": [max(1, round(epoch * stretch)) for epoch in preset.milestones],
            "masked_epochs": min(max(1, int(preset.masked_epochs * stretch)), epochs - 1),
        }
        if tuning:
            implied |= {"masked_epochs": 0, "learning_rate": FINE_TUNING_RATE}
        recipe = Recipe.parse(preset.model_dump() | implied | given)
        if recipe.masked_epochs >= recipe.epochs:
            raise InputError(f"masked_epochs: must be less than epochs, which is {recipe.epochs}")
        if method == "dmd_smv" and not (recipe.masked_epochs or tuning):
            raise InputError("masked_epochs: dmd_smv needs 1 or more to value its slots, and so 2 epochs")
        return recipe
