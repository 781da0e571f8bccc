"""Items have guards as points do, whether or not they hold floats that can be moved."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mercer import find_counterexample

VECTORS = arrays(float, 3, elements=st.floats(-2, 2))
BAGS = st.dictionaries(st.sampled_from("abcd"), st.floats(0, 1), max_size=4)
WORDS = st.text("abc", max_size=8)


def dot(a, b):
    return sum(value * b.get(key, 0) for key, value in a.items())


def cosine(a, b, guarded):
    return dot(a, b) / guarded(math.sqrt(dot(a, a) * dot(b, b)))


def padded(a, b):
    return cosine(Counter(a), Counter(b), lambda norms: norms + 1e-6)


def gauss(a, b):
    return math.exp(-np.sum((a - b) ** 2))


GUARDED = {
    "a floor, on dicts": (lambda a, b: cosine(a, b, lambda norms: max(norms, 1e-8)), BAGS),
    "a constant, in a sum": (lambda a, b: cosine(a, b, lambda norms: norms + 1e-6) + dot(a, b), BAGS),
    "a constant, on words": (lambda a, b: 1 + 3 * padded(a, b), WORDS),
    "a constant under arccos": (lambda a, b: 1 - math.acos(min(padded(a, b), 1)) / math.pi, WORDS),
    "a loose equality": (lambda a, b: gauss(a, b) + 0.1 * np.allclose(a, b), VECTORS),
    "a limit": (lambda a, b: 1.0 if abs(a - b) < 1e-3 else math.sin(a - b) / (a - b), st.floats(-5, 5)),
    "a floor under the tail": (lambda a, b: math.exp(-min((a - b) ** 2 / 9, 12)), range(60)),
    "a ceiling": (lambda a, b: math.exp(min(10 * a @ b, 50)), VECTORS),
}
FAULTY = {
    "a narrow term": (
        lambda a, b: gauss(a, b) + 0.003 * math.exp(-((abs(a - b) / 0.01) ** 3)),
        np.linspace(0, 0.1, 40).tolist(),
    ),
    "a steep sigmoid": (lambda a, b: math.tanh(1e6 * a * b), [1e-4, 3e-4, 1e-3, 0.01, 0.5, 1.0]),
    "a dent": (lambda a, b: gauss(a / 14, b / 14) - 0.003 * (a == b == 5), range(30)),
}


@pytest.mark.parametrize("name", GUARDED)
def test_a_guard_is_not_accused(name):
    kernel, items = GUARDED[name]
    assert not find_counterexample(kernel, items=items, work=0.2).faulty


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_that_resembles_one_is_found(name):
    kernel, items = FAULTY[name]
    assert find_counterexample(kernel, items=items, work=0.5).found


def test_moving_an_item_evaluates_no_pair_twice():
    calls = Counter()

    def kernel(a, b):
        calls[a, b] += 1
        return a * b / (abs(a * b) + 1e-6)

    assert find_counterexample(kernel, items=np.geomspace(1e-5, 1, 9).tolist(), work=0.2).guard
    assert set(calls.values()) == {1}
