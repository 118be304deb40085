"""Which predictor forecasts a set of recordings best: the sentences and the table."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tisim.core.wording import BLANK
from tisim.metrics.catalog import METRICS
from tisim.paper import figures
from tisim.paper.candidates import Candidate
from tisim.paper.pairing import Pairing
from tisim.paper.sliding import LENGTHS, Scores
from tisim.report.difference import Difference
from tisim.report.document import Document
from tisim.report.labels import listing
from tisim.report.ranking import Ranking
from tisim.simulation.offline import PERIOD, Clip

GAIN, PSNR = METRICS["psnr_gain_db"], METRICS["psnr_db"]
SHOWN_LENGTHS = (1, 10, PERIOD)
MORE_PERCEPTIBLE = 0.01
"""A share of the forecast samples, beyond hold's, that is worth a sentence."""


class Standings:
    def __init__(
        self, data: str, clips: Sequence[Clip], scores: dict[Candidate, Scores], reference: str
    ) -> None:
        self.data, self.reference = data, reference
        spans = sorted({round(1000 * clip.ages[-1] / clip.trace.rate) for clip in clips})
        self.span = f"{spans[0]} ms" if len(spans) == 1 else f"{spans[0]} to {spans[-1]} ms"
        self.pairing = Pairing(clips)
        self.scores = {candidate.name: own for candidate, own in scores.items()}
        self.named = [candidate.name for candidate in scores if candidate.source]
        self.known = [
            candidate.name for candidate in scores if any(candidate.trained_on(clip.trace) for clip in clips)
        ]
        """Those that learned from these recordings, and so are not ranked."""
        self.table = pd.concat(map(self._rows, self.scores), ignore_index=True)
        whole = self.table[self.table["length"] == PERIOD].set_index("predictor")
        self.whole = whole.sort_values(["trained_on", "psnr_db"], ascending=[True, False])
        """The rows of whole forecasts, best first."""
        self.ranking = self._ranking(PERIOD)
        self.best = self.ranking.order[0]

    def _rows(self, name: str) -> pd.DataFrame:
        rows = self.scores[name].by_length.groupby("length")[["psnr_db", "accuracy", "perceptible"]].mean()
        rows["difference_db"], rows["margin_db"] = self._difference(name, self.reference)
        rows.insert(0, "predictor", name)
        return rows.assign(reference=self.reference, trained_on=name in self.known).reset_index()

    def _difference(self, name: str, other: str) -> tuple[np.ndarray, np.ndarray]:
        return self.pairing.difference(self.scores[name].squares, self.scores[other].squares)

    def _ranking(self, length: int) -> Ranking:
        """By the PSNR of forecasts of this length."""
        rows = self.table[(self.table["length"] == length) & ~self.table["trained_on"]]

        def difference(_: object, name: str, rival: str) -> Difference:
            mean, margin = (values[list(LENGTHS).index(length)] for values in self._difference(name, rival))
            return Difference.around(PSNR, mean, margin)

        means = {
            name: {"psnr_db": psnr} for name, psnr in zip(rows["predictor"], rows["psnr_db"], strict=True)
        }
        return Ranking(PSNR, means, difference)

    def finding(self) -> str:
        """Who wins and by how much, where the user's own stand, and what speaks against any."""
        verdict, pairs = self.ranking.verdict(f"PSNR over {self.span}", ["hold"])
        told = set(map(frozenset, pairs))
        wanted = [(self.best, "hold"), *((name, self.reference) for name in self.named)]
        ranked = [pair for pair in dict.fromkeys(wanted) if len(set(pair) - set(self.known)) == 2]
        gains = self.ranking.clauses(pair for pair in ranked if frozenset(pair) not in told)
        return " ".join([f"On {self.data}, {verdict}.", *(f"{gain}." for gain in gains), *self._drawbacks()])

    def _drawbacks(self) -> Iterator[str]:
        felt = self.whole["perceptible"]
        of_interest = dict.fromkeys([self.best, *self.named])
        worse = [name for name in of_interest if felt[name] > felt["hold"] + MORE_PERCEPTIBLE]
        if worse:
            shares = listing([f"{felt[name]:.0%} with {name}" for name in worse])
            yield f"Perceptible errors are more common than hold's {felt['hold']:.0%} of samples: {shares}."
        if self.known:
            yield f"{listing(self.known)} learned from these recordings, and so cannot be ranked on them."

    def present(self, document: Document, forecast_ms: pd.Series) -> None:
        document.section(f"Predictors on {self.data}")
        whole = self.whole
        psnr = self.table.pivot(index="predictor", columns="length", values="psnr_db").loc[whole.index]
        differences = [
            BLANK if name == self.reference else GAIN.spread(row.difference_db, row.margin_db)
            for name, row in whole.iterrows()
        ]
        shown = pd.DataFrame(
            {
                "Predictor": whole.index.map(self._label),
                **{f"PSNR, W={length} (dB)": psnr[length].map(PSNR.number) for length in SHOWN_LENGTHS},
                f"Over {self.reference} (dB)": differences,
                "accuracy": whole["accuracy"],
                "Perceptible (%)": 100 * whole["perceptible"],
                "Forecast (ms)": forecast_ms[whole.index],
            }
        )
        caption = f"Best first. W is the forecast's length in steps, and {PERIOD} where none is given. "
        best = np.zeros(shown.shape, bool)
        for column, length in enumerate(SHOWN_LENGTHS, 1):
            best[:, column] = whole.index == self._ranking(length).winner
        document.table(f"ranking {self.data}", caption + self.pairing.description, self.table, shown, best)
        document.add_figure(figures.ranking(document.settings, self.data, self.table, self.reference))

    def _label(self, name: str) -> str:
        return f"{name} (trained on it)" if name in self.known else name
