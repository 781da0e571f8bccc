"""Marks as an instructor would give them: blemishes, narrow edges, helpers, forbidden calls and what the page says."""

import json

import numpy as np
import pytest

from mercer.api.verifying import verify
from mercer.errors import InputError
from mercer.grading.assignment import load_assignment
from mercer.grading.definitions import Definitions
from mercer.grading.public import staleness, write_public_cases
from mercer.grading.self_check import mark_namespace
from mercer.grading.suite import draw_suite
from tests.grading.course import NUMPY, grade, needs_sandbox, write

SOLUTION = """import math
import numpy as np
def centre(X): return X - X.mean(0)
def covariance(X): return centre(X).T @ centre(X) / len(X)
def top(X): return np.linalg.eigh(covariance(X))[1][:, -1]
def rebuild(X, k):
    V = np.linalg.svd(X)[2][:k]
    return X @ V.T @ V
def error(X, k):
    "As rebuild(X, k) would leave."
    return (np.linalg.svd(X, compute_uv=False)[k:] ** 2).sum()
def logistic(t): return 0.5 + 0.5 * math.tanh(t / 2)
def similarity(x, z, c): return np.exp(-np.abs(x - z).sum()) + c
"""
CHECKS = """import numpy as np
from hypothesis import strategies as st
from mercer.grading.inputs import normal, number
data = st.tuples(st.integers(6, 9), st.integers(3, 4)).flatmap(lambda shape: normal(*shape)).map(lambda X: {"X": X})
ranked = st.builds(lambda case, k: {**case, "k": k}, data, st.integers(1, 2))
scores = number(-40, 40).map(lambda t: {"t": t})
pairs = st.builds(
    lambda x, z, same, c: {"x": x, "z": x.copy() if same else z, "c": c},
    normal(3), normal(3), st.booleans(), st.sampled_from([0.0, 0.5, 2.0]),
)
def is_symmetric(C, X): return C.ndim == 2 and np.abs(C - C.T).max() < 1e-14
"""
TABLES = {
    "centre": 'inputs = "checks.py:data"',
    "covariance": 'inputs = "checks.py:data", properties = ["checks.py:is_symmetric"]',
    "top": 'inputs = "checks.py:data", compare = "columns_up_to_sign"',
    "rebuild": 'inputs = "checks.py:ranked"',
    "error": 'inputs = "checks.py:ranked"',
    "logistic": 'inputs = "checks.py:scores"',
    "similarity": 'inputs = "checks.py:pairs"',
}
KEYS = {"precision": "forgive_precision", "shape": "forgive_shape", "in_place": "forgive_in_place"}


def rules(*names, more=""):
    tables = "".join(f"custom.{name} = {{ {TABLES[name]} }}\n" for name in names if name in TABLES)
    lecture = ", ".join(f"{name} = 1" for name in names if name not in TABLES)
    return 'solution = "solution.py"\n' * bool(tables) + f"functions = {{ {lecture} }}\n{tables}{more}"


def course(folder, text, solution=SOLUTION):
    return write(folder, {"solution.py": solution, "checks.py": CHECKS, "assignment.toml": text}) / "assignment.toml"


def marks(path, source):
    exec(f"import math\n{NUMPY}{source}", namespace := {})
    return mark_namespace(load_assignment(path), namespace, seed=0).marks


def name_in(source):
    return source.split()[1].partition("(")[0]


POWER = """def top(X):
    C, v = np.cov(X.T), np.ones(X.shape[1])
    for _ in range(20): C = C @ C / np.abs(C @ C).max()
    return np.round(C @ v / np.linalg.norm(C @ v), 6)"""
LAPLACE = """def laplacian_kernel(X, Z, s):
    X, Z = X.astype('f4'), Z.astype('f4')
    return np.exp(-np.sqrt(np.maximum((X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * X @ Z.T, 0)) / s)"""
BLEMISHED = [
    ("precision", "def covariance(X):\n    C = (X - X.mean(0)).astype('f4')\n    return (C.T / len(X)) @ C"),
    ("precision", POWER),
    ("precision", LAPLACE),
    ("precision", "def fit_kernel_ridge(K, y, lam): return np.linalg.solve(K + (lam + 1e-10) * np.eye(len(K)), y)"),
    ("precision", "def rbf_kernel(X, Z, s): return np.exp(-((X[:, None] - Z).astype('f4') ** 2).sum(2) / (2 * s * s))"),
    ("precision", "def pca_fit(X, k): return np.linalg.svd(X.astype('f4'))[2][:k].T"),
    ("shape", "def top(X): return np.linalg.svd(X - X.mean(0))[2][:1].T"),
    ("shape", "def fit_kernel_ridge(K, y, lam): return np.linalg.solve(K + lam * np.eye(len(K)), y[:, None])"),
    ("in_place", "def covariance(X):\n    X -= X.mean(0)\n    return X.T @ X / len(X)"),
    ("in_place", "def fit_kernel_ridge(K, y, lam):\n    K += lam * np.eye(len(K))\n    return np.linalg.solve(K, y)"),
]


