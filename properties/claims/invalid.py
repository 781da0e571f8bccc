"""Claim 5. Its first sentence is existential: Hypothesis finds the point set and shrinks it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from hypothesis import strategies as st

from mercer.counterexamples.formula import parse_formula
from mercer.counterexamples.result import Result
from mercer.counterexamples.search import search
from mercer.domains import Box
from mercer.kernels.arguments import Array

from .. import oracles
from .. import strategies as ms
from ..bounds import eigenvalues, norm, require_at_most, require_shape
from ..declaring import Group, cases
from ..model import Experiment, call
from .closure import Expression, gram_call

claim = Group("claim 5", "Invalid kernels have negative eigenvalues")

MARGIN = 0.01  # far above the rounding of any right method on these points


@dataclass(frozen=True)
class InvalidKernel:
    name: str
    title: str
    formula: str  # as `mercer find` takes it
    leaf: Expression
    sign: float
    witness: Array

    def search(self) -> Result:
        """A counterexample on the line, proved for the formula itself."""
        return search(parse_formula(self.formula), Box.of(1, -3, 3), work=2.0)

    def judging(self, X: Array, judge: Callable[[Array], None]) -> Experiment:
        gram, _ = gram_call(self.leaf, X)

        def judge_gram(K: Array) -> None:
            require_shape(K, (len(X), len(X)))
            judge(self.sign * K)

        return Experiment((gram,), judge_gram)


INVALID_KERNELS = (
    TANH := InvalidKernel(
        "tanh", "tanh(xᵀz − 1)", "tanh(dot(x, z) - 1)", ["tanh_kernel", 1.0, -1.0], 1, np.zeros((1, 1))
    ),
    InvalidKernel("box", "the box kernel", "r < 1", ["box_kernel", 1.0], 1, np.array([[0], [0.75], [1.5]])),
    InvalidKernel("negative_distance", "−‖x − z‖²", "-r**2", ["sq_dists"], -1, np.array([[0.0], [1]])),
)

# Multiples of 3/4 are never at distance 1, where right box kernels may disagree.
_LINES = st.lists(st.integers(-2, 2), min_size=1, max_size=6).map(lambda steps: 0.75 * np.array(steps)[:, None])
_OTHERS = ms.point_sets(ms.sizes(16), 1, -3, 3)


def _negative(kernel: InvalidKernel, X: Array) -> Experiment:
    return kernel.judging(X, lambda K: require_at_most("λmin", eigenvalues(K)[0], -MARGIN))


def _not_negative(kernel: InvalidKernel, X: Array) -> Experiment:
    return kernel.judging(X, lambda K: require_at_most("−λmin", -eigenvalues(K)[0], MARGIN**4))


def _stays_negative(kernel: InvalidKernel, others: Array) -> Experiment:
    return _negative(kernel, np.vstack([kernel.witness, others]))


def _not_concave(kernel: InvalidKernel, others: Array) -> Experiment:
    X = np.vstack([kernel.witness, others])
    v = np.pad(np.linalg.eigh(kernel.sign * gram_call(kernel.leaf, kernel.witness)[1].value)[1][:, 0], (0, len(others)))
    labels, direction = np.where(v < 0, -1.0, 1.0), np.abs(v)

    def judge(K: Array) -> None:
        start, middle, end = (
            alpha.sum() - (alpha * labels) @ K @ (alpha * labels) / 2 for alpha in np.outer((0, 1, 2), direction)
        )
        require_at_most("the dual's height above its chord", middle - (start + end) / 2, -MARGIN)

    return kernel.judging(X, judge)


for _kernel in INVALID_KERNELS:
    _states = partial(claim.states, needs=_kernel.leaf[0])
    _states(
        f"Some point set gives {_kernel.title} a vector v with vᵀKv < 0.",
        given=cases(X=_LINES),
        existential=True,
        name=f"{_kernel.name}_has_counterexample",
    )(partial(_negative, _kernel))
    _states(
        f"Some point set gives {_kernel.title} no negative eigenvalue, so finding none proves nothing.",
        given=cases(X=_LINES),
        existential=True,
        name=f"{_kernel.name}_can_look_valid",
    )(partial(_not_negative, _kernel))
    _states(
        f"One counterexample to {_kernel.title} is enough: no further points repair it.",
        given=cases(others=_OTHERS),
        name=f"{_kernel.name}_stays_invalid",
    )(partial(_stays_negative, _kernel))
    _states(
        f"With {_kernel.title}, the SVM dual is not concave along v.",
        given=cases(others=_OTHERS),
        name=f"{_kernel.name}_dual_not_concave",
    )(partial(_not_concave, _kernel))


@claim.states(
    "tanh(xᵀz − 1) has k(x, x) < 0 near the origin.",
    "tanh_kernel",
    cases(X=ms.point_sets(ms.sizes(8), low=-0.2, high=0.2)),
)
def negative_diagonal(X: Array) -> Experiment:
    return TANH.judging(X, lambda K: require_at_most("k(x, x)", K.diagonal(), -MARGIN))


@claim.states(
    "K + λI is singular at λ = −λmin, which is positive for an invalid kernel.",
    "gram_min_eig",
    cases(kernel=st.integers(0, len(INVALID_KERNELS) - 1), others=_OTHERS),
)
def singular_shift(kernel: int, others: Array) -> Experiment:
    chosen = INVALID_KERNELS[kernel]
    K = chosen.sign * gram_call(chosen.leaf, np.vstack([chosen.witness, others]))[1].value + 0.0
    tolerance = 2 * oracles.gram_min_eig(K).error + norm(K - K.T)

    def judge(lowest: Array) -> None:
        require_shape(lowest, ())
        require_at_most("λmin", lowest, -MARGIN)
        smallest = np.linalg.svd(K - lowest * np.eye(len(K)), compute_uv=False)[-1]
        require_at_most("the smallest singular value of K − λmin·I", smallest, tolerance)

    return Experiment((call("gram_min_eig", K=K),), judge)
