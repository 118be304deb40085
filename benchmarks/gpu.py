"""python -m benchmarks.gpu [DEVICE]: checks a GPU's forecasts against the CPU's, and times them.

Exits with 1 if they differ. `python -m benchmarks.gpu cpu` rehearses it with torch on the CPU.
"""

import sys
from functools import partial

import numpy as np
import torch

import tisim
from benchmarks.timing import medians
from tisim.core.devices import choose_device, full_precision
from tisim.predictors.neural.nets.cuda import TorchRunner

TOLERANCE = 1e-3
"""Of a channel's range."""
VARIANTS = [("mixture", {})] + [("dmd_smv", {"network": name}) for name in ("transformer", "resnet", "lstm")]


class Spy(TorchRunner):
    """Keeps the latest inputs, whatever they are made of."""

    def __call__(self, inputs):
        self.latest = inputs
        return super().__call__(inputs)


def check(name: str, options: dict[str, str], device: str) -> bool:
    signal = tisim.load_trace("generated/tap_and_hold", duration="60s").signals["robot"]
    histories = np.stack([signal[start : start + 1024] for start in range(0, 51_200, 200)])
    cpu, gpu = (tisim.load_predictor(name, device=where, **options) for where in ("cpu", device))
    spy = gpu.run.backend = Spy(gpu.folder, gpu.card.architecture, device)
    difference = max(
        np.max(np.abs(gpu.forecast(batch, 100) - cpu.forecast(batch, 100)) / np.ptp(signal, axis=0))
        for batch in (histories, histories[:6], histories[0], histories[1])
    )
    window, fit = histories[:1], gpu.fit(histories[0])
    (single,) = medians(partial(gpu.predict, window, [fit]), rounds=500)
    batch = 64 if device == "cpu" else 16_384
    resident = [torch.from_numpy(array.repeat(batch, axis=0)).to(device) for array in spy.latest]
    (whole,) = medians(partial(gpu.predict, histories, [fit] * len(histories)))
    with full_precision():
        (network,) = medians(lambda: spy.forecaster(*resident).sum().item())
    print(
        f"{gpu.folder.name}: differs by {difference:.1e} of range; "
        f"one forecast {1000 * single:.3f} ms (target 0.2); "
        f"a second in batches: {batch / network:,.0f} for the network alone on {device} "
        f"(target 1,000,000), {len(histories) / whole:,.0f} with the host's part"
    )
    return difference < TOLERANCE


if __name__ == "__main__":
    try:
        device = choose_device(sys.argv[1] if len(sys.argv) > 1 else "cuda")
    except tisim.InputError as error:
        sys.exit(f"Nothing to measure: {error}")
    print("A rehearsal on the CPU" if device == "cpu" else torch.cuda.get_device_name(device))
    agreed = [check(name, options, device) for name, options in VARIANTS]
    sys.exit(0 if all(agreed) else 1)
