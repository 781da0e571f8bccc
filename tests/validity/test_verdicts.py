"""The verdicts on known formulas, how far they reach, and what happens to bad or hostile input."""

import itertools
import time
from fractions import Fraction

import mpmath
import pytest

import mercer
from benchmarks.validity.engines import outcome
from benchmarks.validity.generated import generated, of_families
from benchmarks.validity.measure import load, options, range_result
from mercer.deciding import search_formula
from mercer.formulas.parser import parse
from mercer.validity.asking import scope_of
from mercer.validity.deriving import Deriver
from mercer.validity.methods import Methods
from mercer.validity.tactics.order import SLOW_TACTICS
from mercer.validity.trusted.question import Question

AMPLE = 300  # seconds: the effort is counted, so that no verdict here depends on the clock
ATLAS, TEXTBOOK = load("atlas"), load("textbook")


@pytest.mark.parametrize(
    ("truth", "case"),
    [(truth, case) for cases in (ATLAS, TEXTBOOK) for truth in ("valid", "invalid") for case in cases[truth]],
    ids=lambda value: value if isinstance(value, str) else f"{value['formula']} in {value['dim']}",
)
def test_a_known_formula_is_decided(truth, case):
    asked = options(case)
    question = Question(parse(case["formula"]), asked["kind"])
    scope = scope_of(asked["dim"], asked["low"], asked["high"], asked["sphere"])
    proof = Methods(question, scope, search_formula).run(with_points=False).proof
    assert (proof and proof.valid) == (truth == "valid")


@pytest.mark.parametrize(
    ("formula", "asked", "verdict"),
    [
        ("besselk(0, sqrt(1 + r^2))", {"dim": 3}, "valid"),
        ("exp(r^2)*erfc(r)", {"dim": 3}, "valid"),
        ("(1 - exp(-(x + z)))/(x + z)", {"low": 0.1, "high": 9}, "valid"),
        ("exp(-r^2) - exp(-norm(x)^2 - norm(z)^2)*(1 + 2*dot(x, z))", {"dim": 2}, "valid"),
        ("exp(-r^2) - exp(-norm(x)^2 - norm(z)^2)*(1 + 2.1*dot(x, z))", {"dim": 2}, "invalid"),
        ("(1 + abs(x[1] - z[1]))/((1 + abs(x[1] - z[1]))^2 + (x[0] - z[0])^2)", {"dim": 2}, "valid"),
        ("max(0, min(x, z))", {}, "valid"),
        ("floor(x) == floor(z)", {}, "valid"),
        ("exp(-abs(round(x) - round(z)))", {}, "valid"),
        ("exp(-floor(r))", {"dim": 1}, "invalid"),
        ("exp(-norm(x - z, 3))", {"dim": 2}, "valid"),
        ("exp(-norm(x - z, 2.001))", {"dim": 3}, "invalid"),
        ("max(0, 1 - r)^2", {"dim": 4, "low": -3, "high": 3}, "invalid"),
        ("max(0, 1 - r)^2", {"dim": 4, "low": 0, "high": [3, 1, 1, 1]}, "invalid"),
    ],
)
def test_a_harder_formula_is_decided(formula, asked, verdict):
    assert mercer.prove(formula, **asked, budget=AMPLE).verdict == verdict


@pytest.mark.parametrize("case", ATLAS["ranges"], ids=lambda case: case["formula"])
def test_a_known_range_is_sharp(case):
    assert range_result(case, budget=AMPLE) == "sharp"


@pytest.mark.parametrize("first", range(0, 240, 60))
def test_the_fuzzer_meets_no_false_verdict(first):
    results = [outcome(generated(seed)) for seed in range(first, first + 60)]
    assert results.count("valid") > 10


def test_the_fuzzer_meets_no_false_verdict_on_families():
    assert {"valid", "invalid", "for all"} <= {outcome(of_families(seed)) for seed in range(40)}


