"""Functions and scenarios that a course adds: their arguments, comparisons, hints, secrets and public cases."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

from mercer.errors import InputError
from mercer.grading.assignment import load_assignment
from mercer.grading.public import write_public_cases
from mercer.grading.self_check import mark_namespace
from mercer.grading.suite import draw_suite
from tests.grading.course import grade, needs_sandbox, notebook, write

IMPORTS = "import numpy as np\nfrom hypothesis import strategies as st\n"
CHECKS = f"""{IMPORTS}
numbers = st.lists(st.integers(-9, 9).map(float), min_size=1, max_size=30)
matrices = st.builds(
    lambda n, d, seed: np.random.default_rng(seed).normal(size=(n, d)),
    st.integers(1, 7), st.integers(1, 5), st.integers(0, 99)
)
lists = st.fixed_dictionaries({{"scale": st.integers(2, 5), "values": numbers, "shift": st.integers(6, 9)}})
lists = lists.flatmap(lambda case: st.permutations(list(case.items()))).map(dict)  # old Hypothesis keeps the order
nests = st.fixed_dictionaries({{"table": st.fixed_dictionaries({{"rows": st.tuples(numbers, matrices)}})}})
data = st.fixed_dictionaries({{"X": matrices}})
pairs = matrices.map(lambda X: {{"X": X, "Z": X[::2] ** 2}})
"""


def course(folder, solution, table, checks=""):
    files = {"solution.py": f"import numpy as np\n{solution}", "checks.py": CHECKS + checks}
    text = f"[functions]\n[custom.f]\nsolution = 'solution.py'\n{table}"
    return load_assignment(write(folder, {**files, "assignment.toml": text}) / "assignment.toml")


def mark(assignment, function, **others):
    return mark_namespace(assignment, {"f": function, **others}, seed=0).marks["f"]


def test_arguments_are_bound_by_the_solutions_names(tmp_path):
    solution = "def f(values, shift, power=1, *, scale): return (max(values) + shift) ** power * scale"
    assignment = course(tmp_path, solution, "inputs = 'checks.py:lists'")
    assert mark(assignment, lambda a, b, scale: scale * (b + sorted(a)[-1])).status == "passed"
    assert mark(assignment, lambda a, b, scale: b * (scale + max(a))).hint.startswith("You use shift in place of scale")
    with pytest.raises(InputError, match=r"no fixed order.*\(scale, shift, values\).*\(v, a, b\)"):
        course(tmp_path, "def f(v, a, b): return a", "inputs = 'checks.py:lists'")


@pytest.mark.parametrize(
    "change",
    ["t['rows'][0].sort()", "t['rows'][0].append(0.0)", "t['rows'][1][0] += 1", "t['seen'] = True", "t['rows'] = 0"],
)
def test_changing_any_part_of_an_argument_costs_a_share(change, tmp_path):
    assignment = course(tmp_path, "def f(table): return max(table['rows'][0])", "inputs = 'checks.py:nests'")
    exec(f"def f(t):\n    top = max(t['rows'][0])\n    {change}\n    return top", namespace := {})
    found = mark(assignment, namespace["f"])
    assert (found.status, found.message) == ("edge_only", "f changed its argument table in place")


def directions(X):
    return np.linalg.eigh(X.T @ X)[1][:, ::-1][:, : max(X.shape[1] - 1, 1)]


def mixed(D):
    return D @ (np.tri(D.shape[1]) * 3)


@pytest.mark.parametrize(
    ("compare", "transposed", "right", "wrong"),
    [
        ("columns_up_to_sign", "", lambda D: D * (-1) ** np.arange(D.shape[1]), lambda D: D[:, ::-1]),
        ("rows_up_to_sign", ".T", lambda D: (D * (-1) ** np.arange(D.shape[1])).T, lambda D: np.abs(D.T)),
        ("span", "", mixed, lambda D: D[:, :1] + 0 * D),
        ("span", ".T", lambda D: mixed(D).T, lambda D: np.roll(D, 1, axis=0).T),
    ],
)
def test_a_comparison_frees_what_it_names_and_no_more(compare, transposed, right, wrong, tmp_path):
    solution = f"def f(X): return np.linalg.svd(X)[2][: max(X.shape[1] - 1, 1)].T{transposed}"
    assignment = course(tmp_path, solution, f"inputs = 'checks.py:data'\ncompare = '{compare}'")
    assert mark(assignment, lambda X: right(directions(X))).status == "passed"
    assert mark(assignment, lambda X: wrong(directions(X))).status == "failed"


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    return course(tmp_path_factory.mktemp("hints"), "def f(X, Z): return X @ (Z + 1).T", "inputs = 'checks.py:pairs'")


@pytest.mark.parametrize(
    ("function", "hint"),
    [
        (lambda X, Z: (Z + 1) @ X.T, "Your result is transposed."),
        (lambda X, Z: -X @ (Z + 1).T, "Your result has the wrong sign."),
        (lambda X, Z: X @ (Z + 1).T / 2, "Your result is 0.5 times the right one"),
        (lambda X, Z: X @ (Z + 1).T / len(X), "Your result is 1/n times the right one, where n counts the rows"),
        (lambda X, Z: X @ (Z + 1).T + 3, "Your result is off by 3 everywhere"),
        (lambda X, Z: (X @ (Z + 1).T).ravel(), "The values in your result are right, but not its shape"),
        (lambda X, Z: (X @ (Z + 1).T).sum(axis=0), "The shape of your result is wrong"),
        (lambda Z, X: X @ (Z + 1).T, "You use X in place of Z, and Z in place of X"),
        (lambda X, Z: X @ Z.T, ""),
    ],
)
def test_a_general_mistake_gets_its_hint(products, function, hint):
    found = mark(products, function)
    assert (found.status, found.hint[: len(hint) or None]) == ("failed", hint)


def test_a_misread_parameter_gets_its_hint(tmp_path):
    checks = "from mercer.grading.inputs import normal, number\n"
    checks += "given = st.fixed_dictionaries({'x': normal(4), 'width': number(0.5, 2), 'power': st.integers(2, 4)})"
    solution = "def f(x, width, power): return np.cos(x / width**2) ** power"
    assignment = course(tmp_path, solution, "inputs = 'checks.py:given'", checks)
    for words, function in {
        "you do not use width": lambda x, width, power: np.cos(x) ** power,
        "the root of width": lambda x, width, power: np.cos(x / width) ** power,
        "power − 1 in place of power": lambda x, width, power: np.cos(x / width**2) ** (power - 1),
    }.items():
        assert words in mark(assignment, function).hint


def test_a_failing_case_is_shrunk_inside_the_instructors_inputs(tmp_path):
    checks = "long = st.fixed_dictionaries({'v': st.lists(st.floats(1, 50), min_size=9, max_size=40)})"
    assignment = course(tmp_path, "def f(v): return sum(v)", "inputs = 'checks.py:long'", checks)
    assert mark(assignment, lambda v: sum(v[:12])).example.arguments == (("v", str([1.0] * 13)),)


SOLUTION = """
SECRET = 987.654
class Model:
    def __init__(self, X): self.centre = X.mean(axis=0)
    def fit(self, rule): return {"centre": rule(self.centre), "rows": [np.ones(k) for k in range(3)]}
