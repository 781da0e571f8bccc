"""Kernels as plain data: those built from kernels, and the lecture's three that are not kernels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st

from mercer import kernels
from mercer.kernels.arguments import Array
from mercer.kernels.combinations import Kernel
from mercer.runtime.calls import Call

from . import oracles
from . import strategies as ms
from .bounds import Expected, rounding
from .domain import SIGNATURES
from .model import Experiment, call

Expression = list[Any]

LEAVES = {
    "linear_kernel": st.builds(lambda: ["linear_kernel"]),
    "poly_kernel": st.tuples(st.just("poly_kernel"), ms.degrees, ms.poly_offsets).map(list),
    "rbf_kernel": st.tuples(st.just("rbf_kernel"), ms.length_scales).map(list),
    "laplacian_kernel": st.tuples(st.just("laplacian_kernel"), ms.length_scales).map(list),
}
# Four leaves of at most 1e31 each keep the squares in a norm finite.
expressions = st.recursive(
    st.one_of(*LEAVES.values()),
    lambda inner: (
        st.tuples(st.sampled_from(("sum", "product")), inner, inner)
        | st.tuples(st.just("scale"), ms.magnitudes(1e-3, 1e3), inner)
    ).map(list),
    max_leaves=4,
)


def gram_call(leaf: Expression, X: Array) -> tuple[Call, Expected]:
    """The call for k(X, X), and what it should return."""
    function, *parameters = leaf
    arguments = dict(zip(SIGNATURES[function].parameters, (X, X, *parameters), strict=True))
    return call(function, **arguments), getattr(oracles, function)(**arguments)


def on_gram_matrix(expression: Expression, X: Array, judge: Callable[[Array, Expected], None]) -> Experiment:
    """Build the expression's Gram matrix from the kernels under test, and judge it beside the right one."""
    calls: list[Call] = []
    expected = _expect(expression, X, calls)
    return Experiment(tuple(calls), lambda *matrices: judge(_combine(expression, iter(matrices))(X, X), expected))


def _expect(expression: Expression, X: Array, calls: list[Call]) -> Expected:
    """The expression's Gram matrix with its propagated error. Collects the leaves' calls, left to right."""
    operation, *operands = expression
    if operation in LEAVES:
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
    if operation in LEAVES:
        K = next(matrices)
        return lambda X, Z: K
    if operation == "scale":
        return kernels.scaled_kernel(_combine(operands[1], matrices), operands[0])
    combinator = kernels.kernel_sum if operation == "sum" else kernels.kernel_product
    return combinator(*(_combine(operand, matrices) for operand in operands))


@dataclass(frozen=True)
class InvalidKernel:
    name: str
    title: str
    on_line: Callable[[Any, Any], Any]  # its formula, for balls
    leaf: Expression
    sign: float
    witness: Array  # the fewest points that refute it, in the plane; their first coordinates do so on the line

    def refutation(self, X: Array) -> tuple[Array, float] | None:
        """For points on the line: round weights v, and a vᵀKv that ball arithmetic proves negative."""
        from flint import arb

        lowest = np.linalg.eigh(self.gram(X))[1][:, 0]
        weights = np.round(lowest / lowest[np.abs(lowest).argmax()], 1) + 0.0
        terms = [(arb(float(x)), arb(float(v))) for x, v in zip(X.ravel(), weights, strict=True)]
        total: Any = sum(v * w * self.on_line(x, z) for x, v in terms for z, w in terms)
        return (weights, float(total)) if total < 0 else None

    def joined_with(self, others: Array) -> Array:
        """The witness, followed by other points on the line or in the plane."""
        return np.vstack([self.witness[:, : others.shape[1]], others])

    def gram(self, X: Array) -> Array:
        """The right Gram matrix."""
        K: Array = self.sign * gram_call(self.leaf, X)[1].value + 0.0
        return K

    def on_gram_matrix(self, X: Array, judge: Callable[[Array], None]) -> Experiment:
        """Judge the Gram matrix that the function under test gives."""
        return Experiment((gram_call(self.leaf, X)[0],), lambda K: judge(self.sign * K))


def _in_a_row(*positions: float) -> Array:
    return np.array([[position, 0.25] for position in positions])


INVALID_KERNELS = (
    TANH := InvalidKernel(
        "tanh", "tanh(xᵀz − 1)", lambda x, z: (x * z - 1).tanh(), ["tanh_kernel", 1.0, -1.0], 1, _in_a_row(0.5)
    ),
    InvalidKernel(
        "box", "the box kernel", lambda x, z: int(abs(x - z) < 1), ["box_kernel", 1.0], 1, _in_a_row(0.25, 1, 1.75)
    ),
    InvalidKernel("negative_distance", "−‖x − z‖²", lambda x, z: -(x - z) * (x - z), ["sq_dists"], -1, _in_a_row(1, 2)),
)
