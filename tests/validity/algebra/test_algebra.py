"""The algebra that every proof trusts, against mpmath. Each property also catches a wrong implementation."""

import os
import random
from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, given, note, settings
from hypothesis import strategies as st

from mercer.formulas.function_table import FUNCTIONS, Facts
from mercer.validity.trusted import reading, taylor
from mercer.validity.trusted.algebra import (
    applying,
    bounds,
    constants,
    derivatives,
    rewriting,
    series,
    signs,
    substitution,
    terms,
)
from mercer.validity.trusted.algebra.intervals import POSITIVE, REALS, Interval, between, point
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.question import Scope
from tests.validity.algebra import properties, reference
from tests.validity.algebra.formulas import (
    Case,
    of_parameter,
    of_points,
    of_t,
    of_t_and_two_parameters,
    of_two_parameters,
)

_EXAMPLES = int(os.environ.get("MERCER_ALGEBRA_EXAMPLES", "80"))  # raise it to hunt for faults
LINE = Scope(1, 1, by_axis=True)
PROPERTIES = [
    (properties.normal_form_keeps_values, of_points),
    (properties.reading_keeps_conditions, of_points),
    (properties.rewrites_keep_values, of_points),
    (properties.rewrites_keep_values, of_t),
    (properties.cases_keep_values, of_points),
    (properties.bounds_enclose, of_points),
    (properties.evident_signs_are_right, of_points),
    (properties.signs_on_a_span_are_right, of_t),
    (properties.signs_of_constants_are_right, of_parameter),
    (properties.signs_of_constants_are_right, of_two_parameters),
    (properties.bounds_enclose, of_t_and_two_parameters),
    (properties.signs_on_a_span_are_right, of_t_and_two_parameters),
    (properties.series_in_a_parameter_are_right, of_parameter),
    (properties.derivatives_are_right, of_t),
    (properties.series_are_right, of_t),
    (properties.limits_are_right, of_t),
]


def comparisons(holds, case, rng):
    """How many were made. The algebra may always give up."""
    try:
        return len(list(holds(case, rng)))
    except Stuck:
        return 0


@pytest.mark.parametrize(("holds", "cases"), PROPERTIES, ids=lambda each: each.__name__)
def test_on_random_formulas(holds, cases):
    counts = []

    @settings(max_examples=_EXAMPLES, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow])
    @given(st.randoms(use_true_random=True))
    def run(rng):
        case = cases(rng)
        note(case)
        counts.append(comparisons(holds, case, rng))

    run()
    assert sum(counts) >= _EXAMPLES / 10, "nearly every case was skipped"


def test_the_formulas_use_every_function():
    rng = random.Random(0)
    used = {node.op for _ in range(1000) for node in of_points(rng).tree.walk()}
    assert set(FUNCTIONS) <= used
    assert set(FUNCTIONS) == reference.KNOWN


def changed(module, name, change):
    """A fault: `change` gets the right function, and then its arguments."""
    right = getattr(module, name)
    return lambda patch: patch.setattr(module, name, lambda *args: change(right, *args))


def entry(table, key, value):
    return lambda patch: patch.setitem(table, key, value)


def constant(module, name, value):
    return lambda patch: patch.setattr(module, name, value)


def from_the_other_infinity(limit, function, end, side):
    return limit(
        substitution.at(function, applying.negate(terms.variable(REALS))) if end is None else function, end, side
    )


