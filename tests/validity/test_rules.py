"""Each rule is a property: what it accepts is true. And each of its side conditions is needed."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mercer.formulas.parser import parse
from mercer.validity.asking import scope_of
from mercer.validity.trusted import checker, claims, rules
from mercer.validity.trusted.algebra.intervals import NONNEGATIVE
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import variable
from mercer.validity.trusted.reading import read
from tests.validity.oracles import is_seen_false
from tests.validity.rule_cases import CASES, FORGERIES


def scope_for(case):
    domain = case.domain
    scope = scope_of(domain.get("dim", 1), domain.get("low"), domain.get("high"), domain.get("sphere"))
    return replace(scope, by_axis=domain.get("by_axis", scope.most == 1), omitted=domain.get("omitted", ""))


def statements(case, p):
    filled = case.claims.replace("P", f"({p})")
    return [re.fullmatch(r" ?(.+?): (.+?)(?: @ \(?([\d.]+)\)?)?", each).groups() for each in filled.split(";")]


def apply_rule(case, p):
    def expression(text, span=NONNEGATIVE):
        return read(parse(text, "t"), scope_for(case), {"t": variable(span)}, each=True).expr

    conclusion, *premises = (
        claims.claim(kind, expression(text, claims.VARIABLE_RANGES.get(kind, NONNEGATIVE)), limit and expression(limit))
        for kind, text, limit in statements(case, p)
    )
    data = {name: expression(text.replace("P", f"({p})")) for name, text in case.given.items()}
    claims.applied(claims.RULES[case.rule], conclusion, premises, data)


def seems_true(case, kind, text, limit):
    scope = scope_for(case)
    if case.rule == "coordinates" and "prod" not in text:
        scope = scope.in_dimension(1)
    return is_seen_false(kind.removeprefix("no "), text, limit, scope) == kind.startswith("no ")


def named(case):
    return f"{case.rule}: {case.condition}"


@pytest.mark.parametrize("case", [case for case in CASES if case.right], ids=named)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(data=st.data())
def test_what_a_rule_accepts_is_true(case, data):
    low, high = case.right
    p = low if low == high else data.draw(st.integers(round(100 * low), round(100 * high))) / 100
    apply_rule(case, p)
    assert seems_true(case, *statements(case, p)[0])


@pytest.mark.parametrize("case", [case for case in CASES if case.condition], ids=named)
def test_without_a_side_condition_something_false_would_be_proved(case, monkeypatch):
    conclusion, *premises = statements(case, case.wrong)
    assert all(seems_true(case, *premise) for premise in premises)
    assert not seems_true(case, *conclusion)
    with pytest.raises(Stuck, match=re.escape(case.condition)):
        apply_rule(case, case.wrong)

    def all_but_that(holds, condition):
        if condition != case.condition:
            claims.require(holds, condition)

    for module in checker.RULE_MODULES:
        monkeypatch.setattr(module, "require", all_but_that, raising=False)
    apply_rule(case, case.wrong)


@pytest.mark.parametrize("case", FORGERIES, ids=lambda case: case.claims)
def test_a_forged_step_is_refused(case):
    conclusion, *premises = statements(case, 0)
    assert all(seems_true(case, *premise) for premise in premises)
    assert not seems_true(case, *conclusion)
    with pytest.raises(Stuck):
        apply_rule(case, 0)


@pytest.mark.parametrize("radius", ["0", "-1", "x^2", "t"])
def test_a_radius_must_be_a_positive_constant(radius):
    t = variable(NONNEGATIVE)
    limit = read(parse(radius, "t"), scope_of(1, None, None, None), {"t": t}, each=True).expr
    with pytest.raises(Stuck, match="radius"):
        claims.claim("series", t, limit)


def in_the_rules(kind):
    for path in Path(rules.__file__).parent.rglob("*.py"):
        yield from (node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, kind))


def calls_of(name):
    return [call for call in in_the_rules(ast.Call) if getattr(call.func, "id", "") == name]


def test_every_rule_and_every_condition_has_a_case():
    assert {call.args[1].value for call in calls_of("require")} == {case.condition for case in CASES} - {""}
    assert set(claims.RULES) == {case.rule for case in CASES if case.right}


def test_no_rule_refuses_a_step_by_itself():
    """It would escape the test that drops each condition."""
    assert [ast.unparse(node) for node in in_the_rules((ast.Raise, ast.Assert))] == []


def test_no_condition_passes_for_a_shape():
    questions = {
        "above",
        "at_least",
        "bounds",
        "evident",
        "is_analytic",
        "limit",
        "nonnegative",
        "nonzero",
        "positive",
        "sign",
    }
    asked = {node.id for call in calls_of("expect") for node in ast.walk(call) if isinstance(node, ast.Name)}
    assert asked
    assert not asked & questions
