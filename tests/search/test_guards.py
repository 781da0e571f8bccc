"""Guards are read in the code's formula. Every command judges it without them, and reports each with its cost."""

import json
import math

import numpy as np
import pytest

import mercer
from benchmarks.practice.guarded import GUARDED, cosine_by_where, rbf
from benchmarks.practice.paired import GUARDED_FAULTS, GUARDED_VALID
from benchmarks.zoo.model import dist, lengths, radial, sq
from mercer.api.proving import recheck_derivation
from mercer.formulas.parser import parse
from mercer.formulas.printing import as_text
from mercer.subject.domains import Box
from mercer.subject.guards import read_guards

AMPLE = 300
UNPROVED = ("deep_relu", "deep_relu_line", "deep_tangent", "dirichlet", "jitter_if_equal")
GRID = np.stack(np.meshgrid(*[np.arange(12) * 0.45] * 2), axis=-1).reshape(-1, 2)


def read(formula):
    return read_guards(parse(formula), Box.of(2, -3, 3))


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(
    ("formula", "bare", "cost"),
    [
        ("exp(-sqrt(max(r^2, 1e-6)))", "exp(-sqrt(r^2))", -math.expm1(-1e-3)),
        ("exp(-sqrt(r^2 + 1e-8))", "exp(-sqrt(r^2))", -math.expm1(-1e-4)),
        ("where(r < 1e-4, 3*exp(-1e-4), 3*exp(-r))", "3*exp(-r)", -3 * math.expm1(-1e-4)),
        ("exp(-min(r^2, 12))", "exp(-r^2)", math.exp(-12)),
        ("max(exp(-r^2), 1e-5)", "exp(-r^2)", 1e-5),
        ("where(r^2 < 17, exp(-r^2), 0)", "exp(-r^2)", math.exp(-17)),
        ("exp(min(dot(x, z), 30))", "exp(dot(x, z))", math.inf),
        ("exp(-r^2) + 0.3*(r < 1e-6)", "exp(-r^2) + 0.3*(r <= 0)", 0.3),
        ("dot(x, z)/max(norm(x)*norm(z), 1e-8)", "dot(x, z)/(norm(x)*norm(z))", 1),
        ("(dot(x, z) + 1e-8)/(norm(x) + norm(z) + 1e-8)", "dot(x, z)/(norm(x) + norm(z))", 1),
        ("arcsin(min(cos(x[0] - z[0]), 0.9999))", "arcsin(min(cos(x[0] - z[0]), 1))", math.acos(0.9999)),
        ("(1 + 1.732*r)*exp(-sqrt(3)*r)", "(1 + sqrt(3)*r)*exp(-sqrt(3)*r)", (1 - 1.732 / 3**0.5) / math.e),
    ],
)
def test_a_guard_is_taken_to_its_limit_and_its_cost_is_measured(formula, bare, cost):
    found = read(formula)
    [guard] = [*found.protecting, *found.roundings]
    assert as_text(found.without_any.bare) == bare
    # It is the largest change on a ladder of points, between two of which a Gaussian's tail falls by less than ten.
    assert cost / (10 if "where(r^2" in formula else 1.05) <= guard.cost <= cost * (1 + 1e-9)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *(("0.3333", "1/3"), ("0.667", "2/3"), ("0.66666666", "2/3"), ("11.67", "35/3"), ("2.236", "sqrt(5)")),
        *(("3.14", "pi"), ("3.1415", "pi"), ("6.2832", "2*pi"), ("0.3183", "1/pi"), ("0.7071", "sqrt(0.5)")),
        *((each, each) for each in ("0.3334", "0.3332", "0.33", "3.15", "2.001", "1.499", "0.9999", "0.125", "1.7322")),
    ],
)
def test_a_typed_constant_is_read_to_the_digits_that_it_has(typed, meant):
    assert as_text(read(f"exp(-r) + {typed}").without_any.bare) == f"exp(-r) + {meant}"


@pytest.mark.parametrize(("third", "verdict"), [(0.3333, "valid"), (0.3334, "invalid"), (0.33334, "invalid")])
def test_the_digits_decide(third, verdict):
    """The coefficient may be at most 1/3."""
    assert mercer.prove(radial(lambda r: (1 + r + third * r * r) * np.exp(-r)), 1, budget=AMPLE).verdict == verdict


@pytest.mark.parametrize(
    "profile",
    [
        lambda r: np.where(r < 0.7, 1 - 2.142857 * r + 1.457726 * r**3, 0),  # spherical, with the range worked in
        lambda r: (1 + 2.47436 * r) * np.exp(-np.sqrt(3) / 0.7 * r),
    ],
)
def test_a_refutation_must_hold_for_every_number_with_those_digits(profile):
    assert mercer.prove(radial(profile), 1, budget=1).verdict != "invalid"


