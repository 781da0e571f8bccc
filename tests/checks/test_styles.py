"""Functions are called in their own style, and an ambiguous one is never guessed at."""

import functools
import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks.check_corpus import rbf
from mercer import InputError, check_kernel
from mercer.counterexamples.adapters import adapt


class Gaussian:
    def __init__(self, width=1.0):
        self.width = width

    def __call__(self, X, Y=None):
        return rbf(X, X if Y is None else Y, self.width)


def gaussian_of_width(width):
    return lambda x, z: np.exp(-np.sum((x - z) ** 2) / (2 * width**2))


GAUSSIANS = {
    "matrix": (rbf, {}),
    "small letters": (lambda a, b: np.exp(-(cdist(a, b) ** 2) / 2), {}),
    "either way": (lambda a, b: rbf(np.atleast_2d(a), np.atleast_2d(b)), {}),
    "norm": (lambda x, z: np.exp(-(np.linalg.norm(x - z) ** 2) / 2), {}),
    "last axis": (lambda x, z: np.exp(-np.sum((x - z) ** 2, axis=-1) / 2), {}),
    "pure Python": (lambda x, z: math.exp(-(math.dist(x, z) ** 2) / 2), {}),
    "keyword": (lambda X, Z, width: rbf(X, Z, width / 2), {"width": 2}),
    "partial": (functools.partial(rbf, width=1.0), {}),
    "object": (Gaussian(), {}),
    "class": (Gaussian, {"width": 1.0}),
    "factory": (gaussian_of_width, {"width": 1.0}),
    "formula": ("exp(-r^2 / (2 * s^2))", {"s": 1}),
}


@pytest.mark.parametrize("dim", [1, 2, 3, 4, 5, 6])
@pytest.mark.parametrize("name", GAUSSIANS)
def test_every_style_gives_the_same_matrix(name, dim):
    kernel, parameters = GAUSSIANS[name]
    points = np.random.default_rng(0).normal(size=(9, dim))
    X, Z = points[:3], points[3:]
    assert np.allclose(adapt(kernel, points, parameters=parameters).matrix(X, Z), rbf(X, Z), rtol=1e-13, atol=0)


@pytest.mark.parametrize(
    "kernel",
    [
        lambda X, Y: np.exp(-np.linalg.norm(X - Y)),  # named as matrices, and returns a number
        lambda x, z: (x @ z.T + 1) ** 2 / np.linalg.norm(x + 9) / np.linalg.norm(z + 9),  # both work, and disagree
        lambda s, t: np.exp(-np.abs(np.subtract.outer(s, t))),  # takes flat arrays
    ],
)
def test_an_ambiguous_style_names_the_option(kernel):
    with pytest.raises(InputError, match=r'ambiguous.*style="pairwise".*--style'):
        check_kernel(kernel, dim=1)
    assert check_kernel(kernel, dim=1, style="pairwise", budget=0.02, examples=5).passed


def test_a_stated_style_is_obeyed():
    report = check_kernel(gaussian_of_width(1), style="matrix")
    assert [failure.check for failure in report.failures] == ["shape"]


def test_a_pairwise_function_that_returns_a_vector_has_the_wrong_shape():
    assert check_kernel(lambda x, z: x * z, style="pairwise").failures[0].kind == "wrong_shape"


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (3, "must be a function"),
        (lambda X: X, r"cannot be called as k\(X, Z\)"),
        (lambda X, Z, sigma: X @ Z.T, "sigma.*--param NAME=VALUE"),
        ("exp(-q)", "unknown name 'q'"),
    ],
)
def test_what_is_no_kernel_is_refused(kernel, message):
    with pytest.raises(InputError, match=message):
        check_kernel(kernel)


def test_a_pairwise_function_is_searched_through_its_formula_and_accused_on_its_code():
    calls = []

    def power(exponent):
        def kernel(x, z):
            calls.append(1)
            return np.exp(-(np.linalg.norm(x - z) ** exponent))

        return kernel

    assert check_kernel(power(2), checks=["semidefinite"], examples=1).passed
    assert len(calls) < 100_000  # the search alone meets over a million pairs
    (failure,) = check_kernel(power(2.2), checks=["semidefinite"], examples=1).failures
    X, v = failure.points, failure.inputs["v"]
    assert v @ [[power(2.2)(x, z) for z in X] for x in X] @ v < 0
