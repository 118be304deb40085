"""Shapley values of a cooperative game, exactly or by sampling permutations."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import comb, isfinite
from typing import Any, Literal

import numpy as np
from pydantic import Field

from tisim.core.errors import InputError
from tisim.core.settings import Settings

Game = Callable[[frozenset[int]], float]

EXACT_BY_DEFAULT, EXACT_AT_MOST = 12, 22
LOOKBACK = 100
"""Eq. 35 compares the estimates with those of this many permutations ago."""


class ShapleySettings(Settings):
    players: int = Field(ge=0)
    method: Literal["auto", "exact", "monte_carlo"] = "auto"
    tolerance: float = Field(0.01, ge=0)
    """The threshold of Eq. 35."""
    truncation: float = Field(0.0, ge=0)
    """A permutation ends once its value is within this of all players' (epsilon 3 of Algorithm 2)."""
    max_permutations: int = Field(20_000, ge=2)
    seed: int = Field(0, ge=0)


@dataclass(frozen=True)
class Shapley:
    values: np.ndarray
    standard_errors: np.ndarray
    """Zeros when exact. They leave out any bias from truncation."""
    permutations: int = 0
    converged: bool = True

    @property
    def exact(self) -> bool:
        return self.permutations == 0


def shapley_values(value: Game, players: int, **options: Any) -> np.ndarray:
    """Each player's share (players,) of `value(everyone) - value(no one)`."""
    return shapley(value, players, **options).values


def shapley(value: Game, players: int, **options: Any) -> Shapley:
    """As `shapley_values`, with standard errors. `options` are those of `ShapleySettings`."""
    settings = ShapleySettings.parse({"players": players, **options})
    players = settings.players

    def checked(coalition: frozenset[int]) -> float:
        worth = value(coalition)
        if np.iscomplexobj(worth) or not isfinite(worth):
            raise InputError(f"value: gave {worth} for the players {sorted(coalition)}")
        return float(worth)

    if settings.method == "monte_carlo" or (settings.method == "auto" and players > EXACT_BY_DEFAULT):
        return _sample(cache(checked), settings)
    if players > EXACT_AT_MOST:
        raise InputError(f"players: exact values take at most {EXACT_AT_MOST}; use method='monte_carlo'")
    return Shapley(_exact(checked, players), np.zeros(players))


def _exact(value: Game, players: int) -> np.ndarray:
    """Eq. 33, with coalitions as bit masks."""
    masks = np.arange(2**players)
    worth = np.array(
        [value(frozenset(k for k in range(players) if mask >> k & 1)) for mask in range(2**players)]
    )
    weights = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
    values = np.empty(players)
    for k in range(players):
        without = masks[masks >> k & 1 == 0]
        values[k] = weights[np.bitwise_count(without)] @ (worth[without | 1 << k] - worth[without])
    return values


def _sample(value: Game, settings: ShapleySettings) -> Shapley:
    """Algorithm 2."""
    rng, players = np.random.default_rng(settings.seed), settings.players
    mean, squares = np.zeros(players), np.zeros(players)
    earlier: deque[np.ndarray] = deque(maxlen=LOOKBACK)
    for count in range(1, settings.max_permutations + 1):
        gains = _marginal_gains(value, rng.permutation(players).tolist(), settings.truncation)
        surprise = gains - mean
        mean = mean + surprise / count
        squares += surprise * (gains - mean)
        converged = len(earlier) == LOOKBACK and _relative_change(mean, earlier[0]) < settings.tolerance
        if converged:
            break
        earlier.append(mean)
    return Shapley(mean, np.sqrt(squares / (count - 1) / count), count, converged)


def _marginal_gains(value: Game, order: list[int], truncation: float) -> np.ndarray:
    gains, everyone, reached = np.zeros(len(order)), value(frozenset(order)), value(frozenset())
    for size, player in enumerate(order, 1):
        if abs(everyone - reached) < truncation:
            break
        worth = value(frozenset(order[:size]))
        gains[player], reached = worth - reached, worth
    return gains


def _relative_change(now: np.ndarray, before: np.ndarray) -> float:
    """Eq. 35. A null player would divide by zero, so each divisor is at least 0.001 of the largest."""
    largest = np.abs(now).max(initial=0.0)
    return float(np.mean(np.abs(now - before) / np.maximum(np.abs(now), 1e-3 * largest))) if largest else 0.0
