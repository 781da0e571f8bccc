"""What each of the sixteen functions must return, whatever calls came before.

Every call is also required to return finite numbers and to leave its arguments alone: see `calls` and `model`.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from mercer.kernels.arguments import Array

from .. import oracles
from ..bounds import UNDERFLOW, Expected, norm, require_close, require_shape, rounding
from ..declaring import Design, Group, cases, extended, of_lecture
from ..domain import AXES, SIGNATURES, in_domain
from ..model import THREE_DIGITS, Case, Experiment, Mismatch, Property, call, require_all
from . import inputs
from .inputs import OFTEN, arguments_of, as_codes
from .reducing import simpler_cases

_CHANGES = 24  # more than any case has


def repeated(values: Property, given: SearchStrategy[Case]) -> Property:
    """The property `values`, over a run of calls that a cache or a leftover total would get wrong.

    A cache goes wrong when something outside its key changes. So in a corner each argument changes in turn, slightly
    and then much, inside the same array objects, and the first call comes again. Last come changes that keep an array's
    size, trace or sums. A drawn case makes one of these changes, the one that `change` picks.
    """

    def design(change: int | None = None, **case: Any) -> Experiment:
        if change is None:
            steps = [case, *filter(in_domain, _variations(case)), case, *filter(in_domain, _disguises(case))]
        else:
            varied = [*_variations(case), *_disguises(case)]
            start = change % len(varied)
            steps = [case, next(filter(in_domain, varied[start:] + varied[:start]), case)]
        parts = [values.design(**step) for step in steps]
        calls = [call for part in parts for call in part.calls]
        width = len(parts[0].calls)

        def judge_step(step: int, results: tuple[Array, ...]) -> None:
            try:
                parts[step].judge(*results[step * width : (step + 1) * width])
            except Mismatch as found:
                found.call += step * width
                if step and steps[step] is case and found.gap > THREE_DIGITS:  # these got a right answer at first
                    found.kind = "history"
                raise

        def judge(*results: Array) -> None:
            require_all(partial(judge_step, step, results) for step in range(len(steps)))

        return Experiment((calls[0], *(replace(call, refill=True) for call in calls[1:])), judge)

    return replace(
        values,
        name=f"{values.group}.repeated_calls",
        statement="The result does not depend on earlier calls.",
        strategy=extended(given, change=st.sampled_from(range(_CHANGES))),
        design=design,
        corners=lambda: tuple(islice(values.corners(), 3)),
        checks_values=False,
    )


def _variations(case: Case) -> Iterator[Case]:
    arrays = {id(value): value for value in case.values() if isinstance(value, np.ndarray)}
    for value in {id(value): value for value in case.values() if not isinstance(value, int)}.values():
        nudged = value * (1 - 2.0**-20)  # by less than rounded keys and `allclose` notice
        yield {name: nudged if other is value else other for name, other in case.items()}
    for name, value in case.items():
        if isinstance(value, float):
            yield {**case, name: value / 2 if value > 0.02 or name == "lr" else value + 0.25}
        elif isinstance(value, int):
            yield {**case, name: value - 1 if value > 1 else value + 1}
        elif id(value) in arrays:
            # Reversed, an array keeps its shape, its sum and its norm.
            turned = np.flip(arrays.pop(id(value)), (0, 1) if AXES.get(name) == "nn" else 0).copy()
            if not np.array_equal(turned, value):
                yield {key: turned if other is value else other for key, other in case.items()}
    halves = {id(value): value / 2 for name, value in case.items() if isinstance(value, np.ndarray) and name != "D"}
    yield {name: halves.get(id(value), value) for name, value in case.items()}


def _disguises(case: Case) -> Iterator[Case]:
    """Other arrays with the same summaries. Each follows from the one before, for a cache that holds one call."""
    for name in (name for name in case if name in AXES):
        for disguise in (_swapped, _rebalanced):
            before = case[name]
            after = disguise(before, is_symmetric=AXES[name] == "nn")
            if not np.array_equal(after, before):
                case = {key: after if other is before else other for key, other in case.items()}
                yield case


def _swapped(array: Array, is_symmetric: bool) -> Array:
    """With two entries of its last column exchanged: the same entries, column sums and first row, if it has three."""
    swapped = array.copy()
    if not is_symmetric:
        column = swapped.reshape(len(array), -1)[-2:, -1]
        column[:] = column[::-1].copy()
    elif len(array) > 2:  # off the diagonal, and in the last row too
        for line in (swapped[:2, -1], swapped[-1, :2]):
            line[:] = line[::-1].copy()
    return swapped


def _rebalanced(array: Array, is_symmetric: bool) -> Array:
    """With the same diagonal, and semidefinite if it was; or for points, with the same sum in each row and column."""
    if is_symmetric:
        return (array + np.diag(array.diagonal())) / 2
    moved = array.copy()
    if array.ndim == 2 and min(array.shape) > 1:
        moved[-2:, -2:] += array[0, 0] / 4 * np.array([[1, -1], [-1, 1]])
    return moved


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
        strategy=arguments_of(function, OFTEN),
        design=design or by_oracle(function, getattr(oracles, function)),
        corners=cache(lambda: tuple(fixed())),
        checks_values=True,
        simpler=simpler_cases,
    )
    return Group(function, formula, [of_lecture(values), of_lecture(repeated(values, arguments_of(function)))])


def poly2_products(X: Array, Z: Array, c: float) -> Experiment:
    across, within = (quadratic_products(X, other, c) for other in (Z, X))

    def judge(phi_x: Array, phi_z: Array) -> None:
        require_shape(phi_x, (len(X), None))
        require_all(
            [
                lambda: within.require(phi_x @ phi_x.T, what="gives features whose inner product φ(x)ᵀφ(z) is"),
                lambda: require_shape(phi_z, (len(Z), phi_x.shape[1]), call=1),
                lambda: across.require(
                    phi_x @ phi_z.T, 1, "gives features that do not fit across two calls: φ(x)ᵀφ(z) is"
                ),
            ]
        )

    return Experiment((call("poly2_features", X=X, c=c), call("poly2_features", X=Z, c=c)), judge)


def quadratic_products(X: Array, Z: Array, c: float) -> Expected:
    """(xᵀz + c)² as a sum over d² features, which has d times the terms of the kernel's own sum."""
    kernel = oracles.poly_kernel(X, Z, 2, c)
    return Expected.within(kernel.value, X.shape[1] * kernel.error)


