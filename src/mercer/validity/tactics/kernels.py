"""Tactics for kernels and variograms."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, permutations, product
from math import inf

from mercer.validity.algebra.bounds import bounds
from mercer.validity.algebra.building import add, coefficient, divide, exp, multiply, negate, power, subtract
from mercer.validity.algebra.derivatives import derivative
from mercer.validity.algebra.functions import apply, if_zero
from mercer.validity.algebra.intervals import NONNEGATIVE, POSITIVE, REALS
from mercer.validity.algebra.limits import Stuck
from mercer.validity.algebra.rewriting import branch_of, constant_part, square_root, test_of, together
from mercer.validity.algebra.substitution import at, diagonal, on, replaced, swapped
from mercer.validity.algebra.terms import (
    EACH,
    HALF,
    MINUS_ONE,
    ONE,
    OVER_COORDINATES,
    POINTS,
    TWO,
    ZERO,
    Expr,
    T,
    X,
    Z,
    dimension,
    number,
    variable,
)
from mercer.validity.claims import Claim, claim
from mercer.validity.forms.distances import (
    candidate_squares,
    coordinates,
    function_of,
    is_difference,
    linear_rank,
    square_count,
    written_in,
)
from mercer.validity.forms.features import depending_on, may_separate, multiplicands, summands
from mercer.validity.rules import closure, functions, variograms
from mercer.validity.rules.refuting import restricting
from mercer.validity.tactics.moves import Move, Proves, by, costly

_MOST_ANCHORS = 12


def direct(goal: Claim, proves: Proves) -> Iterator[Move]:
    """What the outermost operation suggests."""
    expr, (base, exponent) = goal.expr, goal.expr.as_power
    if goal.kind == "variogram" and expr.two_point and square_count(expr) is not None:
        yield by(variograms.squared_distance)
    if expr.op in OVER_COORDINATES and expr.args[0].key != "multiply(x,z)":
        yield by(closure.over_each_coordinate, goal.about(expr.args[0]))
    if goal.kind == "kernel":
        if expr.op == "sum":
            yield by(closure.inner_product)
        if expr.op == "exp":
            yield by(variograms.exponential, claim("variogram", negate(expr.args[0])))
        if expr.op == "min":
            yield by(closure.minimum, f=expr.args[0])
        return
    if negate(expr).op == "min" or expr.op == "max":
        yield by(variograms.maximum, f=expr.args[0] if expr.op == "max" else negate(negate(expr).args[0]))
    if base.op == "abs":
        yield by(variograms.root, goal.about(power(base, TWO)), exponent=multiply(HALF, exponent))
    if exponent != ONE and exponent.whole is None:
        yield by(variograms.root, goal.about(base), exponent=exponent)


def few_features(goal: Claim, proves: Proves) -> Iterator[Move]:
    if may_separate(goal.expr):
        yield by(closure.finite_features)


def one_point_factors(goal: Claim, proves: Proves) -> Iterator[Move]:
    if f := _factor_in_x(goal.expr):
        yield by(closure.scaling, goal.about(_without(goal.expr, f)), f=f)


def _factor_in_x(expr: Expr) -> Expr | None:
    factors = depending_on(multiplicands(expr), X)
    return multiply(*factors) if factors else None


def _without(expr: Expr, f: Expr) -> Expr:
    factors = multiplicands(expr)
    ratio = together(divide(multiply(*depending_on(factors, Z)), swapped(f)))
    return multiply(ratio if ratio.constant else ONE, *depending_on(factors, 0), *depending_on(factors, POINTS))


def one_point_terms(goal: Claim, proves: Proves) -> Iterator[Move]:
    terms = summands(goal.expr)
    constant, rest = add(*depending_on(terms, 0)), add(*depending_on(terms, POINTS))
    if depending_on(terms, X) or not rest.terms:
        f = add(*depending_on(terms, X), multiply(HALF, constant))
        yield by(variograms.shift, *[goal.about(rest)] * bool(rest.terms), f=f)
        return
    if all(coefficient(term)[0] < 0 for term in rest.terms):
        yield by(variograms.negation, claim("kernel", negate(rest)), c=constant)
    if constant.terms:
        yield by(variograms.shift, goal.about(rest), f=multiply(HALF, constant))


def inner_quantities(expr: Expr) -> Iterator[Expr]:
    """Parts that involve both points and of which it may be a function, the smallest first."""
    seen = {expr}
    for part in expr.walk():
        if not part.two_point or (part.uses & EACH and not expr.uses & EACH):
            continue
        varying = add(*(term for term in part.terms if not term.constant))
        core = multiply(*(factor for factor in part.factors if not factor.constant))
        squares = [power(part, TWO)] if part.op == "abs" or is_difference(part) else []
        for each in (*squares, core if part.op == "multiply" else varying, varying, part):
            if each not in seen and not is_difference(each):
                seen.add(each)
                yield each


def _as_distances(inner: Expr, function: Expr) -> Iterator[tuple[Expr, Expr]]:
    """ψ = ±inner, moved so that its diagonal is not negative, and the function of ψ."""
    for side in (ONE, MINUS_ONE):
        with suppress(Stuck):
            if (low := bounds(together(diagonal(signed := multiply(side, inner)))).low) > -inf:
                is_exact = low.denominator < 10**20  # else it is only a bound on an irrational number
                for shift in map(number, dict.fromkeys([min(low, 0), low] if is_exact else [min(low, 0)])):
                    yield subtract(signed, shift), at(function, multiply(side, add(variable(NONNEGATIVE), shift)))


def outer_functions(goal: Claim, proves: Proves) -> Iterator[Move]:
    """A completely monotone or Bernstein function of a variogram, or a power series in a kernel."""
    expr = goal.expr
    for inner in inner_quantities(expr):
        is_distance = square_count(inner) is not None
        function = function_of(expr, inner, nonnegative=is_distance)
        if function is None or _is_line(function):
            continue
        if not is_distance:
            yield from _series_in(goal, function, inner)
        for psi, F in [(inner, function)] if is_distance else _as_distances(inner, function):
            with suppress(Stuck):
                if goal.kind == "kernel":
                    yield by(variograms.mixture, claim("variogram", psi), claim("monotone", F), F=F)
                else:
                    slope = claim("monotone", derivative(on(F, POSITIVE)))
                    yield by(variograms.bernstein_function, goal.about(psi), slope, B=F)


def _is_line(function: Expr) -> bool:
    return all(term.constant or constant_part(term)[1].op == "symbol" for term in function.terms)


def _series_in(goal: Claim, function: Expr, inner: Expr) -> Iterator[Move]:
    with suppress(Stuck):
        if goal.kind == "variogram":
            start = at(function, ZERO)
            yield costly(by(variograms.negation, claim("kernel", subtract(start, goal.expr)), c=start), 3)
            return
        top = bounds(together(diagonal(inner))).high
        for radius in [number(top)] if 0 < top <= 1 else [number(top) if 0 < top < inf else None, ONE]:
            yield by(functions.power_series, goal.about(inner), claim("series", function, radius))


def hidden_scaling(goal: Claim, proves: Proves) -> Iterator[Move]:
    """f(x)f(z) times a function of a normalised kernel, with the factors spread over a sum."""
    for inner in inner_quantities(goal.expr):
        if inner.op == "multiply" and depending_on(list(inner.args), X):
            for form in map(together, written_in(goal.expr, inner, variable(REALS))):
                if not any(part.uses & T and part.uses & POINTS for part in form.factors) and (f := _factor_in_x(form)):
                    yield by(closure.scaling, goal.about(at(_without(form, f), inner)), f=f)


def gathered_sums(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Several sums over the coordinates as one, with a constant shared out among them."""
    parts = [constant_part(term) for term in summands(goal.expr) if not term.constant]
    if parts and all(rest.op == "sum" for _, rest in parts) and goal.expr.op != "sum":
        share = divide(add(*(term for term in summands(goal.expr) if term.constant)), dimension(parts[0][1].value))
        each = add(share, *(multiply(scale, rest.args[0]) for scale, rest in parts))
        yield by(closure.over_each_coordinate, goal.about(each))