def is_withheld(result, X):
    "The centre is finite."
    return np.isfinite(result["centre"]).all() and SECRET > 0
"""
SCENARIO = """
import solution, math
OFFSETS = {}
OFFSETS["up"] = math.pi
def shifted(x): return x + OFFSETS["up"]
def unused(): return solution.SECRET
def fitted(code, X: st.SearchStrategy):
    return code.Model(X).fit(shifted)
"""
TABLE = "inputs = 'checks.py:data'\nscenario = 'checks.py:fitted'\nproperties = ['solution.py:is_withheld']"
MODEL = """
import numpy as np
class Model:
    def __init__(self, X): self.X = X
    def fit(self, rule): return {"rows": ([], [1], [1, 1]), "centre": list(rule(self.X.sum(0) / len(self.X)))}
"""


@pytest.fixture
def scenario(tmp_path):
    yield course(tmp_path / "course", SOLUTION, TABLE, SCENARIO)
    sys.modules.pop("solution", None)


def test_the_sandbox_is_sent_the_scenario_and_nothing_else(scenario):
    sent = pickle.dumps(draw_suite(scenario, 0, scenario.items).inputs)
    assert b"code.Model(X).fit(shifted)" in sent
    assert not [word for word in (b"SECRET", b"solution", b"is_withheld", b"matrices", b"hypothesis") if word in sent]


@needs_sandbox
def test_a_scenario_runs_in_the_sandbox_and_its_snippet_at_home(scenario, tmp_path):
    files = {
        "right.py": MODEL,
        "book.ipynb": notebook(MODEL),
        "wrong.py": MODEL.replace("sum(0)", "sum(0) * 2"),
        "none.py": "def model(): pass",
    }
    students = grade(tmp_path, files, scenario.path.read_text())[1]
    statuses = {name: student["functions"]["f"]["status"] for name, student in students.items()}
    assert statuses == {"right": "passed", "book": "passed", "wrong": "failed", "none": "missing"}
    exec(files["wrong.py"], namespace := {"__file__": "wrong.py"})
    snippet = mark_namespace(scenario, namespace, seed=0).marks["f"].example.snippet
    assert "'centre'" in subprocess.check_output([sys.executable, "-c", snippet], cwd=tmp_path / "class", text=True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("import solution\ndef run(code, X): return solution.f(X) - code.f(X)", "cannot use solution"),
        ("from mercer import kernels\ndef run(code, X): return code.f(kernels.sq_dists(X, X))", "cannot use mercer"),
        ("def run(code, X): return X", "uses nothing of the code"),
        ("def run(code, X): return code.g(X)", "does not define g"),
        ("def run(code, X, y): return code.f(X)", "its inputs lack y"),
    ],
)
def test_a_faulty_scenario_is_named(body, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    with pytest.raises(InputError, match=cause):
        course(tmp_path, "def f(X): return X", "inputs = 'checks.py:data'\nscenario = 'checks.py:run'", body)
    sys.modules.pop("solution", None)


def test_properties_alone_judge_where_any_answer_may_be_right(tmp_path):
    checks = "def is_root(R, X):\n    'RᵀR is XᵀX.'\n    return np.allclose(R.T @ R, X.T @ X)"
    table = "inputs = 'checks.py:data'\ncompare = 'properties'\nproperties = ['checks.py:is_root']"
    assignment = course(tmp_path, "def f(X): return X", table, checks)
    assert mark(assignment, lambda X: np.linalg.qr(X)[1]).status == "passed"
    assert mark(assignment, lambda X: 2 * X).message == "f breaks the property: RᵀR is XᵀX."


def test_students_check_themselves_on_public_cases_without_the_solution(tmp_path):
    whole = course(tmp_path, SOLUTION, TABLE, SCENARIO.replace("solution, ", ""))
    graded = [step.case["X"] for step in draw_suite(whole, 0, whole.items).steps["f"]]
    text = write_public_cases(whole).read_text()
    assert json.loads(text)["version"] == 1
    assert "SECRET" not in text
    (tmp_path / "solution.py").unlink()
    copy = load_assignment(whole.path)
    public = [step.case["X"] for step in draw_suite(copy, 0, copy.items).steps["f"]]
    assert sum(not any(np.array_equal(X, each) for each in graded) for X in public) > len(public) / 2
    assert (copy.withheld, copy.added["f"].is_unchecked) == (("f",), False)
    for change, status in (("sum(0)", "passed"), ("sum(0) * 2", "failed"), ("squeeze().sum(0)", "edge_only")):
        exec(MODEL.replace("sum(0)", change), namespace := {})
        assert mark_namespace(copy, namespace, seed=0).marks["f"].status == status

    (tmp_path / "public-cases.json").unlink()
    bare = load_assignment(whole.path)
    assert mark_namespace(bare, namespace, seed=0).marks["f"].status == "inconclusive"


def test_an_edge_that_every_case_has_excuses_nothing(tmp_path):
    checks = "column = matrices.map(lambda X: {'X': X[:, :1] + 1000})"
    assignment = course(tmp_path, "def f(X): return X.var()", "inputs = 'checks.py:column'", checks)
    assert mark(assignment, lambda X: X.std()).status == "failed"
    assert mark(assignment, lambda X: X.var() * (len(X) - 1) / (len(X) - 1)).status == "edge_only"


@pytest.mark.parametrize(
    ("body", "wrong"),
    [
        ("(np.sign(X[:, 0]) != y) * 1.0", "np.ones(len(y))"),
        ("X[y == 1].sum(axis=0)", "X.sum(axis=0)"),
        ("X @ X.T + (X[:, None] == Z[None]).all(axis=2)", "X @ X.T"),
    ],
)
def test_a_test_for_equality_in_the_solution_excuses_no_error(body, wrong, tmp_path):
    checks = "labelled = matrices.map(lambda X: {'X': X, 'Z': X.copy(), 'y': np.sign(X[:, -1] - 0.3)})"
    assignment = course(tmp_path, f"def f(X, Z, y): return {body}", "inputs = 'checks.py:labelled'", checks)
    assert mark(assignment, eval(f"lambda X, Z, y: {body}")).status == "passed"
    assert mark(assignment, eval(f"lambda X, Z, y: {wrong}")).status == "failed"


def test_a_tie_that_rounding_breaks_may_go_either_way(tmp_path):
    checks = "tenths = st.lists(st.integers(-3, 3), min_size=4).map(lambda v: {'v': np.array(v) / 10})"
    assignment = course(tmp_path, "def f(v): return sum(v) > 0", "inputs = 'checks.py:tenths'", checks)
    assert mark(assignment, lambda v: sum(v[::-1]) > 0).status == "passed"
    assert mark(assignment, lambda v: sum(v[1:]) > 0).status == "failed"


def test_noise_in_place_of_nothing_is_no_fault(tmp_path):
    """Through the Gram matrix, a singular value of 0 comes out as 1e-8."""
    solution = "def f(X): return np.append(np.linalg.svd(X, compute_uv=False), [0] * 7)[: len(X)]"
    assignment = course(tmp_path, solution, "inputs = 'checks.py:data'")
    assert mark(assignment, lambda X: np.abs(np.linalg.eigvalsh(X @ X.T))[::-1] ** 0.5).status == "passed"
    assert mark(assignment, lambda X: (np.linalg.eigvalsh(X @ X.T)[::-1] + 1e-8) ** 0.5).status == "failed"


def test_a_tie_inside_the_solution_frees_its_vectors(tmp_path):
    """Points far apart have the identity for a Gram matrix, and then any directions are right."""
    gram = "(H := np.eye(len(X)) - 1 / len(X)) @ np.exp(-((X[:, None] - X) ** 2).sum(axis=2)) @ H"
    checks = "spread = st.builds(lambda X, by: {'X': X * by}, matrices, st.sampled_from([0.5, 1, 30]))"
    table = "inputs = 'checks.py:spread'\ncompare = 'columns_up_to_sign'"
    assignment = course(tmp_path, f"def f(X): return np.linalg.eigh({gram})[1][:, -1:]", table, checks)
    assert mark(assignment, eval(f"lambda X: np.linalg.svd({gram})[0][:, :1]")).status == "passed"
    assert (
        mark(assignment, eval(f"lambda X: np.linalg.svd({gram.replace('-((', '-2 * ((')})[0][:, :1]")).status
        == "failed"
    )


def test_a_random_solution_is_refused(tmp_path):
    assignment = course(tmp_path, "def f(X): return X + np.random.default_rng().normal()", "inputs = 'checks.py:data'")
    with pytest.raises(InputError, match="other results each time"):
        mark(assignment, lambda X: 0 * X)


def test_a_result_that_is_small_by_cancellation_may_err_like_a_usual_one(tmp_path):
    checks = "near = st.fixed_dictionaries({'x': st.sampled_from([1.0, 0.5, 2.0, 3.0, 1e-4])})"
    assignment = course(tmp_path, "def f(x): return 2 * np.sin(x / 2) ** 2", "inputs = 'checks.py:near'", checks)
    assert mark(assignment, lambda x: 1 - np.cos(x)).status == "passed"
    assert mark(assignment, lambda x: np.float32(1 - np.cos(x))).blemishes == ("precision",)
