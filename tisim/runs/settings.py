"""The keys of `tisim run`. Their defaults are in conf/run.yaml."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, StrictInt

from tisim.core.devices import Device
from tisim.core.limits import MAX_SEEDS
from tisim.core.settings import Settings
from tisim.core.units import Duration
from tisim.metrics.scores import Perception
from tisim.metrics.settings import MetricSettings
from tisim.network.scenario.keys import ScenarioKeys
from tisim.plant.settings import LoopSettings
from tisim.traces.reading import ReadingSettings

Seed = Annotated[StrictInt, Field(ge=0, lt=2**62)]


class RunSettings(Settings):
    trace: str
    """A file, a client/server folder, a folder of clips, generated/<task>, lever/<part> or zenodo/<task>."""
    duration: Duration
    """The length of a generated trace. A recording is replayed whole."""
    trace_seed: Seed
    """Varies a generated trace."""
    read: ReadingSettings | None = None
    scenario: str
    """A built-in scenario or a YAML file."""
    predictor: str
    """A built-in predictor, a trained folder, a YAML file, or a class such as my_module.MyClass."""
    mode: Literal["replay", "closed_loop"]
    """In closed loop, what is rendered acts back on the operator and the robot."""
    loop: LoopSettings | None = None
    perception: Perception = Field(default_factory=Perception)
    metrics: MetricSettings = Field(default_factory=MetricSettings)
    seed: Seed
    """The first network seed."""
    seeds: Annotated[StrictInt, Field(ge=1, le=MAX_SEEDS)] | None
    """How many network seeds each job runs. By default one, or enough to cover a measured link."""
    samples: bool
    """Also write samples.parquet, with a row per stream and tick."""
    device: Device
    """Where batches of forecasts run: auto, cpu, cuda, or a numbered GPU such as cuda:1."""
    plots: bool
    """Write the figures and the report."""
    out: str | None
    """The output folder; by default a new one under outputs/. The same command resumes in it."""

    @classmethod
    def homes(cls, key: str) -> Iterator[str]:
        yield from (f"scenario.{home}" for home in ScenarioKeys.homes(key))
        yield from super().homes(key)
