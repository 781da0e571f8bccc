"""Functions on items and with several outputs are called in their own style and layout."""

import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import RBF, GenericKernelMixin

from mercer import InputError, check_kernel, find_counterexample
from mercer.counterexamples.adapters import adapt
from mercer.subject.libraries import registry

POINTS = np.random.default_rng(0).normal(size=(9, 2))


def by_source(adapted, kernel, X, Z):
    return eval(adapted.source, {"kernel": kernel, "X": X, "Z": Z, "np": np, "adapt": adapt})


def blocks(X, Z, p, length=1.0):
    """(n, m, p, p), with no symmetry that would hide a wrong order of the axes."""
    return np.exp(-cdist(X, Z)[..., None, None] / length * np.arange(1, p * p + 1).reshape(p, p)) + np.tri(p)


LAYOUTS = {
    "point by point": lambda B: B.transpose(0, 2, 1, 3).reshape(len(B) * B.shape[2], -1),
    "output by output": lambda B: B.transpose(2, 0, 3, 1).reshape(len(B) * B.shape[2], -1),
    "blocks": lambda B: B,
    "outputs first": lambda B: B.transpose(2, 3, 0, 1),
}


@pytest.mark.parametrize("length", [1.0, 1e-9])
@pytest.mark.parametrize("p", [2, 3, 4])
@pytest.mark.parametrize("layout", [*LAYOUTS, "pairwise"])
def test_every_layout_gives_the_same_matrix(layout, p, length):
    def kernel(a, b):
        return blocks([a], [b], p, length)[0, 0] if layout == "pairwise" else LAYOUTS[layout](blocks(a, b, p, length))

    adapted = adapt(kernel, POINTS, outputs=p)
    for X, Z in ((POINTS[:p], POINTS[1 : p + 1]), (POINTS[:1], POINTS)):
        expected = LAYOUTS["point by point"](blocks(X, Z, p, length))
        assert np.array_equal(adapted.matrix(X, Z), expected)
        assert np.array_equal(by_source(adapted, kernel, X, Z), expected)


def test_a_diagonal_follows_the_layout_of_its_matrix():
    def kernel(X, Z=None):
        return np.kron(np.diag([1.0, 2.0]), X @ (X if Z is None else Z).T)

    kernel.diag = lambda X: np.diag(kernel(X))
    adapted = adapt(kernel, POINTS, outputs=2)
    assert np.array_equal(adapted.diag(POINTS), np.diag(adapted.gram(POINTS)))


def shared(a, b):
    return len(set(a) & set(b))


WORDS, BITS = ["a", "ab", "", "abc", "cb"], list(np.array([[0, 1, 1], [1, 1, 0], [1, 1, 1], [0, 0, 1]]))


@pytest.mark.parametrize(
    ("kernel", "items", "oracle", "style"),
    [
        (shared, WORDS, shared, "pairwise"),
        (shared, WORDS[1:2], shared, "pairwise"),
        (lambda a, b: [[shared(s, t) for t in b] for s in a], WORDS, shared, "matrix"),
        (lambda A, B: Fraction(shared(A, B), 3), WORDS, lambda a, b: Fraction(shared(a, b), 3), "pairwise"),
        (lambda a, b: (a * b).sum(-1), BITS, np.dot, "pairwise"),
        (lambda X, Z: (X[:, None] * Z).sum(-1), BITS, np.dot, "matrix"),
        (lambda A, B: np.trace(A @ B), [np.eye(2), np.ones((2, 2))], lambda A, B: (A * B).sum(), "pairwise"),
        (lambda a, b: a @ b / 2, BITS, lambda a, b: a @ b / 2, "pairwise"),
        (lambda a, b: np.dot(a, b), [(0, 1), (1, 1)], np.dot, "pairwise"),
        (np.minimum.outer, [3, 1, 2], min, "matrix"),
        (min, [3, 1, 2], min, "pairwise"),
        ("min(x, z)", [3, 1, 2], min, "matrix"),
    ],
)
def test_two_items_or_two_lists(kernel, items, oracle, style):
    adapted = adapt(kernel, items)
    assert adapted.style == f"{style} function"
    assert np.asarray(adapted.matrix(items[:2], items)).tolist() == [[oracle(a, b) for b in items] for a in items[:2]]


