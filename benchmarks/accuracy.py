"""python -m benchmarks.accuracy TRACES [PREDICTOR ...]: PSNR by forecast length, on a file or a folder.

The first table scores a forecast from every 25th step. Chronos-2 is too slow for that, so the second
scores it beside the others on a seeded sample of those forecasts.
"""

import argparse
import os
from functools import cache

import numpy as np
import pandas as pd

import tisim
from tisim.simulation.offline import clips_of, sampled, score

NAMES = ("hold", "linear", "kalman", "ar", "baseline", "dmd", "dmd_smv", "mixture")
PEER, MODEL = "chronos-2", "amazon/chronos-2"


@cache
def pipeline():
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained(MODEL, device_map="cpu")


class Chronos(tisim.Predictor):
    """Amazon's pretrained model, untuned: its median, with a stream's channels jointly.

    It gets the last 1,024 samples. tisim's trained predictors also remember what came before those.
    """

    def forecast(self, history: np.ndarray, steps: int) -> np.ndarray:
        channels = history.reshape(*history.shape[:2], -1).swapaxes(1, 2)
        quantiles, _ = pipeline().predict_quantiles(channels.astype(np.float32), steps, quantile_levels=[0.5])
        medians = np.stack([each[..., 0].numpy() for each in quantiles])
        return medians.swapaxes(1, 2).reshape(len(history), steps, *history.shape[2:])


def table(names: list[str], clips: list) -> str:
    rows = {name: score(Chronos() if name == PEER else name, clips)["psnr_db"] for name in names}
    return pd.DataFrame(rows).T.rename(columns="W={}".format).rename_axis(columns=None).round(2).to_string()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces")
    parser.add_argument("predictors", nargs="*", default=[*NAMES, PEER])
    parser.add_argument("--sample", type=int, default=180, help="forecasts in the second table")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    try:
        clips = clips_of(tisim.load_traces(options.traces))
    except tisim.InputError as error:
        raise SystemExit(f"Nothing to score: {error}") from None
    if own := [name for name in options.predictors if name != PEER]:
        print(f"PSNR (dB) on {options.traces}\n{table(own, clips)}", flush=True)
    if PEER not in options.predictors:
        return
    try:
        pipeline()
    except (ImportError, OSError) as error:
        print(f"\nSkipped {PEER}: it needs the bench extra and {MODEL}: {str(error).splitlines()[0]}")
        return
    sample = sampled(clips, options.sample, options.seed)
    count = sum(len(clip.anchors) for clip in sample)
    print(f"\nOn {count} of those forecasts, with seed {options.seed}\n{table(options.predictors, sample)}")


if __name__ == "__main__":
    main()