FAULTS = {
    "arccos undoes cos": (
        properties.normal_form_keeps_values,
        Case("arccos(cos(t))"),
        entry(applying._OF_INVERSE, ("arccos", "cos"), "t"),
    ),
    "besselk takes any argument": (
        properties.reading_keeps_conditions,
        Case("where(x == z, 1, (x - z)*besselk(1, x - z))", LINE),
        entry(FUNCTIONS, "besselk", replace(FUNCTIONS["besselk"], facts=Facts())),
    ),
    "two tests share a symbol": (
        properties.reading_keeps_conditions,
        Case("where(x > 0, sqrt(where(z > 0, x - z, 1)), 0)", LINE),
        changed(reading, "assuming", lambda right, test, sign, name: right(test, sign, "test")),
    ),
    "a parameter leaves its exponent": (
        properties.reading_keeps_conditions,
        Case("where(a > 0, 1/abs(x)^(a + 2), 0)", LINE),
        changed(
            substitution,
            "rebuilt",
            lambda right, expr, f: applying.raised(*map(f, expr.args)) if expr.op == "power" else right(expr, f),
        ),
    ),
    "tanh has half its rate": (
        properties.rewrites_keep_values,
        Case("tanh(t)"),
        entry(rewriting._ELEMENTARY, "tanh", "(1 - exp(-t))/(1 + exp(-t))"),
    ),
    "a square has one root": (
        properties.cases_keep_values,
        Case("x + abs(x^2 - 1)", LINE),
        constant(substitution, "absolute", lambda base: base),
    ),
    "nonzero terms never cancel": (
        properties.bounds_enclose,
        Case("sum(where(x > 0, 1, -1))", Scope(2, 2)),
        changed(
            bounds,
            "_over_coordinates",
            lambda right, expr, each, space: replace(right(expr, each, space), skips_zero=True),
        ),
    ),
    "a zeroth power rises": (
        properties.bounds_enclose,
        Case("t^floor(0.5)", t=between(Fraction(0), Fraction(1, 2))),
        changed(Interval, "power", lambda right, base, exponent: base.rising(lambda end: point(Fraction(end > 0)))),
    ),
    "the ends of a domain are passed over": (
        properties.evident_signs_are_right,
        Case("exp(x) - 1 - x", replace(LINE, low=(Fraction(0),))),
        changed(Interval, "holds", lambda right, interval, value: False),
    ),
    "a slope starts from the other infinity": (
        properties.signs_on_a_span_are_right,
        Case("1 - arctan(t/100)"),
        changed(signs, "limit", from_the_other_infinity),
    ),
    "samples settle a sign": (
        properties.signs_of_constants_are_right,
        Case("0.5 + cos(12*pi*a)"),
        constant(constants, "_positive_on_pieces", lambda *args: True),
    ),
    "two parameters are taken for one": (
        properties.signs_of_constants_are_right,
        Case("1 + a - b", a=between(Fraction(0), Fraction(1))),
        changed(constants, "parameters_in", lambda right, expr: right(expr)[:1]),
    ),
    "a series keeps one branch throughout": (
        properties.series_in_a_parameter_are_right,
        Case("abs(sin(100*a))"),
        constant(taylor, "_sign", lambda series: 1),
    ),
    "a Matérn profile of any order is smooth at 0": (
        properties.series_are_right,
        Case("matern(a, t)", a=POSITIVE),
        changed(series, "apply", lambda right, op, *args: terms.TWO if op == "min" else right(op, *args)),
    ),
    "a hypergeometric function is smooth at 1": (
        properties.series_are_right,
        Case("hyp2f1(0.3, 0.6, 1.1, t)", t=between(Fraction(0), Fraction(1))),
        changed(series, "apply", lambda right, op, *args: terms.TWO if op == "min" else right(op, *args)),
    ),
    "a Matérn profile has another slope": (
        properties.derivatives_are_right,
        Case("matern(2, t)"),
        constant(derivatives, "_MATERN_ABOVE_ONE", "-t/(2*nu) * matern(nu - 1, t)"),
    ),
    "a remainder is claimed one order smaller": (
        properties.series_are_right,
        Case("exp(sqrt(t))"),
        changed(series, "expansion", lambda right, *args: replace(right(*args), error=terms.TWO)),
    ),
    "a limit is taken from the other infinity": (
        properties.limits_are_right,
        Case("arctan(t)"),
        changed(series, "limit", from_the_other_infinity),
    ),
}


@pytest.mark.parametrize(("holds", "case", "fault"), FAULTS.values(), ids=FAULTS)
def test_a_wrong_implementation_is_caught(holds, case, fault, monkeypatch):
    def run():
        monkeypatch.setattr(terms, "_known", {})  # so that no result passes between the two runs, or outlasts them
        for seed in range(8):
            comparisons(holds, case, random.Random(seed))

    run()
    fault(monkeypatch)
    with pytest.raises(AssertionError):
        run()


@pytest.mark.parametrize("text", ["sqrt(abs(t))", "(t*(t - 1))^1.5", "sqrt(t^3*sinh(t))"])
def test_a_root_on_the_negative_half_line(text):
    assert comparisons(properties.normal_form_keeps_values, Case(text, t=-POSITIVE), random.Random(0))


def test_logarithms_of_numbers_cancel():
    assert rewriting.equal(applying.written("log(6/35)"), applying.written("log(2) + log(3/5) - log(7)")).shown
