"""Variograms, and kernels with several outputs."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from benchmarks.zoo.item_kernels import edits
from benchmarks.zoo.model import dist, expanded_sq, in_type, sq
from mercer import find_counterexample
from mercer.strategies import bit_vectors

AMPLE = ("--budget", "600")


@pytest.mark.parametrize(
    ("variogram", "where"),
    [
        (lambda X, Z: dist(X, Z) ** 2.05, {"dim": 1}),
        (lambda X, Z: np.minimum(dist(X, Z), 1), {"dim": 2}),
        (lambda X, Z: 1 - np.exp(-(dist(X, Z) ** 3)), {"dim": 3, "low": 1000, "high": 1004}),
        (lambda X, Z: np.abs(X[:, None] - Z).max(axis=2), {"dim": 3}),
        (lambda X, Z: np.arccos(np.clip(X @ Z.T, -1, 1)) ** 2, {"dim": 3, "sphere": 1}),
        (lambda X, Z: dist(X, Z) ** 3, {"data": np.arange(40.0)}),
        (lambda X, Z: -dist(X, Z), {"dim": 2}),
    ],
)
def test_an_invalid_variogram(run_pasted, variogram, where):
    result = find_counterexample(variogram, kind="variogram", work=0.5, **where)
    assert (result.found, math.fsum(result.weights)) == (True, 0)
    assert 0 < result.value == pytest.approx(result.weights @ variogram(result.points, result.points) @ result.weights)
    with pytest.raises(AssertionError):
        run_pasted(result.regression_test(), kernel=variogram)
    run_pasted(result.regression_test(), kernel=sq)


@pytest.mark.parametrize(
    "variogram",
    [
        dist,
        sq,
        in_type(expanded_sq),
        lambda X, Z: np.sqrt(expanded_sq(X, Z)),
        lambda X, Z: np.sqrt(np.maximum(sq(X, Z), 1e-12)),
        lambda X, Z: 1 - np.exp(-sq(X, Z)),
        lambda X, Z: 0.2 * (dist(X, Z) > 0) + np.log1p(sq(X, Z)),
        lambda X, Z: 0.2 * (dist(X, Z) > 1e-8) + dist(X, Z),
        lambda X, Z: 1 - np.cos(X[:, :1] - Z[:, 0]),
        lambda X, Z: 5 + dist(X, Z),
    ],
)
def test_a_valid_variogram_is_not_accused(variogram):
    assert not find_counterexample(variogram, 2, kind="variogram", work=0.2).faulty


def test_distances_between_items():
    result = find_counterexample(edits, items=["", "a", "b", "ab", "ba", "aa", "bb", "aba"], kind="variogram", work=1)
    assert (result.proved, int(result.enclosure), result.weights.sum()) == (True, result.value, 0)
    assert not find_counterexample(lambda a, b: (a != b).sum(), items=bit_vectors(6), kind="variogram", work=0.2).faulty


def test_a_zero_diagonal_suggests_a_variogram():
    assert "--variogram" in repr(find_counterexample(dist, 2, work=0.2))
    assert "--variogram" not in repr(find_counterexample(lambda X, Z: 1.0 * (dist(X, Z) < 1), 2, work=0.2))


def test_a_variograms_certificate_needs_weights_that_sum_to_zero(mercer):
    Path("mine.py").write_text("def gamma(X, Z):\n    return abs(X - Z.T) ** 3\n")
    files = ("--save", "c.json", "--plot", "p.svg")
    assert mercer("find", "mine.py:gamma", "--dim", "1", "--variogram", *files, *AMPLE)[0] == 1
    status, output = mercer("recheck", "c.json", "mine.py:gamma")
    assert (status, output.startswith("INVALID (proved): gamma is not a variogram")) == (1, True)
    assert mercer("recheck", "c.json", "r^2")[0] == 0
    Path("c.json").write_text(json.dumps(json.loads(Path("c.json").read_text()) | {"weights": [1, 1, 1]}))
    assert mercer("recheck", "c.json", "r^2")[0] == 2


def blocks(X, Z, cross):
    """Outputs 0 and 2 are correlated over a longer range than their own. Shape (n, m, 3, 3)."""
    r = dist(X, Z)[:, :, None, None]
    return np.exp(-r) * np.eye(3) + cross * np.exp(-r / 2) * np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]])


LAYOUTS = {
    "blocks": blocks,
    "by point": lambda X, Z, cross: blocks(X, Z, cross).transpose(0, 2, 1, 3).reshape(3 * len(X), -1),
    "by output": lambda X, Z, cross: blocks(X, Z, cross).transpose(2, 0, 3, 1).reshape(3 * len(X), -1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "where", [{"dim": 2}, {"dim": 3, "sphere": 2}, {"data": np.arange(9.0)}], ids=["box", "sphere", "data"]
)
def test_a_counterexample_names_each_points_output(run_pasted, layout, where):
    kernel = LAYOUTS[layout]
    result = find_counterexample(kernel, outputs=3, parameters={"cross": 0.9}, work=0.4, **where)
    each, outputs = np.arange(len(result.points)), np.array(result.outputs)
    K = blocks(result.points, result.points, 0.9)[each[:, None], each, outputs[:, None], outputs]
    assert (result.proved, set(result.outputs), result.weights @ K @ result.weights < 0) == (True, {0, 2}, True)
    with pytest.raises(AssertionError):
        run_pasted(result.regression_test(), kernel=kernel)
    run_pasted(result.regression_test(), kernel=lambda X, Z, cross: kernel(X, Z, 0))
    assert not find_counterexample(kernel, outputs=3, parameters={"cross": 0.2}, work=0.05, **where).faulty


def test_outputs_on_the_command_line(mercer):
    Path("mine.py").write_text("import numpy as np\ndef k(X, Z, c=2):\n    return np.kron(X @ Z.T, [[1, c], [c, 1]])\n")
    files = ("--save", "c.json", "--plot", "p.svg")
    status, output = mercer("find", "mine.py:k", "--outputs", "2", *files, "--json", *AMPLE)
    assert (status, sorted(json.loads(output)["outputs"])) == (1, [0, 1])
    assert [mercer("recheck", "c.json", "mine.py:k", "-p", f"c={c}")[0] for c in (2, 1)] == [1, 0]
    assert "output" in mercer("recheck", "c.json", "mine.py:k")[1]


def test_a_table_of_rows_is_rechecked_on_its_rows(mercer):
    Path("mine.py").write_text(
        "import numpy as np\nT = np.eye(3) + np.eye(3, k=1) + np.eye(3, k=-1)\n"
        "def k(X, Z):\n    return T[np.ix_(X[:, 0].astype(int), Z[:, 0].astype(int))]\n"
    )
    Path("rows.csv").write_text("0\n1\n2\n")
    assert mercer("find", "mine.py:k", "--data", "rows.csv", "--save", "c.json", *AMPLE)[0] == 1
    assert mercer("recheck", "c.json", "mine.py:k")[0] == 1
