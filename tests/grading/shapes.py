"""Answers to the assignments in examples/assignments/, written otherwise than their solutions.

Each has a right answer, then changes to it, with the share of each item's points that the change should leave.
"""

import io
import json
import shutil
import subprocess
import zipfile
from dataclasses import dataclass, field

from mercer.api.verifying import verify
from mercer.grading.export.bundle import build_zip
from tests.grading.course import EXAMPLES, write

FOLDER = EXAMPLES / "assignments"
EDGE = 0.75


@dataclass(frozen=True)
class Change:
    old: str
    new: str
    shares: dict[str, float] = field(default_factory=dict)  # any item left out keeps all its points
    hint: str = ""


KERNELS = """
import numpy as np

def polynomial_kernel(A, B, offset, power):
    return np.power(np.inner(A, B) + offset, power)

def rbf_kernel(A, B, g):
    squares = np.sum(A * A, 1)[:, None] + np.sum(B * B, 1) - 2 * A.dot(B.T)
    return np.exp(-g * np.maximum(squares, 0))
"""
COLUMNS = """
import numpy as np

def l2distance(X, Z):
    D = (X * X).sum(0)[:, None] + (Z * Z).sum(0)[None] - 2 * X.T.dot(Z)
    return np.sqrt(np.maximum(D, 0))

def computeK(kind, X, Z, par):
    table = {
        "linear": lambda: np.dot(X.T, Z),
        "poly": lambda: np.power(np.dot(X.T, Z) + 1, par),
        "rbf": lambda: np.exp(-par * np.square(l2distance(X, Z))),
    }
    return table[kind]()
"""
PCA = """
import numpy as np

def gaussianKernel(x1, x2, sigma):
    return float(np.exp(-np.dot(x1 - x2, x1 - x2) / 2 / sigma / sigma))

def pca(X):
    values, vectors = np.linalg.eigh(np.dot(X.T, X) / X.shape[0])
    return [-vectors[:, ::-1], values[::-1]]

def projectData(X, U, K):
    return np.array([[row.dot(U[:, k]) for k in range(K)] for row in X])
"""
CROSS_VALIDATION = """
import numpy as np
from utils import folds

def rbf_kernel(x, z, gamma):
    return np.exp(-gamma * (x[:, None] - z[None, :]) ** 2)

def train(x, y, kernel, par, lam):
    if kernel is not rbf_kernel:
        raise ValueError("unknown kernel")
    K = rbf_kernel(x, x, par)
    return np.linalg.inv(K + lam * np.identity(len(y))).dot(y)

def cross_validation(x, y, kernel, par, lam):
    total = 0
    for test in folds(len(x), 3):
        keep = np.ones(len(x), bool)
        keep[test] = False
        guess = kernel(x[test], x[keep], par).dot(train(x[keep], y[keep], kernel, par, lam))
        total += ((guess - y[test]) ** 2).mean()
    return total / 3
"""
SCORES = """
import numpy as np

def pca(X, ndim):
    Y = X - X.mean(0)
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(X, rowvar=False)))
    return Y.dot(vectors[:, np.argsort(-values)[:ndim]])
"""
GAUSSIAN_PROCESS = """
import numpy as np
from scipy.spatial.distance import cdist

class GaussianProcess:
    def __init__(self, X_init, Y_init, l=1, sigma_f=1):
        self.data, self.l, self.sigma_f = (X_init, Y_init), l, sigma_f
        self.K = self.kernel(X_init, X_init)

    def kernel(self, X1, X2):
        return self.sigma_f**2 * np.exp(-0.5 * cdist(X1, X2, "sqeuclidean") / self.l**2)

    def predict(self, X_s):
        X, Y = self.data
        K_s, inverse = self.kernel(X, X_s), np.linalg.inv(self.K + 0.1 * np.eye(len(X)))
        mean = K_s.T.dot(inverse).dot(Y)
        return mean, np.diag(self.kernel(X_s, X_s) - K_s.T.dot(inverse).dot(K_s))
"""
PERCEPTRON = """
import numpy as np

class State:
    def __init__(self):
        self.points, self.weights = [], []

def initial_state():
    return State()

def predict(state, kernel, x):
    score = np.dot(state.weights, [kernel(point, x) for point in state.points])
    return np.where(score >= 0, 1, -1)

def update_state(state, kernel, rate, x, y):
    if predict(state, kernel, x) != y:
        state.points.append(np.array(x))
        state.weights.append(2 * rate * y)
"""

