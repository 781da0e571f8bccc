"""What people do today to find a counterexample. Each returns points, or None when time is up.

All use the lecture's rule: an eigenvalue below −1e-10 times the largest entry.
"""

import itertools
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings, target
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import Bounds, differential_evolution

from benchmarks.zoo.model import Case, Points

THRESHOLD = -1e-10
Search = Callable[[Case, float, int], Points | None]  # (case, seconds, seed)
Score = Callable[[Any], float]


class _Stop(BaseException):
    """Ends a search from inside its objective."""

    def __init__(self, points: Points | None) -> None:
        self.points = points


def lowest(case: Case, X: Points) -> float:
    """The lowest eigenvalue, as a share of the largest entry."""
    K = np.asarray(case.kernel(X, X), dtype=float)
    return float(np.linalg.eigvalsh((K + K.T) / 2)[0] / max(np.abs(K).max(), 1e-300))


def until_found(attempt: Callable[[Score, int], None], judge: Score, seconds: float, first_seed: int) -> Any:
    """Repeat an attempt with new seeds, until it scores a set that fails or time is up."""
    end = time.perf_counter() + seconds

    def score(X: Any) -> float:
        if (value := judge(X)) < THRESHOLD:
            raise _Stop(X)
        if time.perf_counter() > end:
            raise _Stop(None)
        return value

    try:
        for rng_seed in itertools.count(first_seed, 1000):
            attempt(score, rng_seed)
    except _Stop as stop:
        return stop.points


def _repeated(attempt: Callable[[Case, Score, int], None]) -> Search:
    return lambda case, seconds, seed: until_found(partial(attempt, case), partial(lowest, case), seconds, seed)


@_repeated
def random_points(case: Case, score: Score, rng_seed: int) -> None:
    """The lecture's method, repeated: 60 random points."""
    rng = np.random.default_rng(rng_seed)
    while True:
        score(rng.uniform(case.low, case.high, (60, case.dim)))


@_repeated
def hypothesis_target(case: Case, score: Score, rng_seed: int) -> None:
    shapes = st.tuples(st.integers(1, 30), st.just(case.dim))
    targeted(arrays(float, shapes, elements=st.floats(case.low, case.high)), score, rng_seed)


def targeted(sets: st.SearchStrategy[Any], score: Score, rng_seed: int) -> None:
    """A Hypothesis property with target(), stopped at its first failure, before shrinking."""

    @seed(rng_seed)
    @settings(
        max_examples=2000,
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate, Phase.target],
    )
    @given(sets)
    def gram_is_semidefinite(X: Points) -> None:
        target(-score(X))

    gram_is_semidefinite()


@_repeated
def evolution(case: Case, score: Score, rng_seed: int) -> None:
    """SciPy's differential evolution on the coordinates of 12 points."""
    rng = np.random.default_rng(rng_seed)
    start = rng.uniform(case.low, case.high, (40, 12 * case.dim))
    bounds = Bounds(np.full(12 * case.dim, case.low), np.full(12 * case.dim, case.high))

    def objective(flat: Points) -> float:
        return score(flat.reshape(12, -1))

    differential_evolution(objective, bounds, init=start, seed=rng, tol=0, polish=False)


BASELINES = {"random": random_points, "hypothesis": hypothesis_target, "evolution": evolution}
