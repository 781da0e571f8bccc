"""Outputs of very different sizes, outputs on items, and complex kernels."""

import numpy as np
import pytest
from hypothesis import strategies as st

from benchmarks.zoo.model import dist, sq
from mercer import find_counterexample
from mercer.api.finding import recheck_certificate
from mercer.counterexamples.certificate import Certificate
from mercer.subject.result import Outcome

DATA = np.random.default_rng(0).normal(size=(40, 2))
WORDS = ["a", "ab", "abc", "bcd", "cd", "xyz", "dx"]
SETS = st.frozensets(st.integers(0, 9))


def correlated(correlation, deviation):
    B = [[1, correlation * deviation], [correlation * deviation, deviation**2]]
    return lambda X, Z: np.kron(np.exp(-sq(X, Z)), B)


def side_by_side(second):
    return lambda X, Z: np.kron(np.exp(-sq(X, Z)), np.diag([1, 0])) + np.kron(second(X, Z), np.diag([0, 1]))


def chirp(rate, length=1.0):
    """Its spectrum is a Gaussian times 1 + rate · ω / 2, so it is valid only at a rate of 0."""
    return lambda X, Z: np.exp(-sq(X, Z) / length**2) * (1 + 1j * rate * (X[:, :1] - Z[:, 0]) / length)


@pytest.mark.parametrize(
    ("kernel", "where"),
    [
        (correlated(1.1, 1e-6), {"dim": 2, "outputs": 2}),
        (correlated(1.001, 1e12), {"data": DATA, "outputs": 2}),
        (side_by_side(lambda X, Z: 1e-20 * np.exp(-(dist(X, Z) ** 3))), {"dim": 1, "outputs": 2}),
        (chirp(3), {}),
        (chirp(3, length=1e-3), {"dim": 2}),
        (lambda a, b: (abs(len(a) - len(b)) < 2) * 1j ** (len(a) - len(b)), {"items": st.text("ab")}),
        (lambda a, b: len(set(a) & set(b)) * np.array([[2, 3], [3, 2]]), {"items": WORDS, "outputs": 2}),
        (lambda a, b: [[len(a & b), 0], [0, int(bool(a & b))]], {"items": SETS, "outputs": 2}),
    ],
)
def test_refuted_with_a_certificate_and_a_test(tmp_path, run_pasted, kernel, where):
    result = find_counterexample(kernel, work=0.2, **where)
    assert result.found
    assert len(result.outputs) == len(result.points) <= 4
    assert result.value == pytest.approx(result.weights @ result.gram @ result.weights)
    with pytest.raises(AssertionError, match=r"^$"):
        run_pasted(result.regression_test(), kernel=kernel)
    result.save(tmp_path / "saved.json")
    again = recheck_certificate(Certificate.read(tmp_path / "saved.json"), kernel)
    assert (again.found, again.proved, again.value) == (True, result.proved, pytest.approx(result.value))


@pytest.mark.parametrize(
    ("kernel", "where"),
    [
        (correlated(1, 1e-6), {"dim": 2, "outputs": 2}),
        (side_by_side(lambda X, Z: np.exp(-sq(X, Z)) - np.exp(-(dist(X, Z) ** 2))), {"dim": 2, "outputs": 2}),
        (side_by_side(lambda X, Z: np.exp(-sq(X, Z)) - np.exp(-(dist(X, Z) ** 2))), {"data": DATA, "outputs": 2}),
        (lambda X, Z: np.exp(-sq(X, Z) + 3j * (X[:, :1] - Z[:, 0])), {"dim": 2}),
        (lambda a, b: [[len(a & b), 0], [0, 2 ** len(a & b)]], {"items": SETS, "outputs": 2}),
    ],
)
def test_not_accused(kernel, where):
    assert not find_counterexample(kernel, work=0.1, **where).faulty


def test_a_complex_kernel_must_be_hermitian():
    result = find_counterexample(lambda X, Z: np.exp(1j * sq(X, Z)), 1, work=0.1)
    assert (result.outcome, "not Hermitian" in result.detail) == (Outcome.WRONG_SHAPE, True)


def test_a_block_on_items_is_evaluated_once():
    calls = []

    def kernel(a, b):
        calls.append((a, b))
        return min(len(a), len(b)) * np.eye(3)

    assert not find_counterexample(kernel, items=WORDS, outputs=3, style="pairwise", work=0.1).faulty
    assert len(calls) == len(set(calls)) == len(WORDS) ** 2


def test_a_block_on_a_line_may_hold_arrays_of_one():
    def kernel(x, z):
        own, cross = np.exp(-abs(x - z)), 1.5 * np.exp(-abs(x - z))
        return np.array([[own, cross], [cross, own]])

    assert find_counterexample(kernel, 1, outputs=2, work=0.1).found
