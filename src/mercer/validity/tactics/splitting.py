"""Split a sum or a product into parts that can be proved, for every kind of claim."""

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from itertools import chain, combinations, islice

from mercer.validity.tactics.moves import Move, Proves, Tactic, by, costly
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, divide, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.rewriting import collected, constant_part, distributed
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import replaced
from mercer.validity.trusted.algebra.terms import EACH, MINUS_ONE, ONE, PARAMETER, Expr, number, parameters_in
from mercer.validity.trusted.claims import Claim, Rule
from mercer.validity.trusted.forms.features import may_separate, multiplicands, summands
from mercer.validity.trusted.rules import closure

_MOST_GROUPINGS = 14
_MOST_GROWTH = 20  # times its length, that a rewritten expression may have


def plain(goal: Claim, proves: Proves) -> Iterator[Move]:
    """A constant, a multiple or a whole power."""
    expr = goal.expr
    if expr.constant and goal.kind != "variogram":
        yield by(closure.constant)
    scale, rest = constant_part(expr)
    if expr.op != "add" and not expr.constant and scale not in (ONE, MINUS_ONE):
        flip = MINUS_ONE if bounds(scale).high <= 0 else ONE
        yield by(closure.multiple, goal.about(multiply(flip, rest)), factor=multiply(flip, scale))
    count = number(math.gcd(*(factor.as_power[1].whole or 1 for factor in expr.factors)))
    if count != ONE and goal.kind != "variogram":
        base = multiply(
            *(power(each, divide(exponent, count)) for each, exponent in (f.as_power for f in expr.factors))
        )
        yield from (by(closure.whole_power, goal.about(each), count=count) for each in (base, negate(base)))


def each_part(goal: Claim, proves: Proves) -> Iterator[Move]:
    rule, parts = _parts(goal, proves)
    if len(parts) > 1:
        yield by(rule, *map(goal.about, parts))


def by_parameters(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Parts that share a parameter, as a Matérn kernel's two factors share its length, are likely to be one kernel."""
    if not goal.expr.uses & PARAMETER:
        return
    rule, parts = _parts(goal, proves, finely=True)
    groups: list[list[Expr]] = []
    for part in parts:
        own = set(parameters_in(part))
        linked = [group for group in groups if any(own & set(parameters_in(each)) for each in group)]
        groups = [*(group for group in groups if group not in linked), [*chain(*linked), part]]
    if 1 < len(groups) < len(parts):
        yield by(rule, *(goal.about((add if rule is closure.total else multiply)(*group)) for group in groups))


def grouped_parts(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Parts that fail alone may succeed together, or with the help of a few others."""
    rule, parts = _parts(goal, proves, finely=True)
    join = add if rule is closure.total else multiply
    if len(parts) < 2:
        return
    for family in (_family, _axes):
        groups: dict[Hashable, list[Expr]] = {}
        for part in parts:
            groups.setdefault(family(part), []).append(part)
        if len(groups) > 1:
            yield by(rule, *(goal.about(join(*group)) for group in groups.values()))
    good = [part for part in parts if proves(goal.about(part))]
    bad = [part for part in parts if part not in good]
    if not bad:
        return
    fewest = 1 if len(bad) == 1 else 0  # one bad part has just failed alone
    helpers = (chosen for size in range(fewest, len(good)) for chosen in combinations(good, size))
    for chosen in islice(helpers, _MOST_GROUPINGS):
        others = [part for part in good if part not in chosen]
        yield costly(by(rule, goal.about(join(*bad, *chosen)), *map(goal.about, others)), 3)


def _parts(goal: Claim, proves: Proves, *, finely: bool = False) -> tuple[Rule, list[Expr]]:
    expr = goal.expr
    if expr.op == "add" or goal.kind == "variogram":
        return closure.total, summands(expr)
    scale, rest = constant_part(expr)
    parts = multiplicands(rest) if finely else list(rest.factors)
    for at, part in enumerate(parts):  # the normal form may have taken a sign out of a sum
        base, count = part.as_power
        if base.op == "add" and (count.whole or 0) % 2 and scale == MINUS_ONE and proves(goal.about(negate(part))):
            parts[at] = negate(part)
            scale = ONE
    return closure.product, parts if scale == ONE else []


def _family(part: Expr) -> Hashable:
    """Its innermost quantities that involve both points."""
    if may_separate(part):
        return None
    inner = (each for each in part.walk() if each.two_point and not each.uses & EACH)
    return frozenset(_axes(each) if each.op == "add" else each for each in inner if _is_innermost(each))


def _is_innermost(expr: Expr) -> bool:
    return not any(arg.two_point and not arg.uses & EACH for arg in expr.args)


def _axes(part: Expr) -> Hashable:
    return frozenset(each.value.axis for each in part.walk() if each.op == "symbol" and not each.constant)


def rewritten(*forms: Callable[[Expr], Expr]) -> Tactic:
    def tactic(goal: Claim, proves: Proves) -> Iterator[Move]:
        for form in forms:
            if (other := form(goal.expr)) != goal.expr and len(other.key) < _MOST_GROWTH * len(goal.expr.key):
                yield costly(by(closure.rewriting, goal.about(other)), 4)

    return tactic


def from_the_ends(goal: Claim, proves: Proves) -> Iterator[Move]:
    """With a parameter: a mean of its values at the ends, or the value at one end times an exponential."""
    for parameter in parameters_in(goal.expr):
        if bounds(parameter).finite:
            with suppress(Stuck):
                yield from _between_ends(goal, parameter)


def _between_ends(goal: Claim, parameter: Expr) -> Iterator[Move]:
    expr = goal.expr
    low, high = number(bounds(parameter).low), number(bounds(parameter).high)
    first, last = (replaced(expr, parameter, end) for end in (low, high))
    if goal.kind != "variogram":
        for end in (first, last):
            if end.terms and (ratio := divide(expr, end)).op == "exp" and end != ONE:
                yield by(closure.product, goal.about(end), goal.about(ratio))
    linear = (scale for term, scale in collected(distributed(expr)).items() if not term.uses & PARAMETER)
    for scale in dict.fromkeys([parameter, *islice((each for each in linear if each.uses & PARAMETER), 1)]):
        start, end = (replaced(scale, parameter, each) for each in (low, high))
        yield by(
            closure.mean,
            goal.about(first),
            goal.about(last),
            weight=divide(subtract(scale, start), subtract(end, start)),
        )
