"""The keys of `tisim report`. They change how results are shown, and never the results."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from tisim.core.errors import InputError
from tisim.core.settings import Settings
from tisim.report.figure_settings import FigureSettings
from tisim.report.keys import UNPAIRED_FOLDERS, as_typed, comparison
from tisim.runs.plan import Job, extra_names, swept_values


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

    def check(self, jobs: Sequence[Job]) -> None:
        """Refuse before the work what the report on these jobs would refuse after it."""
        self.figure.check_panels(extra_names(jobs))
        swept = swept_values(jobs)
        if self.compare == "trace" and "trace" in swept:  # A report calls traces by their own names.
            swept["trace"] = [_trace_name(job) for job in jobs if not job.error]
        key, _ = comparison(swept, self.compare, self.reference)
        self.figure.for_values(key)


def _trace_name(job: Job) -> str:
    first, *others = (name.removeprefix("trace ") for name in job.inputs if name.startswith("trace "))
    if others:
        raise InputError(UNPAIRED_FOLDERS)
    return first
