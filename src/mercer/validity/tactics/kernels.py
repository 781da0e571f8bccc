"""Tactics for kernels and variograms."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice, permutations, product
from math import inf

from mercer.validity.tactics.moves import Move, Proves, by, costly
from mercer.validity.trusted.algebra.applying import apply, if_positive, if_zero, without_abs
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import (
    absolute,
    add,
    coefficient,
    divide,
    exp,
    multiply,
    negate,
    power,
    subtract,
)
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.intervals import NONNEGATIVE, POSITIVE, REALS
from mercer.validity.trusted.algebra.rewriting import (
    branch_of,
    constant_part,
    distributed,
    equal,
    expanded,
    square_root,
    test_of,
    together,
)
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import at, diagonal, on, rebuilt, replaced, swapped, with_points
from mercer.validity.trusted.algebra.terms import (
    BRANCHES,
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
from mercer.validity.trusted.claims import Claim, claim
from mercer.validity.trusted.forms.distances import (
    candidate_squares,
    coordinates,
    function_of,
    is_difference,
    linear_rank,
    square_count,
    written_in,
)
from mercer.validity.trusted.forms.features import depending_on, may_separate, multiplicands, summands
from mercer.validity.trusted.rules import closure, monotone_and_series, norms, refuting, symmetry, variograms

_MOST_LOWERINGS = 4
_MOST_SCALINGS = 2

_MOST_ANCHORS = 12
_MOST_SWAPS = 10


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
        yield from _of_one_function(expr)
        return
    if negate(expr).op == "min" or expr.op == "max":
        yield by(variograms.maximum, f=expr.args[0] if expr.op == "max" else negate(negate(expr).args[0]))
    if base.op == "abs":
        yield by(variograms.root, goal.about(power(base, TWO)), exponent=multiply(HALF, exponent))
    if exponent != ONE and exponent.whole is None:
        yield by(variograms.root, goal.about(base), exponent=exponent)
        yield by(norms.plane_norm)


def _of_one_function(expr: Expr) -> Iterator[Move]:
    """min(f(x), f(z)) or Γ(f(x) + f(z))."""
    if any(part.op in ("min", "max") and part.two_point for part in expr.walk()):
        yield by(closure.minimum, f=expr.args[0] if expr.op == "min" else diagonal(expr))
    for argument in (factor.args[0] for factor in expr.factors if factor.op == "gamma"):
        for lowered in range(_MOST_LOWERINGS):  # by the normal form, with Γ(t + 1) = tΓ(t)
            yield by(closure.gamma_of_sum, f=multiply(HALF, diagonal(add(argument, number(lowered)))))


def few_features(goal: Claim, proves: Proves) -> Iterator[Move]:
    if may_separate(goal.expr):
        yield by(closure.finite_features)


def one_point_factors(goal: Claim, proves: Proves) -> Iterator[Move]:
    if f := _factor_in_x(goal.expr):
        rule = closure.scaling if goal.kind == "kernel" else refuting.unscaling
        yield by(rule, goal.about(_without(goal.expr, f)), f=f)


def _factor_in_x(expr: Expr) -> Expr | None:
    factors = depending_on(multiplicands(expr), X)
    return multiply(*factors) if factors else None


def _without(expr: Expr, f: Expr) -> Expr:
    factors = multiplicands(expr)
    ratio = together(divide(multiply(*depending_on(factors, Z)), swapped(f)))
    return multiply(ratio if ratio.constant else ONE, *depending_on(factors, 0), *depending_on(factors, POINTS))


def _unless_zero(goal: Claim, rest: Expr) -> list[Claim]:
    """The premise about what is left over, if anything is."""
    return [goal.about(rest)] if rest.terms else []


def one_point_terms(goal: Claim, proves: Proves) -> Iterator[Move]:
    terms = summands(goal.expr)
    constant, rest = add(*depending_on(terms, 0)), add(*depending_on(terms, POINTS))
    if depending_on(terms, X) or not rest.terms:
        f = add(*depending_on(terms, X), multiply(HALF, constant))
        yield by(variograms.shift, *_unless_zero(goal, rest), f=f)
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
        squares = [power(part, TWO)] if part.op == "abs" or is_difference(part).shown else []
        for each in (*squares, core if part.op == "multiply" else varying, varying, part):
            if each not in seen and not is_difference(each).shown:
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
        radii = [number(top) if 0 < top < inf else None]
        if not 0 < top <= 1:
            radii.append(ONE)
        for radius in radii:
            yield by(monotone_and_series.power_series, goal.about(inner), claim("series", function, radius))


def hidden_scaling(goal: Claim, proves: Proves) -> Iterator[Move]:
    """f(x)f(z) times a function of a normalised kernel, with the factors spread over a sum."""
    for inner in inner_quantities(goal.expr):
        if inner.op == "multiply" and depending_on(list(inner.args), X):
            for form in map(together, written_in(goal.expr, inner, variable(REALS))):
                if not any(part.uses & T and part.uses & POINTS for part in form.factors) and (f := _factor_in_x(form)):
                    yield by(closure.scaling, goal.about(at(_without(form, f), inner)), f=f)


def shared_scaling(goal: Claim, proves: Proves) -> Iterator[Move]:
    """f(x)f(z) taken from one term out of all, as exp(−‖x‖²) is, to leave a series less its first terms."""
    terms = summands(distributed(goal.expr))
    factors = dict.fromkeys(f for term in terms if (f := _factor_in_x(term)) and f.op == "exp")
    if len(terms) < 2:
        return
    for f in islice(factors, _MOST_SCALINGS):
        rest = expanded(add(*(divide(term, multiply(f, swapped(f))) for term in terms)))
        yield costly(by(closure.scaling, goal.about(rest), f=f))


def _separable_terms(total: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Its terms ±g(x)g(z), each with its g."""
    for term in total.args:
        scale, rest = constant_part(term)
        if (f := _factor_in_x(rest)) and rest == multiply(f, swapped(f)) and bounds(scale).nonzero.shown:
            yield term, multiply(square_root(absolute(scale)), f)


