"""Each quick way to an answer gives what the plain way does."""

import numpy as np
import pytest

from mercer.counterexamples import shapes
from mercer.counterexamples.descent import median
from mercer.subject.calling import is_finite
from mercer.subject.witness import Witness


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
@pytest.mark.parametrize("decades", [0, 1, 8])
def test_a_factorisation_tells_what_the_lowest_eigenvalue_does(unit, decades):
    rng = np.random.default_rng(decades)
    for count in range(3, 40):
        features = rng.standard_normal((count, 2)) * 10 ** rng.uniform(-decades, 0, (count, 1))
        flaw = rng.standard_normal((count, count)) * 1e-7
        candidate = Witness(
            np.zeros((count, 1)), unit * (features @ features.T + (flaw + flaw.T) - 1e-5 * np.eye(count))
        )
        assert candidate.falls_below(0.99 * candidate.lowest)
        assert not candidate.falls_below(1.01 * candidate.lowest)


def test_a_factorisation_that_overflows_does_not_pass_a_matrix():
    gram = np.full((4, 4), 1e230)
    np.fill_diagonal(gram, (1.0, 1e-300, 1e-300, 1.0))
    gram[0, 1:] = gram[1:, 0] = 0
    assert Witness(np.zeros((4, 1)), gram).negative


def test_asymmetry_is_seen_in_the_last_bit_but_not_in_the_sign_of_zero():
    points = np.zeros((2, 1))
    assert Witness(points, np.array([[1, 0.0], [-0.0, 1]])).asymmetry == 0
    assert Witness(points, np.array([[1, 1], [1 + 2.0**-52, 1]])).asymmetry == 2.0**-52


@pytest.mark.parametrize("entry", [0.0, 1e-320, 1.7e308, np.inf, -np.inf, np.nan])
def test_large_values_are_finite_although_their_squares_are_not(entry):
    assert is_finite(np.array([[1.0, entry], [-entry, 1.0]])) == np.isfinite(entry)


@pytest.mark.parametrize("shape", [(1,), (4,), (5,), (3, 4)])
def test_the_median_is_numpys(shape):
    values = np.random.default_rng(0).random(shape)
    assert median(values) == np.median(values)


@pytest.mark.parametrize(("dim", "count"), [(1, 9), (2, 100), (3, 257), (4, 137)])
def test_a_lattice_holds_the_points_nearest_its_middle(dim, count):
    every = np.indices([15] * dim).reshape(dim, -1) - 7
    squares = (shapes.lattice("cubic", dim, count) ** 2).sum(axis=1)
    assert np.sort(squares) == pytest.approx(np.sort((every**2).sum(axis=0))[:count])
