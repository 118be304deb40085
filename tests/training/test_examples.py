"""What training learns from, and what it is told to avoid."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import tisim
from tisim.predictors.neural.card import ModeSettings
from tisim.predictors.neural.nets.forecaster import load_forecaster
from tisim.training.clips import stretches, varied_clips
from tisim.training.corpus import Corpus
from tisim.training.examples import Describer
from tisim.training.generated import GENERATED_TASKS, paused
from tisim.training.objective import all_errors, all_near_errors, loss
from tisim.training.optimisers import orthogonalised
from tisim.training.receptions import from_sender
from tisim.training.settings import Recipe
from tisim.training.split import split_traces


@pytest.fixture(scope="module")
def trace():
    return tisim.load_trace("generated/tapping", duration="4s")


def noise(name, samples=1000, count=1, rate=1000, seed=0, **keys):
    human, robot = np.random.default_rng(seed).normal(size=(2, samples, 3, count))
    return tisim.Trace(name, rate, {"human": human, "robot": robot}, **keys)


def test_an_example_is_what_a_receiver_meets(trace):
    predictor, signal = tisim.load_predictor("dmd_smv", device="cpu"), trace.signals["robot"]
    received = np.ones(len(signal), bool)
    received[2500:2560] = False
    examples = Describer().at(signal, received, np.array([2999]), np.array([[3049]]), 0)
    forecaster = load_forecaster(predictor.folder, predictor.card.architecture)
    error = all_errors(forecaster, examples)
    error[..., :12] = all_near_errors(forecaster, examples)
    outages = "link.outages=[{start: 2500ms, duration: 60ms}, {start: 3050ms, duration: 100ms}]"
    rendered = tisim.simulate(trace, tisim.load_scenario("ideal", [outages]), predictor).rendered("robot")
    missed = np.abs(rendered - signal)[3050:3150] / np.ptp(signal, axis=0).max(axis=1, keepdims=True)
    np.testing.assert_allclose(error.abs().numpy(), missed.T, atol=2e-3)


def test_a_predictive_sender_is_silent_at_rest_and_speaks_at_a_step():
    signal = np.repeat([[[0.0]] * 3, [[1.0]] * 3], 1000, axis=0)
    sent = np.array([from_sender(signal, np.random.default_rng(seed)) for seed in range(10)])
    assert sent[:, [0, 1000]].all()
    assert np.median(sent.mean(axis=1)) < 0.04


def test_an_operator_pauses_only_where_the_stroke_turns():
    path = paused(np.sin(np.arange(20_000) / 100)[:, None], np.random.default_rng(1))[:, 0]
    resting = np.abs(np.diff(path)) < 1e-9
    assert resting.mean() > 0.1
    assert (np.abs(path[1:][resting]) > 0.99).all()
    assert not any("hold" in task for task in GENERATED_TASKS)


def test_of_two_errors_of_one_size_the_perceptible_one_costs_more(trace):
    examples = Describer().scoring([trace.signals["robot"][..., 2:]], 20)
    examples = examples._replace(target=0 * examples.target, level=0 * examples.level)
    in_position, in_force = torch.zeros(2, *examples.target.shape)
    in_position[:, 0] = in_force[:, 2] = 0.04
    assert loss(in_force, examples, 0) == loss(in_position, examples, 0)
    assert loss(in_force, examples, 1) - loss(in_position, examples, 1) == pytest.approx(16 / 17, abs=1e-3)


def test_a_fast_recording_is_averaged_down_and_rotations_stand_apart():
    trace = noise("arm", 2500, 4, 2500, axes=("x", "y", "z", "rx"))
    parts = stretches([trace], ["robot"])
    assert [part.shape for part in parts] == [(833, 3, 3), (833, 3, 1)]
    np.testing.assert_allclose(parts[1][1], trace.signals["robot"][3:6, :, 3:].mean(axis=0))


def test_one_sided_force_only_and_many_jointed_sets_train_together():
    force_only = noise("tool", 3000, 3, 200)
    force_only.signals["human"][:] = force_only.signals["robot"][:, :2] = 0
    joints = noise("arm", 3000, 16, 500, axes=tuple(map(str, range(1, 17))))
    examples = Corpus([force_only], (0.7, 0.3, 0), more_sets=[[joints]]).training(
        Recipe(examples=1600, generated_share=0)
    )
    assert all(part.isfinite().all() for part in examples)
    assert {1.0, 3.0} <= set(examples.quantities.tolist())


def test_sets_are_drawn_by_their_shares():
    sets = [[np.random.default_rng(0).normal(size=(samples, 3, 1))] for samples in (300, 6000)]
    recipe = Recipe(generated_share=0, set_shares=(9, 1))
    clips = varied_clips(sets, recipe, np.random.default_rng(0))
    assert np.mean([len(next(clips)) < 2000 for _ in range(100)]) == pytest.approx(0.9, abs=0.08)


def test_the_mode_keys_shape_the_modes(trace):
    def slots_in_use(**keys):
        modes = Describer(ModeSettings.parse(keys)).scoring([trace.signals["robot"]], 30).modes
        return modes.any(-1).sum(-1)

    assert slots_in_use(max_modes=2).max() == 2
    assert slots_in_use(bandwidth="12Hz").float().mean() < slots_in_use().float().mean()


def test_only_clips_of_the_test_share_count_as_unseen():
    traces = [noise(str(seed), seed=seed) for seed in range(10)]
    corpus = Corpus(traces, (0.7, 0.1, 0.2))
    unseen = {trace.digest for trace in traces} - corpus.learned_digests
    assert unseen == {trace.digest for trace in corpus.split.test}
    assert len(unseen) == 2
    assert Corpus([noise("alone", 3000)], (0.7, 0.1, 0.2)).learned_digests == {noise("", 3000).digest}


@pytest.mark.parametrize("shape", [(20, 60), (60, 20)])
def test_muon_keeps_a_matrix_s_directions_and_evens_their_sizes(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert (left.T @ orthogonalised(matrix) @ right.T - torch.eye(20)).abs().max() < 0.35


@pytest.mark.parametrize("clips", [1, 20])
def test_the_split_is_70_10_20_with_no_sample_in_two_parts(clips):
    values = np.arange(clips * 3000.0).reshape(clips, 1000, 3, 1)
    traces = [
        tisim.Trace(str(i), 1000, {"human": signal, "robot": signal}) for i, signal in enumerate(values)
    ]
    split = split_traces([*traces, replace(traces[0], name="a copy")], (0.7, 0.1, 0.2))
    parts = [np.concatenate([trace.signals["human"].ravel() for trace in part]) for part in split]
    assert [len(part) / values.size for part in parts] == [0.7, 0.1, 0.2]
    assert len(np.unique(np.concatenate(parts))) == values.size
