import numpy as np
import pytest

from tisim import InputError, shapley_values
from tisim.shapley import shapley


def random_game(seed, players):
    worth = np.random.default_rng(seed).normal(size=2**players)
    return lambda coalition: worth[sum(1 << k for k in coalition)]


def airport(coalition):
    return max((k + 1 for k in coalition), default=0)


@pytest.mark.parametrize("method", ["exact", "monte_carlo"])
def test_values_add_up_to_the_gain_of_all_players(method):
    game = random_game(0, 5)
    values = shapley_values(game, 5, method=method, max_permutations=300)
    assert values.sum() == pytest.approx(game(range(5)) - game([]))


def test_a_null_player_gets_nothing_and_twins_get_the_same():
    game = random_game(1, 3)
    values = shapley_values(lambda s: game(s & {0, 1}) + len(s & {3, 4}) ** 2 * (0 in s), 5)
    assert values[2] == 0
    assert values[3] == pytest.approx(values[4])


def test_values_are_linear_in_the_game():
    a, b = random_game(2, 6), random_game(3, 6)
    both = shapley_values(lambda s: a(s) + 3 * b(s), 6)
    assert both == pytest.approx(shapley_values(a, 6) + 3 * shapley_values(b, 6))


def test_larger_marginal_gains_give_a_larger_value():
    game = random_game(4, 4)
    assert shapley_values(lambda s: game(s) + len(s) * (1 in s), 4)[1] > shapley_values(game, 4)[1]


def test_games_with_known_values():
    assert shapley_values(lambda s: 2 in s and len(s) > 1, 3) == pytest.approx([1 / 6, 1 / 6, 2 / 3])
    assert shapley_values(airport, 4) == pytest.approx(np.cumsum([1 / 4, 1 / 3, 1 / 2, 1]))


def test_sampling_agrees_with_exact_values_within_its_standard_errors():
    sampled = shapley(airport, 14)
    assert not sampled.exact
    assert sampled.converged
    assert (abs(sampled.values - np.cumsum(1 / np.arange(14, 0, -1))) < 4 * sampled.standard_errors).all()


def test_sampling_stops_although_a_player_is_null():
    sampled = shapley(lambda s: airport(s - {0}), 4, method="monte_carlo")
    assert sampled.converged
    assert sampled.values[0] == 0


def test_truncation_spares_evaluations():
    def evaluations(truncation):
        seen = []
        shapley(lambda s: seen.append(s) or 1 - 0.1 ** len(s), 14, truncation=truncation, max_permutations=50)
        return len(seen)

    assert evaluations(0.005) < evaluations(0) / 3


def test_a_value_that_is_not_a_number_is_refused():
    with pytest.raises(InputError, match="nan"):
        shapley_values(lambda s: np.nan, 2)


def test_a_complex_value_is_refused():
    with pytest.raises(InputError, match="value: gave 1j"):
        shapley_values(lambda players: np.complex128(1j), 2)
