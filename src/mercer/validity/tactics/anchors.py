"""Tactics for a kernel that is pinned at a point, or added to its mirror image."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice, product
from math import inf

from mercer.validity.tactics.moves import Move, Proves, by, costly
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, coefficient, divide, negate, subtract
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.limits import Stuck
from mercer.validity.trusted.algebra.rewriting import together
from mercer.validity.trusted.algebra.substitution import replaced
from mercer.validity.trusted.algebra.terms import (
    EACH,
    POINTS,
    ZERO,
    Expr,
    X,
    number,
)
from mercer.validity.trusted.claims import Claim, claim
from mercer.validity.trusted.forms.distances import coordinates
from mercer.validity.trusted.forms.features import depending_on, multiplicands, summands
from mercer.validity.trusted.rules import closure, symmetry, variograms

_MOST_ANCHORS = 12
_MOST_SWAPS = 10


def _anchors(expr: Expr) -> Iterator[dict[str, Expr]]:
    """The origin, the ends of the domain, and points made of the numbers that are subtracted from x."""
    points = [each for each in coordinates(expr) if each.uses & X]
    ends = [number(end) for each in points[:1] for end in (bounds(each).low, bounds(each).high) if abs(end) < inf]
    yield from ({"a": value} for value in dict.fromkeys([ZERO, *ends]))
    options = []
    for point in points:
        sums = (
            part
            for part in expr.walk()
            if part.op == "add" and part.uses == point.uses and coordinates(part) == [point]
        )
        lines = (part for part in sums if all(term.constant or coefficient(term)[1] == point for term in part.terms))
        roots = (divide(replaced(line, point, ZERO), negate(derivative(line, X))) for line in lines)
        options.append(list(dict.fromkeys([*roots, ZERO])))
    names = ["a" if point.value.axis is None else f"a{point.value.axis}" for point in points]
    yield from (dict(zip(names, values, strict=True)) for values in islice(product(*options), _MOST_ANCHORS))


def conditioned(goal: Claim, proves: Proves) -> Iterator[Move]:
    """A kernel less a term f(x)f(z)."""
    for removed in summands(goal.expr) if goal.expr.op == "add" else ():
        if coefficient(removed)[0] < 0 and not depending_on(multiplicands(removed), POINTS):
            whole = subtract(goal.expr, removed)
            for anchor in _anchors(removed if removed.uses & POINTS else whole):
                with suppress(Stuck):
                    c = together(negate(divide(*(closure.anchored(each, POINTS, anchor) for each in (removed, whole)))))
                    yield by(closure.conditioning, goal.about(whole), c=c, **anchor)


def anchored(goal: Claim, proves: Proves) -> Iterator[Move]:
    """A variogram's negative, made a kernel by terms in one point."""
    if goal.expr.op != "add" and not any(part.op in ("min", "max", "abs") for part in goal.expr.walk()):
        return
    psi = claim("variogram", negate(add(*depending_on(summands(goal.expr), POINTS))))
    for anchor in islice(_anchors(goal.expr), 3):
        with suppress(Stuck):
            rest = together(variograms.boundary_terms(goal.expr, anchor))
            if rest.constant:  # else f(x) + f(z) − c would be no kernel
                yield costly(by(variograms.anchoring, psi, *[goal.about(rest)] * bool(rest.terms), **anchor), 3)


def mirror_images(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Terms in x − z beside the same in x + z, or with two axes swapped."""
    terms = depending_on(summands(goal.expr), POINTS)
    if not len(terms) == len(goal.expr.terms) == 2:
        return
    axes = sorted({each.value.axis for each in coordinates(goal.expr) if not each.uses & EACH})
    swaps = ({"i": number(i), "j": number(j)} for i, j in islice(combinations(axes, 2), _MOST_SWAPS))
    for mirror, term in product([{}, *swaps], terms):
        yield by(symmetry.reflection, goal.about(term), **mirror)
        if coefficient(term)[0] < 0 and goal.kind == "kernel":
            yield by(symmetry.odd_part, claim("variogram", negate(term)), **mirror)
