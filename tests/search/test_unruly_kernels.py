"""Kernels that hang, print from compiled code or change their items still get one clean verdict."""

import copy
import json
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF

import mercer
from mercer.cli.main import app
from mercer.runtime import limits

POINTS = np.linspace(0, 300, 300)[:, None]


def hangs(X, Z):
    time.sleep(1e4)


def hangs_on_many(X, Z):
    if len(X) > 200:
        time.sleep(1e4)
    return X @ Z.T


class Hanging(RBF):
    def __call__(self, X, Y=None, eval_gradient=False):
        time.sleep(1e4)


@pytest.mark.parametrize("kernel", [hangs, hangs_on_many, Hanging(), lambda: time.sleep(1e4)])
def test_a_hang_is_a_verdict(kernel):
    answer, found = mercer.prove(kernel, budget=0.1), mercer.diagnose(kernel, POINTS, budget=0.1)
    assert (answer.verdict, "did not return" in answer.obstacle) == ("unknown", True)
    assert (found.cause, repr(found).split()[0]) == ("inconclusive", "INCONCLUSIVE:")


def test_a_hang_leaves_a_range_undecided():
    found = mercer.valid_range(lambda X, Z, a: hangs(X, Z), "a", (0, 1), dim=1, budget=0.1)
    assert (found.valid, found.invalid, "did not return" in found.obstacle) == ([], [], True)


def test_a_large_matrix_may_take_longer_than_the_budget():
    def slow(X, Z):
        time.sleep(2e-5 * len(X) * len(Z))
        return np.exp(-np.abs(X - Z.T))

    assert mercer.diagnose(slow, POINTS, budget=1).cause == "none"


def run(folder, source, command, seconds):
    (folder / "mine.py").write_text(f"import ctypes, itertools, os\nimport numpy as np\n{source}\n")
    np.save(folder / "points.npy", POINTS[:5])
    more = {"diagnose": ["--data", "points.npy"], "check": ["--only", "shape"]}.get(command, ["--dim", "1"])
    words = [sys.executable, "-m", "mercer", command, "mine.py:k", *more, "--budget", seconds, "--json"]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.mark.skipif(sys.platform != "linux", reason="commands are supervised on Linux only")
@pytest.mark.parametrize(
    ("command", "key", "verdict"), [("prove", "verdict", "unknown"), ("diagnose", "cause", "inconclusive")]
)
@pytest.mark.parametrize("body", ["while True: pass", "sum(itertools.repeat(1))"])
def test_the_command_outlives_a_hang(tmp_path, command, key, verdict, body):
    done = run(tmp_path, f"def k(X, Z):\n    {body}", command, "0.1")
    assert (done.returncode, json.loads(done.stdout)[key]) == (3, verdict)


def test_a_file_that_never_loads_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PATIENCE", 0.1)
    (path := tmp_path / "endless.py").write_text("while True: pass\n")
    with pytest.raises(mercer.InputError, match="had not loaded"):
        app(["prove", f"{path}:k", "--budget", "0.1"], standalone_mode=False)


NOISY = """
def noise():
    print("from Python")
    os.write(1, b"past Python")
    if os.name == "posix":
        ctypes.CDLL(None).printf(b"from C")

def k():
    noise()
    return lambda X, Z: noise() or X @ Z.T

noise()
"""


@pytest.mark.parametrize("command", ["prove", "find", "check", "diagnose"])
def test_prints_do_not_spoil_json(tmp_path, command):
    assert json.loads(run(tmp_path, NOISY, command, "2").stdout)["version"] == 1


@pytest.mark.parametrize("call", [mercer.find_counterexample, mercer.check_kernel, mercer.diagnose])
def test_too_many_outputs(call):
    with pytest.raises(mercer.InputError, match="outputs is 100,000, and the limit is"):
        call(lambda X, Z: X @ Z.T, data=POINTS, outputs=100_000)


@dataclass
class Tagged:
    tags: set


def intersect(a, b):
    a &= b
    return len(a)


def drain(a, b):
    return sum(a.pop() * b.pop() for _ in range(len(a)))


def subtract(a, b):
    a -= b
    return float(np.exp(-a @ a))


SETS = [{1, 2, 3}, {2, 3}, {3, 4, 5}, {1, 5}, {2, 6}]


@pytest.mark.parametrize(
    ("kernel", "items"),
    [
        (intersect, SETS),
        (lambda a, b: intersect(a.tags, b.tags), [Tagged(tags) for tags in SETS]),
        (lambda a, b: intersect(a[1], b[1]), list(enumerate(SETS))),
        (intersect, [Counter(word) for word in ("abc", "bc", "cde", "ae")]),
        (drain, [[1, 2], [0, 3], [4, -1]]),
        (subtract, list(np.eye(3))),
    ],
)
def test_a_kernel_that_writes_to_its_items_gets_copies(kernel, items):
    before = copy.deepcopy(items)
    assert mercer.find_counterexample(kernel, items=items, work=0.05).outcome == "none found"
    assert repr(items) == repr(before)


def test_it_is_still_refuted_if_it_is_invalid():
    assert mercer.find_counterexample(lambda a, b: min(intersect(a, b), 1), items=SETS, work=0.05).proved


def test_items_that_cannot_be_copied_are_not_blamed_on_symmetry():
    class Node:  # equal only to itself
        def __init__(self, tags):
            self.tags = set(tags)

    result = mercer.find_counterexample(lambda a, b: intersect(a.tags, b.tags), items=list(map(Node, SETS)), work=0.05)
    assert (result.outcome, "changes its items" in result.detail) == ("not repeatable", True)
