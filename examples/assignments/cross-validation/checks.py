from hypothesis import strategies as st

from mercer.properties.strategies import magnitudes, vectors

sample = vectors(st.shared(st.integers(3, 12)))
data = st.fixed_dictionaries({"x": sample, "y": sample, "gamma": magnitudes(0.1, 10), "lam": magnitudes(1e-3, 1)})


def trained(code, x, y, gamma, lam):
    return code.train(x, y, code.rbf_kernel, gamma, lam)


def validated(code, x, y, gamma, lam):
    return code.cross_validation(x, y, code.rbf_kernel, gamma, lam)
