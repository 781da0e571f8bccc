"""What `mercer init --solution` takes each function of a solution for. The expected readings are model-labelled."""

import pytest

from mercer.grading.drafting.plans import Examples
from mercer.grading.drafting.survey import survey
from tests.grading.course import write

HEADER = """\
import numpy as np
from scipy.spatial.distance import cdist
rng = np.random.default_rng(0)
X, D = rng.normal(size=(9, 3)), np.linalg.qr(rng.normal(size=(3, 2)))[0]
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
    ("x, y, p=3", "(1 + x @ y) ** p", "poly_kernel", {"layout": "pairs", "fixed": {"c": 1}}),
    ("y, K, a", "np.linalg.solve(K + len(y) * a * np.eye(len(y)), y)", "fit_kernel_ridge", {"penalty": "n_lambda"}),
    ("X, k", "_top(X - X.mean(0), k)", "pca_fit", {"centred": True, "directions": "rows"}),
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
    ("p, q", "(p.T @ q + 1) ** 2"),  # for vectors, or for matrices
    ("X, y", "np.linalg.solve(X.T @ X, X.T @ y)"),
    ("K_test, alpha", "K_test @ alpha"),
    ("X, Xhat", "np.linalg.norm(X - Xhat)"),
    ("X, y, lam", "np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)"),
    ("K", "np.linalg.eigvalsh(K)[0]"),
    ("X, k", "_top(X / X.std(0), k).T"),
]
# With the example's arguments, and the lecture's function if it is one.
BY_EXAMPLE = [
    ("x, z", "np.outer(x, z)", "X[0], X[1]", "linear_kernel"),
    ("A, B, verbose=False", "A @ B.T", "X, X", "linear_kernel"),
    ("A, B", "A @ B.T", "X @ D, D", "pca_decode"),
    ("A, B", "A @ B", "X @ D, D.T", "pca_decode"),
    ("A, B", "A @ B", "X, D", "pca_encode"),
    ("A, B", "A @ B", "X, 2 * D", None),
    ("A, y", "np.linalg.solve(A.T @ A, A.T @ y)", "X, X[:, 0]", None),
    ("A, y", "np.linalg.solve(A.T @ A, A.T @ y)", "D, X[:4].T", None),
    ("A, k", "_top(A, k).T", "X, 2", "pca_fit"),
    ("A, k", "_top(A, k).T", "X - X.mean(0), 2", None),  # students may rely on the centring
]


def surveyed(folder, rows, calls=""):
    source = HEADER + "".join(f"def f{i}({row[0]}): return {row[1]}\n" for i, row in enumerate(rows))
    path = write(folder, {"solution.py": source + calls}) / "solution.py"
    return survey(Examples(path, (path,))).entries.values()


def test_the_lectures_functions_are_known_by_behaviour_alone(tmp_path):
    for entries, (_, body, lecture, settings) in zip(surveyed(tmp_path, LECTURE), LECTURE, strict=True):
        found = [(match.form.lecture, {key: getattr(match.form, key) for key in settings}) for match in entries.matches]
        assert found == [(lecture, settings)], body


def test_a_function_that_is_nearly_the_lectures_waits_for_an_example(tmp_path):
    for entry, (_, body) in zip(surveyed(tmp_path, OTHERS), OTHERS, strict=True):
        assert (entry.labels, len(entry.unexampled)) == ([], 1), body


def test_an_example_tells_products_apart(tmp_path):
    calls = "".join(f"f{i}({row[2]})\n" for i, row in enumerate(BY_EXAMPLE))
    for entry, (_, body, given, lecture) in zip(surveyed(tmp_path, BY_EXAMPLE, calls), BY_EXAMPLE, strict=True):
        assert [*(match.form.lecture for match in entry.matches), *(None for _ in entry.added)] == [lecture], (
            body,
            given,
        )


@pytest.mark.parametrize(
    ("row", "given"),
    [
        (("X, seed", "np.random.default_rng(seed).permutation(X)"), "X, 0"),
        (("X, rng", "X + rng.normal(size=X.shape)"), "X, rng"),
        (("X", "X @ np.random.RandomState(0).randn(X.shape[1])"), "X"),
    ],
)
def test_random_draws_are_not_compared_unasked(row, given, tmp_path):
    (entry,) = surveyed(tmp_path, [row], f"f0({given})")
    assert entry.labels == []
    assert "draws random numbers" in [*entry.left, *(each.varied.obstacle for each in entry.added)][0]


@pytest.mark.parametrize(
    ("body", "compare"),
    [
        ("_top(X, k) @ X.T, np.linalg.svd(X)[1]", ["rows_up_to_sign", "values"]),
        ("X @ _top(X, k).T @ _top(X, k)", "values"),
        (
            "k, (v := np.linalg.matrix_power(X.T @ X / (X * X).sum(), 256)[0]) / np.abs(v).max()",
            ["values", "columns_up_to_sign"],
        ),
    ],
)
def test_only_the_signs_of_eigenvectors_are_free(body, compare, tmp_path):
    (entry,) = surveyed(tmp_path, [("X, k", body)], "f0(X, 2)")
    assert entry.added[0].varied.compare == compare


def test_students_are_spared_the_edges_at_which_the_solution_breaks_down(tmp_path):
    (entries,) = surveyed(tmp_path, [("X, k", "np.linalg.eigh(np.cov(X, rowvar=False))[1][:, ::-1][:, :k]")])
    assert [(match.form.centred, match.without) for match in entries.matches] == [(True, ("single",))]


@pytest.mark.parametrize(
    ("call", "layout"), [("f0(np.eye(3), np.eye(3))", "rows"), ("f0(np.ones(3), np.ones(3))", "pairs")]
)
def test_the_calls_in_the_file_choose_between_vectors_and_matrices(call, layout, tmp_path):
    ((match,),) = (entry.matches for entry in surveyed(tmp_path, [("p, q", "(p @ q.T + 1) ** 2")], call))
    assert (match.form.layout, match.form.fixed) == (layout, {"c": 1, "degree": 2})