@pytest.mark.parametrize(("blemish", "source"), BLEMISHED, ids=[f"{it[0]} in {name_in(it[1])}" for it in BLEMISHED])
def test_right_values_with_a_blemish_earn_the_share_unless_its_own_key_forgives_it(blemish, source, tmp_path):
    name = name_in(source)
    others = "".join(f"marking.{key} = true\n" for each, key in KEYS.items() if each != blemish)
    charged = marks(course(tmp_path, rules(name, more=others + "claims = {}")), source)[name]
    assert (charged.status, charged.blemishes) == ("edge_only", (blemish,))
    forgiven = marks(course(tmp_path, rules(name, more=f"marking.{KEYS[blemish]} = true")), source)
    assert {mark.status for mark in forgiven.values()} == {"passed"}  # the claims on it too


WRONG = [
    "def covariance(X): return np.cov(X.T, bias=True) * 1.0001",
    "def covariance(X): return np.cov(X.T, bias=len(X) < 9).astype('f4')",
    "def covariance(X):\n    X -= X.mean(0)\n    return X.T @ X",
    "def top(X): return np.linalg.svd(X)[2][:1].T",
    "def rebuild(X, k): return X @ (V := np.linalg.svd(X)[2][:k] if k > 1 else np.linalg.svd(X)[2][-1:]).T @ V",
    "def similarity(x, z, c): return np.exp(-np.abs(x - z).sum()) + (c or 1)",
    "def similarity(x, z, c): return np.exp(-np.abs(x - z).sum()) * (x != z).any() + c",
    "def rbf_kernel(X, Z, s): return np.exp(-(D := ((X[:, None] - Z) ** 2).sum(2)) / (2 * s * s)) * (D > 0)",
    "def rbf_kernel(X, Z, s): return np.exp(-(D := ((X[:, None] - Z) ** 2).sum(2)) / (2 * s * s)) * D / D",
    "def pca_fit(X, k): return np.linalg.svd(X)[2].T[:, -1:] if k == 1 else np.linalg.svd(X)[2].T[:, :k]",
    "def pca_fit(X, k): return np.linalg.svd(X.astype('f4'))[2][::-1][:k].T",
    "def linear_kernel(X, Z): return X @ Z.T + (1e-3 * np.eye(len(X)) if X is Z else 0)",
    "def poly_kernel(X, Z, p, c): return (X @ Z.T + c * (p > 1)) ** p",
    "def rbf_kernel(X, Z, s, r={}): return np.exp("
    "((X[:, None] - Z) ** 2).sum(2) * r.setdefault(round(s, 2), -0.5 / s**2))",
]


@pytest.mark.parametrize("source", WRONG)
def test_a_wrong_value_on_an_ordinary_input_earns_nothing_whatever_is_forgiven(source, tmp_path):
    forgiving = "".join(f"marking.{key} = true\n" for key in KEYS.values())
    name = name_in(source)
    assert marks(course(tmp_path, rules(name, more=forgiving + "claims = {}")), source)[name].status == "failed"


def test_a_forgiven_blemish_excuses_no_part_that_only_a_property_judges(tmp_path):
    table = 'inputs = "checks.py:data", compare = ["values", "properties"], properties = ["checks.py:is_unit"]'
    text = f'solution = "solution.py"\nfunctions = {{}}\nmarking.forgive_shape = true\ncustom.f = {{ {table} }}'
    path = course(tmp_path, text, "def f(X): return X.mean(0), X[0] / (X[0] @ X[0]) ** 0.5")
    write(tmp_path, {"checks.py": CHECKS + "def is_unit(result, X): return abs(result[1] @ result[1] - 1) < 1e-9"})
    answer = "def f(X): return X.mean(0)[:, None], {} * np.eye(X.shape[1])[0]"
    assert [marks(path, answer.format(length))["f"].status for length in (1, 2)] == ["passed", "failed"]


