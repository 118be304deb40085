"""The keys of `tisim evaluate` and `tisim decompose`."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from tisim.core.devices import Device
from tisim.core.settings import Settings
from tisim.core.trace import Stream
from tisim.core.units import Duration
from tisim.modes.dmd import DmdOptions
from tisim.predictors.neural.card import Backbone
from tisim.report.figure_settings import FigureSettings
from tisim.traces.reading import ReadingSettings
from tisim.training.settings import Preset, Share

DEFAULT_TRACE = "generated/tap_and_hold"
RANKING_PANELS = ("psnr_db", "psnr_gain_db", "accuracy")


def _without(figure: FigureSettings, *keys: str) -> FigureSettings:
    for key in keys:
        if getattr(figure, key):
            raise ValueError(f"this command's figures take no {key}")
    return figure


class EvaluateSettings(Settings):
    out: Path
    """A new or empty folder."""
    predictor: tuple[str, ...] = ()
    """Names, trained folders, YAML files or classes, to rank beside hold, ar and mixture. By default
    baseline, dmd and dmd_smv."""
    reference: str | None = None
    """The predictor that the others are compared with: mixture if `predictor` is set, and else hold."""
    trace: tuple[str, ...] | None = None
    """The files, folders or generated tasks to score on. By default the test share of `data`, or else
    generated/tap_and_hold."""
    duration: str = "30s"
    """The length of a generated trace."""
    trace_seed: int = Field(0, ge=0)
    """Varies a generated trace."""
    read: ReadingSettings = ReadingSettings()
    periods: int = Field(300, ge=1)
    """Roughly the most periods of 100 steps that are scored per stream, for each entry of `trace`."""
    paper: bool | None = None
    """Whether to run the paper's experiments. By default they run unless `predictor` is set."""
    networks: tuple[Backbone, ...] = Field(("transformer", "resnet", "lstm"), min_length=1)
    """The networks of the paper's experiments. Its claims and its Figs. 4 and 5 use the first."""
    lookahead: bool | None = None
    """Whether to train three small networks, to see what modes of the whole recording would gain. By default
    this is done if the paper's experiments run with `data` or `preset`."""
    data: str | None = None
    """Recordings to train the paper's networks on."""
    split: tuple[Share, Share, Share] = (0.7, 0.1, 0.2)
    """The shares of `data` for training, validation and testing."""
    credit: str | None = None
    """Whose recordings they are, for the page."""
    retrain: bool | None = None
    """Whether to train the paper's networks anew. By default they are if `data` or `preset` is set."""
    preset: Preset | None = None
    """The preset of that training, as for tisim train."""
    runs: int | None = Field(None, ge=1, le=100)
    """The most training runs per network."""
    device: Device = "auto"
    """auto, cpu, cuda, or a numbered GPU such as cuda:1."""
    figure: FigureSettings = Field(default_factory=FigureSettings)

    @field_validator("figure")
    @classmethod
    def _check_figure(cls, figure: FigureSettings) -> FigureSettings:
        if not set(figure.panels or ()) <= set(RANKING_PANELS):
            raise ValueError(f"the panels here are {', '.join(RANKING_PANELS)}")
        return _without(figure, "stream")

    @field_validator("predictor", mode="before")
    @classmethod
    def _refuse_options(cls, value: Any) -> Any:
        if isinstance(value, dict):
            raise ValueError("takes no options here; put them in a predictor's YAML file, and name that")
        return value

    @property
    def runs_paper(self) -> bool:
        return bool(self.retrain or not self.predictor) if self.paper is None else self.paper

    @property
    def retrains(self) -> bool:
        return bool(self.data or self.preset) if self.retrain is None else self.retrain

    @property
    def looks_ahead(self) -> bool:
        return (
            self.runs_paper and bool(self.data or self.preset) if self.lookahead is None else self.lookahead
        )


class DecomposeSettings(Settings):
    out: Path
    """A new or empty folder."""
    trace: str = DEFAULT_TRACE
    """A file or a generated task."""
    duration: str = "30s"
    """The length of a generated trace."""
    trace_seed: int = Field(0, ge=0)
    """Varies a generated trace."""
    read: ReadingSettings = ReadingSettings()
    stream: Stream | None = None
    """Whose signal to decompose. By default the robot's, if the trace has it."""
    channel: str | None = None
    """The channel to decompose, such as force_x. By default each quantity's widest axis."""
    start: Duration = 0
    """Where the decomposed stretch begins. If this is 0, the stretch moves or shortens to avoid holes."""
    samples: int = Field(2048, ge=2, le=1_000_000)
    """The length of the decomposed stretch."""
    dmd: DmdOptions = DmdOptions()
    predictor: str = "dmd"
    """The network whose mode slots are valued: dmd, or a folder trained as dmd."""
    figure: FigureSettings = Field(default_factory=FigureSettings)

    @field_validator("figure")
    @classmethod
    def _check_figure(cls, figure: FigureSettings) -> FigureSettings:
        return _without(figure, "stream", "panels", "labels", "order", "colors")
