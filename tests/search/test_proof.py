"""`proved` is about the formula itself: never true by way of floats, an undecided branch or a random draw."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import mpmath
import numpy as np
import pytest
from flint import arb
from scipy import special
from scipy.spatial.distance import cdist

from benchmarks.zoo.as_written import fejer, sampled
from benchmarks.zoo.model import dist, expanded_sq, in_type, lengths, sq
from mercer import find_counterexample
from mercer.counterexamples.formula import parse_formula
from mercer.formulas.balls import Ball
from mercer.subject.ball_proofs import NO_PROOF, prove_negative
from mercer.subject.calling import Subject
from mercer.subject.confirming import confirm
from mercer.subject.domains import Box
from mercer.subject.witness import Witness


def proof_of(kernel, points, weights=None):
    points = np.array(points, float).reshape(len(points), -1)
    subject = Subject(kernel, Box.of(points.shape[1], -1e9, 1e9))
    return prove_negative(
        subject, Witness(points, subject(points), None if weights is None else np.array(weights, float))
    )


def filled_in(X, Z):
    K = np.zeros((len(X), len(Z)))
    for i, j in np.ndindex(K.shape):
        K[i, j] = np.tanh(X[i] @ Z[j] - 1)
    return K


def swallows_the_refusal(X, Z):
    shift = 1
    with suppress(Exception):
        shift += 0 * float(X[0, 0])
    return np.tanh(X @ Z.T - shift)


def swallows_it_in_a_thread(X, Z):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(swallows_the_refusal, X, Z).result()


def remembers_floats(X, Z, memory={}):  # noqa: B006
    if X.dtype != object:
        memory[len(X), len(Z)] = np.tanh(X @ Z.T - 1)
    return memory.get((len(X), len(Z)))


@pytest.mark.parametrize(
    "kernel",
    [
        lambda X, Z: np.tanh(np.asarray(X, dtype=float) @ Z.T - 1),
        lambda X, Z: np.tanh(X.astype(np.float32) @ Z.T - 1),
        lambda X, Z: np.tanh((X @ Z.T).astype(float).astype(object).astype(X.dtype) - 1),
        lambda X, Z: np.tanh(X @ Z.T - 1).astype(float),
        lambda X, Z: np.tanh(X @ Z.T - 1).round(9),
        lambda X, Z: np.tanh(X.astype(str).astype(float) @ Z.T - 1),
        lambda X, Z: np.vectorize(math.tanh)(X @ Z.T - 1),
        lambda X, Z: special.erf(X @ Z.T - 1),
        lambda X, Z: 1.0 * (cdist(X, Z) < 1),
        lambda x, z: math.tanh(x @ z - 1),
        filled_in,
        swallows_the_refusal,
        swallows_it_in_a_thread,
        remembers_floats,
    ],
)
def test_by_way_of_floats_is_numerical(kernel, monkeypatch):
    monkeypatch.setattr("mercer.counterexamples.reporting.prove_on_graph", lambda subject, witness: NO_PROOF)
    result = find_counterexample(kernel, 2, shrink=False, work=0.5)
    assert (result.found, result.proved) == (True, False)
    assert "numerical" in repr(result)


@pytest.mark.parametrize(
    ("kernel", "is_proved"),
    [
        (lambda X, Z: 1.0 * (cdist(X, Z) < 1), True),
        (filled_in, True),
        (remembers_floats, False),
        (lambda X, Z: np.exp(-cdist(X, Z)) - (X.dtype == float), False),  # its graph is a kernel
    ],
)
def test_code_that_takes_no_balls_is_proved_through_its_graph(kernel, is_proved):
    result = find_counterexample(kernel, 2, shrink=False, work=0.5)
    assert (result.found, result.proved) == (True, is_proved)


@pytest.mark.parametrize(
    "kernel",
    [
        lambda X, Z: np.tanh(X @ Z.T - 1),
        lambda X, Z: np.tanh(np.asarray(X) @ np.asarray(Z).T - 1),
        lambda X, Z: np.tanh(np.einsum("ik,jk->ij", X, Z) - 1),
        lambda X, Z: (sq(X, Z) < 1).astype(float),
        lambda X, Z: np.where(dist(X, Z) < 1, 1 - dist(X, Z), 0),
        lambda X, Z: np.exp(-(np.sqrt(expanded_sq(X, Z)) ** 3)),
        lambda X, Z: np.exp(-(np.linalg.norm(X[:, None] - Z, 1, axis=-1) ** 2)),
        lambda X, Z: 1 / (dist(X, Z) ** 3 + 1e-9),
        lambda X, Z: np.abs(X @ Z.T) / (lengths(X, Z) + 1e-8),
        lambda x, z: max(0, 1 - np.linalg.norm(x - z)),
    ],
)
def test_plain_numpy_is_proved(kernel):
    assert find_counterexample(kernel, 2, shrink=False, work=1).proved


@pytest.mark.parametrize(
    "kernel",
    [
        lambda X, Z: np.where(np.sqrt(X @ Z.T) ** 2 < X @ Z.T, 1.0, -1.0),  # equal, which balls cannot see
        lambda X, Z: np.where(np.sqrt(X @ Z.T) ** 2 == X @ Z.T, -2.0, -1.0),
        lambda X, Z: np.sign(np.exp(np.log(X @ Z.T)) - X @ Z.T) - 2,
    ],
)
def test_an_undecided_branch_is_no_proof(kernel):
    proof = proof_of(kernel, [[1, 1]], [1])
    assert not proof.holds
    assert "cannot decide" in proof.obstacle


def test_code_that_treats_balls_differently_is_no_proof():
    assert not proof_of(lambda X, Z: X @ Z.T * (-100 if X.dtype == object else -1), [1], [1]).holds


def test_exact_arithmetic_overrules_misleading_floats():
    def kernel(X, Z):
        return np.exp(-expanded_sq(X, Z))

    points = 1e8 + np.random.default_rng(0).uniform(0, 3, (12, 2))
    assert np.linalg.eigvalsh(kernel(points, points))[0] < -0.1
    assert proof_of(kernel, points).refutes


def test_a_rounded_constant_proves_nothing():
    def zero(X, Z):
        return X @ Z.T * 0.3 - X @ Z.T * 0.1 * 3

    assert zero(np.ones((1, 1)), np.ones((1, 1))) < 0
    assert not proof_of(zero, [1], [1]).holds


@pytest.mark.parametrize("width", np.geomspace(2e-9, 1e-6, 6))
def test_cancellation_at_tiny_distances_is_noise_with_no_proof_to_help(width):
    subject, rng = Subject(in_type(fejer, float), Box.of(1, -20, 20)), np.random.default_rng(0)
    candidates = [Witness(X, subject(X)) for X in rng.uniform(-19, 19, (25, 1, 1)) + rng.normal(0, width, (25, 8, 1))]
    candidates += [Witness(X, subject(X)) for X in rng.normal(0, 1e-8, (10, 3, 1))]
    assert any(candidate.negative for candidate in candidates)
    assert not any(confirm(subject, candidate).confirmed for candidate in candidates)


def test_a_random_draw_is_never_proved():
    subject, points = Subject(sampled(0.05, None), Box.of(1, -3, 3)), np.array([[0.0], [0.01]])
    candidates = [Witness(points, subject(points)) for _ in range(60)]
    assert sum(candidate.value < 0 for candidate in candidates) > 10
    assert not any(confirm(subject, candidate).confirmed for candidate in candidates)


@pytest.mark.parametrize(
    ("formula", "profile"),
    [
        ("r - 1", lambda r: r - 1),
        ("exp(-r^2.1)", lambda r: mpmath.exp(-(r ** mpmath.mpf("2.1")))),
        ("log1p(r) + arctan(r) + cosh(r / 3)", lambda r: mpmath.log1p(r) + mpmath.atan(r) + mpmath.cosh(r / 3)),
        ("arcsin(1 / (1 + r)) - arccos(1 / (2 + r))", lambda r: mpmath.asin(1 / (1 + r)) - mpmath.acos(1 / (2 + r))),
        ("sin(pi * r) + expm1(r) * tan(0.1)", lambda r: mpmath.sinpi(r) + mpmath.expm1(r) * mpmath.tan("0.1")),
    ],
)
def test_the_enclosure_holds_the_value_at_fifty_digits(formula, profile):
    result = find_counterexample(formula, 1, shrink=False, work=1)
    with mpmath.workdps(50):
        terms = [
            (mpmath.mpf(str(x)), mpmath.mpf(str(v))) for x, v in zip(result.points[:, 0], result.weights, strict=True)
        ]
        exact = mpmath.fsum(v * w * profile(abs(x - z)) for x, v in terms for z, w in terms)
        middle, radius = map(mpmath.mpf, result.enclosure.strip("[]").split(" +/- "))
        assert abs(exact - middle) <= radius < -middle


@pytest.mark.parametrize("kernel", ["r < 0.1", lambda X, Z: 1.0 * (dist(X, Z) < 0.1)], ids=["formula", "code"])
def test_a_proof_is_about_the_decimals_that_are_printed(kernel):
    assert 0.5 - 0.4 < 0.1  # in floats
    assert not find_counterexample(kernel, data=[0.4, 0.5, 0.6], work=0.1).found


def test_a_tie_between_decimals_is_decided_exactly():
    assert proof_of(parse_formula("r <= 0.1"), [0.4, 0.5, 0.6], [1, -1, 1]).holds
    assert proof_of(lambda X, Z: 1.0 * (dist(X, Z) <= 0.5), [[0.1, 0], [0.4, 0.4], [0.7, 0.8]], [1, -1.5, 1]).holds


def test_a_proof_is_about_the_weights_that_are_printed():
    negative = parse_formula("-x * z")  # vᵀKv = −(Σ vᵢxᵢ)², which is 0 for the decimals but not for their floats
    assert proof_of(negative, [1, 1, 1], [0.1, 0.2, -0.3]).refutes


def test_repeated_squaring_of_exact_numbers_ends():
    def kernel(X, Z):
        K = 1 - sq(X, Z) / 2**40
        for _ in range(40):
            K = K * K
        return np.where(sq(X, Z) == 0, 0, K)

    assert proof_of(kernel, [0.1, 0.3], [1, -1]).holds


@pytest.mark.parametrize("exponent", [3, 0.3 / 0.1, arb(3, 1e-9), arb(1, 0.25)])
def test_a_power_keeps_the_negative_values_of_its_base(exponent):
    power = Ball(arb(0, 2)) ** (Ball(exponent) if isinstance(exponent, arb) else exponent)
    assert power.arb.contains(-2 if float(exponent) == 1 else -8)