def test_an_exception_is_an_edge_only_if_it_is_rare(tmp_path):
    path = course(tmp_path, rules("logistic"))
    assignment = load_assignment(path)
    scores = sorted(step.case["t"] for step in draw_suite(assignment, 0, assignment.items).steps["logistic"])
    overflowing = "def logistic(t): return 1 / (1 + math.exp(-t if t < {} else 1000))"
    assert marks(path, overflowing.format(scores[-1]))["logistic"].status == "edge_only"
    assert marks(path, overflowing.format(scores[-10]))["logistic"].status == "failed"


@needs_sandbox
def test_a_solution_that_works_in_place_lets_students_do_so(tmp_path):
    solution = NUMPY + BLEMISHED[-2][1] + "\n" + BLEMISHED[-1][1]
    path = course(tmp_path / "course", text := rules("covariance", "fit_kernel_ridge"), solution)
    assert grade(tmp_path, {"one.py": solution}, text)[1]["one"]["score"] == 3
    write_public_cases(load_assignment(path))
    path.with_name("solution.py").unlink()
    assert verify(tmp_path / "class/one.py", path).score == 3


LEANING = NUMPY + (
    "def centre(X): raise NotImplementedError\n"
    "def covariance(X): return centre(X).T @ centre(X) / len(X)\n"
    "def rebuild(X, k): raise NotImplementedError\n"
    "def error(X, k): return ((X - rebuild(X, k)) ** 2).sum()\n"
)


@needs_sandbox
def test_a_helper_is_replaced_only_where_the_solution_calls_it(tmp_path):
    path = course(tmp_path / "course", text := rules("centre", "covariance", "rebuild", "error"))
    student = grade(tmp_path, {"one.py": LEANING}, text)[1]["one"]
    assert [entry["points"] for entry in student["functions"].values()] == [0, 1, 0, 0]
    assert student["notes"] == ["error may be right once rebuild is, which the solution does not call there"]
    assert "It calls rebuild" in student["functions"]["error"]["hint"]
    assert [line.earned for line in verify(tmp_path / "class/one.py", path).lines] == [0, 1, 0, 0]
    write_public_cases(load_assignment(path))
    path.with_name("solution.py").unlink()  # only the grader has a right centre
    assert [line.earned for line in verify(tmp_path / "class/one.py", path).lines] == [0, None, 0, 0]


PRODUCTS = (
    "def linear_kernel(X, Z): return X @ Z.T\ndef poly_kernel(X, Z, p, c): return (linear_kernel(X, Z) + c) ** p\n"
)


@pytest.mark.parametrize(("inner", "due"), [("linear_kernel(X, Z)", 1), ("X @ Z.T", 0)])
def test_a_students_copy_knows_which_of_the_lectures_functions_the_solution_calls(inner, due, tmp_path):
    text = 'solution = "solution.py"\n' + rules("linear_kernel", "poly_kernel", more="claims = {}")
    path = course(tmp_path, text, PRODUCTS.replace("(linear_kernel(X, Z)", f"({inner}"))
    work = write(tmp_path, {"work.py": PRODUCTS.replace("X @ Z.T", "X @ X.T")}) / "work.py"
    assert verify(work, path).score == due
    write_public_cases(load_assignment(path))
    write(tmp_path, {"solution.py": PRODUCTS})
    assert bool(staleness(load_assignment(path))) == (not due)
    path.with_name("solution.py").unlink()
    assert [line.earned for line in verify(work, path).lines] == [0, due]


FORBIDDING = '[functions]\npca_fit = { forbid = ["numpy.linalg.svd"] }\ngram_min_eig = 1\n[claims]\n'
LOWEST = "def gram_min_eig(K):\n    np.linalg.svd(K)\n    return np.linalg.eigvalsh(K + K.T)[0] / 2\n"
BY_EIGH = "np.linalg.eigh(X.T @ X)[1][:, ::-1][:, :k]"


