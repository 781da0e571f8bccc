"""`prove`, ranges and `diagnose`, from Python and as commands, at the usual size and at ten times that."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import mercer

TERMS = ["exp(-r/{n})", "(1 + r^2/{n})^-1.5", "(dot(x, z) + {n})^2", "matern(2.5, {n}*r)"]


def mixture(count):
    return " + ".join(f"{n}*{TERMS[n % len(TERMS)].format(n=n)}" for n in range(1, count + 1))


@pytest.mark.parametrize("count", [3, 30])
def test_a_formula(measure, count):
    assert measure(lambda: mercer.prove(mixture(count), dim=count), group="prove").verdict == "valid"


@pytest.mark.parametrize("count", [3, 30])
def test_code(measure, count):
    def kernel(X, Z):
        return sum(np.exp(-cdist(X, Z) / scale) for scale in range(1, count + 1))

    assert measure(lambda: mercer.prove(kernel, dim=count), group="prove").verdict == "valid"


@pytest.mark.parametrize("dim", [3, 30])
def test_a_range(measure, dim):
    found = measure(lambda: mercer.valid_range("max(1 - r/7, 0)^a", "a", (0.5, 40), dim), group="range")
    assert found.valid == [((dim + 1) / 2, 40)]


@pytest.mark.parametrize("count", [3, 30])
def test_the_command(measure_command, count):
    measure_command(["mercer", "prove", mixture(count)], group="mercer prove")


@pytest.mark.parametrize("dim", ["3", "30"])
def test_the_command_with_a_range(measure_command, dim):
    measure_command(["mercer", "prove", "max(1 - r/7, 0)^a", "--dim", dim, "--vary", "a=0.5:40"], group="mercer prove")


@pytest.mark.parametrize("rows", [400, 4000])
def test_diagnose_as_a_command(measure_command, tmp_path, rows):
    np.save(data := tmp_path / "data.npy", np.random.default_rng(0).normal(size=(rows, 2)))
    measure_command(["mercer", "diagnose", "exp(-r^2)", "--data", data], group="mercer diagnose")
