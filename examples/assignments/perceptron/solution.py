"""A kernel perceptron. Students choose their own state, so only predictions can be compared."""


def initial_state():
    return []


def predict(state, kernel, x):
    return 1 if sum(weight * kernel(seen, x) for weight, seen in state) >= 0 else -1


def update_state(state, kernel, rate, x, y):
    state.append((rate * (y - predict(state, kernel, x)), x))
