"""Claim 3. `share` is lr·λmax."""

import numpy as np
from hypothesis import strategies as st

from mercer import kernels
from mercer.kernels.arguments import Array

from .. import oracles
from .. import strategies as ms
from ..bounds import norm, require_at_most, require_close, require_shape, rounding
from ..declaring import Group, extended
from ..domain import MAX_STEP
from ..model import Experiment, call
from .designs import PLAIN_REGRESSION, gram, known_spectra, regressions

claim = Group("claim 3", "Gradient descent obeys the representer theorem")

_SHARES = st.sampled_from((1.0, 0.5, MAX_STEP, 0.01))
_RUNS = extended(regressions(), share=_SHARES, n_steps=ms.step_counts)
_PLAIN = {**PLAIN_REGRESSION, "share": 0.5, "n_steps": 3}


class _Descent:
    """Gradient descent on θ, beside the call that runs it on β."""

    def __init__(self, Phi: Array, y: Array, share: float, n_steps: int) -> None:
        K = gram(Phi)
        lr = ms.learning_rate(K, share)
        self.Phi, self.theta = Phi, np.zeros(Phi.shape[1])
        for _ in range(n_steps):
            self.theta = self.theta + lr * Phi.T @ (y - Phi @ self.theta)
        self.call = call("kernel_lms", K=K, y=y, lr=lr, n_steps=n_steps)
        # β's error through Φᵀ, and as much again for θ's own rounding and for that of K.
        self.tolerance = 3 * norm(Phi) * norm(oracles.kernel_lms(K, y, lr, n_steps).error)

    def weights(self, beta: Array, position: int = 0) -> Array:
        require_shape(beta, (len(self.Phi),), position)
        return self.Phi.T @ beta


@claim.states("θ = Φᵀβ at every step of gradient descent.", "kernel_lms", _RUNS, corners=[_PLAIN])
def every_step(Phi: Array, y: Array, Phi_new: Array, share: float, n_steps: int) -> Experiment:
    runs = [_Descent(Phi, y, share, steps) for steps in sorted({*range(min(n_steps, 3)), n_steps})]

    def judge(*betas: Array) -> None:
        for position, (run, beta) in enumerate(zip(runs, betas, strict=True)):
            require_close("Φᵀβ, which should equal θ,", run.weights(beta, position), run.theta, run.tolerance, position)

    return Experiment(tuple(run.call for run in runs), judge)


@claim.states(
    "θ stays in the span of the features: its part in that span is the whole of Φᵀβ, and the rest is zero.",
    "kernel_lms",
    extended(regressions(wide=True), share=_SHARES, n_steps=ms.step_counts),
    corners=[_PLAIN],
)
def stays_in_span(Phi: Array, y: Array, Phi_new: Array, share: float, n_steps: int) -> Experiment:
    run = _Descent(Phi, y, share, n_steps)
    inside, outside = np.split(np.linalg.svd(Phi)[2], [len(Phi)])

    def judge(beta: Array) -> None:
        require_at_most("θ's part outside the span", norm(outside @ run.theta), run.tolerance)
        require_close("Φᵀβ, within the span,", inside @ run.weights(beta), inside @ run.theta, run.tolerance)

    return Experiment((run.call,), judge)


@claim.states("θ and β predict the same at new points.", "kernel_lms", _RUNS, corners=[_PLAIN])
def same_predictions(Phi: Array, y: Array, Phi_new: Array, share: float, n_steps: int) -> Experiment:
    run = _Descent(Phi, y, share, n_steps)

    def judge(beta: Array) -> None:
        require_shape(beta, y.shape)
        require_close("the prediction", (Phi_new @ Phi.T) @ beta, Phi_new @ run.theta, norm(Phi_new) * run.tolerance)

    return Experiment((run.call,), judge)


@claim.states(
    "For lr < 2/λmax the predictions Kβ converge, geometrically, to y's projection on the range of K.",
    "kernel_lms",
    extended(known_spectra(), share=st.sampled_from((1.0, 0.5, MAX_STEP)), n_steps=ms.step_counts),
    corners=[{"V": np.array([[0.6], [0.8]]), "values": np.array([4.0]), "share": 1.5, "n_steps": 20}],
)
def converges(V: Array, values: Array, share: float, n_steps: int) -> Experiment:
    K, y = gram(V, values), np.arange(1.0, len(V) + 1)
    lr, limit = ms.learning_rate(K, share), V @ (y @ V)
    left = np.abs(1 - lr * values).max() ** n_steps * norm(limit)
    slack = norm(K) * norm(oracles.kernel_lms(K, y, lr, n_steps).error) + rounding(len(K)) * norm(y)

    def judge(beta: Array) -> None:
        require_shape(beta, y.shape)
        require_at_most("the distance of Kβ from its limit", norm(K @ beta - limit), left + slack)

    return Experiment((call("kernel_lms", K=K, y=y, lr=lr, n_steps=n_steps),), judge)


@claim.states(
    "For lr > 2/λmax the predictions diverge geometrically, once y has a part along the top eigenvector.",
    "",
    extended(known_spectra(), share=st.sampled_from((3.0, 2.5, 2.1, 2.01)), n_steps=st.integers(1, 200)),
)
def diverges(V: Array, values: Array, share: float, n_steps: int) -> Experiment:
    K, y = gram(V, values), V[:, values.argmax()] + V.sum(axis=1)  # its part along the top eigenvector is 2
    beta = kernels.kernel_lms(K, y, share / values.max(), n_steps)
    least = (share - 1) ** n_steps
    return Experiment((), lambda: require_at_most("the growth (lr·λmax − 1)^steps", least, norm(y - K @ beta)))
