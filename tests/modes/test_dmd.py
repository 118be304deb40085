from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tisim import InputError, decompose
from tisim.modes.admm import Admm
from tisim.modes.closed_form import compactness

T = np.arange(1000) / 1000
TONES = np.stack([np.cos(2 * np.pi * f * T) / a for f, a in ((2, 1), (24, 4), (288, 16))])
TIGHT = {"tolerance": 1e-10, "max_iterations": 20_000}


@pytest.mark.parametrize("solver", ["closed_form", "admm"])
@pytest.mark.parametrize("offset", [0, 5, -1e6])
def test_three_tones_are_found(offset, solver):
    parts = decompose(TONES.sum(axis=0) + offset, rate=1000, solver=solver)
    assert parts.frequencies == pytest.approx([2, 24, 288], abs=0.5)
    assert np.abs(parts.modes - TONES)[:, 200:800].max() < 0.01
    assert parts.residual.mean() == pytest.approx(offset, abs=1e-6)
    assert parts.bounded


def test_frequencies_follow_the_rate():
    assert decompose(TONES.sum(axis=0), rate=500).frequencies == pytest.approx([1, 12, 144], abs=0.25)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units_do_not_matter(scale):
    assert decompose(scale * TONES.sum(axis=0)).frequencies == pytest.approx([2, 24, 288], abs=0.5)


@given(arrays(float, st.integers(1, 300), elements=st.floats(-1e6, 1e6)))
def test_modes_and_residual_give_back_any_input(x):
    parts = decompose(x)
    assert parts.modes.shape == (len(parts.frequencies), len(x))
    np.testing.assert_allclose(parts.modes.sum(axis=0) + parts.residual, x, atol=1e-8)


@pytest.mark.parametrize("mu", [0, 0.001])
@pytest.mark.parametrize("seed", range(3))
def test_the_solvers_agree(seed, mu):
    x = np.random.default_rng(seed).normal(size=511).cumsum() + 10 * TONES[1, :511]
    closed = decompose(x, mu=mu, max_modes=4, **TIGHT)
    literal = decompose(x, mu=mu, max_modes=4, solver="admm", **TIGHT)
    np.testing.assert_allclose(closed.modes, literal.modes, atol=1e-6)
    np.testing.assert_allclose(closed.frequencies, literal.frequencies, atol=1e-6)


def test_a_large_mu_makes_the_first_mode_take_more():
    x = (TONES * [[1], [4], [16]]).sum(axis=0)
    left = [decompose(x, mu=mu, max_modes=1).residual.var() for mu in (0, 1)]
    assert left[0] == pytest.approx(1, abs=0.05)
    assert left[1] < 0.2


def test_a_mode_that_eq_30_keeps_moving_is_reported():
    with pytest.warns(RuntimeWarning, match="last iterate"):
        decompose((TONES * [[1], [4], [16]]).sum(axis=0), solver="admm", tau2=1, max_modes=1)


def test_tau2_steps_by_the_integral_of_eq_30(monkeypatch):
    x, solvers = 7 * TONES[1], []
    monkeypatch.setattr(
        Admm, "_extract", lambda solver, rest, *_: solvers.append((solver, rest @ rest)) or (0.1, 0 * rest)
    )
    decompose(x, solver="admm", tau2=0.5, max_modes=1)
    solver, excess = solvers[0]
    integral = np.trapezoid(np.abs(np.fft.rfft(x, 4096)) ** 2, dx=2 * np.pi / 4096)
    assert solver._next_mu(2, excess) == pytest.approx(2 + 0.5 * integral)


def test_kappa1_ends_a_mode_at_the_first_small_relative_change():
    x = TONES.sum(axis=0)
    iterates = [
        decompose(x, solver="admm", max_modes=1, kappa1=0, max_iterations=n).modes[0] for n in range(1, 9)
    ]
    changes = [np.sum((new - old) ** 2) / np.sum(old**2) for old, new in pairwise(iterates)]
    kappa1 = 1.001 * changes[3]
    first = next(n for n, change in enumerate(changes, 1) if change <= kappa1)
    assert (decompose(x, solver="admm", max_modes=1, kappa1=kappa1).modes[0] == iterates[first]).all()


def test_kappa2_ends_the_search_where_the_residual_per_mode_equals_alpha():
    x = 7 * TONES.sum(axis=0)
    alpha = np.sum((7 * TONES[2]) ** 2) / 2
    counts = [len(decompose(x, solver="admm", noise=noise, kappa2=0.1).modes) for noise in (alpha, 2 * alpha)]
    assert counts == [2, 3]


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_not_taken_for_modes(seed):
    noise = np.random.default_rng(seed).normal(0, 0.1, 1000)
    assert len(decompose(noise).modes) == 0
    assert decompose(TONES[:2].sum(axis=0) + noise).frequencies == pytest.approx([2, 24], abs=0.5)


def test_a_constant_has_no_modes():
    parts = decompose(np.full(101, 0.3))
    assert parts.modes.shape == (0, 101)
    assert (parts.residual == 0.3).all()


def test_a_slow_mode_does_not_pass_the_nyquist_band():
    slow = decompose(np.cos(np.pi * (T + 0.0005)) + 0.5 * (-1) ** np.arange(1000)).modes[0]
    assert np.abs(np.diff(slow, 2)).max() < 1e-4


def test_compactness_is_the_squared_sine():
    for offset in np.linspace(-np.pi / 2, np.pi / 2, 41):
        assert compactness(offset) == pytest.approx(2 / np.pi * np.sin(offset) ** 2, abs=1e-10)


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        ([0, 1, np.nan], {}, "sample 2"),
        (np.exp(1j * T), {}, "complex"),
        (np.array([1, 2j], object), {}, "complex"),
        (np.ma.masked_equal([1, 9, 2], 9), {}, "masked"),
        (["1", "2"], {}, "real numbers"),
        (np.arange(3).astype("datetime64[s]"), {}, "real numbers"),
        ([1, [2, 3]], {}, "differ in length"),
        ([1, 2], {"bandwidth": [3]}, "bandwidth"),
        ([1, 2], {"kappa1": 0}, "admm"),
        ([1, 2], {"kappa2": 0.1, "solver": "admm"}, "set noise"),
        ([], {}, "shape"),
        ([[1, 2]], {}, "shape"),
        ([1, 2], {"rate": 0}, "rate"),
        ([1, 2], {"bandwith": 3}, "did you mean 'bandwidth'"),
        ([1, 2], {"tau2": 1}, "admm"),
    ],
)
def test_bad_input_is_refused(x, options, cause):
    with pytest.raises(InputError, match=cause):
        decompose(x, **options)


@pytest.mark.parametrize("seed", range(20))
def test_tones_of_any_phase_are_one_mode_each(seed):
    rng = np.random.default_rng(seed)
    tones = np.array([[12], [54], [288]]) + rng.uniform(0, 1, (3, 1))
    x = (np.cos(2 * np.pi * tones * T + rng.uniform(0, 7, (3, 1))) / [[1], [2], [3]]).sum(axis=0)
    assert decompose(x).frequencies == pytest.approx(tones.ravel(), abs=0.5)


def test_a_bandwidth_may_carry_its_unit_as_in_training():
    x = np.random.default_rng(0).normal(size=300).cumsum()
    assert np.array_equal(decompose(x, bandwidth="3Hz").modes, decompose(x, bandwidth=3).modes)