SHAPES = {
    "kernels": (
        KERNELS,
        {
            "wrong": Change("np.exp(-g *", "np.exp(-g / 2 *", {"rbf_kernel": 0, "claim 4": 0}),
            "edge": Change(
                "A.dot(B.T)\n", "A.dot(B.T)\n    squares = squares.squeeze()\n", {"rbf_kernel": EDGE, "claim 4": EDGE}
            ),
        },
    ),
    "columns": (
        COLUMNS,
        {
            "wrong": Change("Z) + 1, par)", "Z), par) + 1", {"poly": 0}),
            "edge": Change("np.maximum(D, 0)", "D", {"l2distance": EDGE}),
            "helper": Change("np.sqrt(np.maximum(D, 0))", "D", {"l2distance": 0}),
        },
    ),
    "pca": (
        PCA,
        {
            "wrong": Change("/ X.shape[0]", "/ max(X.shape[0] - 1, 1)", {"pca": 0}, "n/(n − 1)"),
            "unsorted": Change("-vectors[:, ::-1]", "vectors", {"pca": 0}, "reverse order"),
            "negated": Change("values[::-1]]", "-values[::-1]]", {"pca": 0}, "wrong sign"),
            "edge": Change("for row in X])", "for row in X]).squeeze()", {"projectData": EDGE}),
        },
    ),
    "cross-validation": (
        CROSS_VALIDATION,
        {
            "wrong": Change("total / 3", "total", {"cross_validation": 0}, "3 times"),
            "edge": Change(
                "    K = rbf", "    y = np.array([y[list(x).index(v)] for v in x])\n    K = rbf", {"train": EDGE}
            ),
            "helper": Change("-gamma *", "-gamma / 2 *", {"rbf_kernel": 0}),
            "train": Change("+ lam *", "+ len(x) * lam *", {"train": 0}),
        },
    ),
    "scores": (
        SCORES,
        {
            "wrong": Change("Y.dot", "X.dot", {"pca": 0}),
            "smallest": Change("argsort(-values)", "argsort(values)", {"pca": 0}),
            "edge": Change("np.atleast_2d(np.cov(X, rowvar=False))", "np.cov(X, rowvar=False)", {"pca": EDGE}),
        },
    ),
    "gaussian-process": (
        GAUSSIAN_PROCESS,
        {
            "wrong": Change("return self.sigma_f**2", "return self.sigma_f", {"gaussian_process": 0}),
            "deviation": Change(".dot(K_s))", ".dot(K_s)) ** 0.5", {"gaussian_process": 0}, "square root"),
            "edge": Change("return mean,", "return mean.squeeze(),", {"gaussian_process": EDGE}),
        },
    ),
    "perceptron": (
        PERCEPTRON,
        {
            "wrong": Change("if predict(state, kernel, x) != y:", "if True:", {"perceptron": 0}),
            "edge": Change(
                "append(np.array(x))",
                "append(np.array(x) / np.linalg.norm(x) * np.linalg.norm(x))",
                {"perceptron": EDGE},
            ),
        },
    ),
}


def answers(name):
    right, changes = SHAPES[name]
    assert all(right.count(change.old) == 1 for change in changes.values())
    return {"right.py": right} | {f"{label}.py": right.replace(it.old, it.new) for label, it in changes.items()}


def points_due(name, label, assignment):
    shares = {} if label == "right" else SHAPES[name][1][label].shares
    assert shares.keys() <= {item.name for item in assignment.items}
    return {item.name: item.points * shares.get(item.name, 1) for item in assignment.items}


def points_verified(assignment, path):
    return {line.name: line.earned for line in verify(path, assignment.path).lines}


def points_on_gradescope(assignment, paths, public):
    """`public` is a folder that every user can read, and that holds a `python`."""
    archive, root, points = (
        zipfile.ZipFile(io.BytesIO(build_zip(assignment, assignment.seed))),
        public / "autograder",
        [],
    )
    scripts = {"run_autograder": archive.read("run_autograder"), "venv/bin/python": (public / "python").read_bytes()}
    for path in paths:
        archive.extractall(root / "source")
        write(root, {**scripts, f"submission/{path.name}": path.read_bytes()})
        for name in scripts:
            (root / name).chmod(0o755)
        subprocess.run([root / "run_autograder"], check=True)
        tests = json.loads((root / "results/results.json").read_bytes())["tests"]
        points.append({item.name: test["score"] for item, test in zip(assignment.items, tests, strict=True)})
        shutil.rmtree(root)
    return points