def nuggets(goal: Claim, proves: Proves) -> Iterator[Move]:
    """A special value where the points are equal, as a term of its own."""
    if goal.expr.op == "if zero" and goal.expr.args[1:] != (ONE, ZERO):
        test, then, otherwise = goal.expr.args
        nugget = multiply(if_zero(test, lambda: ONE, lambda: ZERO), subtract(then, otherwise))
        yield by(closure.rewriting, goal.about(add(nugget, otherwise)))


def scale_mixtures(goal: Claim, proves: Proves) -> Iterator[Move]:
    """ψ^−p·F(Q/ψ), which is a kernel if p is large enough and otherwise may fail once Q is integrated out."""
    for psi, exponent in (factor.as_power for factor in goal.expr.factors):
        if psi.two_point and bounds(exponent).negative:
            for square in candidate_squares(rest := multiply(goal.expr, power(psi, p := negate(exponent)))):
                value = multiply(variable(NONNEGATIVE), psi)
                in_even_function = replaced(rest, square.as_power[0], square_root(value))
                for F in (*written_in(rest, square, value), in_even_function):
                    if not F.uses & POINTS and goal.kind == "kernel":
                        yield by(variograms.gneiting, claim("variogram", psi), claim("monotone", F), Q=square, p=p, F=F)
                    elif not F.uses & POINTS:
                        left = power(psi, subtract(multiply(HALF, number(linear_rank(square))), p))
                        yield by(restricting.marginal, goal.about(left), Q=square, psi=psi, p=p, F=F)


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
    """Terms in x − z beside the same in x + z."""
    terms = depending_on(summands(goal.expr), POINTS)
    if len(terms) == len(goal.expr.terms) == 2:
        yield from (by(closure.reflection, goal.about(term)) for term in terms)


