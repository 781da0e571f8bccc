from hypothesis import strategies as st

from mercer.properties.strategies import point_sets

labels = st.lists(st.sampled_from([-1, 1]), min_size=8, max_size=8)
data = st.fixed_dictionaries({"X": point_sets(8), "y": labels})


def learnt(code, X, y):
    state, kernel = code.initial_state(), lambda a, b: 1 / (1 + ((a - b) ** 2).sum())
    for x, label in zip(X, y, strict=True):
        code.update_state(state, kernel, 0.5, x, label)
    return [code.predict(state, kernel, x) for x in (*X, *(X + 0.3))]
