"""Code whose formula cannot be read, as on items, is allowed a usual guard's error if it may hold one."""

import functools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.practice.corpus import CORPUS
from benchmarks.practice.guarded import sealed
from benchmarks.practice.in_numpy import IN_NUMPY
from benchmarks.zoo.model import dist, sq
from mercer import find_counterexample
from mercer.subject.unseen_guards import may_hold_a_guard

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


def test_no_pair_is_evaluated_twice():
    calls = Counter()

    def kernel(a, b):
        calls[a, b] += 1
        return a * b / (abs(a * b) + 1e-6)

    assert find_counterexample(kernel, items=np.geomspace(1e-5, 1, 9).tolist(), work=0.2).guard
    assert set(calls.values()) == {1}


UNREAD = (
    *("cosine_by_where", "pearson", "laplace_clipped", "exponent_floor_12", "exponent_ceiling", "white_if_close"),
    *("tangent", "fractional", "root_of_product", "clipped_window", "normalised_posterior"),
)


@pytest.mark.parametrize(
    "case", [case for case in CORPUS + IN_NUMPY if case.name in UNREAD], ids=lambda case: case.name
)
def test_unread_code_is_not_accused_and_the_doubt_is_stated(case):
    result = find_counterexample(sealed(case.kernel), case.dim, case.low, case.high, work=0.1)
    assert (result.faulty, result.guard, result.guards) == (False, "unseen", ())
    assert "could not be read" in str(result)


@pytest.mark.parametrize(
    "kernel",
    [
        lambda X, Z: np.maximum(1 - np.sqrt(np.maximum(sq(X, Z), 1e-6)), 0),
        lambda X, Z: np.exp(-((sq(X, Z) + 1e-12) ** 1.01)),
        lambda X, Z: np.exp(-((dist(X, Z) / 1e-4) ** 3)),
        lambda X, Z: 1e12 * np.exp(-((dist(X, Z) + 1e-9) ** 3)),
        lambda X, Z: np.exp(-sq(X, Z)) - np.exp(-dist(X, Z)) / 400_000,
    ],
    ids=["tent", "power", "short length", "large values", "faint, with no tiny constant"],
)
def test_unread_code_is_still_refuted(kernel):
    assert find_counterexample(sealed(kernel), 2, shrink=False, work=1).found


SMALL = 1e-8


class Scaled:
    def __init__(self, offset):
        self.settings = {"offset": offset}

    def __call__(self, a, b):
        return self.product(a, b)

    def product(self, a, b):
        return a * b / (abs(a * b) + self.settings["offset"])


@pytest.mark.parametrize(
    ("code", "may"),
    [
        (lambda a, b: a * b / (abs(a * b) + SMALL), True),
        (lambda a, b: padded(a, b), True),
        (lambda a, b, eps=1e-9: a * b + eps, True),
        (lambda a, b: a / (b + np.finfo(float).eps), True),
        (lambda a, b: math.acos(min(a * b, 0.99999)), True),
        (lambda a, b: math.exp(a * b if a * b < 50 else 50), True),
        (functools.lru_cache(padded), True),
        (functools.partial(max, SMALL), True),
        (np.vectorize(padded), True),
        (Scaled(SMALL), True),
        (Scaled(0.5), False),
        (gauss, False),
        (lambda a, b: math.exp(-abs(a - b) / 50), False),
        (lambda a, b: math.acos(np.clip(a * b, -1, 1)), False),
    ],
)
def test_code_with_no_such_constant_holds_no_guard(code, may):
    assert may_hold_a_guard(code) == may
