from hypothesis import strategies as st

from mercer.properties.strategies import orthonormal_matrices, point_sets

data = st.fixed_dictionaries({"X": point_sets()})


@st.composite
def projections(draw):
    X = draw(point_sets())
    return {"X": X, "U": draw(orthonormal_matrices(d := X.shape[1], d)), "K": draw(st.integers(1, d))}