def test_telling_the_style_spends_no_pair_of_items():
    calls = []
    adapt(lambda a, b: calls.append((a, b)) or shared(a, b), WORDS)
    assert not any(isinstance(a, str) for a, _ in calls)


@pytest.mark.parametrize(
    ("kernel", "points", "outputs", "words"),
    [
        ("exp(-r)", ["01", "10"], None, "must be numbers"),
        ("exp(-r)", POINTS, 2, "outputs is 2, but .* has 1"),
        (lambda a, b: a @ b.T / np.linalg.norm(a), BITS, None, "ambiguous"),
        (shared, WORDS, 0, "whole number from 1"),
        (lambda: sys.exit(), POINTS, None, "raised SystemExit"),
    ],
)
def test_refusals(kernel, points, outputs, words):
    with pytest.raises(InputError, match=words):
        adapt(kernel, points, outputs=outputs)


@pytest.mark.parametrize("points", [POINTS, WORDS])
def test_an_exit_is_left_for_the_call_that_can_report_it(points):
    adapted = adapt(lambda a, b: sys.exit(), points)
    with pytest.raises(SystemExit):
        adapted.matrix(points, points)


class Lagged:
    """Like a library's object: it cannot be called, and has its own names for things."""

    def __init__(self, length=1.0, variance=1.0):
        self.length, self.variance = length, variance

    def at(self, lags):
        return np.exp(-np.abs(lags) / self.length)


def test_a_registered_class_is_taken_with_its_extras(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    registry.register_adapter(
        Lagged,
        lambda k, X, Z: k.at(X - Z.T),
        diag=lambda k, X: np.full(len(X), k.variance),
        dim=lambda k: 1,
        formula=lambda k: f"exp(-r/{k.length})",
    )
    kernel = type("Derived", (Lagged,), {})()
    assert adapt(kernel, POINTS[:, :1], parameters={"length": 2}).formula() == "exp(-r/2)"
    assert kernel.length == 1
    assert check_kernel(kernel, checks=["diag"]).passed
    assert not check_kernel(Lagged, parameters={"variance": 2.0}, checks=["diag"]).passed
    with pytest.raises(InputError, match="built for dimension 1, not 2"):
        adapt(kernel, POINTS)
    with pytest.raises(InputError, match="for a class, not for an object"):
        registry.register_adapter(kernel, kernel.at)
    with pytest.raises(InputError, match="diag must be a function"):
        registry.register_adapter(Lagged, kernel.at, diag=1.0)


def test_the_source_keeps_the_parameters_of_a_librarys_object():
    adapted = adapt(RBF(), POINTS, parameters={"length_scale": 2.0})
    assert np.allclose(by_source(adapted, RBF(), POINTS, POINTS), RBF(2.0)(POINTS))


def test_a_scikit_learn_kernel_on_sequences_gets_lists():
    class OnLengths(GenericKernelMixin, RBF):
        def __call__(self, X, Y=None):
            return super().__call__([[len(word)] for word in X], [[len(word)] for word in Y or X])

    assert adapt(OnLengths(), WORDS).matrix(["a"], ["b", "abc"])[0] == pytest.approx([1, np.exp(-2)])


@pytest.mark.parametrize("corner", [0.9, 0.1])
@pytest.mark.parametrize("pairwise", [False, True])
def test_whole_numbers_in_the_data_can_index_a_table(run_pasted, pairwise, corner):
    table = np.array([[1, 0.9, corner], [0.9, 1, 0.9], [corner, 0.9, 1]])
    kernel = (lambda x, z: table[x[0], z[0]]) if pairwise else (lambda X, Z: table[np.ix_(X[:, 0], Z[:, 0])])
    result = find_counterexample(kernel, data=[0, 1, 2], work=0.1)
    assert result.faulty == result.found == (corner == 0.1)
    if result.found:
        with pytest.raises(AssertionError, match=r"^$"):
            run_pasted(result.regression_test(), kernel=kernel)


def test_a_subclass_that_misnames_a_parameter_is_bad_input():
    class Misnamed(RBF):
        def __init__(self, width=1.0):
            super().__init__(width)

    with pytest.raises(InputError, match=r"Misnamed.*width"):
        find_counterexample(Misnamed(), work=0.1)
