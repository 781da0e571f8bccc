"""`find`, `check` and `prove` agree, whichever of the search and the prover settles the matter."""

import json

import numpy as np
import pytest
from scipy.interpolate import interp1d

import mercer
from benchmarks.zoo.model import dist

DISTANCES = np.linspace(0, 20, 4001)


def tabulated(profile):
    """Compiled code, which the prover cannot read."""
    table = interp1d(DISTANCES, profile(DISTANCES), kind="cubic")
    return lambda X, Z: table(dist(X, Z))


def wendland_as_typed(X, Z):
    r = np.minimum(dist(X, Z), 1)
    return (1 - r) ** 6 * (11.67 * r**2 + 6 * r + 1)


def matern_as_typed(X, Z):
    return (1 + 1.73205081 * dist(X, Z)) * np.exp(-np.sqrt(3) * dist(X, Z))


@pytest.mark.parametrize(
    ("kernel", "dim", "is_faulty"),
    [
        ("exp(-r^2.0000001)", 1, True),
        ("max(0, 1 - r)^1.49", 2, True),
        ("exp(-r^2)", 2, False),
        (lambda X, Z: np.maximum(1 - dist(X, Z), 0) ** 2, 4, True),
        (tabulated(lambda r: np.exp(-(r**3))), 2, True),
        (wendland_as_typed, 3, False),
        (matern_as_typed, 2, False),
    ],
)
def test_the_three_agree(kernel, dim, is_faulty):
    box = {"dim": dim, "low": -3, "high": 3}
    assert mercer.find_counterexample(kernel, **box, work=0.1).faulty == is_faulty
    assert mercer.check_kernel(kernel, **box, checks=["semidefinite"], budget=0.1).passed != is_faulty
    assert (mercer.prove(kernel, **box, budget=60).verdict == "invalid") == is_faulty


def test_code_that_cannot_be_read_is_searched(tmp_path):
    kernel = tabulated(lambda r: np.maximum(1 - r, 0))
    answer = mercer.prove(kernel, budget=60)
    found = answer.counterexample
    assert (answer.verdict, found.proved) == ("invalid", False)
    assert found.weights @ kernel(found.points, found.points) @ found.weights < 0
    assert str(answer).startswith("INVALID (numerical)")
    assert "could not be recovered" in answer.as_dict()["obstacle"]
    answer.save(tmp_path / "points.json")
    assert json.loads((tmp_path / "points.json").read_text())["points"] == found.points.tolist()


def test_a_search_that_finds_nothing_is_no_proof():
    assert mercer.prove(tabulated(lambda r: np.exp(-r)), dim=1, budget=1).verdict == "unknown"
