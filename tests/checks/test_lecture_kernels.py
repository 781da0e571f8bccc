"""The checks on any kernel, run on the lecture's own."""

from functools import partial

from mercer import kernels
from mercer.api.checking import parametrize_with_checks

_RBF = partial(kernels.rbf_kernel, sigma=0.7)
_QUADRATIC = partial(kernels.poly_kernel, degree=2, c=1.0)
_VALID = {
    "linear": kernels.linear_kernel,
    "poly": partial(kernels.poly_kernel, degree=3, c=1.0),
    "rbf": _RBF,
    "laplacian": partial(kernels.laplacian_kernel, sigma=0.7),
    "closure": kernels.kernel_sum(kernels.kernel_product(_RBF, _QUADRATIC), kernels.scaled_kernel(_RBF, 2.0)),
}
_INVALID = {"tanh": partial(kernels.tanh_kernel, a=1.0, c=-1.0), "box": partial(kernels.box_kernel, r=1.0)}
_BUDGET = 0.1


@parametrize_with_checks(_VALID, dim=3, budget=_BUDGET)
def test_valid_kernel(kernel, check):
    check(kernel)


@parametrize_with_checks(_INVALID, dim=2, budget=_BUDGET, expected_failures={"semidefinite": "claim 5: not a kernel"})
def test_invalid_kernel(kernel, check):
    check(kernel)


@parametrize_with_checks({"rbf": _RBF}, low=1e9, high=1e9 + 10, stationary=True, budget=_BUDGET)
def test_far_from_the_origin(kernel, check):
    check(kernel)


@parametrize_with_checks({"poly": _QUADRATIC}, features=kernels.poly2_features, checks=["features"])
def test_feature_map(kernel, check):
    check(kernel)