@pytest.mark.parametrize(
    ("formula", "asked", "verdict"),
    [
        ("1 - arctan(max(x,z)/100)", {"dim": 1, "low": 0, "high": 1000}, "invalid"),
        ("sum(where(x>0,1,-1)*where(z>0,1,-1)) != 0", {"dim": 6}, "invalid"),
        ("1/min(x,z) - 1/max(x,z)", {"dim": 1, "low": -0.01, "high": 5, "kind": "variogram"}, "invalid"),
        ("max(0,1-abs(x[0]-z[0]))^1.5", {"dim": 1}, "valid"),
        ("x^2*z^2 + (log(6)-log(2)-log(3))*(x+z)", {"dim": 1}, "valid"),
        ("where(x==z,1,(x-z)*besselk(1,x-z))", {"dim": 1}, "unknown"),
    ],
)
def test_a_formula_that_tempts_a_false_proof(formula, asked, verdict):
    assert mercer.prove(formula, **asked).verdict == verdict


@pytest.mark.parametrize(
    ("formula", "asked"),
    [
        ("x^2*z^2 + (sin(1)^2 + cos(1)^2 - 1)*(x+z)", {"dim": 1}),
        ("exp(arccos(dot(x,z))) + 1000*max(0,1-arccos(dot(x,z)))^2", {"dim": 2, "sphere": 1}),
    ],
)
def test_a_valid_formula_that_tempts_a_refutation(formula, asked):
    assert mercer.prove(formula, **asked, budget=2).verdict != "invalid"


def test_a_formula_may_become_valid_in_more_dimensions():
    """It is x·z + (d − 3) Σx Σz, whose lowest eigenvalue is 1 + d(d − 3)."""
    answer = mercer.prove("sum((x - sum(x))*(z - sum(z))) - sum(x)*sum(z)")
    assert answer.invalid_dims == [(1, 2)]
    assert answer.valid_dims[0][0] == 3


def test_a_range_does_not_hide_its_valid_or_its_invalid_values():
    found = mercer.valid_range("a - tanh(max(x,z))", "a", (0.2, 2), dim=1, low=0)
    assert found.valid == [(1, 2)]
    found = mercer.valid_range("(x*z)^2 + a*(x+z)", "a", (-0.1, 1), dim=1)
    assert (found.valid, found.invalid) == ([(0, 0)], [(-0.1, 0), (0, 1)])


def test_the_budget_ignores_time_that_the_machine_spends_elsewhere(monkeypatch):
    hours = itertools.count(0, 3600)
    for clock in ("perf_counter", "monotonic"):
        monkeypatch.setattr(time, clock, lambda: next(hours))
    assert mercer.prove("max(0, 1 - r)^4 * (1 + 4*r)", dim=3).verdict == "valid"


def test_ends_are_exact_and_isolated_values_stand_alone():
    found = mercer.valid_range("(1 + dot(x, z))^a", "a", (0, 3), dim=2, low=0, high=3, budget=AMPLE)
    assert (found.valid, found.invalid, found.unknown) == ([(k, k) for k in range(4)], [(0, 1), (1, 2), (2, 3)], [])
    found = mercer.valid_range("(1 + t*r)*exp(-r/s)", "t", (-2, 2), dim=3, parameters={"s": 1}, budget=AMPLE)
    assert [(each.ends, each.closed) for each in found.stretches if each.verdict == "valid"] == [
        ((Fraction(-1, 3), 1), (True, True))
    ]


@pytest.mark.parametrize(
    ("formula", "verdict", "valid", "invalid"),
    [
        ("exp(-r^2)", "valid", [(1, None)], []),
        ("max(1 - r, 0)^3", "invalid", [(1, 5)], [(6, None)]),
        ("sinc(r) * (1 + dot(x, z))", "invalid", [(1, 3)], [(4, None)]),
        ("tanh(dot(x, z))", "invalid", [], [(1, None)]),
        ("exp(-r) * cos(x[1] - z[1])", "valid", [(2, None)], []),
        ("cos(x - z)", "valid", [(1, 1)], []),
        ("cos(x - z)^2 + sin(x - z)^2 + x - x", "valid", [(1, 1)], []),
    ],
)
def test_without_a_dimension(formula, verdict, valid, invalid):
    answer = mercer.prove(formula, budget=AMPLE)
    assert (answer.verdict, answer.valid_dims, answer.invalid_dims, answer.unknown_dims) == (
        verdict,
        valid,
        invalid,
        [],
    )


