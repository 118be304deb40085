import subprocess
import sys
from pathlib import Path

import pandas as pd
from PIL import Image

import tisim

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_network.py"


def test_the_example_trains_a_gru_and_ranks_it_against_mixture(tmp_path):
    assert len(EXAMPLE.read_text().splitlines()) < 40
    done = subprocess.run([sys.executable, EXAMPLE], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (table,), (figure,) = (tmp_path.glob(f"ranking/{files}") for files in ("tables/*.csv", "figures/*.png"))
    gru = pd.read_csv(table).query("predictor == 'gru' and length == 100").squeeze()
    assert gru["reference"] == "mixture"
    assert gru["difference_db"] < 0 < gru["margin_db"]
    assert table.with_suffix(".tex").is_file()
    with Image.open(figure) as image:
        assert round(image.width / image.info["dpi"][0], 1) == 3.5

    trace = tisim.load_trace("generated/free_motion", duration="4s")
    own, hold = (tisim.simulate(trace, "outage", name).metrics for name in (tmp_path / "gru", "hold"))
    assert (own["psnr_db"] > hold["psnr_db"]).all()  # here, where its class is unknown