def near(X, centre, radius):
    return np.linalg.norm(X - centre, axis=1) < radius


FAULTS = {
    "too loose an equality": lambda X, Z: rbf(X, Z) + 0.003 * (sq(X, Z) < 1e-4),
    "a lower value near 0": lambda X, Z: np.where(sq(X, Z) < 1e-4, 0.97, rbf(X, Z)),
    "a negative nugget": lambda X, Z: np.where(dist(X, Z) < 1e-8, 0.9999, rbf(X, Z)),
    "a tail cut off": lambda X, Z: rbf(X, Z) * (rbf(X, Z) > 1e-4),
    "a high floor": lambda X, Z: np.maximum(rbf(X, Z), 1e-3),
    "an early clip": lambda X, Z: np.exp(-np.minimum(sq(X, Z), 5)),
    "an early clip of small values": lambda X, Z: np.exp(-10 - np.minimum(sq(X, Z), 3)),
    "an early clip in a faint term": lambda X, Z: rbf(X, Z) + 1e-4 * np.exp(-np.minimum(sq(X, Z), 1)),
    "a wrong value at the origin": lambda X, Z: np.where(lengths(X, Z) < 1e-8, 1, cosine_by_where(X, Z)),
    "a zero diagonal": radial(lambda r: np.sin(r) / (r + 1e-8)),
    "a wrong limit": radial(lambda r: np.where(r < 1e-6, 0.99, np.sin(r) / np.maximum(r, 1e-6))),
    "too wide a limit": radial(lambda r: np.where(r < 0.3, 1, np.sin(r) / np.where(r < 0.3, 1, r))),
    "a narrow cone": lambda X, Z: rbf(X, Z) + np.minimum(dist(X, Z), 1e-3),
    "a tiny length scale": radial(lambda r: 1 / (r**3 + 1e-9)),
    "a dent at the origin": lambda X, Z: rbf(X, Z) - 0.5 * np.outer(near(X, 0, 1e-4), near(Z, 0, 1e-4)),
    "a tiny offset": lambda X, Z: 1 / (1 + sq(X, Z)) * (X @ Z.T) - 1e-5,
    "a fault fainter than the guard": lambda X, Z: np.exp(-np.maximum(sq(X, Z), 1e-4)) - 1e-5 * (sq(X, Z) == 0),
}


@pytest.mark.parametrize("name", FAULTS)
def test_what_is_not_negligible_is_no_guard(name):
    assert mercer.find_counterexample(FAULTS[name], 2, shrink=False, work=1).found
    assert mercer.prove(FAULTS[name], 2, -3, 3, budget=1).verdict == "invalid"


def test_a_dent_that_no_search_would_meet_is_not_proved_away():
    def kernel(X, Z):
        return rbf(X, Z) - 0.5 * np.outer(near(X, 1.2345, 1e-5), near(Z, 1.2345, 1e-5))

    assert mercer.prove(kernel, 2, budget=0.5).verdict != "valid"


@pytest.mark.parametrize("case", GUARDED_FAULTS, ids=lambda case: case.name)
def test_a_guard_never_excuses_a_violation_that_remains_without_it(case):
    assert mercer.find_counterexample(case.kernel, case.dim, case.low, case.high, shrink=False, work=1).found


@pytest.mark.parametrize("case", GUARDED_VALID, ids=lambda case: case.name)
def test_a_guard_is_not_accused(case):
    assert not mercer.find_counterexample(case.kernel, case.dim, case.low, case.high, work=0.03).faulty


@pytest.mark.parametrize("case", [case for case in GUARDED if case.name not in UNPROVED], ids=lambda case: case.name)
def test_guarded_code_is_proved_valid_apart_from_its_guard(case):
    answer = mercer.prove(case.kernel, case.dim, case.low, case.high, budget=AMPLE)
    assert (answer.verdict, bool(answer.guards)) == ("valid", True)


def floored(profile):
    return lambda X, Z: profile(np.sqrt(np.maximum(sq(X, Z), 1e-6)))


def test_all_four_commands_find_the_tent_behind_a_floor():
    tent = floored(lambda r: np.maximum(1 - r, 0))
    found = mercer.find_counterexample(tent, 2, work=1)
    exact = np.maximum(1 - dist(found.points, found.points), 0)
    assert found.weights @ exact @ found.weights < 0
    assert "remains without the code's guards: max(…, 1e-6)" in words(found)
    assert mercer.check_kernel(tent, dim=2, checks=["semidefinite"])["semidefinite"].status == "failed"
    assert "even without its guard, is not a kernel" in words(mercer.prove(tent, 2, budget=AMPLE))
    assert mercer.diagnose(tent, GRID).cause == "indefinite"


