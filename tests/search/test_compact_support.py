"""Profiles just past their limit, which no set of 2,000 points refutes, so that the prover must."""

import numpy as np
import pytest

from benchmarks.zoo.model import dist, sq
from mercer import find_counterexample
from mercer.subject.result import Outcome


def askey(X, Z):
    return np.maximum(1 - dist(X, Z), 0) ** 2


def wendland(x, z):
    r = np.linalg.norm(x - z)
    return max(0, 1 - r) ** 4 * (4 * r + 1)


@pytest.mark.parametrize("kernel", ["max(0, 1 - r)^2", askey])
def test_the_lowest_dimension_is_reported_beside_points_in_a_higher_one(kernel):
    result = find_counterexample(kernel, work=1)
    assert "from dimension 4" in repr(result).splitlines()[0]
    assert (result.invalid_from, result.as_dict()["derivation"]["verdict"]) == (4, "invalid")
    assert result.found
    assert result.weights @ askey(result.points, result.points) @ result.weights < 0


@pytest.mark.parametrize(
    ("kernel", "dim"), [("max(0, 1 - r)^2", 4), ("max(0, 1 - r)^1.49", 2), (askey, 4), (wendland, 4)]
)
def test_an_argument_refutes_where_points_cannot(kernel, dim):
    result = find_counterexample(kernel, dim, work=0.05)
    assert (result.outcome, result.faulty, result.proved, result.dim) == (Outcome.INVALID, True, True, dim)
    assert not result.found  # which promises points


@pytest.mark.parametrize(
    ("kernel", "where"),
    [
        (askey, {"dim": 3}),
        (askey, {"dim": 4, "low": 0, "high": 0.4}),  # no two points are as far apart as the kink
        (lambda X, Z: np.maximum(1 - np.sqrt(sq(X, Z) + 1e-12), 0) ** 2, {"dim": 2}),  # a guard smooths the cusp
        (lambda X, Z: np.exp(-8 * sq(X, Z)) * (sq(X, Z) < 4), {"dim": 2}),  # cut off at 1e-14
        (lambda X, Z: (1 - (r := np.minimum(dist(X, Z), 1))) ** 6 * (11.67 * r**2 + 6 * r + 1), {"dim": 3}),  # 35/3
        (lambda X, Z: np.where((r := dist(X, Z)) < 1, 0.66666666 - r + 0.33333333 * r**3, 0), {"dim": 3}),
    ],
)
def test_right_code_is_not_refuted_by_argument(kernel, where):
    assert not find_counterexample(kernel, work=0.05, **where).faulty
