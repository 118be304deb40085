"""How to read a trace whose file does not say everything."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, field_validator

from tisim.core.settings import Settings
from tisim.core.units import Duration, format_duration, parse_duration, parse_rate
from tisim.formats.headings import plain_name
from tisim.traces.grid import MAX_RATE, MIN_RATE
from tisim.traces.mapping import check_entry


def _parse_offset(value: object) -> int:
    text = str(value).strip()
    return -parse_duration(text[1:]) if text.startswith("-") else parse_duration(text)


def _format_offset(ns: int) -> str:
    return "-" * (ns < 0) + format_duration(abs(ns))


class ReadingSettings(Settings):
    rate: Annotated[float, BeforeValidator(parse_rate), Field(ge=MIN_RATE, le=MAX_RATE)] | None = None
    """The sampling rate, such as 500Hz. A file without times needs it. A file with times is resampled."""
    columns: dict[str, Any] | None = None
    """From tisim's names to the file's names or column numbers from 1, as in {time_ms:t,human_pos_x:2}."""
    partial: bool = False
    """Accept a quantity that lacks some of its axes."""
    axes: list[str] | None = None
    """New names for the axes, in their order, such as [x,y,z,rx,ry,rz] for a matrix of six columns."""
    sheet: str | None = None
    """The name of a workbook's sheet. By default the one that holds the data."""
    max_gap: Annotated[Duration, Field(gt=0)] | None = None
    """A longer time between two rows is a hole. By default ten of the usual steps."""
    swap_sides: bool = False
    """Exchange the human and the robot."""
    clock_offset: Annotated[
        int, BeforeValidator(_parse_offset), PlainSerializer(_format_offset, when_used="json")
    ] = 0
    """Added to the server file's timestamps in a client/server folder, such as -2.5s."""

    @field_validator("columns")
    @classmethod
    def _check_columns(cls, columns: dict[str, Any] | None) -> dict[str, Any] | None:
        for target, source in (columns or {}).items():
            check_entry(target, source)
        return columns

    @field_validator("axes", mode="before")
    @classmethod
    def _check_axes(cls, axes: Any) -> Any:
        if not isinstance(axes, list | tuple):
            return axes
        names = [plain_name(str(axis)) for axis in axes]
        if not all(names) or len(set(names)) < len(names):
            raise ValueError(f"the axes need different names, not {axes!r}")
        return names

    @field_validator("sheet", mode="before")
    @classmethod
    def _name_sheet(cls, sheet: Any) -> Any:
        """The command line makes a number of a name such as 2024."""
        return str(sheet) if type(sheet) is int else sheet
