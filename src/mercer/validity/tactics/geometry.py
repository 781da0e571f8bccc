"""Tactics that use the shape of the domain: distances in a given dimension, a line, or a sphere."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from math import inf

from mercer.validity.tactics.moves import Move, Proves, by, costly
from mercer.validity.trusted.algebra.applying import apply, over_coordinates
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import power, subtract
from mercer.validity.trusted.algebra.display import DOT
from mercer.validity.trusted.algebra.intervals import POSITIVE
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import at, on
from mercer.validity.trusted.algebra.terms import ONE, TWO, ZERO, Expr, number
from mercer.validity.trusted.claims import Claim, claim
from mercer.validity.trusted.forms.distances import (
    candidate_squares,
    coordinates,
    function_of,
    line_of,
    profile_of,
    square_count,
)
from mercer.validity.trusted.forms.pieces import pieces_of
from mercer.validity.trusted.rules import closure, line, profiles, sphere, variograms

_TAYLOR_DEGREES = (2, 4, 8)


def squares_for(expr: Expr) -> Iterator[Expr]:
    """Its own squared distances and, on a sphere, the chord's, or on a line, those of x and of log x."""
    found = list(candidate_squares(expr))
    yield from found
    for dot in {part: None for part in expr.walk() if part.key == DOT and part.value.radius}:
        if (chord := over_coordinates("sum", power(subtract(*coordinates(dot)), TWO), dot.value)) not in found:
            yield chord
    with suppress(Stuck):
        x, z = line_of(expr)
        warps = [(x, z), (apply("log", x), apply("log", z))] if bounds(x).positive.shown else [(x, z)]
        yield from (square for pair in warps if (square := power(subtract(*pair), TWO)) not in found)


def radial(goal: Claim, proves: Proves) -> Iterator[Move]:
    for square in squares_for(goal.expr):
        count = square_count(square)
        profile = profile_of(goal.expr, square)
        if profile is None or count is None:
            continue
        with suppress(Stuck):
            if goal.kind == "variogram":
                sill = limit(pieces_of(on(profile, POSITIVE)).formulas[-1], None)
                yield costly(by(variograms.negation, claim("kernel", subtract(sill, goal.expr)), c=sill), 3)
            elif count < inf:
                dim = number(max(int(count), 1))
                yield by(profiles.radial, claim("profile", profile, dim), Q=square, profile=profile)
                if bounds(square).high < inf:  # it may be the part of a compact profile that fits in the domain
                    cut = apply("max", ZERO, profile)
                    yield by(profiles.radial, claim("profile", cut, dim), Q=square, profile=cut)


def on_a_line(goal: Claim, proves: Proves) -> Iterator[Move]:
    x, z = line_of(goal.expr)
    if goal.kind == "variogram":
        yield costly(by(line.integration, claim("kernel", line.mixed_derivative(goal.expr))))
        return
    yield by(line.markov)
    h = subtract(x, z)
    if bounds(h).finite and (profile := profile_of(goal.expr, power(h, TWO))):
        width = bounds(h).high
        for length in dict.fromkeys([width, Fraction(-(-width // 1)), 2 * width]):
            yield by(line.cosine_series, h=h, length=number(length), profile=profile)


def on_a_sphere(goal: Claim, proves: Proves) -> Iterator[Move]:
    cosine, space = sphere.cosine_in(goal.expr)
    yield by(sphere.gegenbauer)
    if (function := function_of(goal.expr, cosine)) is None:
        return
    if (in_cosine := at(function, cosine)) != goal.expr:
        yield by(closure.rewriting, goal.about(in_cosine))
    if goal.kind == "variogram":
        return
    if space.most < inf and (profile := function_of(goal.expr, apply("arccos", cosine), nonnegative=True)):
        yield by(sphere.great_circle, claim("profile", profile, number((int(space.most) - 1) | 1)), profile=profile)
    if function.op != "add":
        return
    # A few negative Taylor coefficients may be made up for by later ones.
    for degree in _TAYLOR_DEGREES:
        head, tail = sphere.taylor_split(function, degree)
        if tail.terms:
            yield by(
                sphere.taylor_tail, goal.about(at(head, cosine)), claim("series", tail, ONE), degree=number(degree)
            )