def inner_scaling(goal: Claim, proves: Proves) -> Iterator[Move]:
    """A sum with a term g(x)g(z) is divided by that, as xz + |x − z| becomes xz·(1 + |1/x − 1/z|)."""
    for total in dict.fromkeys(part for part in goal.expr.walk() if part.op == "add" and part.two_point):
        for term, f in _separable_terms(total):
            if total != goal.expr and bounds(f).positive.shown:
                divided = add(*(_with_differences(divide(each, term)) for each in total.args))
                if (other := replaced(goal.expr, total, multiply(term, divided))) != goal.expr:
                    yield costly(by(closure.rewriting, goal.about(other)))
    if (other := _with_differences(goal.expr)) != goal.expr:
        yield costly(by(closure.rewriting, goal.about(other)))


def _with_differences(expr: Expr) -> Expr:
    """(g(x) − g(z))/(g(x)g(z)) as 1/g(z) − 1/g(x), in any power."""
    expr = rebuilt(expr, _with_differences)
    for base, exponent in (factor.as_power for factor in expr.factors):
        inner = without_abs(base)
        if len(inner.terms) == 2 and is_difference(inner).shown:
            product = negate(multiply(*inner.terms))
            rest = multiply(expr, power(base, negate(exponent)), power(product, exponent))
            if bounds(product).positive.shown and len(rest.factors) < len(expr.factors) - 1:
                turned = add(*(divide(term, product) for term in inner.terms))
                return multiply(rest, power(absolute(turned) if base.op == "abs" else turned, exponent))
    return expr


def of_a_sum(goal: Claim, proves: Proves) -> Iterator[Move]:
    """F(f(x) + f(z)), as in bifractional and sub-fractional Brownian motion."""
    for total in dict.fromkeys(part for part in goal.expr.walk() if part.op == "add" and part.two_point):
        is_sum = not depending_on(list(total.args), POINTS) and total == swapped(total) and total != goal.expr
        if is_sum and (F := function_of(goal.expr, total, nonnegative=True)):
            bend = claim("monotone", negate(derivative(derivative(on(F, POSITIVE)))))
            yield by(variograms.function_of_a_sum, bend, F=F, f=multiply(HALF, diagonal(total)))


