import numpy as np
from hypothesis import strategies as st


@st.composite
def inputs(draw):
    return {"v": draw(st.lists(st.integers(-9, 9), max_size=3)), "w": draw(st.floats(1, 2))}


def weighted_sum(values, weight):
    return weight * sum(values)


def is_finite(result, *arguments):
    return np.isfinite(result)
