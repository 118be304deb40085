from dataclasses import replace

import numpy as np
import pytest

import tisim
from tisim.simulation.offline import clips_of, forecast_errors, sampled, score


def ramp(samples=3001, axes=1, **fields):
    """Each channel holds its tick. The running median leaves the range at `samples - 5` or more."""
    signal = np.tile(np.arange(float(samples))[:, None, None], (1, 3, axes))
    return tisim.Trace("ramp", 1000, {"human": signal, "robot": signal}, **fields)


def ticks_off(predictor, clip):
    return forecast_errors(clip.open(predictor), clip).absolute * clip.scorer.ranges[0, 0]


def test_a_held_ramp_is_off_by_the_mean_step():
    clips = clips_of([ramp()])
    table = score("hold", clips)
    span = clips[0].scorer.ranges[0, 0]
    assert ((100 - table["accuracy"]) / 100 * span).tolist() == pytest.approx([1, 5.5, 50.5])
    assert table["psnr_db"][10] == pytest.approx(-10 * np.log10(38.5 / span**2))


class Watcher(tisim.Predictor):
    """Checks what it is shown of a ramp. Its near steps are exact, and the others a tick off."""

    window, horizon, batch, update_interval = 2000, 60, 3, 50
    memory, near_horizon, near_window = 300, 4, 2
    newest = -1

    def remember(self, samples, first):
        assert samples[:, 0, 0].tolist() == list(range(first, first + len(samples)))
        assert first == max(self.newest + 1, first + len(samples) - self.memory)
        self.newest = first + len(samples) - 1

    def fit(self, window):
        assert window[:, 0, 0].tolist() == np.maximum(np.arange(-1999, 1) + self.newest, 0).tolist()
        return self.newest

    def predict(self, windows, fits):
        assert set(windows[:, -1, 0, 0] - fits) <= {0, 25}
        return windows[:, -1:] + np.arange(2, 62)[:, None, None]

    def predict_near(self, windows, fits):
        assert windows.shape[1] == 2
        return windows[:, -1:] + np.arange(1, 5)[:, None, None]


def test_a_predictor_meets_the_hooks_of_a_receiver():
    expected = np.r_[[0] * 4, [1] * 56, np.arange(40)]
    assert np.allclose(ticks_off(Watcher(), clips_of([ramp()], 8)[0]), expected)


def test_later_samples_change_no_forecast():
    trace = tisim.load_trace("generated/tapping", duration="2s")
    clip = clips_of([trace])[1]
    signal = clip.signal.copy()
    signal[1500:] = signal[:500]
    other = replace(clip, trace=replace(trace, signals=trace.signals | {"robot": signal}))
    a, b = (forecast_errors(each.open("mixture"), each).square[clip.anchors < 1400] for each in (clip, other))
    np.testing.assert_array_equal(a, b)


def test_holes_glitches_and_an_absent_side_are_not_scored():
    absent = frozenset(f"human_{name}_x" for name in ("pos", "vel", "force"))
    trace = ramp(holes=np.array([[1500, 1510]]), absent=absent)
    trace.signals["robot"][2400, 0, 0] = 1e6
    (clip,) = clips_of([trace])
    scored = clip.anchors[:, None] + np.arange(101)
    assert clip.stream == "robot"
    assert not np.isin(scored, [1500, 1509, 2400]).any()
    assert len(clip.starts) == 14


def test_a_sample_is_seeded_and_spread_over_the_clips():
    clips = clips_of([ramp(), ramp(9000)])
    first, again, other = ([clip.anchors.tolist() for clip in sampled(clips, 12, seed)] for seed in (0, 0, 1))
    assert first == again != other
    assert list(map(len, first)) == [3] * 4


@pytest.mark.parametrize(
    ("future", "cause"),
    [(np.zeros((1, 5, 3, 1)), "shape"), (np.full((1, 100, 3, 1), np.nan), "NaN"), (np.array(1j), "complex")],
)
def test_a_wrong_forecast_names_its_predictor(future, cause):
    with pytest.raises(tisim.InputError, match=f"predictor Odd: .*{cause}"):
        score(type("Odd", (), {"forecast": lambda *_: future})(), clips_of([ramp()]))


@pytest.mark.parametrize("rate", [2000, 10_000])
def test_a_fast_trace_is_scored_over_as_long_a_time(rate):
    def scores(rate):
        wave = np.sin(np.arange(3 * rate) / rate * 9)[:, None, None] * np.ones((3, 1))
        clips = clips_of([tisim.Trace("wave", rate, {"human": wave})])
        return [score(name, clips)["psnr_db"][100] for name in ("hold", "linear")]

    assert scores(rate) == pytest.approx(scores(1000), abs=0.3)
