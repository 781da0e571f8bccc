"""The search on kernels of known validity. Limits are counted work, so a busy machine gives the same results."""

import numpy as np
import pytest

from benchmarks.zoo.as_written import AS_WRITTEN
from benchmarks.zoo.baselines import lowest
from benchmarks.zoo.later import LATER
from benchmarks.zoo.measure import refutes
from benchmarks.zoo.model import dist, invalid, radial, sq
from benchmarks.zoo.tuning import ZOO, askey, spherical, stable
from benchmarks.zoo.wide import WIDE
from mercer import find_counterexample
from mercer.subject.result import Outcome

QUICK_WIDE = [case for case in WIDE if case.name in ("bessel_30_d100", "askey_2_d50", "wendland_d100")]
# Valid formulas in code that is off by 1e-3 or more.
TOO_COARSE = (
    *("float16", "float32_laplace", "float32_far", "expanded_1e8", "expanded_1e8_cast", "rounded_output", "sampled"),
)


def search(case, work, seed=0):
    return find_counterexample(case.kernel, case.dim, case.low, case.high, seed=seed, shrink=False, work=work)


def name(case):
    return case.name


@pytest.mark.parametrize("case", [case for case in ZOO + LATER + QUICK_WIDE if not case.valid], ids=name)
def test_refutes(case):
    result = search(case, work=2)
    assert result.found
    assert refutes(case, result.points)
    assert result.weights @ case.kernel(result.points, result.points) @ result.weights < 0


@pytest.mark.parametrize("case", [case for case in ZOO + LATER + AS_WRITTEN if case.valid], ids=name)
def test_does_not_accuse(case):
    result = search(case, work=0.15)
    assert result.outcome is Outcome.IMPRECISE if case.name in TOO_COARSE else not result.faulty
    assert not result.proved


@pytest.mark.parametrize(
    "case",
    [case for case in ZOO if case.name in ("rbf_float32", "rbf_expanded_far", "laplace_expanded", "angular")],
    ids=name,
)
def test_noise_is_an_outcome_of_its_own(case):
    result = search(case, work=0.5)
    assert result.outcome is Outcome.NOISE
    assert lowest(case, result.points) < -1e-10  # the lecture's rule would have accused it
    assert "error" in repr(result)


@pytest.mark.parametrize(("scale", "offset", "height"), [(1e-6, 0, 1), (1e5, 0, 1e-12), (0.03, 5e3, 1e9), (1, 1e9, 1)])
@pytest.mark.parametrize("kernel", [stable(2.05), askey(1.25)], ids=["stable", "askey"])
def test_any_scale_offset_and_height(kernel, scale, offset, height):
    def moved(X, Z):
        return height * kernel((X - offset) / scale, (Z - offset) / scale)

    case = invalid("moved", moved, 2, offset - 50 * scale, offset + 50 * scale, "")
    assert refutes(case, search(case, work=1).points)


@pytest.mark.parametrize(("kernel", "dim"), [(askey(1.3), 2), (radial(spherical), 4), (askey(2), 7)])
def test_a_thick_rod_refutes_a_profile_just_past_its_limit(kernel, dim):
    case = invalid("past its limit", kernel, dim, -3, 3, "")
    assert refutes(case, search(case, work=2).points)


def test_one_odd_axis_among_hundreds():
    def kernel(X, Z):
        return np.exp(-sq(X[:, 1:], Z[:, 1:]) - dist(X[:, :1], Z[:, :1]) ** 2.01)

    assert search(invalid("odd axis", kernel, 300, -1, 1, ""), work=1).found


def test_noisy_code_does_not_excuse_invalid_mathematics():
    def kernel(X, Z):
        X, Z = X.astype(np.float32), Z.astype(np.float32)
        return 1.0 * ((X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * X @ Z.T < 1)

    assert search(invalid("box", kernel, 2, -100, 100, ""), work=1).found


@pytest.mark.parametrize("seed", range(3))
def test_a_grid_fits_where_the_box_is_no_wider_than_the_range(seed):
    case = invalid("spherical", radial(spherical), 8, 0, 1, "valid up to d = 3")
    assert refutes(case, search(case, work=0.3, seed=seed).points)


@pytest.mark.parametrize("height", [1e307, 1e250, 1e160, 1e-160, 1e-250, 1e-307])
def test_values_near_the_ends_of_the_floats(height):
    assert not find_counterexample(radial(lambda r: height * np.exp(-r * r)), 2, work=0.1).faulty
    result = find_counterexample(radial(lambda r: height * np.exp(-(r**3))), 1, work=0.5)
    assert result.gram[0, 0] == height
    assert result.value == pytest.approx(result.weights @ result.gram @ result.weights, abs=0)
    assert result.found
