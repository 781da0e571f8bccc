"""Claim 4. An expression is plain data: [function, *parameters], ["sum" or "product", a, b] or ["scale", factor, a]."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from hypothesis import strategies as st

from mercer import kernels
from mercer.kernels.arguments import Array
from mercer.kernels.combinations import Kernel
from mercer.runtime.calls import Call

from .. import oracles
from .. import strategies as ms
from ..bounds import Expected, eigenvalues, require_at_most, require_shape, rounding
from ..contracts.corners import rough
from ..contracts.functions import quadratic_products
from ..declaring import Group, cases
from ..model import Experiment, call
from ..signatures import SIGNATURES

claim = Group("claim 4", "Sums, products and scalings stay valid")

Expression = list[Any]

_LEAVES = {
    "linear_kernel": st.just(["linear_kernel"]),
    "poly_kernel": st.tuples(st.just("poly_kernel"), ms.degrees, ms.poly_offsets).map(list),
    "rbf_kernel": st.tuples(st.just("rbf_kernel"), ms.length_scales).map(list),
    "laplacian_kernel": st.tuples(st.just("laplacian_kernel"), ms.length_scales).map(list),
}
# Four leaves of at most 1e31 each keep the squares in a norm finite.
expressions = st.recursive(
    st.one_of(*_LEAVES.values()),
    lambda inner: (
        st.tuples(st.sampled_from(("sum", "product")), inner, inner)
        | st.tuples(st.just("scale"), ms.magnitudes(1e-3, 1e3), inner)
    ).map(list),
    max_leaves=4,
)
_POINTS = ms.point_sets()
_PLAIN = {"X": 2 * rough(6, 2), "c": 2.0}
_NESTED = ["product", ["sum", ["linear_kernel"], ["rbf_kernel", 2.0]], ["scale", 3.0, ["laplacian_kernel", 0.5]]]


def gram_call(leaf: Expression, X: Array) -> tuple[Call, Expected]:
    """The call for k(X, X), and what it should return."""
    function, *parameters = leaf
    arguments = dict(zip(SIGNATURES[function].parameters, (X, X, *parameters), strict=True))
    return call(function, **arguments), getattr(oracles, function)(**arguments)


def _expect(expression: Expression, X: Array, calls: list[Call]) -> Expected:
    """The expression's Gram matrix with its propagated error. Collects the leaves' calls, left to right."""
    operation, *operands = expression
    if operation in _LEAVES:
        leaf, expected = gram_call(expression, X)
        calls.append(leaf)
        return expected
    a, b = (_expect(x, X, calls) if isinstance(x, list) else Expected.within(x, 0) for x in operands)
    if operation == "sum":
        return Expected.within(a.value + b.value, a.error + b.error + rounding(0) * (abs(a.value) + abs(b.value)))
    product = a.value * b.value
    error = abs(a.value) * b.error + abs(b.value) * a.error + a.error * b.error
    return Expected.within(product, error + rounding(0) * abs(product))


def _combine(expression: Expression, matrices: Iterator[Array]) -> Kernel:
    operation, *operands = expression
    if operation in _LEAVES:
        K = next(matrices)
        return lambda X, Z: K
    if operation == "scale":
        return kernels.scaled_kernel(_combine(operands[1], matrices), operands[0])
    combinator = kernels.kernel_sum if operation == "sum" else kernels.kernel_product
    return combinator(*(_combine(operand, matrices) for operand in operands))


def _judging(expression: Expression, X: Array, judge: Callable[[Array, Expected], None]) -> Experiment:
    """An experiment that builds the expression's Gram matrix from the implementation's own kernels."""
    calls: list[Call] = []
    expected = _expect(expression, X, calls)

    def judge_leaves(*matrices: Array) -> None:
        for position, K in enumerate(matrices):
            require_shape(K, (len(X), len(X)), position)
        judge(_combine(expression, iter(matrices))(X, X), expected)

    return Experiment(tuple(calls), judge_leaves)


def semidefinite(X: Array, expression: Expression) -> Experiment:
    def judge(K: Array, expected: Expected) -> None:
        require_at_most("K differ from its transpose by", np.abs(K - K.T), expected.error + expected.error.T)
        require_at_most("−λmin", -eigenvalues(K)[0], expected.error_norm)

    return _judging(expression, X, judge)


for _function, _leaf in _LEAVES.items():
    claim.states(
        f"Every Gram matrix of {_function} is symmetric and positive semidefinite.",
        _function,
        cases(X=_POINTS, expression=_leaf),
        name=f"{_function.removesuffix('_kernel')}_is_semidefinite",
    )(semidefinite)


@claim.states(
    "Any nested sum, product or positive multiple of linear, polynomial, RBF and Laplace kernels is semidefinite.",
    " ".join(_LEAVES),
    cases(X=_POINTS, expression=expressions),
    corners=[{"X": _PLAIN["X"], "expression": ["sum", _NESTED, ["poly_kernel", 3, 1.0]]}],
)
def nested_combinations(X: Array, expression: Expression) -> Experiment:
    def judge(K: Array, expected: Expected) -> None:
        require_at_most("−λmin", -eigenvalues(K)[0], expected.error_norm)
        expected.require(K, what="makes the combination")

    return _judging(expression, X, judge)


def _feature_rule(operation: str, X: Array, c: float, joined: Callable[[Array, Array], Array]) -> Experiment:
    """linear ∘ quadratic, against the inner products of their joined feature maps."""
    features = joined(X, kernels.poly2_features(X, c))
    products = features @ features.T
    own_error = (
        rounding(features.shape[1]) * (np.abs(features) @ np.abs(features).T) + quadratic_products(X, X, c).error
    )

    def judge(K: Array, expected: Expected) -> None:
        Expected.within(products, expected.error + own_error).require(K, what=f"makes the {operation} of two kernels")

    return _judging([operation, ["linear_kernel"], ["poly_kernel", 2, c]], X, judge)


_FEW = cases(X=ms.point_sets(ms.sizes(12)), c=ms.poly_offsets)


@claim.states("A sum of kernels concatenates their feature maps.", "linear_kernel poly_kernel", _FEW, corners=[_PLAIN])
def sum_concatenates(X: Array, c: float) -> Experiment:
    return _feature_rule("sum", X, c, lambda A, B: np.hstack([A, B]))


@claim.states("A product of kernels tensors their feature maps.", "linear_kernel poly_kernel", _FEW, corners=[_PLAIN])
def product_is_tensor(X: Array, c: float) -> Experiment:
    return _feature_rule("product", X, c, lambda A, B: (A[:, :, None] * B[:, None, :]).reshape(len(A), -1))


@claim.states(
    "Differences are not closed: on some points, one RBF kernel minus a wider one has a negative eigenvalue.",
    "rbf_kernel",
    cases(X=ms.point_sets(st.integers(1, 4), 1, -3, 3)),
    existential=True,
)
def differences_are_not(X: Array) -> Experiment:
    def judge(narrow: Array, wide: Array) -> None:
        require_shape(narrow, (len(X), len(X)))
        require_shape(wide, narrow.shape, call=1)
        require_at_most("λmin", eigenvalues(narrow - wide)[0], -0.01)  # a margin far above rounding

    return Experiment(tuple(call("rbf_kernel", X=X, Z=X, sigma=sigma) for sigma in (1.0, 2.0)), judge)


def _rank_at_most(rank: int, leaf: Expression, X: Array) -> Experiment:
    def judge(K: Array, expected: Expected) -> None:
        rest = np.sort(np.abs(eigenvalues(K)))[::-1][rank:]
        require_at_most(f"an eigenvalue beyond the first {rank}", rest, expected.error_norm)

    return _judging(leaf, X, judge)


@claim.states(
    "A linear Gram matrix has rank at most d.",
    "linear_kernel",
    cases(X=ms.point_sets(ms.sizes(24, 3), ms.sizes(8))),
    corners=[{"X": _PLAIN["X"]}],
)
def linear_rank(X: Array) -> Experiment:
    return _rank_at_most(X.shape[1], ["linear_kernel"], X)


@claim.states(
    "A polynomial Gram matrix has rank at most C(d + p, p).",
    "poly_kernel",
    cases(X=ms.point_sets(ms.sizes(32, 8), st.integers(1, 3)), degree=st.integers(1, 4), c=ms.poly_offsets),
    corners=[{"X": 2 * rough(12, 2), "degree": 3, "c": 1.0}],
)
def polynomial_rank(X: Array, degree: int, c: float) -> Experiment:
    return _rank_at_most(math.comb(X.shape[1] + degree, degree), ["poly_kernel", degree, c], X)
