"""A function of t > 0 as analytic pieces between knots."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from mercer.validity.trusted.algebra.applying import if_positive
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import negate, subtract
from mercer.validity.trusted.algebra.constants import by_size, compare, sign
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.intervals import POSITIVE, Truth, every
from mercer.validity.trusted.algebra.rewriting import branch_of, collected, distributed, equal, factored, test_of
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.signs import Span, is_analytic, positive
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import at, on, replaced, solutions
from mercer.validity.trusted.algebra.terms import ONE, PIECEWISE, ZERO, Expr, T, remembered, variable

_MOST_PIECES = 12


@dataclass(frozen=True)
class Pieces:
    knots: tuple[Expr, ...]
    formulas: tuple[Expr, ...]  # one more than the knots

    @property
    def spans(self) -> list[Span]:
        return [Span(*ends) for ends in pairwise([ZERO, *self.knots, None])]

    @property
    def compact(self) -> bool:
        return bool(self.knots) and self.formulas[-1] == ZERO

    def derivative(self) -> "Pieces":
        return Pieces(self.knots, tuple(map(derivative, self.formulas)))

    def sides(self) -> Iterator[tuple[Expr, Expr]]:
        """The limits from below and from above, at each knot."""
        for knot, (before, after) in zip(self.knots, pairwise(self.formulas), strict=True):
            yield limit(before, knot, -1), limit(after, knot)

    @property
    def continuous(self) -> Truth:
        return every(equal(*sides) for sides in self.sides())

    def joined(self) -> Expr:
        """As one expression, which may differ at the knots themselves."""
        t = variable(POSITIVE)
        whole = on(self.formulas[-1], POSITIVE)
        for knot, formula in zip(self.knots[::-1], self.formulas[-2::-1], strict=True):
            whole = if_positive(subtract(knot, t), lambda: on(formula, POSITIVE), lambda: whole)  # noqa: B023
        return whole


def as_line(function: Expr) -> tuple[Expr, Expr] | None:
    """a and b, if it is a + bt. A constant derivative would not do, since arctan(tan(t)) has one."""
    terms = collected(distributed(function))
    t = variable(POSITIVE)
    return (terms.get(ONE, ZERO), terms.get(t, ZERO)) if set(terms) <= {ONE, t} else None


@remembered
def pieces_of(function: Expr, end: Expr | None = None) -> Pieces:
    """Up to `end`, which is no knot. `Stuck` unless every knot is found exactly, and every piece is analytic."""
    found: list[tuple[Span, Expr]] = []
    for span, formula in _split(function, Span(ZERO, end)):
        if found and found[-1][1] == formula:
            wider = Span(found[-1][0].low, span.high)
            knot = span.low or ZERO
            if is_analytic(formula, wider).shown and equal(at(function, knot), at(formula, knot)).shown:
                found[-1] = wider, on(formula, wider.interval)
                continue
        if not is_analytic(formula, span).shown or len(found) > _MOST_PIECES:
            raise Stuck("it is not made of a few smooth pieces")
        found.append((span, formula))
    return Pieces(tuple(span.low or ZERO for span, _ in found[1:]), tuple(formula for _, formula in found))


def _split(function: Expr, span: Span) -> Iterator[tuple[Span, Expr]]:
    choice = next((part for part in function.walk() if part.op in PIECEWISE and part.uses & T), None)
    if choice is None:
        yield span, on(function, span.interval)
        return
    test = test_of(choice)
    if not is_analytic(test, span).shown:
        raise Stuck("it is not made of a few smooth pieces")
    knots: list[Expr] = []
    for zero in sorted(_zeros(test, span), key=by_size):
        if not knots or compare(zero, knots[-1]):  # one number may be written in two ways
            knots.append(zero)
    for part in (Span(*ends) for ends in pairwise([span.low, *knots, span.high])):
        side = sign(at(test, part.inside(Fraction(1, 2))))
        yield from _split(replaced(function, choice, branch_of(choice, side)), part)


def _zeros(test: Expr, span: Span) -> set[Expr]:
    zeros = set()
    for base, exponent in (factor.as_power for factor in factored(test).factors):
        if not base.uses & T or bounds(base).nonzero.shown or bounds(exponent).negative.shown:
            continue
        if positive(base, span).shown or positive(negate(base), span).shown:
            continue
        *_, (part, root) = solutions(base, ZERO)
        if part.op != "symbol" or root.uses & T:
            raise Stuck("the points at which it changes its formula could not be found")
        if sign(subtract(root, span.low or ZERO)) > 0 and (span.high is None or sign(subtract(span.high, root)) > 0):
            zeros.add(root)
    return zeros
