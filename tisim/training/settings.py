"""The keys of `tisim train`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tisim.core.devices import Device
from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.predictors.neural.card import Backbone, Method
from tisim.traces.reading import ReadingSettings

Preset = Literal["quick", "standard", "paper"]
Share = Annotated[float, Field(ge=0, le=1)]


class Recipe(Settings):
    """How long and how fast to train. The defaults are the `standard` preset."""

    epochs: int = Field(20, ge=1, le=100_000)
    steps: int = Field(160, ge=1)
    """Batches per epoch."""
    batch: int = Field(256, ge=2, le=65_536)
    examples: int = Field(300_000, ge=100, le=5_000_000)
    """Windows prepared for training, at about 11 kB each."""
    generated_share: Share = 0.4
    transplanted_share: Share = 0.0
    """Of the recorded examples, the share slowed down and sensed as if on another device."""
    learning_rate: float = Field(4e-3, gt=0, le=1)
    weight_decay: float = Field(0.1, ge=0, le=10)
    milestones: tuple[int, ...] = (10, 13, 15, 17, 18, 19)
    """After each of these epochs, the learning rate is multiplied by `factor`."""
    factor: float = Field(0.5, gt=0, le=1)
    masked_epochs: int = Field(8, ge=0)
    """The first epochs hide mode slots at random; `dmd_smv` then chooses its slots."""
    patience: int = Field(12, ge=1)
    """Stop after this many epochs without a better validation loss."""
    runs: int = Field(1, ge=1, le=100)


PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        "epochs": 4,
        "steps": 10,
        "batch": 64,
        "examples": 1500,
        "milestones": (3,),
        "masked_epochs": 2,
    },
    "standard": {},
    "paper": {
        "epochs": 200,
        "learning_rate": 1e-3,
        "weight_decay": 0,
        "milestones": (80, 120, 170),
        "factor": 0.005,
        "masked_epochs": 40,
        "patience": 200,
        "runs": 10,
    },
}
MIXTURE_STANDARD = {
    "steps": 1200,
    "examples": 900_000,
    "generated_share": 0.45,
    "transplanted_share": 0.3,
    "learning_rate": 2.5e-3,
}
FINE_TUNING_RATE = 5e-4


class TrainSettings(Settings):
    """A key of `Recipe` that is left unset takes its value from the preset."""

    out: Path
    data: str | None = None
    """A recording or a folder of them. Without it, only generated traces are used."""
    read: ReadingSettings = ReadingSettings()
    credit: str | None = None
    """Whose recordings they are, for the model card."""
    split: tuple[Share, Share, Share] = (0.7, 0.1, 0.2)
    """The shares of the recordings for training, validation and testing."""
    predictor: Method = "dmd_smv"
    network: Backbone = "transformer"
    extrapolate: bool = True
    init: str | None = None
    """A shipped predictor or a trained folder to fine-tune. It keeps its architecture."""
    preset: Preset = "standard"
    seed: int = Field(0, ge=0, le=2**62)
    device: Device = "auto"

    epochs: int | None = None
    steps: int | None = None
    batch: int | None = None
    examples: int | None = None
    generated_share: float | None = None
    transplanted_share: float | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    milestones: tuple[int, ...] | None = None
    factor: float | None = None
    masked_epochs: int | None = None
    patience: int | None = None
    runs: int | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if abs(sum(self.split) - 1) > 1e-6 or 0 in self.split[:2]:
            raise ValueError("split: the shares must add up to 1, with some for training and for validation")
        if self.predictor == "mixture" and (self.network != "transformer" or not self.extrapolate):
            raise ValueError(
                "predictor=mixture has its own network, and takes neither network nor extrapolate"
            )
        return self

    def recipe(self, method: Method) -> Recipe:
        """Epoch numbers that the preset gives are scaled to the number of epochs asked for."""
        given = self.model_dump(include=set(Recipe.model_fields), exclude_none=True)
        mixture = method == "mixture" and self.preset == "standard"
        preset = Recipe.parse(MIXTURE_STANDARD if mixture else PRESETS[self.preset])
        epochs = max(1, given.get("epochs", preset.epochs))
        stretch = epochs / preset.epochs
        implied: dict[str, Any] = {
            "milestones": [max(1, round(epoch * stretch)) for epoch in preset.milestones],
            "masked_epochs": min(max(1, int(preset.masked_epochs * stretch)), epochs - 1),
        }
        if self.init:
            implied |= {"masked_epochs": 0, "learning_rate": FINE_TUNING_RATE}
        recipe = Recipe.parse(preset.model_dump() | implied | given)
        if recipe.masked_epochs >= recipe.epochs:
            raise InputError(f"masked_epochs: must be less than epochs, which is {recipe.epochs}")
        if method == "dmd_smv" and not (recipe.masked_epochs or self.init):
            raise InputError("masked_epochs: dmd_smv needs 1 or more to value its slots, and so 2 epochs")
        return recipe
