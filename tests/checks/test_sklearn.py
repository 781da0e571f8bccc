"""The scikit-learn adapter, against the real library."""

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import (
    RBF,
    DotProduct,
    ExpSineSquared,
    Matern,
    PairwiseKernel,
    RationalQuadratic,
    WhiteKernel,
)
from sklearn.metrics import pairwise

import mercer
from mercer import InputError, check_kernel

FAR = {"low": 1e6, "high": 1e6 + 10}
VALID = [
    RBF(),
    *(Matern(nu=nu) for nu in (0.5, 1.5, 2.5)),
    RationalQuadratic(),
    DotProduct(),
    RBF() + WhiteKernel(),
    2.0 * Matern([0.5, 3.0]) + DotProduct() ** 2 + WhiteKernel(1e-3),
]


@pytest.mark.parametrize("kernel", VALID, ids=repr)
def test_valid_kernels_pass_every_check(kernel):
    report = check_kernel(kernel, dim=2, low=-3, high=3, budget=0.05)
    assert {verdict.status for verdict in report.verdicts} == {"passed"}, report


@pytest.mark.parametrize("kernel", [ExpSineSquared(), ExpSineSquared() + WhiteKernel(10), pairwise.sigmoid_kernel])
def test_invalid_kernels_fail_on_at_most_four_points(kernel):
    (failure,) = check_kernel(kernel, dim=2, low=-3, high=3, budget=0.6).failures
    X, v = failure.points, failure.inputs["v"]
    assert (failure.check, failure.kind) == ("semidefinite", "invalid")
    assert len(X) <= 4
    assert v @ kernel(X, X.copy()) @ v < 0


def test_matern_25_is_not_finite_on_equal_points():
    (failure,) = check_kernel(Matern(nu=25), budget=0.02, checks=["finite", "semidefinite"]).failures
    assert failure.check == "finite"
    assert "k(X, X)" in failure.message
    with np.errstate(all="ignore"):
        assert not np.isfinite(Matern(nu=25)(failure.points, failure.points)).all()


def test_far_from_the_origin_the_expansion_is_unstable_and_not_invalid():
    report = check_kernel(pairwise.rbf_kernel, dim=2, **FAR)
    assert [failure.check for failure in report.failures] == ["stable"]
    assert report["semidefinite"].status == "blocked"
    alone = check_kernel(pairwise.rbf_kernel, dim=2, checks=["semidefinite"], budget=0.05, **FAR)
    assert {failure.check for failure in alone.failures} <= {"stable"}
    assert check_kernel(RBF(), dim=2, budget=0.05, **FAR).passed


def test_a_pairwise_function_takes_parameters():
    options = {"reference": "exp(-gamma * r^2)", "checks": ["reference", "gram"]}
    assert check_kernel(pairwise.rbf_kernel, parameters={"gamma": 0.3}, **options).passed


def spoiled(change, *args):
    """An RBF whose matrix and gradient pass through `change`."""

    class Spoiled(RBF):
        def __call__(self, X, Y=None, eval_gradient=False):
            result = super().__call__(X, Y, eval_gradient)
            return change(*result, self.length_scale) if eval_gradient else result

    return Spoiled(*args)


WRONG_GRADIENTS = {
    "not in log parameters": spoiled(lambda K, G, scale: (K, G / scale), 2.0),
    "the same, hidden by a default of 1": spoiled(lambda K, G, scale: (K, G / scale)),
    "axes swapped": spoiled(lambda K, G, scale: (K, G[..., ::-1]), [1.0, 1.0]),
    "off by a thousandth": spoiled(lambda K, G, scale: (K, G * 1.001)),
    "zero, on a short scale": spoiled(lambda K, G, scale: (K, 0 * G), 0.01),
    "no last axis": spoiled(lambda K, G, scale: (K, G[..., 0])),
    "NaN on the diagonal": spoiled(lambda K, G, scale: (K, G * G / G)),
    "another matrix beside it": spoiled(lambda K, G, scale: (2 * K, G)),
}


@pytest.mark.parametrize("name", WRONG_GRADIENTS)
def test_wrong_gradients_fail(name):
    kernel = WRONG_GRADIENTS[name]
    (failure,) = check_kernel(kernel, checks=["gradient"]).failures
    assert failure.check == "gradient"
    assert len(failure.points) <= 2
    printed = []
    with np.errstate(all="ignore"):
        exec(failure.script, {"kernel": kernel, "print": printed.append})
    assert len(printed) == len(failure.values)


@pytest.mark.parametrize("kernel", [Matern(nu=3.7), PairwiseKernel(metric="rbf"), RBF(1e-4), DotProduct(0.0)], ids=repr)
def test_awkward_gradients_are_not_accused(kernel):
    """The first two are finite differences themselves; the last has no logarithm."""
    assert not check_kernel(kernel, checks=["gradient"]).failures


def test_diag_must_match_the_matrix():
    class Unsquared(DotProduct):
        def diag(self, X):
            return (X * X).sum(1) + self.sigma_0

    assert check_kernel(Unsquared(0.5), checks=["diag"])["diag"].status == "failed"


def test_parameters_are_set_on_a_copy_or_given_to_the_class():
    kernel, options = RBF(), {"reference": "exp(-r^2 / 8)", "checks": ["reference"]}
    assert check_kernel(kernel, parameters={"length_scale": 2.0}, **options).passed
    assert check_kernel(RBF, parameters={"length_scale": 2.0}, **options).passed
    assert not check_kernel(kernel, **options).passed
    with pytest.raises(InputError, match="could not set width=2"):
        check_kernel(kernel, parameters={"width": 2})


def test_length_scales_fix_the_dimension():
    kernel = 2 * RBF([1.0, 2.0, 3.0])
    assert check_kernel(kernel, checks=["shape"]).box.dim == 3
    with pytest.raises(InputError, match="built for dimension 3, not 2"):
        check_kernel(kernel, dim=2)


def test_the_search_takes_the_same_kernels():
    assert mercer.find_counterexample(ExpSineSquared(), dim=2, work=0.3, shrink=False).found
