"""Which predictor forecasts a set of recordings best: the sentences, the table and the figure."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tisim.paper import figures
from tisim.paper.candidates import Candidate
from tisim.paper.pairing import Pairing
from tisim.paper.sliding import Scores
from tisim.report.document import Document
from tisim.report.labels import BLANK, METRICS, listing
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
        opening = f"On {self.data}, {best} has the highest PSNR over {self.span}, {psnr}: {leads}."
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
                "Predictor": longest.index.map(self._label),
                **{f"PSNR, W={length} (dB)": psnr[length].map(PSNR.number) for length in SHOWN_LENGTHS},
                f"Over {self.reference} (dB)": differences,
                "accuracy": longest["accuracy"],
                "Perceptible (%)": 100 * longest["perceptible"],
                "Forecast (ms)": forecast_ms[longest.index],
            }
        )
        caption = f"Best first. W is the forecast's length in steps, and {PERIOD} where none is given. "
        by_length = psnr[list(SHOWN_LENGTHS)]
        best = np.zeros(shown.shape, bool)
        best[:, 1 : 1 + len(SHOWN_LENGTHS)] = by_length == by_length.drop(self.known).max()
        document.table(f"ranking {self.data}", caption + self.pairing.description, self.table, shown, best)
        figures.ranking(document, self.data, self.table, self.reference)

    def _label(self, name: str) -> str:
        return f"{name} (trained on it)" if name in self.known else name
