"""The keys of `tisim report`. They change how results are shown, and never the results."""

from pydantic import Field

from tisim.core.settings import Settings
from tisim.report.figure_settings import FigureSettings


class ReportSettings(Settings):
    reference: str | None = None
    """The predictor that differences are paired against; by default hold, or else the first."""
    figure: FigureSettings = Field(default_factory=FigureSettings)
