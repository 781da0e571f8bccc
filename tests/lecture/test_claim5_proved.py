"""Claim 5 again, for the formulas themselves: the counterexamples are proved."""

import numpy as np
import pytest

import mercer
from mercer.properties.expressions import INVALID_KERNELS

FORMULAS = {"tanh": "tanh(dot(x, z) - 1)", "box": "r < 1", "negative_distance": "-r**2"}

pytestmark = pytest.mark.parametrize("kernel", INVALID_KERNELS, ids=lambda kernel: kernel.name)


def test_a_witness_is_proved_and_other_points_are_not(kernel):
    X = kernel.witness[:, :1]
    weights, value = kernel.refutation(X)
    assert weights @ kernel.gram(X) @ weights == pytest.approx(value)
    assert kernel.refutation(np.array([[2.0]])) is None


def test_the_search_finds_one_as_small(kernel):
    result = mercer.find_counterexample(FORMULAS[kernel.name], dim=1, low=-3, high=3)
    assert result.proved
    assert len(result.points) == len(kernel.witness)
    # The oracle is the independent witness that the formula is the lecture's kernel.
    assert result.weights @ kernel.gram(result.points) @ result.weights == pytest.approx(result.value)
