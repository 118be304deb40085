"""The keys under `figure`. Loads no plotting library."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from tisim.core.settings import Settings
from tisim.core.units import parse_quantity
from tisim.report.labels import METRICS

WIDTH_INCHES = 7.2
"""The text width of a two-column paper, so that figures go in unscaled."""
COLUMN_INCHES = 3.5

_NAMED_WIDTHS = {"column": COLUMN_INCHES, "page": WIDTH_INCHES}
_POINTS_IN = {"in": 72_000, "cm": 28_346, "mm": 2_835, "pt": 996}
"""Thousandths of a PostScript point. `pt` is TeX's, in which \\columnwidth is given."""


def _inches(width: Any) -> float:
    if isinstance(width, str) and width in _NAMED_WIDTHS:
        return _NAMED_WIDTHS[width]
    inches = float(parse_quantity(width, _POINTS_IN, "column, page, or a length such as 8.5cm")) / 72_000
    if not 2.5 <= inches <= 30:
        raise ValueError(f"{width} is outside the range from 2.5in to 30in")
    return inches


def _listed(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


class FigureSettings(Settings):
    width: Annotated[float, BeforeValidator(_inches)] | None = None
    """column (3.5in), page (7.2in), or a length such as 8.5cm or 252pt. By default it suits the panels."""
    font: str | None = None
    """An installed font, or a family such as serif."""
    font_size: float | None = Field(None, ge=4, le=24)
    """In points; 8 unless your matplotlib style says otherwise."""
    panels: Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)] | None = None
    """The metrics of the lead figure, such as psnr_db,psnr_gain_db."""
    stream: Literal["human", "robot"] | None = None
    """Draw this sender only."""
    style: str | None = None
    """A matplotlib style, by name or file, on top of the one in force."""
    formats: Annotated[list[Literal["png", "pdf", "svg"]], BeforeValidator(_listed)] = Field(["png", "pdf"])
    """The files of each figure, among png, pdf and svg."""

    @field_validator("panels")
    @classmethod
    def _known(cls, names: list[str] | None) -> list[str] | None:
        if unknown := [name for name in names or () if name not in METRICS]:
            raise ValueError(f"'{unknown[0]}' is not one of {', '.join(METRICS)}")
        return names
