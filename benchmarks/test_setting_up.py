"""`mercer init --solution` and `mercer verify` on a homework of six functions, and on one of sixty.

Also how thirty unedited drafts mark right and wrong answers.
"""

import itertools
import runpy

import pytest

import mercer
from benchmarks.homeworks import HEADER, HOMEWORKS
from mercer.grading import setting_up
from mercer.grading.assignment import load_assignment
from tests.grading.course import grade, needs_sandbox, write

# Three of the lecture's functions under other conventions, and three of the course's own.
HOMEWORK = """
def squared_{i}(A, B):
    return np.sum(A**2, 0)[:, None] + np.sum(B**2, 0) - 2 * A.T @ B

def bump_{i}(width, A, B):
    return np.exp(-squared_{i}(A, B) / width)

def dual_{i}(y, K, penalty):
    return np.linalg.solve(K + len(y) * penalty * np.eye(len(y)), y)

def matern_{i}(X, Y, length):
    r = np.sqrt(3) * np.linalg.norm(X[:, None] - Y, axis=2) / length
    return (1 + r) * np.exp(-r)

def scores_{i}(X, k):
    U, S, _ = np.linalg.svd(X - X.mean(0), full_matrices=False)
    return (U * S)[:, :k]

class Ridge{i}:
    def __init__(self, length, lam):
        self.length, self.lam = length, lam

    def fit(self, X, y):
        self._X, self._alpha = X, dual_{i}(y, matern_{i}(X, X, self.length), self.lam)

    def predict(self, X):
        return matern_{i}(X, self._X, self.length) @ self._alpha

if __name__ == "__main__":
    X = np.random.randn(20, 3)
    scores_{i}(X, 2)
    model = Ridge{i}(1.5, 0.1)
    model.fit(X, X[:, 0])
    model.predict(X[:5])
"""


@pytest.fixture(params=[6, 60], ids="{} functions".format)
def solution(request, tmp_path):
    path = tmp_path / "solution.py"
    path.write_text("import numpy as np\n" + "".join(HOMEWORK.format(i=i) for i in range(request.param // 6)))
    return path


@pytest.fixture
def assignment(solution):
    set_up(solution, folder := solution.with_name("course"))
    return folder / "assignment.toml"


def set_up(solution, folder):
    setting_up.write_draft(folder, solution, force=True)
    setting_up.write_starter(folder, force=True)


def test_init_in_python(measure, solution):
    measure(lambda: set_up(solution, solution.with_name("course")), group="init --solution", rounds=2)


def test_init_command(measure_command, solution):
    folders = (solution.with_name(f"course{number}") for number in itertools.count())
    measure_command(
        lambda: ["mercer", "init", next(folders), "--solution", solution], group="init --solution", rounds=2
    )


def test_verify_namespace(measure, solution, assignment):
    namespace = runpy.run_path(solution)
    assert measure(lambda: mercer.verify(namespace, assignment), group="verify --assignment", rounds=2).passed


def test_verify_command(measure_command, solution, assignment):
    measure_command(["mercer", "verify", solution, "--assignment", assignment], group="verify --assignment", rounds=2)


@needs_sandbox
@pytest.mark.parametrize("name", HOMEWORKS)
def test_an_unedited_draft_is_fair_or_says_that_it_is_weak(name, tmp_path):
    homework = HOMEWORKS[name]
    write(tmp_path, {"solution.py": HEADER + homework.solution, "example.py": homework.example})
    setting_up.write_draft(tmp_path / "course", tmp_path / "solution.py", False, examples=[tmp_path / "example.py"])
    assignment = load_assignment(tmp_path / "course/assignment.toml")
    answers = {f"right{i}.py": homework.code(each) for i, each in enumerate(homework.right)}
    if not assignment.weak:
        answers |= {f"wrong{i}.py": homework.code(each) for i, each in enumerate(homework.wrong)}
    students = grade(tmp_path, answers, assignment.path.read_text())[1]
    full = {student for student, each in students.items() if each["score"] == assignment.max_score}
    assert full == {f"right{i}" for i in range(len(homework.right))}
