"""Follow-through inside a class, and for the claim that calls `sq_dists` itself."""

import pytest

import mercer
from tests.grading.course import grade, needs_sandbox, write

RIDGE = """import numpy as np
class Ridge:
    def __init__(self, width, penalty=0.5):
        self.width, self.penalty = width, penalty
    def kernel(self, A, B):
        return np.exp(-((A[:, None] - B) ** 2).sum(axis=2) / self.width)
    def fit(self, X, y):
        self.X, self.alpha = X, np.linalg.solve(self.kernel(X, X) + self.penalty * np.eye(len(X)), y)
        return self
    def predict(self, new):
        return self.kernel(new, self.X) @ self.alpha
def error(X, y, width):
    return ((Ridge(width).fit(X, y).predict(X) - y) ** 2).mean()
"""
CHECKS = """from hypothesis import strategies as st
from mercer.grading.inputs import normal, number
data = st.fixed_dictionaries({"X": normal(6, 2), "y": normal(6), "width": number(1, 3)})
def similarities(code, X, y, width): return code.Ridge(width).kernel(X, X[:2] + 1)
def predictions(code, X, y, width): return code.Ridge(width, 0.25).fit(X, y).predict(X[:2] + 1)
"""
COURSE = """solution = "solution.py"
functions = {}
custom.kernel = { inputs = "checks.py:data", scenario = "checks.py:similarities" }
custom.predict = { inputs = "checks.py:data", scenario = "checks.py:predictions" }
custom.error = { inputs = "checks.py:data" }
"""
FORMULA = "return np.exp(-((A[:, None] - B) ** 2).sum(axis=2) / self.width)"
WRONG_KERNEL = RIDGE.replace("/ self.width", "* self.width")
CIRCLE = "self.X, self.alpha = B, np.eye(len(B)); return self.predict(A)"
ANSWERS = {
    "wrong": (WRONG_KERNEL, [0, 1, 1]),
    "other_attributes": (WRONG_KERNEL.replace("self.width", "self._w").replace("self.X", "self.seen"), [0, 1, 1]),
    "stub": (RIDGE.replace(FORMULA, "raise NotImplementedError"), [0, 1, 1]),
    "absent": (RIDGE.replace("def kernel", "def kernal"), [0, 1, 1]),
    "wrong_fit": (RIDGE.replace("+ self.penalty", "- self.penalty / 7"), [1, 0, 1]),
    "both": (WRONG_KERNEL.replace("@ self.alpha", "@ self.alpha / 2"), [0, 0, 1]),
    "all": (WRONG_KERNEL.replace("@ self.alpha", "@ self.alpha / 2").replace(".mean()", ".sum()"), [0, 0, 0]),
    "circle": (RIDGE.replace(FORMULA, CIRCLE), [0, 1, 1]),
}


def points(student):
    return [entry["points"] for entry in student["functions"].values()]


@needs_sandbox
def test_a_faulty_method_costs_its_own_points_alone(tmp_path):
    write(tmp_path / "course", {"solution.py": RIDGE, "checks.py": CHECKS})
    students = grade(tmp_path, {f"{name}.py": code for name, (code, _) in ANSWERS.items()}, COURSE)[1]
    assert {name: points(each) for name, each in students.items()} == {name: it[1] for name, it in ANSWERS.items()}
    assert students["wrong"]["functions"]["predict"]["helpers"] == ["Ridge.kernel"]
    assert students["wrong"]["functions"]["error"]["helpers"] == ["Ridge.kernel"]
    assert "0.5 times" in students["both"]["functions"]["predict"]["hint"]


STATIC = RIDGE.replace("def kernel(self, A, B)", "@staticmethod\n    def kernel(A, B)").replace("/ self.width", "/ 2")


@pytest.mark.parametrize("solution", [RIDGE, STATIC], ids=["method", "static method"])
def test_verify_agrees_and_leaves_the_class_as_it_was(solution, tmp_path):
    write(tmp_path, {"solution.py": solution, "checks.py": CHECKS, "assignment.toml": COURSE})
    exec(solution.replace("axis=2) /", "axis=2) *"), namespace := {})
    before = dict(vars(namespace["Ridge"]))
    assert mercer.verify(namespace, tmp_path / "assignment.toml").score == 2
    assert vars(namespace["Ridge"]) == before


INVALID = "[functions]\nsq_dists = 1\nbox_kernel = 1\n[claims]\n5 = 4\n"
BOX = "def box_kernel(X, Z, r):\n    return 1.0 * (((X[:, None] - Z) ** 2).sum(axis=2) < r * r)\n"
NEGATED = "def sq_dists(X, Z):\n    return -((X[:, None] - Z) ** 2).sum(axis=2)\n"
TOOL_CASES = {
    "wrong": (INVALID, BOX + NEGATED, 5),
    "absent": (INVALID, BOX, 5),
    "subject_wrong_too": (INVALID, BOX.replace("r * r", "r") + NEGATED, 0),
    "no_follow_through": (INVALID + "[marking]\nfollow_through = false\n", BOX + NEGATED, 1),
    "nothing_else_in_the_claim": (INVALID.replace("box_kernel = 1\n", ""), NEGATED, 0),
}


@needs_sandbox
@pytest.mark.parametrize(("rules", "code", "due"), TOOL_CASES.values(), ids=TOOL_CASES)
def test_sq_dists_costs_no_claim_that_is_about_other_functions(rules, code, due, tmp_path):
    assert grade(tmp_path, {"one.py": code}, rules)[1]["one"]["score"] == due
    assert mercer.verify(tmp_path / "class/one.py", tmp_path / "course/assignment.toml").score == due
