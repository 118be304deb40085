"""The keys of `tisim evaluate` and `tisim decompose`."""

from pathlib import Path

from pydantic import Field

from tisim.core.devices import Device
from tisim.core.settings import Settings
from tisim.core.trace import Stream
from tisim.core.units import Duration
from tisim.modes.dmd import DmdOptions
from tisim.predictors.neural.card import Backbone
from tisim.traces.reading import ReadingSettings
from tisim.training.settings import Preset, Share

DEFAULT_TRACE = "generated/tap_and_hold"


class EvaluateSettings(Settings):
    out: Path
    trace: tuple[str, ...] | None = None
    """What to score on: files, folders or generated tasks. By default the test share of `data`, if given."""
    duration: str = "30s"
    trace_seed: int = Field(0, ge=0)
    read: ReadingSettings = ReadingSettings()
    data: str | None = None
    """Recordings to train on."""
    split: tuple[Share, Share, Share] = (0.7, 0.1, 0.2)
    credit: str | None = None
    """Whose recordings they are, for the page."""
    retrain: bool | None = None
    """Whether to train every network anew. By default, if `data` or `preset` is set."""
    preset: Preset | None = None
    runs: int | None = Field(None, ge=1, le=100)
    networks: tuple[Backbone, ...] = Field(("transformer", "resnet", "lstm"), min_length=1)
    periods: int = Field(300, ge=1)
    """The most 100-sample periods scored per stream of each entry of `trace`."""
    lookahead: bool = True
    """Whether to run the experiment on modes of the whole recording, which trains three small networks."""
    device: Device = "auto"


class DecomposeSettings(Settings):
    out: Path
    trace: str = DEFAULT_TRACE
    duration: str = "30s"
    trace_seed: int = Field(0, ge=0)
    read: ReadingSettings = ReadingSettings()
    stream: Stream = "robot"
    channel: str | None = None
    """Such as force_x. By default each quantity's widest axis."""
    start: Duration = 0
    samples: int = Field(2048, ge=2, le=1_000_000)
    dmd: DmdOptions = DmdOptions()
    predictor: str = "dmd"
    """The network whose mode slots are valued: dmd, or a folder trained as dmd."""
