"""Claim 5: for tanh(xᵀz − 1), the box kernel and −‖x − z‖² there exists a point set with vᵀKv < 0.

It does not hold for every set, so Hypothesis has to find one. The first four properties are stated for each kernel.
"""

from functools import partial

import numpy as np
from hypothesis import strategies as st

from mercer.kernels.arguments import Array

from .. import oracles
from .. import strategies as ms
from ..bounds import eigenvalues, norm, require_at_least, require_at_most, require_semidefinite
from ..declaring import Group, cases
from ..expressions import INVALID_KERNELS, TANH, InvalidKernel
from ..model import Experiment, call

claim = Group("claim 5", "Invalid kernels have negative eigenvalues")

MARGIN = 0.01  # far above the rounding of any right method on these points

# Multiples of 3/4 are never at distance 1, where right box kernels may disagree.
_STEPS = st.lists(st.integers(-2, 2), min_size=1, max_size=6)
_LINES = cases(X=_STEPS.map(lambda steps: 0.75 * np.array(steps)[:, None]))
_OTHERS = ms.point_sets(ms.sizes(16), st.integers(1, 2), -3, 3)
_APART = np.array([[2.0, 2], [-2, 1.5]])


def has_counterexample(kernel: InvalidKernel, X: Array) -> Experiment:
    def judge(K: Array) -> None:
        problem = f"does not show that {kernel.title} is invalid on these points"
        require_at_most("the smallest eigenvalue", eigenvalues(K)[0], -MARGIN, problem=problem)

    return kernel.on_gram_matrix(X, judge)


def can_look_valid(kernel: InvalidKernel, X: Array) -> Experiment:
    what = f"the matrix of {kernel.title} on these points"
    return kernel.on_gram_matrix(X, lambda K: require_semidefinite(what, K, MARGIN**4))


def stays_invalid(kernel: InvalidKernel, others: Array) -> Experiment:
    return has_counterexample(kernel, kernel.joined_with(others))


def dual_not_concave(kernel: InvalidKernel, others: Array) -> Experiment:
    v = np.pad(np.linalg.eigh(kernel.gram(kernel.joined_with(others[:0])))[1][:, 0], (0, len(others)))
    labels = np.where(v < 0, -1.0, 1.0)
    direction = np.abs(v)

    def judge(K: Array) -> None:
        start, middle, end = (
            alpha.sum() - (alpha * labels) @ K @ (alpha * labels) / 2 for alpha in np.outer((0, 1, 2), direction)
        )
        problem = f"gives {kernel.title} an SVM dual that does not curve upwards along v"
        require_at_least("its second difference", start - 2 * middle + end, 2 * MARGIN, problem=problem)

    return kernel.on_gram_matrix(kernel.joined_with(others), judge)


for _kernel in INVALID_KERNELS:
    claim.states(
        f"Some point set gives {_kernel.title} a vector v with vᵀKv < 0.",
        needs=_kernel.leaf[0],
        given=_LINES,
        corners=[{"X": _kernel.joined_with(_APART)}],
        existential=True,
        name=f"{_kernel.name}_has_counterexample",
    )(partial(has_counterexample, _kernel))
    claim.states(
        f"Some point set gives {_kernel.title} no negative eigenvalue, so finding none proves nothing.",
        needs=_kernel.leaf[0],
        given=_LINES,
        corners=[{"X": _APART if _kernel.sign > 0 else _APART[[0, 0]]}],  # any distance above 0 refutes −‖x − z‖²
        existential=True,
        name=f"{_kernel.name}_can_look_valid",
    )(partial(can_look_valid, _kernel))
    claim.states(
        f"One counterexample to {_kernel.title} is enough: no further points repair it.",
        needs=_kernel.leaf[0],
        given=cases(others=_OTHERS),
        corners=[{"others": _APART}],
        name=f"{_kernel.name}_stays_invalid",
    )(partial(stays_invalid, _kernel))
    claim.states(
        f"With {_kernel.title}, the SVM dual is not concave along v.",
        needs=_kernel.leaf[0],
        given=cases(others=_OTHERS),
        corners=[{"others": _APART}],
        name=f"{_kernel.name}_dual_not_concave",
    )(partial(dual_not_concave, _kernel))


@claim.states(
    "tanh(xᵀz − 1) has k(x, x) < 0 near the origin.",
    needs="tanh_kernel",
    given=cases(X=ms.point_sets(ms.sizes(8), low=-0.2, high=0.2)),
    corners=[{"X": _APART / 10}],
)
def negative_diagonal(X: Array) -> Experiment:
    def judge(K: Array) -> None:
        require_at_most("k(x, x)", K.diagonal(), -MARGIN, problem="should be negative near the origin")

    return TANH.on_gram_matrix(X, judge)


@claim.states(
    "K + λI is singular at λ = −λmin, which is positive for an invalid kernel.",
    needs="gram_min_eig",
    given=cases(kernel=st.integers(0, len(INVALID_KERNELS) - 1), others=_OTHERS),
    corners=[{"kernel": 0, "others": _APART}],
)
def singular_shift(kernel: int, others: Array) -> Experiment:
    K = INVALID_KERNELS[kernel].gram(INVALID_KERNELS[kernel].joined_with(others))
    tolerance = 2 * oracles.gram_min_eig(K).error + norm(K - K.T)
    spectrum = eigenvalues(K)

    def judge(lowest: Array) -> None:
        require_at_most("its result", lowest, -MARGIN, problem="misses this matrix's negative eigenvalue")
        gap = np.abs(spectrum - lowest).min()  # the smallest singular value of K − lowest·I
        problem = "returned a number that is not an eigenvalue of K"
        require_at_most("the distance to the nearest one", gap, tolerance, problem=problem)

    return Experiment((call("gram_min_eig", K=K),), judge)
