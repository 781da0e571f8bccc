"""`mercer init --solution` and `mercer verify` on a homework of six functions, and on one of sixty."""

import itertools
import runpy

import pytest

import mercer
from mercer.grading import setting_up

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
