"""Feature matrices and spectra that several claims draw."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn

from mercer.kernels.arguments import Array

from .. import strategies as ms
from ..model import Case

PLAIN_REGRESSION: Case = {
    "Phi": np.array([[1.0, 2, 0], [0, 1, -1]]),
    "y": np.array([1.0, -2]),
    "Phi_new": np.array([[2.0, 1, 1]]),
}


@st.composite
def regressions(draw: DrawFn, wide: bool | None = None) -> Case:
    """Features Φ (n, D), targets y, and the features of new points. `wide` asks for n < D, or for n > D."""
    short = draw(ms.sizes(15))
    long = short + draw(st.integers(1, 16 - short))
    n, width = (short, long) if (draw(st.booleans()) if wide is None else wide) else (long, short)
    features = draw(ms.point_sets(n + 2, width, -75, 75))  # so that ΦΦᵀ stays within the domain's 1e5
    return {"Phi": features[:n].copy(), "y": draw(ms.vectors(n)), "Phi_new": features[n:].copy()}


@st.composite
def known_spectra(draw: DrawFn) -> Case:
    """An orthonormal basis V (n, rank) and eigenvalues from 1 to 10, so that K = VΛVᵀ has a rank beyond doubt."""
    n = draw(ms.sizes(16))
    rank = draw(st.integers(1, n))
    values = np.abs(draw(ms.multiples(rank))).clip(1, 10)
    return {"V": draw(ms.orthonormal_matrices(n, rank)), "values": values}


def gram(features: Array, weights: Array | float = 1.0) -> Array:
    K = (features * weights) @ features.T
    return (K + K.T) / 2
