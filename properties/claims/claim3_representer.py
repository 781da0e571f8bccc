"""Claim 3, the representer theorem: gradient descent on θ from 0 keeps θ = Φᵀβ, where `kernel_lms` gives β.

`share` is the learning rate times λmax, the largest eigenvalue of K = ΦΦᵀ.
"""

import numpy as np
from hypothesis import strategies as st

from mercer import kernels
from mercer.kernels.arguments import Array

from .. import oracles
from .. import strategies as ms
from ..bounds import norm, require_at_least, require_at_most, require_close, rounding
from ..declaring import Group, extended
from ..domain import MAX_STEP
from ..model import Experiment, call
from ..regression import FULL_RANK, LOW_RANK, WIDE, Descent, gram, known_spectra, regressions

claim = Group("claim 3", "Gradient descent obeys the representer theorem")

_SHARES = st.sampled_from((1.0, 0.5, MAX_STEP, 0.01))
_RUNS = extended(regressions(), share=_SHARES, n_steps=ms.step_counts)
_PLAIN = {**WIDE, "share": 0.5, "n_steps": 3}
_DISAGREES = "disagrees with gradient descent on the weights θ"


@claim.states("θ = Φᵀβ at every step of gradient descent.", needs="kernel_lms", given=_RUNS, corners=[_PLAIN])
def every_step(Phi: Array, y: Array, Phi_new: Array, share: float, n_steps: int) -> Experiment:
    runs = [Descent(Phi, y, share, steps) for steps in sorted({min(n_steps, 1), min(n_steps, 2), n_steps})]

    def judge(*betas: Array) -> None:
        for position, (run, beta) in enumerate(zip(runs, betas, strict=True)):
            require_close("Φᵀβ", Phi.T @ beta, run.theta, run.tolerance, position, problem=_DISAGREES)

    return Experiment(tuple(run.call for run in runs), judge)


@claim.states(
    "θ stays in the span of the features: its part in that span is the whole of Φᵀβ, and the rest is zero.",
    needs="kernel_lms",
    given=extended(regressions(wide=True), share=_SHARES, n_steps=ms.step_counts),
    corners=[_PLAIN],
)
def stays_in_span(Phi: Array, y: Array, Phi_new: Array, share: float, n_steps: int) -> Experiment:
    run = Descent(Phi, y, share, n_steps)
    projected = oracles.in_span(Phi, run.theta)

    def judge(beta: Array) -> None:
        require_at_most("the part of θ outside the span of the features", norm(run.theta - projected), run.tolerance)
        require_close("Φᵀβ", Phi.T @ beta, projected, run.tolerance, problem=_DISAGREES)

    return Experiment((run.call,), judge)


@claim.states("θ and β predict the same at new points.", needs="kernel_lms", given=_RUNS, corners=[_PLAIN])
def same_predictions(Phi: Array, y: Array, Phi_new: Array, share: float, n_steps: int) -> Experiment:
    run = Descent(Phi, y, share, n_steps)
    K_new = Phi_new @ Phi.T
    tolerance = norm(Phi_new) * run.tolerance

    def judge(beta: Array) -> None:
        require_close("the prediction", K_new @ beta, Phi_new @ run.theta, tolerance, problem=_DISAGREES)

    return Experiment((run.call,), judge)


@claim.states(
    "For lr < 2/λmax the predictions Kβ converge, geometrically, to y's projection on the range of K.",
    needs="kernel_lms",
    given=extended(known_spectra(), share=st.sampled_from((1.0, 0.5, MAX_STEP)), n_steps=ms.step_counts),
    corners=[{**spectrum, "share": 1.25, "n_steps": 20} for spectrum in (FULL_RANK, LOW_RANK)],
)
def converges(V: Array, values: Array, share: float, n_steps: int) -> Experiment:
    K = gram(V, values)
    y = np.arange(1.0, len(V) + 1)
    lr = ms.learning_rate(K, share)
    limit = V @ (y @ V)
    left = np.abs(1 - lr * values).max() ** n_steps * norm(limit)
    tolerance = norm(K) * norm(oracles.kernel_lms(K, y, lr, n_steps).error) + rounding(len(K)) * norm(y)

    def judge(beta: Array) -> None:
        what = "the distance from the predictions Kβ to the best fit of y"
        require_at_most(what, norm(K @ beta - limit), left + tolerance, problem="does not converge as fast as it must")

    return Experiment((call("kernel_lms", K=K, y=y, lr=lr, n_steps=n_steps),), judge)


@claim.states(
    "For lr > 2/λmax the predictions diverge geometrically, once y has a part along the top eigenvector.",
    needs="",  # such rates are outside the students' domain, so the reference runs
    given=extended(known_spectra(), share=st.sampled_from((3.0, 2.5, 2.1, 2.01)), n_steps=st.integers(1, 200)),
)
def diverges(V: Array, values: Array, share: float, n_steps: int) -> Experiment:
    K = gram(V, values)
    y = V[:, values.argmax()] + V.sum(axis=1)  # its part along the top eigenvector is 2
    beta = kernels.kernel_lms(K, y, share / values.max(), n_steps)

    def judge() -> None:
        require_at_least("‖y − Kβ‖", norm(y - K @ beta), (share - 1) ** n_steps, problem="does not diverge")

    return Experiment((), judge)
