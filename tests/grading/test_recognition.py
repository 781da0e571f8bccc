"""What `mercer init --solution` takes each function of a solution for. The expected readings are model-labelled."""

import re

import pytest

from mercer.grading.drafting.survey import survey
from tests.grading.course import write

HEADER = """\
import numpy as np
from scipy.spatial.distance import cdist
def _sq(A, B): return cdist(A, B, "sqeuclidean")
def _top(X, k): return np.linalg.svd(X)[2][:k]
"""

# The parameters and the result, then the lecture's function with the settings that differ from the lecture's.
LECTURE = [
    (
        "s, A, B",
        "np.exp(-_sq(A, B) / (2 * s))",
        "rbf_kernel",
        {"bandwidth": "sigma_squared", "arguments": ("sigma", "X", "Z")},
    ),
    ("A, h", "np.exp(-_sq(A, A) / h)", "rbf_kernel", {"bandwidth": "two_sigma_squared", "arguments": ("X", "sigma")}),
    (
        "A, B, *, l=1",
        "np.exp(-_sq(A.T, B.T) / l**2)",
        "rbf_kernel",
        {"bandwidth": "sqrt_two_sigma", "layout": "columns"},
    ),
    (
        "A, B, g",
        "np.exp(-g * cdist(B, A))",
        "laplacian_kernel",
        {"bandwidth": "gamma", "arguments": ("Z", "X", "sigma")},
    ),
    ("x, y, p=3", "(1 + np.dot(x, y)) ** p", "poly_kernel", {"layout": "pairs", "fixed": {"c": 1}}),
    ("x, z", "np.outer(x, z)", "linear_kernel", {"layout": "flat"}),
    (
        "y, K, a",
        "np.linalg.solve(K + len(y) * a * np.eye(len(y)), y), K",
        "fit_kernel_ridge",
        {"penalty": "n_lambda", "result": 0},
    ),
    ("X, k", "_top(X - X.mean(0), k)", "pca_fit", {"centred": True, "directions": "rows"}),
    ("codes, components", "codes @ components", "pca_decode", {"directions": "rows"}),
    ("A, B, verbose=False", "A @ B.T", "linear_kernel", {"fixed": {"verbose": False}}),
]
# Each is near one of the lecture's functions, and is not it.
OTHERS = [
    ("A, B", "A @ B.T + 1e-8 * np.array_equal(A, B)"),
    ("A, B, s, variance=1.0", "variance * np.exp(-_sq(A, B) / (2 * s * s))"),
    ("A, B, s", "np.exp(-_sq(A, B) / (2 * s * s + 1e-8))"),
    ("A, B, s", "np.exp(-_sq(A, B) / (2 * s * s)) * (_sq(A, B) < 100 * s * s)"),
    ("A, B, s", "np.exp(-_sq(A, B) / (2 * s * s)) + 1e-6 * (_sq(A, B) == 0)"),
    ("A, B, g", "np.exp(-g * cdist(A, B, 'cityblock'))"),
    ("A, B, r", "1.0 * (cdist(A, B) <= r)"),
    ("A, B, degree, c", "(A @ B.T / A.shape[1] + c) ** degree"),
    ("K_test, alpha", "K_test @ alpha"),
    ("X, Xhat", "np.linalg.norm(X - Xhat)"),
    ("X, y, lam", "np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)"),
    ("K", "np.linalg.eigvalsh(K)[0]"),
    ("X, k", "_top(X / X.std(0), k).T"),
]
# The draft must draw these shapes, and compare in this way.
DRAFTS = [
    ("reach, X", "np.tanh(X / reach)", "reach, X (n, d)", "values"),
    (
        "w, feats, labels",
        "np.maximum(0, 1 - labels * (feats @ w)).sum()",
        "w (d,), feats (n, d), labels (n,)",
        "values",
    ),
    ("orig, recon", "((orig - recon) ** 2).sum(axis=1).mean()", "orig (n, d), recon (n, d)", "values"),
    ("c, Xtr, Xte", "np.exp(-_sq(Xte, Xtr)) @ c", "c (n,), Xtr (n, d), Xte (m, d)", "values"),
    ("grid, samples", "np.sinc(grid[:, None] - samples).mean(axis=1)", "grid (n,), samples (m,)", "values"),
    ("scores, labels", "np.mean(np.sign(scores) != labels)", "scores (n,), labels (n,)", "values"),
    ("X1, X2", "np.cos(X1 - X2.T)", "X1 (n, 1), X2 (m, 1)", "values"),
    ("x_new, x_train", "np.sinc(x_new[:, None] - x_train).sum(axis=1)", "x_new (m,), x_train (n,)", "values"),
    ("pred, truth", "np.mean(pred == truth)", "pred (n,) labels below c, truth (n,) labels below c", "values"),
    ("y, n_classes", "np.eye(n_classes)[y]", "y (n,) labels below c, n_classes = c", "values"),
    ("K, idx", "K[:, idx]", "K (n, n) positive definite, idx (m,) indices", "values"),
    ("M", "bool(np.linalg.eigvalsh(M)[0] > 0)", "M (n, n) symmetric", "values"),
    ("adj", "np.diag(adj.sum(1)) - adj", "adj (n, n) graph", "values"),
    ("X, options", "X ** options['degree']", "X (n, d), options a dict", "values"),
    ("A, B", "len(A & B) / len(A | B)", "A a set, B a set", "values"),
    ("seqs: list[str]", "[s.count('ab') for s in seqs]", "seqs a list of strings", "values"),
    ("X, spread=False", "(X.mean(0), X.std(0)) if spread else X.mean(0)", "X (n, d), spread", "values"),
    ("X, y, lam", "lambda Z: Z @ np.linalg.solve(X.T @ X + lam, X.T @ y)", "X (n, d), y (n,), lam, Z (m, d)", "values"),
    ("y, folds", "[part.mean() for part in np.split(y, folds)]", "y (12,), folds", "values"),
    ("X_train, x", "np.linalg.norm(X_train - x, axis=1).min()", "X_train (n, d), x (d,)", "values"),
    (
        "K, n_components",
        "np.linalg.eigh(K)[1][:, -n_components:]",
        "K (n, n) positive definite, n_components = k",
        "columns_up_to_sign",
    ),
    ("X, k", "_top(X, k) @ X.T, np.linalg.svd(X)[1]", "X (n, d), k", ["rows_up_to_sign", "values"]),
    ("X, k", "X @ _top(X, k).T @ _top(X, k)", "X (n, d), k", "values"),
    ("a: np.ndarray, b: np.ndarray, ell: float", "1 / (1 + _sq(a, b) / ell)", "a (n, d), b (m, d), ell", "values"),
    ("x", "[x[0] ** 2, x[0] * x[1]]", "x (2,)", "values"),
    ("s: str, t: str", "len(set(s)) + s.count(t[0])", "s a string, t a string", "values"),
    ("X, y, kernel", "sum(t * kernel(x, X[0]) for x, t in zip(X, y))", "X (n, d), y (n,), kernel", "values"),
]


