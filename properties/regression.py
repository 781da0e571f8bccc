"""Regression problems, for claims 3 and 6."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn

from mercer.kernels.arguments import Array

from . import oracles
from . import strategies as ms
from .bounds import norm
from .domain import MAX_DIM
from .model import Case, call
from .strategies import draw_choices, draw_multiples

WIDE: Case = {"Phi": np.array([[1.0, 2, 0], [0, 1, -1]]), "y": np.array([1.0, -2]), "Phi_new": np.array([[2.0, 1, 1]])}
TALL: Case = {"Phi": WIDE["Phi"].T.copy(), "y": np.array([1.0, -2, 3]), "Phi_new": np.array([[2.0, 1]])}
FULL_RANK: Case = {"V": np.array([[0.6, -0.8], [0.8, 0.6]]), "values": np.array([4.0, 2])}
LOW_RANK: Case = {"V": np.array([[0.6, 0], [0.8, 0], [0, 1]]), "values": np.array([4.0, 2])}

_LARGEST_FEATURE = 75  # so that ΦΦᵀ stays within the domain's 1e5


@st.composite
def regressions(draw: DrawFn, wide: bool | None = None) -> Case:
    """Features Φ (n, D), targets y, and the features of new points. `wide` asks for n < D, or for n > D."""
    short = draw(ms.sizes(MAX_DIM - 1))
    long, is_wide = draw_choices(draw, range(short + 1, MAX_DIM + 1), (False, True) if wide is None else (wide,))
    n, width = (short, long) if is_wide else (long, short)
    features = ms.draw_points(draw, n + 2, width, -_LARGEST_FEATURE, _LARGEST_FEATURE)
    return {"Phi": features[:n].copy(), "y": ms.draw_points(draw, n, 1).ravel(), "Phi_new": features[n:].copy()}


@st.composite
def known_spectra(draw: DrawFn) -> Case:
    """An orthonormal basis V (n, rank) and eigenvalues from 1 to 10, so that K = VΛVᵀ has a rank beyond doubt."""
    n = draw(ms.sizes(MAX_DIM))
    rank, is_rough = draw_choices(draw, range(1, n + 1), (False, True))
    values = np.abs(draw_multiples(draw, (rank,), is_rough)).clip(1, 10)
    return {"V": ms.draw_basis(draw, n, rank), "values": values}


def gram(features: Array, weights: Array | float = 1.0) -> Array:
    K = (features * weights) @ features.T
    return (K + K.T) / 2


class Descent:
    """Gradient descent on the weights θ, beside the call that runs it on the coefficients β."""

    def __init__(self, Phi: Array, y: Array, share: float, n_steps: int) -> None:
        K = gram(Phi)
        lr = ms.learning_rate(K, share)
        self.theta = np.zeros(Phi.shape[1])
        for _ in range(n_steps):
            self.theta = self.theta + lr * Phi.T @ (y - Phi @ self.theta)
        self.call = call("kernel_lms", K=K, y=y, lr=lr, n_steps=n_steps)
        # β's error through Φᵀ, and as much again for θ's own rounding and for that of K.
        self.tolerance = 3 * norm(Phi) * norm(oracles.kernel_lms(K, y, lr, n_steps).error)
