"""Which predictor forecasts a set of recordings best: the sentences, the table and the figure."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tisim.paper.entrants import Entrant
from tisim.paper.figures import by_length_axis
from tisim.paper.pairing import Pairing
from tisim.paper.sliding import LENGTHS, Scores
from tisim.report.document import Document
from tisim.report.labels import BLANK, METRICS, listing
from tisim.report.style import legend, predictor_styles, shorten
from tisim.simulation.offline import PERIOD, Clip

GAIN, PSNR = METRICS["psnr_gain_db"], METRICS["psnr_db"]
MORE_PERCEPTIBLE = 0.01
"""A share of the forecast samples, beyond hold's, that is worth a sentence."""


class Ranking:
    def __init__(
        self, data: str, clips: Sequence[Clip], scores: dict[Entrant, Scores], reference: str
    ) -> None:
        self.data, self.reference = data, reference
        self.pairing = Pairing(clips)
        self.scores = {entrant.name: own for entrant, own in scores.items()}
        self.named = [entrant.name for entrant in scores if entrant.source]
        self.known = [
            entrant.name for entrant in scores if any(entrant.trained_on(clip.trace) for clip in clips)
        ]
        """Those that learned from these recordings, and so are not ranked."""
        self.table = pd.concat(map(self._rows, self.scores), ignore_index=True)
        longest = self.table[self.table["length"] == PERIOD].set_index("predictor")
        self.longest = longest.sort_values(["trained_on", "psnr_db"], ascending=[True, False])
        """The rows of whole forecasts, best first."""

    def _rows(self, name: str) -> pd.DataFrame:
        rows = self.scores[name].by_length.groupby("length")[["psnr_db", "accuracy", "perceptible"]].mean()
        rows["difference_db"], rows["margin_db"] = self._difference(name, self.reference)
        rows.insert(0, "predictor", name)
        return rows.assign(reference=self.reference, trained_on=name in self.known).reset_index()

    def _difference(self, name: str, other: str) -> tuple[np.ndarray, np.ndarray]:
        return self.pairing.difference(self.scores[name].squares, self.scores[other].squares)

    def _against(self, name: str, other: str) -> str:
        """Such as "2.10 ± 0.30 dB above hold"."""
        difference, margin = (values[-1] for values in self._difference(name, other))
        if abs(difference) <= margin:
            return f"level with {other} within noise ({GAIN.quantity(difference, margin)})"
        return f"{GAIN.quantity(abs(difference), margin)} {'above' if difference > 0 else 'under'} {other}"

    @property
    def best(self) -> str:
        return self.longest.index[0]

    def finding(self) -> str:
        """Who wins and by how much, where the user's own stand, and what speaks against any."""
        best, second = self.longest.index[:2]
        rivals = [name for name in dict.fromkeys([second, "hold"]) if name != best]
        psnr = PSNR.quantity(self.longest["psnr_db"].iloc[0])
        leads = listing([self._against(best, rival) for rival in rivals])
        opening = f"On {self.data}, {best} has the highest PSNR over {PERIOD} samples, {psnr}: {leads}."
        told = {frozenset([best, rival]) for rival in rivals}
        return " ".join([opening, *self._standings(told), *self._drawbacks()])

    def _standings(self, told: set[frozenset[str]]) -> Iterator[str]:
        for name in self.named:
            pair = frozenset([name, self.reference])
            if len(pair) == 2 and pair not in told and pair.isdisjoint(self.known):
                yield f"{name} is {self._against(name, self.reference)}."

    def _drawbacks(self) -> Iterator[str]:
        felt = self.longest["perceptible"]
        of_interest = dict.fromkeys([self.best, *self.named])
        worse = [name for name in of_interest if felt[name] > felt["hold"] + MORE_PERCEPTIBLE]
        if worse:
            shares = listing([f"{felt[name]:.0%} with {name}" for name in worse])
            yield f"Perceptible errors are more common than hold's {felt['hold']:.0%} of samples: {shares}."
        if self.known:
            yield f"{listing(self.known)} learned from these recordings, and so cannot be ranked on them."

    def present(self, document: Document, forecast_ms: pd.Series) -> None:
        document.section(f"Predictors on {self.data}")
        longest = self.longest
        psnr = self.table.pivot(index="predictor", columns="length", values="psnr_db").loc[longest.index]
        differences = [
            BLANK if name == self.reference else GAIN.spread(row.difference_db, row.margin_db)
            for name, row in longest.iterrows()
        ]
        shown = pd.DataFrame(
            {
                "Predictor": [
                    f"{name} (trained on it)" if name in self.known else name for name in longest.index
                ],
                **{f"PSNR, W={length} (dB)": psnr[length].map(PSNR.number) for length in (1, 10, PERIOD)},
                f"Over {self.reference} (dB)": differences,
                "accuracy": longest["accuracy"],
                "Perceptible (%)": 100 * longest["perceptible"],
                "Forecast (ms)": forecast_ms[longest.index],
            }
        )
        caption = f"Best first. W is the forecast's length in samples, and {PERIOD} where none is given. "
        document.table(f"ranking {self.data}", caption + self.pairing.description, self.table, shown)
        self._draw(document)

    def _draw(self, document: Document) -> None:
        styles = predictor_styles(self.scores)
        caption = f"PSNR by forecast length on {self.data}, and each difference with its 95% interval."
        with document.figure(f"ranking {self.data}", caption, 1, 2, height=2.8) as axes:
            level, difference = axes[0]
            for place, name in enumerate(self.scores):
                rows = self.table[self.table["predictor"] == name]
                level.plot(LENGTHS, rows["psnr_db"], **styles[name])
                aside = 1.05 ** (place - len(styles) / 2)  # so that the bars do not hide one another
                difference.errorbar(
                    aside * np.array(LENGTHS),
                    rows["difference_db"],
                    rows["margin_db"],
                    elinewidth=0.8,
                    **styles[name],
                )
            level.set(ylabel=PSNR.label, title=shorten(self.data))
            difference.set(ylabel=f"Over {shorten(self.reference, 20)} (dB)")
            by_length_axis(level)
            by_length_axis(difference)
            legend(level.figure, styles)
