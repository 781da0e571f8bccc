from hypothesis import strategies as st

from mercer.properties.strategies import magnitudes, point_pairs, vectors


@st.composite
def data(draw):
    X, new = draw(point_pairs())
    return {"X": X, "Y": draw(vectors(len(X))), "new": new, "length": draw(magnitudes(0.3, 3))}


def fitted(code, X, Y, new, length):
    process = code.GaussianProcess(X, Y, length, 1.5)
    return {"K": process.K, "kernel": process.kernel(X, new), "predict": process.predict(new)}
