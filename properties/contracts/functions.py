"""What each of the sixteen functions must return.

Every call is also required to return finite numbers and to leave its arguments alone: see `calls` and `model`.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

import numpy as np
from hypothesis import strategies as st

from mercer.kernels.arguments import Array

from .. import oracles
from ..bounds import UNDERFLOW, Expected, norm, require_close, require_shape, rounding
from ..declaring import Design, Group, cases, of_lecture
from ..model import Case, Experiment, Mismatch, Property, call
from ..signatures import SIGNATURES
from . import corners
from .history import repeated
from .inputs import OFTEN, as_codes, inputs
from .reducing import simpler_cases


def by_oracle(function: str, oracle: Callable[..., Expected]) -> Design:
    """One call, whose result must lie in the oracle's interval."""
    return lambda **case: Experiment((call(function, **case),), oracle(**case).require)


def contract(function: str, fixed: Callable[[], Iterable[Case]], design: Design | None = None) -> Group:
    formula = SIGNATURES[function].returns
    values = Property(
        name=f"{function}.values",
        group=function,
        statement=f"It returns {formula}; finite, in the right shape, and with its arguments unchanged.",
        needs=(function,),
        strategy=inputs(function, OFTEN),
        design=design or by_oracle(function, getattr(oracles, function)),
        corners=cache(lambda: tuple(fixed())),
        checks_values=True,
        simpler=simpler_cases,
    )
    return Group(function, formula, [of_lecture(values), of_lecture(repeated(values, inputs(function)))])


def poly2_products(X: Array, Z: Array, c: float) -> Experiment:
    across, within = (quadratic_products(X, other, c) for other in (Z, X))

    def judge(phi_x: Array, phi_z: Array) -> None:
        require_shape(phi_x, (len(X), None))
        within.require(phi_x @ phi_x.T, what="gives features whose inner product φ(x)ᵀφ(z) is")
        require_shape(phi_z, (len(Z), phi_x.shape[1]), call=1)
        across.require(phi_x @ phi_z.T, call=1, what="gives features that do not fit across two calls: φ(x)ᵀφ(z) is")

    return Experiment((call("poly2_features", X=X, c=c), call("poly2_features", X=Z, c=c)), judge)


def quadratic_products(X: Array, Z: Array, c: float) -> Expected:
    """(xᵀz + c)² as a sum over d² features, which has d times the terms of the kernel's own sum."""
    kernel = oracles.poly_kernel(X, Z, 2, c)
    return Expected.within(kernel.value, X.shape[1] * kernel.error)


class Spectrum:
    """What the singular values of X say about any D."""

    def __init__(self, X: Array, count: int, centred: bool) -> None:
        self.X = X - X.mean(axis=0) if centred else X
        _, singular, self.directions = np.linalg.svd(self.X)
        self.values = np.pad(singular**2, (0, X.shape[1] + 1 - len(singular)))
        self.count = count
        self.least_error = float(self.values[count:].sum())
        # Forming XᵀX and solving it moves each eigenvalue by this much.
        self.tolerance = rounding(sum(X.shape)) * norm(X) ** 2
        # Directions found through XXᵀ lose orthogonality in proportion to λ₁/λₗ; beyond 1e-6 they are no basis.
        spread = self.values[0] / self.values[count - 1] if self.values[count - 1] > 1e-20 * self.values[0] else 1e20
        self.skew = min(rounding(sum(X.shape)) * spread, 1e-6)

    def basis(self, D: Array) -> Array:
        """D with its permitted skew removed."""
        require_shape(D, (self.X.shape[1], self.count))
        problem = "returned columns that are not orthonormal"
        require_close("DᵀD", D.T @ D, np.eye(self.count), self.skew, problem=problem)
        return np.asarray(np.linalg.qr(D)[0], dtype=np.float64)

    def squared_error(self, D: Array) -> float:
        Q = self.basis(D)
        return norm(self.X - self.X @ Q @ Q.T) ** 2

    def require_optimal(self, D: Array) -> None:
        error = self.squared_error(D)
        if not abs(error - self.least_error) <= self.tolerance + UNDERFLOW:
            message = (
                f"did not return the best directions: they leave the squared error ‖X − XDDᵀ‖² = {error:.6g},"
                f" which is {error - self.least_error:.2g} more than the best ones leave"
            )
            raise Mismatch(message, expected=self.directions[: self.count].T, actual=D)


def pca_optimum(X: Array, n_components: int, centred: bool = False) -> Experiment:
    calls = (call("pca_fit", X=X, n_components=n_components),)
    return Experiment(calls, Spectrum(X, n_components, centred).require_optimal)


def _points(length_scale: str | None = None, **settings: tuple[float, ...]) -> Callable[[], Iterator[Case]]:
    return partial(corners.point_cases, settings, length_scale)


_WIDTHS = (2.0, 0.01, 0.037, 0.3, 1.0, 13.0, 100.0)
_OFFSETS = (2.0, 0.0, 1e-9, 0.3, 1.0, 10.0)

CONTRACTS = (
    contract("sq_dists", _points()),
    contract("linear_kernel", _points()),
    contract("poly_kernel", _points(degree=(3, 1, 2, 4, 5, 6), c=_OFFSETS)),
    contract("rbf_kernel", _points("sigma", sigma=(1.5, *_WIDTHS))),
    contract("laplacian_kernel", _points("sigma", sigma=(1.5, *_WIDTHS))),
    contract("tanh_kernel", _points(a=(0.5, 1e-6, 1.0, 2.7, 10.0), c=(-2.0, -10.0, 0.0, 1e-9, 0.3, 1.0, 10.0))),
    _box := contract("box_kernel", _points("r", r=(1.25, *_WIDTHS))),
    contract("poly2_features", _points(c=_OFFSETS), poly2_products),
    contract("rbf_taylor_features_1d", corners.taylor_cases),
    contract("gram_min_eig", corners.square_cases),
    contract("kernel_lms", corners.lms_cases),
    contract("fit_kernel_ridge", corners.ridge_cases),
    contract("effective_dof", corners.penalty_cases),
    contract("pca_fit", corners.pca_cases, pca_optimum),
    contract("pca_encode", corners.projection_cases),
    contract("pca_decode", lambda: map(as_codes, corners.projection_cases())),
)

_GAPS = (0.0, *(sign * 2.0**-bits for bits in (8, 24, 40) for sign in (-1, 1)))


@_box.states(
    "A pair at distance exactly r gets 0, and a pair just inside gets 1.",
    "box_kernel",
    cases(
        r=st.sampled_from([2.0**power for power in sorted(range(-6, 5), key=abs)]),
        start=st.integers(-4, 4),
        dim=st.integers(1, 3),
        gap=st.sampled_from(_GAPS),
    ),
    corners=[{"r": r, "start": 0, "dim": dim, "gap": gap} for r, dim in ((1.0, 1), (2.0**-6, 2)) for gap in _GAPS],
)
def strict_boundary(r: float, start: int, dim: int, gap: float) -> Experiment:
    # Along one axis, with r a power of two, every method computes a tie exactly.
    X, Z = (position * r * np.eye(1, dim, dim - 1) + 0.0 for position in (start, start + 1 + gap))
    is_exact_tie = gap == 0 and math.frexp(r)[0] == 0.5  # a course's limits may have moved r
    expected = Expected.within(np.zeros((1, 1)), 0) if is_exact_tie else oracles.box_kernel(X, Z, r)
    return Experiment((call("box_kernel", X=X, Z=Z, r=r),), expected.require)
