import numpy as np
import pytest

from benchmarks.zoo.tuning import ZOO
from mercer import find_counterexample
from mercer.counterexamples.formula import parse_formula


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("formula", "points", "weights"),
    [
        ("tanh(dot(x, z) - 1)", [0], [1]),
        ("-r**2", [0, 1], [1, 1]),
        ("exp(r^2)", [0, 1], [1, -1]),
        ("(dot(x, z) - 1)^2", [0, 1], [1, -1]),
        ("exp(-r^3)", [0, 0.5, 1], [1, -2, 1]),
    ],
)
def test_the_plainest_counterexample(formula, points, weights, seed):
    result = find_counterexample(formula, 1, seed=seed, work=2)
    assert (result.points.ravel().tolist(), result.weights.tolist()) == (points, weights)


@pytest.mark.parametrize(("dim", "low"), [(1, -3), (2, -3), (3, 1000), (40, -3)])
def test_the_box_takes_three_round_points_and_no_tie(dim, low):
    result = find_counterexample("r < 1", dim, low, low + 6, work=2)
    assert result.gram.sum() == 7
    assert np.abs(result.weights).tolist() == [1, 1, 1]
    assert np.array_equal(result.points, result.points.round(1))
    assert np.abs(parse_formula("r")(result.points, result.points) - 1).min() > 0.01


def test_unused_axes_are_zero():
    assert np.count_nonzero(find_counterexample("exp(-r^4)", 100, work=2).points.any(axis=0)) == 1


@pytest.mark.parametrize(
    "case",
    [case for case in ZOO if case.name in ("abs_dot", "max_norm_d3", "sinc_d4", "triangle_d2")],
    ids=lambda c: c.name,
)
def test_no_more_points_than_the_fewest_known(case):
    result = find_counterexample(case.kernel, case.dim, case.low, case.high, work=2)
    assert 0 < len(result.points) <= case.smallest_known
    assert np.array_equal(result.weights, result.weights.round())
    assert result.weights @ case.kernel(result.points, result.points) @ result.weights < 0
