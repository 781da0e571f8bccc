"""Claim 4: sums, products and positive multiples of valid kernels are valid.

A kernel is valid when each of its Gram matrices K is symmetric and has no negative eigenvalue.
"""

import math
from collections.abc import Callable

import numpy as np
from hypothesis import strategies as st

from mercer import kernels
from mercer.kernels.arguments import Array

from .. import strategies as ms
from ..bounds import Expected, eigenvalues, require_at_most, require_close, require_semidefinite, rounding
from ..contracts.inputs import rough
from ..contracts.lecture import quadratic_products
from ..declaring import Group, cases
from ..expressions import LEAVES, Expression, expressions, on_gram_matrix
from ..model import Experiment, call

claim = Group("claim 4", "Sums, products and scalings stay valid")

_X = 2 * rough(6, 2)
_LINEAR = ["linear_kernel"]
_CUBIC = ["poly_kernel", 3, 1.0]
_RBF, _LAPLACE = ["rbf_kernel", 2.0], ["laplacian_kernel", 0.75]
_FEW = cases(X=ms.point_sets(ms.sizes(12)), c=ms.poly_offsets)


def semidefinite(X: Array, expression: Expression) -> Experiment:
    def judge(K: Array, right: Expected) -> None:
        require_close("k(x, z)", K, K.T, right.error + right.error.T, problem="is not symmetric in x and z")
        require_semidefinite("k(X, X)", K, right.error_norm)

    return on_gram_matrix(expression, X, judge)


for _function, _plain in zip(LEAVES, (_LINEAR, _CUBIC, _RBF, _LAPLACE), strict=True):
    claim.states(
        f"Every Gram matrix of {_function} is symmetric and positive semidefinite.",
        needs=_function,
        given=cases(X=ms.point_sets(), expression=LEAVES[_function]),
        corners=[{"X": _X, "expression": _plain}],
        name=f"{_function.removesuffix('_kernel')}_is_semidefinite",
    )(semidefinite)


@claim.states(
    "Any nested sum, product or positive multiple of linear, polynomial, RBF and Laplace kernels is semidefinite.",
    needs=" ".join(LEAVES),
    given=cases(X=ms.point_sets(), expression=expressions),
    corners=[{"X": _X, "expression": ["sum", ["product", ["sum", _LINEAR, _RBF], ["scale", 3.0, _LAPLACE]], _CUBIC]}],
)
def nested_combinations(X: Array, expression: Expression) -> Experiment:
    def judge(K: Array, right: Expected) -> None:
        require_semidefinite("the combined kernel's matrix", K, right.error_norm)
        require_close("the combined kernel", K, right.value, right.error)

    return on_gram_matrix(expression, X, judge)


@claim.states(
    "A sum of kernels concatenates their feature maps.",
    needs="linear_kernel poly_kernel",
    given=_FEW,
    corners=[{"X": _X, "c": 2.0}],
)
def sum_concatenates(X: Array, c: float) -> Experiment:
    return _has_features("sum", X, c, lambda A, B: np.hstack([A, B]))


@claim.states(
    "A product of kernels tensors their feature maps.",
    needs="linear_kernel poly_kernel",
    given=_FEW,
    corners=[{"X": _X, "c": 2.0}],
)
def product_is_tensor(X: Array, c: float) -> Experiment:
    return _has_features("product", X, c, lambda A, B: (A[:, :, None] * B[:, None, :]).reshape(len(A), -1))


def _has_features(operation: str, X: Array, c: float, joined: Callable[[Array, Array], Array]) -> Experiment:
    """The sum or product of the linear and quadratic kernels is the inner product of their joined feature maps."""
    features = joined(X, kernels.poly2_features(X, c))
    products = features @ features.T
    sizes = np.abs(features) @ np.abs(features).T
    own_error = rounding(features.shape[1]) * sizes + quadratic_products(X, X, c).error

    def judge(K: Array, right: Expected) -> None:
        what = f"the {operation} of the linear and quadratic kernels"
        require_close(what, K, products, right.error + own_error, problem="does not match its features")

    return on_gram_matrix([operation, _LINEAR, ["poly_kernel", 2, c]], X, judge)


@claim.states(
    "Differences are not closed: on some points, one RBF kernel minus a wider one has a negative eigenvalue.",
    needs="rbf_kernel",
    given=cases(X=ms.point_sets(st.integers(1, 4), 1, -3, 3)),
    corners=[{"X": _X[:3]}],
    existential=True,
)
def differences_are_not(X: Array) -> Experiment:
    def judge(narrow: Array, wide: Array) -> None:
        what = "the smallest eigenvalue of its matrix at σ = 1 minus its matrix at σ = 2"
        require_at_most(what, eigenvalues(narrow - wide)[0], -0.01)  # a margin far above rounding

    return Experiment(tuple(call("rbf_kernel", X=X, Z=X, sigma=sigma) for sigma in (1.0, 2.0)), judge)


@claim.states(
    "A linear Gram matrix has rank at most d.",
    needs="linear_kernel",
    given=cases(X=ms.point_sets(ms.sizes(24, 3), ms.sizes(8))),
    corners=[{"X": _X}],
)
def linear_rank(X: Array) -> Experiment:
    return _rank_at_most(X.shape[1], _LINEAR, X)


@claim.states(
    "A polynomial Gram matrix has rank at most C(d + p, p).",
    needs="poly_kernel",
    given=cases(X=ms.point_sets(ms.sizes(32, 8), st.integers(1, 3)), degree=st.integers(1, 4), c=ms.poly_offsets),
    corners=[{"X": 2 * rough(12, 2), "degree": 3, "c": 1.0}],
)
def polynomial_rank(X: Array, degree: int, c: float) -> Experiment:
    return _rank_at_most(math.comb(X.shape[1] + degree, degree), ["poly_kernel", degree, c], X)


def _rank_at_most(rank: int, leaf: Expression, X: Array) -> Experiment:
    def judge(K: Array, right: Expected) -> None:
        rest = np.sort(np.abs(eigenvalues(K)))[::-1][rank:]
        problem = f"gives a matrix k(X, X) of rank above {rank}"
        require_at_most(f"the size of eigenvalue number {rank + 1}", rest[:1], right.error_norm, problem=problem)

    return on_gram_matrix(leaf, X, judge)
