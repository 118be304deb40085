"""What each stored JSON file must hold, so that a damaged one is refused by name. Further keys are free."""

from typing import Any

from pydantic import BaseModel, Field


class _Shape(BaseModel, defer_build=True):
    pass


class _Entry(_Shape):
    folder: str
    values: dict[str, str]
    invalid: str


class _Command(_Shape):
    keys: dict[str, list[tuple[str, Any, bool]]]
    objects: list[str]


class _Precision(_Shape, extra="forbid"):
    reached: bool
    seeds: int
    widest: float | None
    text: str


class ManifestShape(_Shape):
    swept: list[str]
    jobs: list[_Entry] = Field(min_length=1)
    settings: dict[str, str] = {}
    figure: dict[str, Any] = {}
    command: _Command | None = None
    precision: _Precision | None = None


class _Config(_Shape):
    seed: int
    seeds: int | None
    scenario: dict[str, Any]
    predictor: dict[str, Any]


class JobShape(_Shape):
    config: _Config
    inputs: dict[str, str]
    notes: list[str]


class ProvenanceShape(JobShape):
    tisim_format: int
    packages: dict[str, str]


class FailureShape(_Shape):
    cause: str
