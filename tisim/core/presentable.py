"""How results show themselves: as a figure, as text in a terminal and as HTML in a notebook."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def _views() -> ModuleType:
    """The one call against the direction of the layers: results reach the report by name, when asked."""
    return import_module("tisim.report.views")


class Presentable:
    """The base of `Result` and `Results`."""

    def plot(
        self, name: str | None = None, *, reference: Any = None, compare: str | None = None, **figure: Any
    ) -> "Figure":
        """The lead figure of the report, or the one called `name`, such as "waveform".

        `compare` is the swept key whose values are paired, by default the predictor, and `reference` is
        the value that gains are taken against. `figure` takes the keys of that name, such as `width`.
        """
        return _views().plot(self, name, reference, compare, figure)

    def summary(self, *, reference: Any = None, compare: str | None = None) -> str:
        """Who wins or ties, by how much and at what cost, in a few sentences."""
        return _views().sentences(self, reference, compare)

    def latex(self, metric: str | None = None, *, reference: Any = None, compare: str | None = None) -> str:
        """A LaTeX table of the compared values by condition, with winners in bold.

        It shows the lead measure, unless `metric` names another.
        """
        return _views().latex(self, metric, reference, compare)

    def estimates(self, *, reference: Any = None, compare: str | None = None) -> "pd.DataFrame":
        """A row per swept value, stream and metric, with its pooled `mean` and its 95% `low` and `high`.

        Figures are in the units of `metrics`. Swept keys are numbers where all their values are: durations
        in ms, probabilities in % and bit rates in Mbit/s. `psnr_gain_db` is paired against `reference`.
        """
        return _views().estimates(self, reference, compare)

    def __repr__(self) -> str:
        return _views().text(self)

    def _repr_html_(self) -> str:
        return _views().html(self)