def test_a_proof_says_how_far_it_reaches():
    assert "up to dimension 5" in str(mercer.prove("max(1 - r, 0)^3", dim=2, budget=AMPLE))
    assert "up to dimension 3" in str(mercer.prove("1/(1 - dot(x, z))", dim=1, low=-0.5, high=0.5, budget=AMPLE))


def test_three_points_refute_an_exponent_just_above_two():
    found = mercer.prove("exp(-r^2.0000001)", dim=1, budget=AMPLE).counterexample
    with mpmath.workdps(50):
        pairs = list(zip(map(mpmath.mpf, found.points[:, 0]), found.weights.tolist(), strict=True))
        value = sum(u * v * mpmath.exp(-(abs(x - z) ** mpmath.mpf("2.0000001"))) for x, u in pairs for z, v in pairs)
    assert len(pairs) == 3
    assert value < 0


def test_a_profile_that_cannot_be_integrated_is_no_error():
    question = Question(parse("hyp2f1(1.95, 1, 0.7, -r^2)"))
    assert Deriver(question).refutation(scope_of(2, None, None, None), SLOW_TACTICS) is None


def test_a_spectrum_says_nothing_of_a_box():
    assert mercer.prove("exp(-r) - 0.1", dim=1, budget=AMPLE).verdict == "invalid"
    assert mercer.prove("exp(-r) - 0.1", dim=1, low=0, high=1, budget=1).verdict != "invalid"


@pytest.mark.parametrize(
    "formula", ["1/r", "sin(r)/r", "1/(r - 1)^2*(r - 1)^2", "sqrt(dot(x, z))^2", "x*z/(x - 1)/(z - 1)"]
)
def test_what_is_not_defined_is_not_valid(formula):
    assert not mercer.prove(formula, dim=1, budget=0.5)


def test_a_formula_that_lacks_only_its_limit_is_told_so():
    answer = mercer.prove("sin(r)/r", dim=3, budget=AMPLE)
    assert answer.verdict == "unknown"
    assert answer.suggestion == "where(r > 0, sin(r)/r, 1)"


def test_only_the_origin_is_left_out():
    answer = mercer.prove("dot(x, z)/(norm(x)*norm(z))", dim=3, budget=AMPLE)
    assert "except at the origin, where it is not defined" in str(answer)
    assert mercer.prove("where(x*z == 0, -1, x*z/abs(x*z))", dim=1, budget=AMPLE).verdict == "invalid"


@pytest.mark.parametrize(
    "formula",
    [
        "9^9^9^9 * exp(-r) - r",
        "(1 + x + z + sin(x*z))^100000 - 1e299^1e299",
        "gamma(1e200) * besselk(1e9, r + 1) - besselj(1e7, 1e7*r)",
        "exp(" * 90 + "-r" + ")" * 90 + " - 2",
        "+".join(f"sin({k}*r)^{k}" for k in range(1, 60)),
    ],
    ids=range(5),
)
def test_a_hostile_formula_ends_without_a_false_proof(formula):
    assert mercer.prove(formula, dim=1, budget=0.5).verdict != "valid"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dim": 0}, "dim must be"),
        ({"low": 1, "high": 1}, "low must be below high"),
        ({"low": [0, 0], "high": [1, 1, 1]}, "one for each"),
        ({"low": 0, "sphere": 1}, "one domain"),
        ({"sphere": -1}, "positive radius"),
        ({"low": "0"}, "finite real numbers"),
        ({"kind": "metric"}, "kind must be"),
        ({"budget": 0}, "budget must be"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(mercer.InputError, match=words):
        mercer.prove("exp(-r)", **options)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(("b", (0, 1), 1), "unknown name 'a'"), (("a", (1, 0), 1), "the lower first"), (("a", (0, 1)), "give dim")],
)
def test_bad_ranges_are_named(arguments, words):
    with pytest.raises(mercer.InputError, match=words):
        mercer.valid_range("exp(-r^a)", *arguments)
