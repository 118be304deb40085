"""The keys of `tisim report`. They change how results are shown, and never the results."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from tisim.core.settings import Settings
from tisim.report.figure_settings import FigureSettings
from tisim.report.keys import as_typed, comparison


class ReportSettings(Settings):
    compare: str = "predictor"
    """The swept key whose values are paired and ranked."""
    reference: str | None = None
    """The value of that key that differences are paired against; by default hold, or else the first."""
    figure: FigureSettings = Field(default_factory=FigureSettings)

    @field_validator("reference", mode="before")
    @classmethod
    def _as_text(cls, value: Any, info: ValidationInfo) -> Any:
        """No predictor is called null, but it is a value of many other keys."""
        return None if value is None and info.data.get("compare") == "predictor" else as_typed(value)

    def check(self, swept: Mapping[str, Sequence[str]], extra: Sequence[str] = ()) -> None:
        """Refuse before the work what the report would refuse after it. `swept` is as for `comparison`.

        `extra` names the user's own metrics.
        """
        self.figure.check_panels(extra)
        if self.compare == "trace" and "trace" in swept:  # A report calls traces by their own names.
            return
        key, _ = comparison(swept, self.compare, self.reference)
        self.figure.for_values(key)
