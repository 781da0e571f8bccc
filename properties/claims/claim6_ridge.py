"""Claim 6: ridge regression on the features Φ (the primal) equals ridge regression on K = ΦΦᵀ (the dual)."""

import numpy as np
from hypothesis import strategies as st

from mercer.kernels.arguments import Array

from .. import oracles
from .. import strategies as ms
from ..bounds import norm, require_at_least, require_at_most, require_close, rounding
from ..declaring import Group, cases, extended
from ..domain import RANGES
from ..model import Experiment, call
from ..regression import FULL_RANK, LOW_RANK, TALL, WIDE, gram, known_spectra, regressions

claim = Group("claim 6", "Primal ridge equals dual ridge")

_PENALTY_PAIRS = st.tuples(ms.penalties, ms.penalties).map(sorted)


@claim.states(
    "For n > D, (ΦᵀΦ + λI)⁻¹Φᵀy equals Φᵀα and predicts the same.",
    needs="fit_kernel_ridge",
    given=extended(regressions(wide=False), lam=ms.penalties),
    corners=[{**TALL, "lam": 0.5}],
    name="primal_equals_dual_tall",
)
@claim.states(
    "For n < D, (ΦᵀΦ + λI)⁻¹Φᵀy equals Φᵀα and predicts the same.",
    needs="fit_kernel_ridge",
    given=extended(regressions(wide=True), lam=ms.penalties),
    corners=[{**WIDE, "lam": 0.5}],
    name="primal_equals_dual_wide",
)
def primal_equals_dual(Phi: Array, y: Array, Phi_new: Array, lam: float) -> Experiment:
    K = gram(Phi)
    K_new = Phi_new @ Phi.T
    weights = oracles.primal_weights(Phi, y, lam)
    # α's error through Φᵀ, and the primal solve's own.
    primal_error = rounding(sum(Phi.shape)) * (norm(K) / lam + 1) * (norm(weights) + norm(y) / lam**0.5)
    tolerance = norm(Phi) * norm(oracles.fit_kernel_ridge(K, y, lam).error) + primal_error

    def judge(alpha: Array) -> None:
        problem = "disagrees with ridge regression on the features"
        require_close("Φᵀα", Phi.T @ alpha, weights, tolerance, problem=problem)
        require_close("the prediction", K_new @ alpha, Phi_new @ weights, norm(Phi_new) * tolerance, problem=problem)

    return Experiment((call("fit_kernel_ridge", K=K, y=y, lam=lam),), judge)


@claim.states(
    "The effective degrees of freedom equal Σ λⱼ/(λⱼ + λ).",
    needs="effective_dof",
    given=extended(known_spectra(), lam=ms.penalties),
    corners=[{**spectrum, "lam": 0.5} for spectrum in (FULL_RANK, LOW_RANK)],
)
def dof_from_eigenvalues(V: Array, values: Array, lam: float) -> Experiment:
    K = gram(V, values)
    total = (values / (values + lam)).sum()
    tolerance = 2 * oracles.effective_dof(K, lam).error

    def judge(dof: Array) -> None:
        require_close("its result", dof, total, tolerance, problem="is not Σ λⱼ/(λⱼ + λ) over the eigenvalues of K")

    return Experiment((call("effective_dof", K=K, lam=lam),), judge)


@claim.states(
    "The effective degrees of freedom fall as λ grows.",
    needs="effective_dof",
    given=cases(K=ms.gram_matrices(), penalties=_PENALTY_PAIRS),
    corners=[{"K": np.array([[2.0, 1], [1, 3]]), "penalties": [0.5, 2.0]}],
)
def dof_falls(K: Array, penalties: list[float]) -> Experiment:
    tolerance = sum(oracles.effective_dof(K, lam).error for lam in penalties)

    def judge(at_less: Array, at_more: Array) -> None:
        what = "its result at the larger λ"
        require_at_most(what, at_more, at_less + tolerance, call=1, problem="rises with λ, where it should fall")

    return Experiment(tuple(call("effective_dof", K=K, lam=lam) for lam in penalties), judge)


@claim.states(
    "As λ grows, the effective degrees of freedom go from rank K to 0.",
    needs="effective_dof",
    given=known_spectra(),
    corners=[LOW_RANK],
)
def dof_limits(V: Array, values: Array) -> Experiment:
    # With eigenvalues from 0.01 to 0.1, each term is within 1e-4 of 1 at the least λ, and below 1e-3 at the largest.
    K = gram(V, values / 100)
    rank = len(values)

    def judge(at_least: Array, at_most: Array) -> None:
        problem = f"should be near {rank}, the rank of K, at a tiny λ"
        require_at_most("the difference", abs(at_least - rank), 2e-4 * rank, problem=problem)
        require_at_most("its size", abs(at_most), 1e-3 * rank, call=1, problem="should be near 0 at a huge λ")

    return Experiment(tuple(call("effective_dof", K=K, lam=float(lam)) for lam in RANGES["lam"]), judge)


@claim.states(
    "The training error ‖y − Kα‖ rises with λ.",
    needs="fit_kernel_ridge",
    given=extended(regressions(), penalties=_PENALTY_PAIRS),
    corners=[{**WIDE, "penalties": [0.5, 2.0]}],
)
def training_error_rises(Phi: Array, y: Array, Phi_new: Array, penalties: list[float]) -> Experiment:
    K = gram(Phi)
    errors = sum(norm(oracles.fit_kernel_ridge(K, y, lam).error) for lam in penalties)
    tolerance = norm(K) * errors + rounding(len(K)) * norm(y)

    def judge(at_less: Array, at_more: Array) -> None:
        before, after = norm(y - K @ at_less), norm(y - K @ at_more)
        problem = "fits the training data better with a larger λ"
        require_at_least("‖y − Kα‖ at the larger λ", after, before - tolerance, call=1, problem=problem)

    return Experiment(tuple(call("fit_kernel_ridge", K=K, y=y, lam=lam) for lam in penalties), judge)
