"""Claim 6."""

import numpy as np
from hypothesis import strategies as st

from mercer.kernels.arguments import Array

from .. import oracles
from .. import strategies as ms
from ..bounds import norm, require_at_most, require_close, require_shape, rounding
from ..declaring import Group, cases, extended
from ..domain import RANGES
from ..model import Experiment, call
from .designs import PLAIN_REGRESSION, gram, known_spectra, regressions

claim = Group("claim 6", "Primal ridge equals dual ridge")

_PENALTY_PAIRS = st.lists(ms.penalties, min_size=2, max_size=2).map(sorted)
_SPECTRUM = {"V": np.array([[0.6, 0], [0.8, 0], [0, 1]]), "values": np.array([4.0, 2])}
_K = np.array([[2.0, 1], [1, 3]])


def primal_equals_dual(Phi: Array, y: Array, Phi_new: Array, lam: float) -> Experiment:
    K = gram(Phi)
    weights = np.linalg.solve(Phi.T @ Phi + lam * np.eye(Phi.shape[1]), Phi.T @ y)
    # α's error through Φᵀ, and the primal solve's own.
    primal_error = rounding(sum(Phi.shape)) * (norm(K) / lam + 1) * (norm(weights) + norm(y) / lam**0.5)
    tolerance = norm(Phi) * norm(oracles.fit_kernel_ridge(K, y, lam).error) + primal_error

    def judge(alpha: Array) -> None:
        require_shape(alpha, y.shape)
        require_close("Φᵀα, which should equal the primal weights,", Phi.T @ alpha, weights, tolerance)
        require_close("the prediction", (Phi_new @ Phi.T) @ alpha, Phi_new @ weights, norm(Phi_new) * tolerance)

    return Experiment((call("fit_kernel_ridge", K=K, y=y, lam=lam),), judge)


_TALL = {"Phi": PLAIN_REGRESSION["Phi"].T.copy(), "y": np.array([1.0, -2, 3]), "Phi_new": np.array([[2.0, 1]])}
for _name, _sizes, _plain in (("wide", "n < D", PLAIN_REGRESSION), ("tall", "n > D", _TALL)):
    claim.states(
        f"For {_sizes}, (ΦᵀΦ + λI)⁻¹Φᵀy equals Φᵀα and predicts the same.",
        "fit_kernel_ridge",
        extended(regressions(wide=_name == "wide"), lam=ms.penalties),
        corners=[{**_plain, "lam": 0.5}],
        name=f"primal_equals_dual_{_name}",
    )(primal_equals_dual)


@claim.states(
    "The effective degrees of freedom equal Σ λⱼ/(λⱼ + λ).",
    "effective_dof",
    extended(known_spectra(), lam=ms.penalties),
    corners=[{**_SPECTRUM, "lam": 0.5}],
)
def dof_from_eigenvalues(V: Array, values: Array, lam: float) -> Experiment:
    K = gram(V, values)
    total, tolerance = (values / (values + lam)).sum(), 2 * oracles.effective_dof(K, lam).error
    return Experiment(
        (call("effective_dof", K=K, lam=lam),), lambda dof: require_close("the sum", dof, total, tolerance)
    )


@claim.states(
    "The effective degrees of freedom fall as λ grows.",
    "effective_dof",
    cases(K=ms.gram_matrices(), penalties=_PENALTY_PAIRS),
    corners=[{"K": _K, "penalties": [0.5, 2.0]}],
)
def dof_falls(K: Array, penalties: list[float]) -> Experiment:
    tolerance = sum(oracles.effective_dof(K, lam).error for lam in penalties)

    def judge(at_less: Array, at_more: Array) -> None:
        require_shape(at_less, ())
        require_shape(at_more, (), call=1)
        require_at_most("the degrees of freedom at the larger λ", at_more, at_less + tolerance, call=1)

    return Experiment(tuple(call("effective_dof", K=K, lam=lam) for lam in penalties), judge)


@claim.states(
    "As λ grows, the effective degrees of freedom go from rank K to 0.",
    "effective_dof",
    known_spectra(),
    corners=[_SPECTRUM],
)
def dof_limits(V: Array, values: Array) -> Experiment:
    # With eigenvalues from 0.01 to 0.1, each term is within 1e-4 of 1 at the least λ, and below 1e-3 at the largest.
    K, rank = gram(V, values / 100), len(values)

    def judge(at_least: Array, at_most: Array) -> None:
        require_close("the degrees of freedom at the least λ", at_least, np.float64(rank), 2e-4 * rank)
        require_close("the degrees of freedom at the largest λ", at_most, np.float64(0), 1e-3 * rank, call=1)

    return Experiment(tuple(call("effective_dof", K=K, lam=float(lam)) for lam in RANGES["lam"]), judge)


@claim.states(
    "The training error ‖y − Kα‖ rises with λ.",
    "fit_kernel_ridge",
    extended(regressions(), penalties=_PENALTY_PAIRS),
    corners=[{**PLAIN_REGRESSION, "penalties": [0.5, 2.0]}],
)
def training_error_rises(Phi: Array, y: Array, Phi_new: Array, penalties: list[float]) -> Experiment:
    K = gram(Phi)
    errors = sum(norm(oracles.fit_kernel_ridge(K, y, lam).error) for lam in penalties)
    tolerance = norm(K) * errors + rounding(len(K)) * norm(y)

    def judge(at_less: Array, at_more: Array) -> None:
        require_shape(at_less, y.shape)
        require_shape(at_more, y.shape, call=1)
        require_at_most("the error at the smaller λ", norm(y - K @ at_less), norm(y - K @ at_more) + tolerance)

    return Experiment(tuple(call("fit_kernel_ridge", K=K, y=y, lam=lam) for lam in penalties), judge)