def hyperbolic_distances(goal: Claim, proves: Proves) -> Iterator[Move]:
    """The scale is the product's own factor in x, or else its value with z at the origin."""
    if goal.kind == "variogram" and goal.expr.op != "arccosh":
        return
    product = goal.expr.args[0] if goal.kind == "variogram" else add(goal.expr, ONE)
    if not equal(diagonal(product), ONE).shown:
        return
    joined = together(product)
    scales = [_factor_in_x(joined)]
    with suppress(Stuck):
        scales.append(together(with_points(product, {Z: lambda _: ZERO})))
    for f in filter(None, scales):
        scale = power(multiply(f, swapped(f)), MINUS_ONE)
        for psi in (add(*(multiply(term, scale) for term in product.terms)), multiply(joined, scale)):
            yield by(variograms.hyperbolic_distance, claim("variogram", psi), f=f)


def gathered_sums(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Several sums over the coordinates as one, with a constant shared out among them."""
    parts = [constant_part(term) for term in summands(goal.expr) if not term.constant]
    if parts and all(rest.op == "sum" for _, rest in parts) and goal.expr.op != "sum":
        share = divide(add(*(term for term in summands(goal.expr) if term.constant)), dimension(parts[0][1].value))
        each = add(share, *(multiply(scale, rest.args[0]) for scale, rest in parts))
        yield by(closure.over_each_coordinate, goal.about(each))


def differences(goal: Claim, proves: Proves) -> Iterator[Move]:
    """The same function of two quantities, one less the other."""
    if len(goal.expr.terms) != 2:
        return
    for first, second in permutations(goal.expr.terms):
        (scale, upper), (other, lower) = constant_part(first), constant_part(second)
        if scale != negate(other) or upper.op not in ("power", "exp", "log"):
            continue
        psi = negate(upper.args[0]) if upper.op == "exp" else upper.args[0]
        t = variable(NONNEGATIVE)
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


def signs(goal: Claim, proves: Proves) -> Iterator[Move]:
    expr = goal.expr
    yield by(variograms.from_diagonal, claim("variogram", expr))
    for base, exponent in (factor.as_power for factor in expr.factors):
        if exponent == negate(ONE):
            yield by(variograms.sign_of_a_ratio, claim("positive", base))
    constant = add(*(term for term in expr.terms if term.constant))
    for c in dict.fromkeys([constant, multiply(HALF, diagonal(expr))]):
        if c.constant:
            yield by(variograms.cauchy_schwarz, claim("kernel", subtract(expr, c)), c=c)
    for term in (negate(term) for term in expr.terms if coefficient(term)[0] < 0):
        root = multiply(*(power(base, multiply(HALF, count)) for base, count in (f.as_power for f in term.factors)))
        yield by(variograms.cauchy_schwarz, claim("kernel", root))
    if bounds(constant).positive.shown:
        yield by(variograms.bounded_kernel, claim("kernel", subtract(constant, expr)), f=square_root(constant))
    for term, f in _separable_terms(expr) if expr.op == "add" else ():
        for kernel in (subtract(term, expr), subtract(expr, term)):
            yield by(variograms.bounded_kernel, claim("kernel", kernel), f=f)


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
    if goal.expr.op != "add":
        return
    for removed in summands(goal.expr):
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
                yield costly(by(variograms.anchoring, psi, *_unless_zero(goal, rest), **anchor), 3)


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


def settled_choices(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Such as a cosine that is clipped to [−1, 1]."""
    for choice in {part: None for part in goal.expr.walk() if part.op in ("max", "min") and part.two_point}:
        if any(arg.constant for arg in choice.args) and not choice.uses & EACH:
            for side in (1, -1):
                margin = claim("nonnegative", multiply(number(side), test_of(choice)))
                simpler = goal.about(replaced(goal.expr, choice, branch_of(choice, side)))
                yield by(closure.settled_choice, margin, simpler, choice=choice)
            return


def indicators(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Each choice as a factor of its own, so that a nugget is a term and a test of one point is a scaling."""
    if (other := _with_indicators(goal.expr)) != goal.expr:
        yield by(closure.rewriting, goal.about(other))


def _with_indicators(expr: Expr) -> Expr:
    if expr.op in ("add", "multiply"):
        return (add if expr.op == "add" else multiply)(*map(_with_indicators, expr.args))
    if expr.op not in BRANCHES or not expr.two_point:
        return expr
    test, then, otherwise = expr.args[0], *map(_with_indicators, expr.args[1:])

    def choice(first: Expr, second: Expr) -> Expr:
        return (if_zero if expr.op == "if zero" else if_positive)(test, lambda: first, lambda: second)

    if test.two_point:
        is_nugget = expr.op == "if zero" and (then, otherwise) != (ONE, ZERO)
        return add(otherwise, multiply(choice(ONE, ZERO), subtract(then, otherwise))) if is_nugget else expr
    sides = [_by_other_factors(branch, test.uses & POINTS) for branch in (then, otherwise)]
    return add(*(multiply(choice(*(side.get(rest, ZERO) for side in sides)), rest) for rest in sides[0] | sides[1]))


def _by_other_factors(expr: Expr, point: int) -> dict[Expr, Expr]:
    """The sum of what is constant or in that point alone, for each product of other factors."""
    found: dict[Expr, Expr] = {}
    for term in summands(expr):
        own = [factor for factor in term.factors if factor.uses & POINTS in (0, point)]
        rest = multiply(*(factor for factor in term.factors if factor not in own))
        found[rest] = add(found.get(rest, ZERO), multiply(*own))
    return found


def scale_mixtures(goal: Claim, proves: Proves) -> Iterator[Move]:
    """It is a kernel if p is large enough, and otherwise may fail once Q is integrated out."""
    for square in candidate_squares(goal.expr):
        for psi in dict.fromkeys(_scales(goal.expr, square)):
            with suppress(Stuck):
                for p, F in _powers_and_profiles(goal.expr, square, psi):
                    if goal.kind == "kernel":
                        yield by(variograms.gneiting, claim("variogram", psi), claim("monotone", F), Q=square, p=p, F=F)
                    else:
                        left = power(psi, subtract(multiply(HALF, number(linear_rank(square))), p))
                        yield by(refuting.marginal, goal.about(left), Q=square, psi=psi, p=p, F=F)


def _scales(expr: Expr, square: Expr) -> Iterator[Expr]:
    """What may be ψ: a denominator of the whole, or what divides Q or is added to it."""
    powers = (factor.as_power for factor in expr.factors)
    yield from (base for base, exponent in powers if base.two_point and bounds(exponent).negative.shown)
    marker = variable(NONNEGATIVE)
    with suppress(Stuck):
        for form in _in_terms_of(expr, square, marker):
            for part in (part for part in form.walk() if part.op in ("add", "multiply") and part.two_point):
                others = [arg for arg in part.args if not arg.uses & T]
                own = [arg.as_power for arg in part.args if arg.uses & T]
                if len(own) == 1 and own[0][0] == marker and part.op == "add":
                    yield add(*others)
                elif len(own) == 1 and own[0][0] == marker:
                    yield power(multiply(*depending_on(others, POINTS)), divide(MINUS_ONE, own[0][1]))


def _in_terms_of(expr: Expr, square: Expr, value: Expr) -> Iterator[Expr]:
    yield from written_in(expr, square, value)
    yield replaced(expr, square.as_power[0], square_root(value))  # under an even function


def _powers_and_profiles(expr: Expr, square: Expr, psi: Expr) -> Iterator[tuple[Expr, Expr]]:
    base, own = psi.as_power
    if not psi.two_point:
        return
    for form in _in_terms_of(expr, square, multiply(variable(NONNEGATIVE), psi)):
        for each in (form, together(form)):
            exponent = dict(factor.as_power for factor in each.factors).get(base, ZERO)
            if exponent.terms and not (F := multiply(each, power(base, negate(exponent)))).uses & POINTS:
                yield negate(divide(exponent, own)), F
                return
