"""One mistake costs once, a slip at the edges costs a part, and nothing earns marks for nothing."""

import json
import pickle

import numpy as np
import pytest

from mercer.grading.assignment import load_assignment
from mercer.grading.helper_calls import HelperService, References
from mercer.grading.self_check import mark_namespace
from mercer.grading.suite import draw_suite
from mercer.runtime.plain_data import encode
from tests.grading.course import NUMPY, grade, needs_sandbox, notebook, write

KERNELS = "[functions]\nsq_dists = 1\nrbf_kernel = 1\nlaplacian_kernel = 1\n[claims]\n4 = 4\n[limits]\nseconds = 1\n"
OLD_RULES = "[marking]\nedge_share = 0\nfollow_through = false\nclaims_need_right_functions = false\n"

SQUARES = "def sq_dists(X, Z):\n    return ((X[:, None] - Z[None]) ** 2).sum(axis=2)\n"
ROOTS = SQUARES.replace("sum(axis=2)", "sum(axis=2) ** 0.5")
RBF = "def rbf_kernel(X, Z, sigma):\n    return np.exp(-sq_dists(X, Z) / (2 * sigma**2))\n"
LAPLACE = "def laplacian_kernel(X, Z, sigma):\n    return np.exp(-np.sqrt(sq_dists(X, Z)) / sigma)\n"
CALLERS = NUMPY + RBF + LAPLACE
HELPERS = {
    "wrong": ROOTS,
    "stub": "def sq_dists(X, Z):\n    raise NotImplementedError\n",
    "absent": "",
    "broken": "def sq_dists(X, Z):\n    return X +* Z\n",
    "cached": "import functools\n@functools.lru_cache\n" + SQUARES,
    "mutating": SQUARES.replace(":\n", ":\n    X += 1\n"),
    "crashing": "import os\ndef sq_dists(X, Z):\n    os.abort()\n",
}
STYLES = {
    "keywords.py": CALLERS.replace("sq_dists(X, Z)", "sq_dists(B=Z, A=X)") + "def sq_dists(A, B, block=64): return 0\n",
    "table.py": ROOTS + "METRICS = {'l2': sq_dists}\n" + CALLERS.replace("sq_dists", "METRICS['l2']"),
    "default.py": ROOTS + CALLERS.replace("sq_dists", "metric").replace("sigma):", "sigma, metric=sq_dists):"),
    "private.py": ROOTS + "def _d(X, Z): return sq_dists(X, Z)\n" + CALLERS.replace("sq_dists", "_d"),
    "book.ipynb": notebook(ROOTS, CALLERS),
    "package/kernels.py": "from tools import sq_dists, sq_dists as d2\n" + CALLERS.replace("sq_dists", "d2"),
    "package/tools.py": ROOTS,
}
ALONE = NUMPY + SQUARES + LAPLACE
OTHERS = {
    "chain": NUMPY
    + ROOTS
    + LAPLACE
    + "def rbf_kernel(X, Z, s):\n    return laplacian_kernel(X, Z, s) ** (sq_dists(X, Z) ** 0.5 / 2 / s)\n",
    "twice": ROOTS + CALLERS.replace("(2 * sigma**2)", "sigma**2"),
    "makes_up": ROOTS + CALLERS.replace("sq_dists(X, Z)", "sq_dists(X, Z) ** 2"),
    "circle": CALLERS + "def sq_dists(X, Z):\n    return np.log(laplacian_kernel(X, Z, 100.0)) ** 2 * 1e4\n",
    "formula": ALONE + RBF.replace("(2 * sigma**2)", "sigma**2"),
    "nearly": ALONE + RBF.replace("sq_dists(X, Z)", "sq_dists(X, Z).squeeze()"),
    "hangs_at_edge": ALONE + RBF.replace(":\n", ":\n    while len(X) == 1: pass\n"),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fairness")
    files = {f"{name}.py": CALLERS + helper for name, helper in HELPERS.items()}
    students = grade(folder, files | STYLES | {f"{name}.py": code for name, code in OTHERS.items()}, KERNELS)[1]
    return students, folder / "out"


def points(student):
    return [entry["points"] for entry in (student["functions"] | student["claims"]).values()]


def page(graded, name):
    return " ".join((graded[1] / graded[0][name]["feedback"]).read_text(encoding="utf-8").split())


@needs_sandbox
@pytest.mark.parametrize("name", [*HELPERS, "keywords", "table", "default", "private", "book", "package", "chain"])
def test_a_faulty_helper_costs_its_own_points_alone(graded, name):
    student = graded[0][name]
    assert points(student) == [0, 1, 1, 4]
    assert student["functions"]["rbf_kernel"]["helpers"] == ["sq_dists"]
    assert "hint" not in student["functions"]["rbf_kernel"]
    assert "right once you mend sq_dists" in page(graded, name)


@needs_sandbox
def test_a_caller_with_a_mistake_of_its_own_is_told_that_one(graded):
    assert points(graded[0]["twice"]) == [0, 0, 1, 0]
    assert graded[0]["twice"]["functions"]["rbf_kernel"]["hint"] == "You divide by σ², not 2σ²."


@needs_sandbox
def test_a_caller_that_makes_up_for_its_helper_keeps_its_points(graded):
    assert points(graded[0]["makes_up"]) == [0, 1, 1, 4]


@needs_sandbox
def test_a_circle_earns_only_what_the_assignment_builds_on_sq_dists(graded):
    assert points(graded[0]["circle"])[:3] == [0, 1, 1]


@needs_sandbox
def test_a_wrong_formula_earns_nothing_and_a_nearly_right_one_most(graded):
    assert points(graded[0]["formula"]) == [1, 0, 1, 0]
    for name in ("nearly", "hangs_at_edge"):
        assert points(graded[0][name]) == [1, 0.75, 1, 3]
        assert graded[0][name]["functions"]["rbf_kernel"]["status"] == "edge_only"
        assert "It fails on a single row or column" in page(graded, name)


@needs_sandbox
def test_the_page_shows_the_students_function_and_the_count(graded):
    entry, text = graded[0]["nearly"]["functions"]["rbf_kernel"], page(graded, "nearly")
    assert 0 < entry["failed_cases"] < entry["cases"] / 2
    assert f"failed {entry['failed_cases']} of {entry['cases']} cases" in text
    assert "<pre>def rbf_kernel(X, Z, sigma): return np.exp(-sq_dists(X, Z).squeeze() / (2 * sigma**2))</pre>" in text


@needs_sandbox
@pytest.mark.parametrize(
    ("rules", "due"),
    [
        (OLD_RULES, {"wrong": [0, 0, 0, 0], "formula": [1, 0, 1, 4], "nearly": [1, 0, 1, 0]}),
        ("[marking]\nedge_share = 0.5\n", {"formula": [1, 0, 1, 0], "nearly": [1, 0.5, 1, 2]}),
        ("[domain]\nwithout = ['single']\n", {"formula": [1, 0, 1, 0], "nearly": [1, 1, 1, 4]}),
        ("[domain]\nrows = [2, 30]\n", {"formula": [1, 0, 1, 0], "nearly": [1, 1, 1, 4]}),
    ],
    ids=["as first released", "another share", "without an edge", "with a limit"],
)
def test_the_instructor_changes_the_rules(rules, due, tmp_path):
    sources = OTHERS | {"wrong": CALLERS + "def sq_dists(X, Z):\n    return -X @ Z.T\n"}
    students = grade(tmp_path, {f"{name}.py": sources[name] for name in due}, KERNELS + rules)[1]
    assert {name: points(student) for name, student in students.items()} == due


def test_the_grader_answers_only_modest_calls_to_a_faulty_helper(tmp_path):
    text = "[functions]\nsq_dists = 1\nkernel_lms = 1\npca_decode = 1\nlinear_kernel = 1\n[claims]\n"
    assignment = load_assignment(write(tmp_path, {"a.toml": text}) / "a.toml")
    caller = assignment.functions[2]
    serve = HelperService(References(draw_suite(assignment, 0, [caller])), caller, ["sq_dists", "kernel_lms"], 10)

    def reply(name, *arguments):
        return pickle.loads(serve(b"?" + json.dumps([name, [[name, encode(list(arguments)), {}]]]).encode(), None))

    X = np.array([[0.0], [3]])
    assert reply("sq_dists", X, X)[0].tolist() == [[0, 9], [9, 0]]
    assert reply("kernel_lms", np.eye(1), np.ones(1), 0.5, 2)[0].tolist() == [0.75]
    assert reply("kernel_lms", np.eye(1), np.ones(1), 0.5, 10**12) == ()
    assert reply("sq_dists", np.zeros((10_000, 1)), X) == ()
    assert reply("sq_dists", "a file's name", X) == ()
    assert reply("pca_decode", X, np.eye(1)) == reply("linear_kernel", X, X) == ()
    assert pickle.loads(serve(b"?not JSON", None)) == ()


GRAM = """import numpy as np
def gram(kernel, x): return np.array([[kernel(a, b) for b in x] for a in x])
def energy(x): return gram(lambda a, b: np.exp(a * b), x).sum()
"""
GRAM_CHECKS = """from hypothesis import strategies as st
data = st.fixed_dictionaries({"x": st.lists(st.floats(-2, 2), min_size=1, max_size=4)})
def products(code, x): return code.gram(lambda a, b: a * b, x)
"""
GRAM_COURSE = """solution = "solution.py"
functions = {}
custom.gram = { inputs = "checks.py:data", scenario = "checks.py:products" }
custom.energy = { inputs = "checks.py:data" }
"""


@needs_sandbox
def test_a_helper_that_takes_a_function_calls_back_into_the_students_code(tmp_path):
    write(tmp_path / "course", {"solution.py": GRAM, "checks.py": GRAM_CHECKS})
    helper = GRAM.replace("kernel(a, b)", "kernel(a, a)")
    files = {
        "helper.py": helper,
        "both.py": helper.replace("a * b", "a + b"),
        "raises.py": helper.replace("a * b", "c"),
    }
    students = grade(tmp_path, files, GRAM_COURSE)[1]
    assert {name: points(each) for name, each in students.items()} == {
        "helper": [0, 1],
        "both": [0, 0],
        "raises": [0, 0],
    }
    exec(helper, namespace := {})
    marks = mark_namespace(load_assignment(tmp_path / "course/assignment.toml"), namespace, seed=0).marks
    assert (marks["energy"].status, marks["energy"].helpers) == ("passed", ("gram",))
    assert namespace["gram"](min, [1, 2]).tolist() == [[1, 1], [2, 2]]  # the student's own again


@needs_sandbox
def test_a_caller_that_never_stops_asking_runs_out_of_time(tmp_path):
    endless = RBF.replace(":\n", ":\n    while sq_dists(X, Z).min() >= 0: pass\n")
    helper = "def sq_dists(X, Z): raise NotImplementedError\n"
    rules = "[functions]\nsq_dists = 1\nrbf_kernel = 1\n[claims]\n[limits]\nseconds = 0.1\n"
    (student,) = grade(tmp_path, {"endless.py": NUMPY + helper + endless}, rules)[1].values()
    assert student["functions"]["rbf_kernel"]["status"] == "timed_out"
