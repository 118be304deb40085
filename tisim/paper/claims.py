"""The paper's headline claims, quoted, beside what was measured. Every verdict is computed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tisim.paper.cost import call_ms
from tisim.paper.entrants import PLAIN, REFERENCE
from tisim.paper.sliding import PERIOD, SLIDE
from tisim.paper.tables import speed_ups

Claim = tuple[str, str, str, bool]
"""The subject, the paper's figure, ours, and whether ours reaches the paper's."""


class _Scores:
    """Means over runs and, unless one is named, over both streams."""

    def __init__(self, scores: pd.DataFrame, group: str) -> None:
        self.scores, self.group = scores, group

    def runs(self, metric: str, **keys: object) -> pd.Series:
        wanted = {"group": self.group, "predictor": "dmd_smv", "view": "window", "interval": PERIOD} | keys
        rows = self.scores[(self.scores[list(wanted)] == pd.Series(wanted)).all(axis=1)]
        return rows.groupby("run")[metric].mean()

    def __call__(self, metric: str, **keys: object) -> float:
        return float(self.runs(metric, **keys).mean())

    def gain(self, better: str, worse: str, group: str) -> tuple[float, str]:
        """In dB, over all W, paired by run."""
        gains = self.runs("psnr_db", predictor=better, group=group) - self.runs(
            "psnr_db", predictor=worse, group=group
        )
        spread = f" ± {gains.std():.2f}" if len(gains) > 1 else ""
        return float(gains.mean()), f"{gains.mean():+z.2f}{spread} dB"


def quality_claims(scores: pd.DataFrame, group: str) -> Iterator[Claim]:
    mean = _Scores(scores, group)
    for metric, unit, window, stream, quoted in (
        ("accuracy", "%", 1, "human", 98.9),
        ("accuracy", "%", 1, "robot", 98.2),
        ("accuracy", "%", 100, "human", 92.5),
        ("psnr_db", " dB", 1, "human", 29.5),
        ("psnr_db", " dB", 100, "human", 21.0),
    ):
        ours = mean(metric, window=window, stream=stream)
        hold = mean(metric, window=window, stream=stream, group=REFERENCE, predictor="hold")
        subject = f"{'Accuracy' if unit == '%' else 'PSNR'} of DMD+SMV at W={window}, {stream}"
        if pd.notna(ours):
            yield subject, f"{quoted}{unit}", f"{ours:.1f}{unit} (hold: {hold:.1f}{unit})", ours >= quoted
    groups = list(scores["group"].unique())
    for form in [group, *([PLAIN] if PLAIN in groups else [])]:
        for better, worse, least in (("dmd", "baseline", 9), ("dmd_smv", "dmd", 4)):
            gain, text = mean.gain(better, worse, form)
            yield f"PSNR of {better} over {worse}, {form}", f"{least} to {least + 1} dB", text, gain >= least
    networks = {name: mean("accuracy", group=name) for name in groups if name not in (REFERENCE, PLAIN)}
    if len(networks) == 3:
        text = ", ".join(f"{name} {value:.2f}%" for name, value in networks.items())
        lead = networks["transformer"] - max(networks["resnet"], networks["lstm"])
        yield (
            "Most accurate network, over all W",
            "the Transformer",
            text,
            bool(lead > 2 * np.nan_to_num(mean.runs("accuracy").std())),
        )
    gain = mean("accuracy", window=SLIDE, interval=40) - mean("accuracy", window=SLIDE)
    yield (
        "Accuracy gained by updating modes every 40 samples",
        "0.6 to 1.0 points",
        f"{gain:+z.3f} points",
        gain >= 0.6,
    )


def cost_claims(costs: pd.DataFrame, group: str) -> Iterator[Claim]:
    own = costs[costs["group"] == group].set_index("predictor")
    for window, quoted in ((1, 0.056), (100, 2)):
        ours = call_ms(own, window)["dmd_smv"]
        yield f"Time of DMD+SMV at W={window}", f"{quoted} ms, on a GPU", f"{ours:.2f} ms", ours <= quoted
    ratios = speed_ups(costs).set_index("group")
    for other, least, most in (("dmd", 2.08, 3.45), ("baseline", 374, 820)):
        ours = float(ratios[f"against {other}, with update"][group])
        yield (
            f"Speed-up of DMD+SMV over {other}",
            f"{least} to {most} times",
            f"{ours:.2f} times",
            ours >= least,
        )
    ours = own["flops"]["dmd"] / own["flops"]["dmd_smv"]
    yield "FLOPs of DMD over those of DMD+SMV", "13 times", f"{ours:.1f} times", ours >= 13


def claims_table(claims: Iterator[Claim]) -> pd.DataFrame:
    return pd.DataFrame(claims, columns=["claim", "quoted from the paper", "measured", "reached"])


def finding(name: str, scores: pd.DataFrame, group: str) -> str:
    mean = _Scores(scores, group)
    own = {method: mean("psnr_db", window=100, predictor=method) for method in ("baseline", "dmd", "dmd_smv")}
    hold, ar = (mean("psnr_db", window=100, group=REFERENCE, predictor=method) for method in ("hold", "ar"))
    gain, text = mean.gain("dmd_smv", "baseline", group)
    verdict = "the modes help" if gain >= 0.5 else "the modes bring no gain worth having"
    figures = ", ".join(f"{method} {value:.1f}" for method, value in own.items())
    return (
        f"On {name}, PSNR at W=100 in dB is: hold {hold:.1f}, ar {ar:.1f}, {figures} ({group}). "
        f"Over all W, dmd_smv differs from baseline by {text}: {verdict}."
    )