def differences(goal: Claim, proves: Proves) -> Iterator[Move]:
    """The same function of two quantities, one less the other."""
    for first, second in permutations(goal.expr.terms) if len(goal.expr.terms) == 2 else ():
        (scale, upper), (other, lower) = constant_part(first), constant_part(second)
        if scale != negate(other) or upper.op not in ("power", "exp", "log"):
            continue
        psi, t = negate(upper.args[0]) if upper.op == "exp" else upper.args[0], variable(NONNEGATIVE)
        if upper.op == "power":
            B, least = power(t, upper.args[1]), power(lower, divide(ONE, upper.args[1]))
        elif lower.op == upper.op:
            B, least = (
                (exp(negate(t)), negate(lower.args[0])) if upper.op == "exp" else (apply("log", t), lower.args[0])
            )
        else:
            continue
        B = multiply(scale, B)
        premises = claim("variogram", psi), goal.about(subtract(psi, least)), claim("monotone", derivative(B))
        yield costly(by(variograms.difference, *premises, B=B, lower=least), 3)


def settled_choices(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Such as a cosine that is clipped to [−1, 1]."""
    for choice in {part: None for part in goal.expr.walk() if part.op in ("max", "min") and part.two_point}:
        if any(arg.constant for arg in choice.args) and not choice.uses & EACH:
            for side in (1, -1):
                margin = claim("nonnegative", multiply(number(side), test_of(choice)))
                simpler = goal.about(replaced(goal.expr, choice, branch_of(choice, side)))
                yield by(closure.settled_choice, margin, simpler, choice=choice)
            return


def signs(goal: Claim, proves: Proves) -> Iterator[Move]:
    expr = goal.expr
    yield by(variograms.from_diagonal, claim("variogram", expr))
    constant = add(*(term for term in expr.terms if term.constant))
    yield by(variograms.cauchy_schwarz, claim("kernel", subtract(expr, constant)), c=constant)
    for term in (negate(term) for term in expr.terms if coefficient(term)[0] < 0):
        root = multiply(*(power(base, multiply(HALF, count)) for base, count in (f.as_power for f in term.factors)))
        yield by(variograms.cauchy_schwarz, claim("kernel", root))