def surveyed(folder, rows):
    source = HEADER + "".join(f"def f{i}({row[0]}): return {row[1]}\n" for i, row in enumerate(rows))
    return survey(write(folder, {"solution.py": source}) / "solution.py").entries.values()


def test_the_lectures_functions_are_known_by_behaviour_alone(tmp_path):
    for entries, (_, body, lecture, settings) in zip(surveyed(tmp_path, LECTURE), LECTURE, strict=True):
        found = [(match.form.lecture, {key: getattr(match.form, key) for key in settings}) for match in entries.matches]
        assert found == [(lecture, settings)], body


def test_a_function_that_is_nearly_the_lectures_is_the_courses_own(tmp_path):
    for entries, (_, body) in zip(surveyed(tmp_path, OTHERS), OTHERS, strict=True):
        assert (entries.matches, [added.obstacle for added in entries.added]) == ([], [""]), body


def test_inputs_and_comparisons_are_drafted(tmp_path):
    for entries, (_, body, *expected) in zip(surveyed(tmp_path, DRAFTS), DRAFTS, strict=True):
        (added,) = entries.added
        shapes = re.sub(r" [\d.]+ to [\d.]+| ±1", "", added.shapes)
        assert [shapes, added.compare, added.obstacle] == [*expected, ""], body


@pytest.mark.parametrize(
    "row",
    [
        ("X, seed", "np.random.default_rng(seed).permutation(X)"),
        ("X, rng", "X + rng.normal(size=X.shape)"),
        ("X", "X @ np.random.RandomState(0).randn(X.shape[1])"),
    ],
)
def test_random_draws_are_not_compared_unasked(row, tmp_path):
    (entries,) = surveyed(tmp_path, [row])
    assert "draws random numbers" in entries.added[0].obstacle


def test_students_are_spared_the_edges_at_which_the_solution_breaks_down(tmp_path):
    (entries,) = surveyed(tmp_path, [("X, k", "np.linalg.eigh(np.cov(X, rowvar=False))[1][:, ::-1][:, :k]")])
    assert [(match.form.centred, match.without) for match in entries.matches] == [(True, ("single",))]


@pytest.mark.parametrize(
    ("call", "layout"), [("k(np.eye(3), np.eye(3))", "rows"), ("k(np.ones(3), np.ones(3))", "pairs")]
)
def test_the_calls_in_the_file_choose_between_vectors_and_matrices(call, layout, tmp_path):
    source = f"{HEADER}def k(p, q): return (p @ q.T + 1) ** 2\nif __name__ == '__main__':\n    {call}\n"
    (match,) = survey(write(tmp_path, {"solution.py": source}) / "solution.py").entries["k"].matches
    assert (match.form.layout, match.form.fixed) == (layout, {"c": 1, "degree": 2})
