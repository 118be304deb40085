"""The keys under `figure`. Loads no plotting library."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_serializer, field_validator

from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.core.units import parse_quantity
from tisim.metrics.catalog import METRICS
from tisim.report.keys import Key, as_typed

WIDTH_INCHES = 7.2
"""The text width of a two-column paper, so that figures go in unscaled."""
COLUMN_INCHES = 3.5
FONT_SIZE = 8

DIFFERENCES = "differences"
"""The panel of the paired differences between compared values that lie close together."""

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


def _typed_list(values: Any) -> Any:
    is_one = isinstance(values, str) or not isinstance(values, Iterable)
    return [as_typed(value) for value in ([values] if is_one else values)]


def _typed_mapping(values: Any) -> Any:
    if not isinstance(values, Mapping):
        raise ValueError(f"expected an entry for each compared value, such as {{hold:...}}, not {values!r}")
    return {as_typed(value): as_typed(entry) for value, entry in values.items()}


class FigureSettings(Settings):
    width: Annotated[float, BeforeValidator(_inches)] | None = None
    """column (3.5in), page (7.2in), or a length such as 8.5cm or 252pt. By default it suits the panels."""
    font: str | None = None
    """An installed font, or a family such as serif. By default DejaVu Sans. STIXGeneral is like Times."""
    font_size: float | None = Field(None, ge=4, le=24)
    """The text's size in points: 8, unless your matplotlib style says otherwise."""
    panels: Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)] | None = None
    """The metrics of the lead figure, such as psnr_db,psnr_gain_db."""
    stream: Literal["human", "robot"] | None = None
    """Draw this sender only."""
    style: str | None = None
    """A matplotlib style, by name or file, on top of the one in force."""
    formats: Annotated[list[Literal["png", "pdf", "svg"]], BeforeValidator(_listed)] = Field(["png", "pdf"])
    """The files of each figure, among png, pdf and svg."""
    labels: Annotated[dict[str, str], BeforeValidator(_typed_mapping)] = Field({})
    """What to call each compared value, such as figure.labels.dmd_smv=DMD+SMV."""
    order: Annotated[list[str], BeforeValidator(_typed_list)] = Field([])
    """The compared values to draw first, in this order."""
    colors: dict[str, str] = Field({})
    """A matplotlib colour for each compared value, such as figure.colors.hold=black."""

    @field_validator("colors", mode="before")
    @classmethod
    def _are_colours(cls, colours: Any) -> dict[str, str]:
        """Takes any colour that matplotlib does, such as an RGB tuple, and keeps it as #rrggbbaa."""
        from matplotlib.colors import is_color_like, to_hex

        colours = _typed_mapping(colours)
        for value, colour in colours.items():
            if not is_color_like(colour):
                raise ValueError(
                    f"{colour!r} for {value} is no colour; write a name such as black, or #0072B2"
                )
        return {value: to_hex(colour, keep_alpha=True) for value, colour in colours.items()}

    @field_serializer("width")
    def _as_length(self, inches: float | None) -> str | None:
        return None if inches is None else f"{inches:.6f}in"

    def check_panels(self, extra: Iterable[str] = ()) -> None:
        """Refuse a panel that is neither built in nor among the user's `extra` metrics."""
        known = [*METRICS, *extra, DIFFERENCES]
        if unknown := [name for name in self.panels or () if name not in known]:
            raise InputError(f"figure.panels: '{unknown[0]}' is not one of {', '.join(known)}")

    def for_values(self, key: Key, drops_others: bool = False) -> Self:
        """With each value in `labels`, `order` and `colors` spelt as in `key`. Any other is refused."""
        spelt = {}
        for field, entries in (
            ("labels", self.labels),
            ("order", dict.fromkeys(self.order)),
            ("colors", self.colors),
        ):
            if not drops_others and (others := [text for text in entries if key.find(text) is None]):
                known = ", ".join(key.values)
                raise InputError(f"figure.{field}: '{others[0]}' is not one of the compared values: {known}")
            spelt[field] = {value: entry for text, entry in entries.items() if (value := key.find(text))}
        return self.model_copy(update=spelt | {"order": list(spelt["order"])})