def test_all_four_commands_name_a_guard_and_its_cost():
    kernel = floored(lambda r: np.exp(-10 * r * r))
    results = [
        mercer.find_counterexample(kernel, 2, work=0.1),
        mercer.prove(kernel, 2, budget=AMPLE),
        mercer.diagnose(kernel, GRID / 20),
    ]
    for result in results:
        [guard] = result.as_dict()["guards"]
        assert guard == {
            "code": "max(…, 1e-6)",
            "place": "between nearly equal points",
            "cost": pytest.approx(-math.expm1(-1e-5)),
        }
    report = mercer.check_kernel(kernel, dim=2, checks=["semidefinite"])
    assert report.passed
    for result in [*results, report]:
        assert "max(…, 1e-6) acts between nearly equal points, and changes a value by up to about 1e-05" in words(
            result
        )


def test_a_diagnosis_looks_past_a_guard_that_costs_more_than_the_fault():
    def kernel(X, Z):
        return cosine_by_where(X, Z) + 1e-3 * np.tanh(X @ Z.T - 1)

    tiny = np.array([[1e-5, 0], [2e-5, 0], [0, 3e-5]])
    assert mercer.diagnose(cosine_by_where, np.vstack([tiny, 1 + GRID])).cause == "precision"
    assert mercer.diagnose(kernel, np.vstack([tiny, 1 + GRID])).cause == "indefinite"


def test_a_derivation_keeps_the_guards_and_the_formula_without_them(tmp_path):
    answer = mercer.prove(lambda X, Z: np.exp(np.minimum(X @ Z.T, 50)), budget=AMPLE)
    assert "apart from its guard, is a kernel in every dimension" in words(answer)
    assert answer.formula == "exp(sum(x*z))"
    answer.save(tmp_path / "proof.json")
    [saved] = json.loads((tmp_path / "proof.json").read_text("utf-8"))["guards"]
    assert (saved["code"], saved["cost"]) == ("min(…, 50)", None)
    replayed = recheck_derivation(tmp_path / "proof.json")
    assert (replayed.verdict, replayed.guards) == ("valid", answer.guards)
    assert "That was not checked" in words(replayed)


def test_a_range_is_of_the_formula_without_its_guard():
    found = mercer.valid_range(lambda X, Z, p: floored(lambda r: np.exp(-(r**p)))(X, Z), "p", (0.5, 3), 2, budget=AMPLE)
    assert (found.valid, found.invalid, len(found.guards)) == ([(0.5, 2)], [(2, 3)], 1)


def test_one_constant_may_serve_two_kinds_of_guard():
    found = read("exp(-sqrt(max(r^2, 1e-6))) + 0.1*(r < 1e-6) + dot(x, z)/(norm(x)*norm(z) + 1e-6)")
    assert as_text(found.without_any.bare) == "exp(-sqrt(r^2)) + 0.1*(r <= 0) + dot(x, z)/(norm(x)*norm(z))"


def padded_distance(X, Z):
    """As PyTorch's `pairwise_distance` has it."""
    return np.linalg.norm(X[:, None] - Z[None] + 1e-6, axis=-1)


def test_a_guard_that_breaks_the_symmetry_is_left_out_by_every_command():
    def laplace(X, Z):
        return np.exp(-padded_distance(X, Z))

    assert mercer.prove(laplace, dim=2, budget=AMPLE)
    assert not mercer.find_counterexample(laplace, dim=2, work=0.2).faulty
    report = mercer.check_kernel(laplace, dim=2)
    assert report.passed
    assert "A guard makes k(x, z) and k(z, x) differ" in str(report)


def test_such_a_guard_excuses_neither_a_slight_asymmetry_nor_an_invalid_formula():
    def lopsided(X, Z):
        return np.exp(-padded_distance(X, Z)) * (1 + 1e-6 * np.tanh(X[:, :1]))

    def tent(X, Z):
        return np.maximum(0, 1 - padded_distance(X, Z))

    assert mercer.find_counterexample(lopsided, dim=2, work=0.2).outcome == "asymmetric"
    assert [failure.kind for failure in mercer.check_kernel(lopsided, dim=2).failures] == ["asymmetric"]
    assert [failure.kind for failure in mercer.check_kernel(tent, dim=2).failures] == ["invalid"]


@pytest.mark.parametrize(("low", "verdict"), [(0, "valid"), (-1, "invalid")])
def test_a_clamp_on_a_padded_ratio_is_idle_only_where_the_numerator_keeps_its_sign(low, verdict):
    def tanimoto(X, Z):
        shared = X @ Z.T
        either = (X**2).sum(axis=1)[:, None] + (Z**2).sum(axis=1) - shared
        return np.maximum((shared + 1e-6) / (either + 1e-6), 0)

    assert mercer.prove(tanimoto, dim=3, low=low, high=1, budget=AMPLE).verdict == verdict
