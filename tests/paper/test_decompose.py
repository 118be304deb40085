import numpy as np
import pandas as pd
import pytest

import tisim
from tisim.paper.modes import plot_modes
from tisim.paper.settings import DecomposeSettings
from tisim.paper.slots import slot_values
from tisim.simulation.offline import clips_of, score


@pytest.mark.parametrize("rate", [1000, 2000])
def test_decompose_lists_the_modes_of_the_side_that_a_trace_has(tmp_path, rate):
    time = np.arange(rate) / rate
    force = np.cos(2 * np.pi * 3 * time) + np.cos(2 * np.pi * 40 * time) / 3
    pd.DataFrame({"time_s": time, "human_force_x": force}).to_csv(tmp_path / "tones.csv", index=False)
    keys = {"out": tmp_path / "out", "trace": str(tmp_path / "tones.csv")}
    with pytest.raises(tisim.InputError, match="only the human's side"):
        plot_modes(DecomposeSettings(stream="robot", **keys))
    plot_modes(DecomposeSettings(**keys))
    modes = pd.read_csv(tmp_path / "out/tables/modes_human_force_x.csv")
    assert modes["frequency (Hz)"].tolist() == pytest.approx([3, 40], abs=0.5)
    assert len(pd.read_csv(tmp_path / "out/tables/shapley.csv")) == 9


def test_a_network_that_heeds_one_slot_owes_it_the_whole_gain():
    clip = clips_of([tisim.load_trace("generated/tapping", duration="4s")], offsets=[0])[1]

    class Heeding(type(clip.open("dmd"))):
        heeded = np.eye(9, dtype=np.float32)[1, :, None]

        def open(self, info):
            super().open(info)
            network = self.run
            self.run = lambda inputs: network(inputs._replace(gains=inputs.gains * self.heeded))

    predictor = Heeding(Heeding.Options(method="dmd"))
    values, margins = slot_values(clip.open(predictor, "cpu"), clip)
    with_it = score(predictor, [clip], device="cpu")["psnr_db"][100]
    predictor.heeded = 0 * predictor.heeded
    gain = with_it - score(predictor, [clip], device="cpu")["psnr_db"][100]
    assert gain != 0
    assert values == pytest.approx(gain * np.eye(9)[1], abs=1e-9)
    assert margins.nonzero()[0].tolist() == [1]
