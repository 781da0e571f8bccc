from hypothesis import strategies as st

from mercer.properties.strategies import data_matrices


@st.composite
def data(draw):
    X = draw(data_matrices(n=st.integers(2, 20)))
    return {"X": X, "ndim": draw(st.integers(1, min(X.shape)))}
