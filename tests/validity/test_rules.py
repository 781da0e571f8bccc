"""Each rule is a property: what it accepts is true. And each of its side conditions is needed."""

import ast
import inspect
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mercer.formulas.parser import parse
from mercer.validity import checker, claims
from mercer.validity.algebra.intervals import NONNEGATIVE
from mercer.validity.algebra.limits import Stuck
from mercer.validity.algebra.terms import variable
from mercer.validity.asking import scope_of
from mercer.validity.reading import read
from tests.validity.oracles import is_seen_false
from tests.validity.rule_cases import CASES


def scope_for(case):
    domain = case.domain
    scope = scope_of(domain.get("dim", 1), domain.get("low"), domain.get("high"), domain.get("sphere"))
    return replace(scope, by_axis=domain.get("by_axis", scope.most == 1))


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


def test_every_rule_and_every_condition_has_a_case():
    trees = (ast.parse(inspect.getsource(module)) for module in checker.RULE_MODULES)
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    conditions = {call.args[1].value for call in calls if getattr(call.func, "id", "") == "require"}
    assert conditions == {case.condition for case in CASES} - {""}
    assert set(claims.RULES) == {case.rule for case in CASES if case.right}
