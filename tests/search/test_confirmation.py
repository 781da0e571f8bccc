"""Guards, cancellation and computed constants excuse a violation. A true fault beside them is still found."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks.practice import guarded
from benchmarks.practice.cancelling import CANCELLING, detrending, windowed_bumps
from benchmarks.practice.corpus import CORPUS
from benchmarks.practice.guarded import GUARDED, opaque, rbf
from benchmarks.practice.in_numpy import IN_NUMPY
from benchmarks.practice.later import LATER
from benchmarks.practice.lookalikes import LOOKALIKES
from benchmarks.zoo.model import dist, expanded_sq, in_type, lengths, sq
from mercer import find_counterexample
from mercer.subject.calling import Subject
from mercer.subject.confirming import confirm
from mercer.subject.domains import Box
from mercer.subject.result import Outcome
from mercer.subject.witness import examine

BY_NAME = {case.name: case for case in CORPUS + IN_NUMPY}


def search(case, work):
    return find_counterexample(case.kernel, case.dim, case.low, case.high, shrink=False, work=work)


@pytest.mark.parametrize("case", GUARDED + CANCELLING + LATER + IN_NUMPY, ids=lambda case: case.name)
def test_right_code_is_not_accused(case):
    assert not search(case, work=0.04).faulty


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("cosine_by_where", "norm"),
        ("cosine_by_mask", "norm"),
        ("cosine_plus_linear", "norm"),
        ("deep_relu", "nearly equal"),
        ("clamped_plus_rbf", "nearly equal"),
        ("exponent_floor_12", "floor"),
        ("exponent_ceiling", "ceiling"),
    ],
)
def test_a_guard_is_reported_with_its_cost(name, place):
    result = search(BY_NAME[name], work=0.15)
    assert (result.outcome, result.imprecise) == (Outcome.NOISE, False)
    assert place in result.guard
    assert np.linalg.eigvalsh(result.gram)[0] <= 0.99 * result.value / (result.weights @ result.weights) < 0


@pytest.mark.parametrize("name", ["cosine_by_where", "cosine_plus_opaque", "relu_padded_opaque", "laplace_clipped"])
def test_a_guard_is_known_with_several_outputs(name):
    case = BY_NAME[name]

    def kernel(X, Z):
        return np.kron(case.kernel(X, Z), [[1, 0.5], [0.5, 3]])

    assert find_counterexample(kernel, case.dim, case.low, case.high, outputs=2, work=0.15).guard


@pytest.mark.parametrize("name", ["cosine_by_where", "cosine_plus_opaque", "laplace_clipped"])
def test_a_guard_is_known_in_a_variogram(name):
    case = BY_NAME[name]
    result = find_counterexample(lambda X, Z: 1 - case.kernel(X, Z), 2, kind="variogram", work=0.1)
    assert (result.outcome, bool(result.guard)) == (Outcome.NOISE, True)


@pytest.mark.parametrize("floor", [3e-6, 1e-5, 1e-4])
def test_a_slight_floor_is_known_in_float32(floor):
    def clamped(X, Z):
        return np.clip(guarded.cosine_by_where(X, Z), floor - 1, 1 - floor)

    for kernel in (clamped, lambda X, Z: np.exp(-np.maximum(sq(X, Z), floor))):
        assert not find_counterexample(in_type(kernel), 3, -2, 2, work=0.1).faulty


def test_the_edge_of_a_nugget_is_no_imprecision():
    kernel = in_type(lambda X, Z: np.exp(-expanded_sq(X, Z)) + (dist(X, Z) < 1e-6))
    assert not find_counterexample(kernel, 2, work=0.2).faulty


def bump(X, centre, width):
    return np.exp(-(((X - centre) / width) ** 2).sum(1))


def dented(depth, centre, width):
    return lambda X, Z: rbf(X, Z) - depth * np.outer(bump(X, centre, width), bump(Z, centre, width))


def boxy_in_the_tail(X, Z):
    """Values are below 1e-40 wherever it is wrong, but nothing is subtracted."""
    far = np.outer(X[:, 0] > 7, Z[:, 0] > 7)
    near = np.outer(X[:, 0] <= 7, Z[:, 0] <= 7)
    return np.outer(bump(X, 0, 1), bump(Z, 0, 1)) * (near * rbf(X, Z) + far * (sq(X, Z) < 0.04))


FAULTY = {
    "a narrow dent": (dented(2, 0, 0.01), 2, -3, 3),
    "a dent that leaves the diagonal positive": (dented(0.5, 3, 0.05), 2, -3, 3),
    "a faint wide dent": (dented(1e-4, 0, 0.5), 2, -3, 3),
    "a faint invalid term": (lambda X, Z: rbf(X, Z) + 1e-4 * np.tanh(X @ Z.T - 1), 2, -3, 3),
    "a small negative offset": (lambda X, Z: X @ Z.T - 1e-4, 2, -3, 3),
    "a sliver below zero": (lambda X, Z: np.minimum(X, Z.T), 1, -1e-4, 10),
    "a huge range": (lambda X, Z: (X @ Z.T - 1) ** 9, 2, -100, 100),
    "the tail of a window": (boxy_in_the_tail, 1, -10, 10),
    "a guard, and an absolute value": (lambda X, Z: np.abs(guarded.cosine_by_where(X, Z)), 2, -3, 3),
    "a guard, and a Gaussian of the angle": (
        lambda X, Z: np.exp(-(np.arccos(guarded.clamped_cosine(X, Z)) ** 2) / 2),
        3,
        -3,
        3,
    ),
    "a floor, and a power above 2": (lambda X, Z: np.exp(-(np.maximum(sq(X, Z), 1e-12) ** 1.001)), 2, -3, 3),
    "a clipped exponent, and a power above 2": (lambda X, Z: np.exp(-np.minimum(dist(X, Z) ** 2.1, 20)), 2, -9, 9),
    "a nugget, and a cone": (lambda X, Z: np.maximum(1 - dist(X, Z), 0) + 0.005 * (sq(X, Z) < 1e-16), 2, -3, 3),
    "an exponent clipped in plain sight": (lambda X, Z: np.exp(-np.minimum(sq(X, Z), 3)), 2, -3, 3),
    "a projector that is not one": (lambda X, Z: X @ (np.eye(3) - 1.001 * np.ones((3, 3)) / 3) @ Z.T, 3, -3, 3),
    "a tail cut off": (lambda X, Z: rbf(X, Z) * (sq(X, Z) < 22), 1, -20, 20),
    "a narrow dent in a wide box": (dented(0.5, 0, 0.3), 1, -1e4, 1e4),
    "a fault at the origin alone": (
        lambda X, Z: np.where(lengths(X, Z) == 0, 1, guarded.cosine_by_where(X, Z)),
        2,
        0,
        3,
    ),
    "a maximum, far from the origin": (lambda X, Z: np.maximum(X, Z.T), 1, 1e9, 1e9 + 1000),
    "a narrow term that ends smoothly": (
        lambda X, Z: rbf(X / 2, Z / 2) + 0.003 * np.maximum(1 - 100 * sq(X, Z), 0) ** 2,
        1,
        -3,
        3,
    ),
    "a narrow term in float32": (in_type(lambda X, Z: rbf(X, Z) + 0.003 * np.exp(-1e6 * dist(X, Z) ** 3)), 2, -3, 3),
    "a narrow term, with a negative diagonal": (
        lambda X, Z: np.maximum(1 - 1e3 * dist(X, Z), 0) - 2 - X @ Z.T,
        2,
        -3,
        3,
    ),
    "a saturated sigmoid": (lambda X, Z: np.tanh(X @ Z.T + 1), 2, 1.5, 2.5),
    "a jitter of the wrong sign": (lambda X, Z: rbf(X, Z) - 1e-3 * (sq(X, Z) == 0), 2, -3, 3),
    "a zero diagonal": (lambda X, Z: np.sin(dist(X, Z)) / (dist(X, Z) + 1e-8), 2, -3, 3),
}


@pytest.mark.parametrize("wrapped", [lambda kernel: kernel, opaque], ids=["plain", "opaque"])
@pytest.mark.parametrize("name", FAULTY)
def test_a_true_fault_is_still_found(name, wrapped):
    kernel, *box = FAULTY[name]
    assert find_counterexample(wrapped(kernel), *box, shrink=False, work=1).found


@pytest.mark.parametrize("wrapped", [lambda kernel: kernel, opaque], ids=["plain", "opaque"])
@pytest.mark.parametrize("case", LOOKALIKES, ids=lambda case: case.name)
def test_a_narrow_or_faint_fault_is_no_guard(case, wrapped):
    assert search(replace(case, kernel=wrapped(case.kernel)), work=1).found


def test_code_with_no_threshold_and_no_added_constant_has_no_guard():
    """Its values are just like those of xz / (|xz| + 6e-7)."""
    assert find_counterexample(lambda X, Z: np.arctan(1e6 * X @ Z.T), 1, -1, 1, work=1).proved


@pytest.mark.parametrize(
    "formula",
    ["dot(x, z) / max(norm(x) * norm(z), 1e-8)", "exp(-min(r^2, 12))", "exp(-max(r, 0.001))", "1000 + (r < 1)"],
)
def test_a_formula_has_no_guards(formula):
    assert find_counterexample(formula, 2, -6, 6, shrink=False, work=1).proved


@pytest.mark.parametrize("wrapped", [lambda kernel: kernel, opaque], ids=["plain", "opaque"])
@pytest.mark.parametrize("start", [21.0, 301.0, 2001.0])
def test_a_computed_projector_is_not_accused_on_its_null_space(start, wrapped):
    times = start + np.arange(3)
    subject = Subject(wrapped(detrending(list(times))), Box.of(3, -3, 3))
    points = [a + b * (times - times.mean()) for a in (-1, 0, 0.3, 2) for b in (-1, 0.5, 1e-3)]
    candidates = [examine(subject, point[None]) for point in points]
    assert any(candidate.value < 0 for candidate in candidates)
    assert not any(confirm(subject, candidate).confirmed for candidate in candidates)


def test_digits_lost_to_cancellation_are_no_counterexample():
    subject, rng = Subject(windowed_bumps, Box.of(1, -10, 10)), np.random.default_rng(0)
    candidates = [examine(subject, points) for points in rng.uniform(6.5, 9, (100, 2, 1))]
    candidates += [examine(subject, np.array([[x], [x - gap]])) for x in (7.4, 8, 10) for gap in (0.5, 3, 15)]
    assert sum(candidate.strength > 0.01 for candidate in candidates) > 5
    assert not any(confirm(subject, candidate).confirmed for candidate in candidates)


POINTS = np.random.default_rng(0).normal(size=(60, 5))
IDS = np.arange(60.0)
FINDERS = {
    "truncated": lambda ids: ids.astype(int),
    "rounded": lambda ids: np.rint(ids).astype(int),
    "searched": lambda ids: np.searchsorted(IDS, ids),
    "by key": lambda ids: [{each: int(each) for each in IDS}[each] for each in ids],
    "with a default": lambda ids: [int(each) if each in IDS else 0 for each in ids],
}


def lookup(table, finder):
    return lambda X, Z: table[np.ix_(finder(X[:, 0]), finder(Z[:, 0]))]


@pytest.mark.parametrize("finder", FINDERS)
def test_only_the_rows_of_a_table_exist(finder):
    gross = np.exp(-(cdist(POINTS, POINTS, "chebyshev") ** 2) / 4)
    rank_five = POINTS @ POINTS.T
    for table, is_invalid in ((gross, True), (rank_five - 1e-2 * np.eye(60), True), (rank_five.astype("f"), False)):
        kernel = lookup(table.astype(float), FINDERS[finder])
        assert find_counterexample(kernel, data=IDS[:, None], shrink=False, work=0.1).found == is_invalid


@pytest.mark.parametrize("tasks", [3, 10, 30])
@pytest.mark.parametrize("seed", range(3))
def test_the_steps_of_a_table_on_a_box_are_no_noise(tasks, seed):
    table = np.exp(-(np.abs(IDS[:tasks, None] - IDS[:tasks]) ** 3) / 20)

    def kernel(X, Z):
        return lookup(table, FINDERS["truncated"])(X, Z) * rbf(X[:, 1:], Z[:, 1:])

    assert find_counterexample(kernel, 2, 0, tasks - 0.5, seed=seed, shrink=False, work=0.3).found


def test_a_linear_term_beside_a_guard_is_not_taken_for_rounding():
    result = find_counterexample(lambda X, Z: (X @ Z.T > 1e-8) + 0.3 * X @ Z.T, 1, 0, 1, work=0.3)
    assert (result.faulty, bool(result.guard)) == (False, True)


def test_a_key_may_sit_beside_real_coordinates():
    rng = np.random.default_rng(0)
    data = np.column_stack([rng.integers(3, size=90), 1e4 + rng.uniform(0, 1, 90)])

    def tasks(correlation):
        table = np.array(
            [[1, correlation, -correlation], [correlation, 1, correlation], [-correlation, correlation, 1]]
        )
        rough = in_type(lambda X, Z: np.exp(-expanded_sq(X - 9990, Z - 9990)))
        return lambda X, Z: lookup(table, FINDERS["truncated"])(X, Z) * rough(X[:, 1:], Z[:, 1:])

    assert find_counterexample(tasks(0.4), data=data, work=0.1).outcome is Outcome.NOISE
    assert find_counterexample(tasks(0.6), data=data, shrink=False, work=0.1).found


@pytest.mark.parametrize("whole", [False, True])
def test_noisy_code_on_data_is_still_noise(whole):
    data = np.random.default_rng(0).uniform(200, 255, (200, 2))
    kernel = in_type(lambda X, Z: np.exp(-expanded_sq(X / 30, Z / 30)))
    assert find_counterexample(kernel, data=data.round(0 if whole else 9), work=0.1).outcome is Outcome.NOISE


@pytest.mark.parametrize(
    ("kernel", "is_imprecise"),
    [
        (lambda X, Z: np.round(np.exp(-sq(X, Z)), 1), True),
        (lambda X, Z: np.round(np.exp(-sq(X, Z)), 2), True),
        (lambda X, Z: 50 * np.round(np.exp(-sq(X, Z)), 3), True),
        (in_type(rbf, np.float16), True),
        (lambda X, Z: np.exp(-np.round(sq(X, Z), 1)), True),
        (lambda X, Z: np.round(np.exp(-sq(X, Z)), 6), False),
        (in_type(lambda X, Z: np.exp(-np.sqrt(expanded_sq(X, Z)))), False),
        (in_type(lambda X, Z: np.pi - np.arccos(np.clip(X @ Z.T / (lengths(X, Z) + 1e-8), -1, 1))), False),
    ],
)
def test_noise_far_beyond_float32_is_imprecise(kernel, is_imprecise):
    result = find_counterexample(kernel, 3, work=0.2)
    assert result.value < 0
    assert (result.found, result.imprecise) == (False, is_imprecise)
