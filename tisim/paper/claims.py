"""The paper's headline claims, quoted, beside what was measured. Every verdict is computed."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from tisim.metrics.catalog import GAIN, METRICS
from tisim.paper.candidates import PLAIN, RANKED
from tisim.paper.cost import call_ms
from tisim.report.labels import listing
from tisim.simulation.offline import PERIOD

QUOTED_SCORES = (
    ("accuracy", 1, "human", 98.9),
    ("accuracy", 1, "robot", 98.2),
    ("accuracy", 100, "human", 92.5),
    ("psnr_db", 1, "human", 29.5),
    ("psnr_db", 1, "robot", 27.5),
    ("psnr_db", 100, "human", 21.0),
    ("psnr_db", 100, "robot", 20.5),
)
QUOTED_GAINS_DB = (("dmd", "baseline", 9, 10), ("dmd_smv", "dmd", 4, 5))
QUOTED_TIMES_MS = ((1, 0.056), (100, 2))
QUOTED_SPEED_UPS = (
    ("dmd", "human", 3.45),
    ("dmd", "robot", 2.08),
    ("baseline", "human", 820.4),
    ("baseline", "robot", 374.3),
)
QUOTED_UPDATE_GAINS = {"human": 0.62, "robot": 1.04}
"""Points of accuracy, from updating the modes every 40 samples and not every 100."""
WORTH_HAVING_DB = 0.5


class Claim(NamedTuple):
    claim: str
    quoted: str
    measured: str
    reached: bool
    by_hold: bool = False
    """Whether hold, which forecasts nothing, reaches the quoted figure too."""

    @property
    def verdict(self) -> str:
        if self.by_hold:
            return "says nothing: hold reaches it too" if self.reached else "no, though hold reaches it"
        return "yes" if self.reached else "no"


def _by_run(scores: pd.DataFrame, metric: str, **keys: object) -> pd.Series:
    """Each run's mean over the rows that have those keys."""
    chosen = (scores[list(keys)] == pd.Series(keys)).all(axis=1)
    return scores[chosen].groupby("run")[metric].mean()


def _gain(scores: pd.DataFrame, group: str, better: str, worse: str) -> tuple[float, str]:
    """In dB, over all W, paired by run: as a number, and as text with its deviation over runs."""
    ours, theirs = (_by_run(scores, "psnr_db", group=group, predictor=name) for name in (better, worse))
    gains = ours - theirs
    spread = f" ± {gains.std():.2f}" if len(gains) > 1 else ""
    return float(gains.mean()), f"{gains.mean():+z.2f}{spread} dB"


def quality_claims(scores: pd.DataFrame, returning: dict[int, pd.DataFrame], group: str) -> Iterator[Claim]:
    """`returning` holds the accuracy by slide for each update interval."""
    for metric, length, stream, quoted in QUOTED_SCORES:
        name, unit = ("Accuracy", "%") if metric == "accuracy" else ("PSNR", " dB")
        ours = _by_run(scores, metric, length=length, stream=stream, group=group, predictor="dmd_smv").mean()
        hold = _by_run(scores, metric, length=length, stream=stream, group=RANKED, predictor="hold").mean()
        if pd.notna(ours):
            measured = f"{ours:.1f}{unit} (hold: {hold:.1f}{unit})"
            subject = f"{name} of DMD+SMV at W={length}, {stream}"
            yield Claim(subject, f"{quoted}{unit}", measured, ours >= quoted, by_hold=hold >= quoted)
    groups = list(scores["group"].unique())
    for form in [name for name in (group, PLAIN) if name in groups]:
        for better, worse, least, most in QUOTED_GAINS_DB:
            ours, text = _gain(scores, form, better, worse)
            yield Claim(
                f"PSNR of {better} over {worse}, {form}", f"{least} to {most} dB", text, ours >= least
            )
    if {"transformer", "resnet", "lstm"} <= set(groups):
        yield _best_network(scores)
    often, seldom = (returning[every].groupby("stream")["accuracy"].mean() for every in (40, PERIOD))
    for stream in often.index:
        points, quoted = often[stream] - seldom[stream], QUOTED_UPDATE_GAINS[stream]
        subject = f"Accuracy gained by updating modes every 40 samples, {stream}"
        yield Claim(subject, f"{quoted} points", f"{points:+z.3f} points", points >= quoted)


def _best_network(scores: pd.DataFrame) -> Claim:
    runs = {
        network: _by_run(scores, "accuracy", group=network, predictor="dmd_smv")
        for network in ("transformer", "resnet", "lstm")
    }
    lead = runs["transformer"].mean() - max(runs["resnet"].mean(), runs["lstm"].mean())
    noise = 2 * np.nan_to_num(runs["transformer"].std())
    text = ", ".join(f"{network} {values.mean():.2f}%" for network, values in runs.items())
    return Claim("Most accurate network, over all W", "the Transformer", text, lead > noise)


def cost_claims(costs: pd.DataFrame) -> Iterator[Claim]:
    """`costs` are those of one network, by method and stream."""
    for length, quoted in QUOTED_TIMES_MS:
        ours = call_ms(costs, length)["dmd_smv", "human"]
        subject = f"Time of DMD+SMV at W={length}, human"
        yield Claim(subject, f"{quoted} ms, on a GPU", f"{ours:.2f} ms", ours <= quoted)
    times = call_ms(costs)
    for other, stream, quoted in QUOTED_SPEED_UPS:
        ours = times[other, stream] / times["dmd_smv", stream]
        subject = f"Speed-up of DMD+SMV over {other}, {stream}"
        yield Claim(subject, f"{quoted} times", f"{ours:.2f} times", ours >= quoted)
    ours = costs["flops"]["dmd", "human"] / costs["flops"]["dmd_smv", "human"]
    yield Claim("FLOPs of DMD over those of DMD+SMV", "13 times", f"{ours:.1f} times", ours >= 13)


def claims_table(claims: Iterator[Claim]) -> pd.DataFrame:
    rows = [(claim.claim, claim.quoted, claim.measured, claim.verdict) for claim in claims]
    return pd.DataFrame(rows, columns=["claim", "quoted from the paper", "measured", "reached"])


def modes_sentence(gains: Mapping[str, tuple[float, float]], group: str) -> str:
    """`gains` holds, by set of recordings, dmd_smv's gain over baseline in dB and its margin, or NaN."""
    helps = [data for data, (mean, margin) in gains.items() if mean >= WORTH_HAVING_DB and mean > margin]
    if helps:
        verdict = "The paper's modes help" + f" on {listing(helps)}" * (len(helps) < len(gains))
    elif all(mean + margin < WORTH_HAVING_DB for mean, margin in gains.values()):
        verdict = f"The paper's modes bring no gain worth having ({WORTH_HAVING_DB} dB)"
    else:
        verdict = "These recordings leave open whether the paper's modes help"
    figures = listing([f"{METRICS[GAIN].quantity(*gain)} on {data}" for data, gain in gains.items()])
    return f"{verdict}: with its {group}, over all W, dmd_smv's gain over baseline is {figures}."