class Spectrum:
    """What the singular values of X say about any D."""

    def __init__(self, X: Array, count: int, centred: bool) -> None:
        self.X = X - X.mean(axis=0) if centred else X
        _, singular, self.directions = np.linalg.svd(self.X, full_matrices=len(X) < X.shape[1])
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
    spectrum = Spectrum(X, n_components, centred)

    def judge(D: Array) -> None:
        try:
            spectrum.require_optimal(D)
        except Mismatch as found:
            if found.kind == "wrong_value":
                found.gap = _gap_of_directions(spectrum, D)
            raise

    return Experiment((call("pca_fit", X=X, n_components=n_components),), judge)


def _gap_of_directions(spectrum: Spectrum, D: Array) -> float:
    """The larger of their skew and the angle to the best ones, whose square the extra error goes with."""
    skew = float(np.abs(D.T @ D - np.eye(D.shape[1])).max())
    if not (skew <= THREE_DIGITS and spectrum.X.any()):
        return skew
    basis = np.linalg.qr(D)[0]
    extra = norm(spectrum.X - spectrum.X @ basis @ basis.T) ** 2 - spectrum.least_error
    return max(skew, math.sqrt(abs(extra) / max(norm(spectrum.X) ** 2, UNDERFLOW)))


def _points(length_scale: str | None = None, **settings: tuple[float, ...]) -> Callable[[], Iterator[Case]]:
    return partial(inputs.point_cases, settings, length_scale)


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
    contract("rbf_taylor_features_1d", inputs.taylor_cases),
    contract("gram_min_eig", inputs.square_cases),
    contract("kernel_lms", inputs.lms_cases),
    contract("fit_kernel_ridge", inputs.ridge_cases),
    contract("effective_dof", inputs.penalty_cases),
    contract("pca_fit", inputs.pca_cases, pca_optimum),
    contract("pca_encode", inputs.projection_cases),
    contract("pca_decode", lambda: map(as_codes, inputs.projection_cases())),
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
