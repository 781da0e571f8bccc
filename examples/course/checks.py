"""The inputs and a property of cosine_kernel. Students get this file, for `mercer verify`."""

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from mercer.properties.strategies import point_pairs


@st.composite
def nonzero_points(draw):
    X, Z = draw(point_pairs())
    assume(np.linalg.norm(np.vstack([X, Z]), axis=1).min() > 0.01)
    return {"X": X, "Z": Z}


def lies_between_minus_one_and_one(K, X, Z):
    """Every cosine lies between −1 and 1."""
    return np.abs(K) <= 1 + 1e-12