@needs_sandbox
def test_a_call_is_forbidden_for_one_function_under_any_name(tmp_path):
    answers = {
        "plain": "def pca_fit(X, k): return np.linalg.svd(X)[2][:k].T",
        "renamed": "from numpy.linalg import svd as s\ndef f(X): return s(X)[2]\ndef pca_fit(X, k): return f(X)[:k].T",
        "late": "def pca_fit(X, k):\n    from numpy import linalg\n    return linalg.svd(X)[2][:k].T",
        "own": f"def pca_fit(X, k):\n    np.linalg.pinv(X)  # not np.linalg.svd(X)\n    return {BY_EIGH}",
    }
    students = grade(tmp_path, {f"{name}.py": NUMPY + LOWEST + code for name, code in answers.items()}, FORBIDDING)[1]
    assert {name: each["score"] for name, each in students.items()} == {"plain": 1, "renamed": 1, "late": 1, "own": 2}
    assert (
        "calls numpy.linalg.svd, which this assignment forbids" in students["late"]["functions"]["pca_fit"]["message"]
    )
    real = np.linalg.svd
    assert marks(tmp_path / "course/assignment.toml", answers["renamed"])["pca_fit"].status == "failed"
    assert np.linalg.svd is real


@pytest.mark.parametrize("name", ["np.linalg.svd", "numpy.linalg.sdv", "numpy.ndarray.mean", "scipy"])
def test_a_name_that_could_never_be_refused_stops_the_grading(name, tmp_path):
    with pytest.raises(InputError, match=f"forbids {name}, which is no function"):
        load_assignment(course(tmp_path, FORBIDDING.replace("numpy.linalg.svd", name))).require_gradable()


@pytest.mark.parametrize(
    ("source", "called"),
    [
        ('def f(X):\n    """Doc.\n    """\n    # why\n    return np.cov(X.T,\n        bias=True)\n', "numpy.cov"),
        (
            "def f(X, k):\n    from sklearn.decomposition import PCA\n    m = PCA(k).fit(X)\n    return m.components_",
            "PCA",
        ),
        ("from sklearn.metrics.pairwise import rbf_kernel as f", "sklearn.metrics.pairwise.rbf_kernel"),
        ("import scipy.linalg as sl\nf = lambda A: sl.expm(A)", "scipy.linalg.expm"),
        ("def f(X): return np.linalg.eigh(X.T @ X)[1]", None),
        ("def f(X):\n    C = np.cov(X.T)\n    C *= 2\n    return C", None),
        ("def g(X): return X\ndef f(X): return g(X)", None),
    ],
)
def test_a_one_liner_is_read_from_the_text(source, called):
    found = Definitions(NUMPY + source).handed_to("f")
    assert found.endswith(called) if called else found is None


@needs_sandbox
def test_what_the_instructor_and_the_student_are_told(tmp_path):
    text = rules("covariance", more="allowed_imports = []\n")
    text += 'custom.covariance_rest = { inputs = "checks.py:data", scenario = "checks.py:covariance_rest" }\n'
    course(tmp_path / "course", text)
    write(tmp_path / "course", {"checks.py": CHECKS + "def covariance_rest(code, X): return code.covariance(X)[0]"})
    files = {
        "library.py": NUMPY + "def covariance(X): return np.cov(X.T, bias=True)",
        "uncentred.py": "print(1 / 0)\ndef covariance(X): return X.T @ X / len(X)",
        "imports.py": "from scipy.linalg import blas\ndef covariance(X): return blas.dsyrk(1, X.T)",
    }
    students = grade(tmp_path, files, text)[1]
    assert students["library"]["score"] == 2
    assert students["library"]["notes"] == ["covariance is one call of numpy.cov, which the solution does not use"]
    assert "forget to centre" in students["uncentred"]["functions"]["covariance"]["hint"]
    assert "forbidden import" in students["imports"]["functions"]["covariance"]["message"]
    page = (tmp_path / "out/feedback/uncentred.html").read_text("utf-8")
    assert page.index("What went wrong") < page.index("ZeroDivisionError")
    assert "covariance (rest)" in page
    assert "covariance_rest" not in page.partition("Reproduce it")[0]
    assert "numpy.cov" not in (tmp_path / "out/feedback/library.html").read_text("utf-8")


def test_the_thorough_profile_finds_what_the_grades_cases_miss(tmp_path, monkeypatch):
    monkeypatch.setattr("mercer.grading.self_check.ROUNDS", 40)
    calls = []

    def linear_kernel(X, Z):
        calls.append(None)
        return X @ Z.T + (len(calls) > 1000)

    (line,) = verify({"linear_kernel": linear_kernel}, only="linear_kernel", profile="thorough").lines
    assert (line.status, line.earned) == ("failed", 1)
    report = verify({"linear_kernel": lambda X, Z: X @ Z.T}, only="linear_kernel", profile="thorough")
    assert report.passed
    assert all(each["cases"] >= 40 * 25 for each in json.loads(report.to_json())["properties"])
