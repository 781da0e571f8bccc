"""What the algebra promises. Each property takes a case, and yields once for each value that it could compare."""

from contextlib import suppress
from fractions import Fraction
from math import inf

import numpy as np
from flint import arb, ctx
from mpmath import mp

from mercer.formulas.on_balls import exact
from mercer.validity.trusted import taylor
from mercer.validity.trusted.algebra import constants, derivatives, rewriting, series, signs, substitution
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import negate
from mercer.validity.trusted.algebra.display import tree
from mercer.validity.trusted.algebra.intervals import Interval
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import PIECEWISE, number
from tests.validity.algebra.formulas import member
from tests.validity.algebra.reference import DIGITS, NotDefined, Unclear, differ, minus, power, real, times, value

REWRITES = ["distributed", "expanded", "together", "factored", "hyperbolic", "half_angles"]
_NEAR = [Fraction(k, 10**30) for k in (1, 3, 17)]  # far inside the region in which an expansion takes over
_NEARER = Fraction(1, 10**60)
_HIGHEST_ORDER = 3
_SERIES_DIGITS = 400  # half of them resolve _NEARER to the highest order


def _values(case, rng):
    for at in case.places(rng):
        with suppress(NotDefined, Unclear):
            yield at, value(case.tree, at)


def _sign(number):
    return (number > 0) - (number < 0)


def _same(expr, at, expected):
    with suppress(Unclear):
        try:
            found = value(tree(expr), at)
        except NotDefined:
            raise AssertionError(f"{expr} is not defined at {at}") from None
        assert not differ(expected, found), f"{expr} is {found} at {at}, and not {expected}"
        yield


def normal_form_keeps_values(case, rng):
    expr = case.read().expr
    for at, expected in _values(case, rng):
        yield from _same(expr, at, expected)


def reading_keeps_conditions(case, rng):
    """A formula is defined if nothing is left unsettled."""
    for at in () if case.read().unsettled else case.places(rng, 12):
        with suppress(Unclear):
            try:
                yield value(case.tree, at)
            except NotDefined:
                raise AssertionError(f"it is not defined at {at}") from None


def rewrites_keep_values(case, rng):
    expr = case.read().expr
    forms = {getattr(rewriting, name)(expr) for name in REWRITES} - {expr}
    for at, expected in _values(case, rng) if forms else ():
        for form in forms:
            yield from _same(form, at, expected)


def cases_keep_values(case, rng):
    """What is written for one sign of a test holds wherever the test has that sign."""
    expr = case.read().expr
    tests = [rewriting.test_of(part) for part in expr.walk() if part.op in PIECEWISE]
    test = rng.choice(tests or list(expr.walk()))
    for at, expected in _values(case, rng):
        with suppress(NotDefined, Unclear, Stuck):
            size = value(tree(test), at)
            rewrite = substitution.assuming(test, _sign(size), "size")
            assert rewrite, f"{test} is {size} at {at}"
            yield from _same(rewrite(expr), at | {"size": size}, expected)


def bounds_enclose(case, rng):
    interval = bounds(case.read().expr)
    for at, found in _values(case, rng):
        assert found != 0 or not interval.skips_zero, f"it is zero at {at}"
        for end, is_open, side in ((interval.low, interval.open_low, 1), (interval.high, interval.open_high, -1)):
            with suppress(Unclear), mp.workdps(DIGITS):
                room = 1 if abs(end) == inf else side * _sign(minus(found, end))
                assert room > 0 or (room == 0 and not is_open), f"it is {found} at {at}, outside {interval}"
                yield


def _has_signs(case, rng, possible):
    for at, found in _values(case, rng) if len(possible) < 3 else ():
        assert _sign(found) in possible, f"it is {found} at {at}"
        yield


def evident_signs_are_right(case, rng):
    expr, possible = case.read().expr, {-1, 0, 1}
    for side, form in ((1, expr), (-1, negate(expr))):
        for relation, allowed in ((">", {side}), (">=", {side, 0}), ("!=", {1, -1})):
            if signs.evident(form, relation).shown:
                possible &= allowed
    yield from _has_signs(case, rng, possible)


def signs_on_a_span_are_right(case, rng):
    expr, span, possible = case.read().expr, signs.Span.of(case.t), {-1, 0, 1}
    for side, form in ((1, expr), (-1, negate(expr))):
        if signs.nonnegative(form, span).shown:
            possible &= {side} if signs.positive(form, span).shown else {side, 0}
    for _ in range(3):
        yield from _has_signs(case, rng, possible)


def signs_of_constants_are_right(case, rng):
    if not (reading := case.read()).unsettled:
        yield from _has_signs(case, rng, {constants.sign(reading.expr)})


def derivatives_are_right(case, rng):
    """A central difference with the step 1e-40 errs by about 1e-80, and 200 right digits lose nothing to it."""
    expr, step = case.read().expr, Fraction(1, 10**40)
    if not signs.is_analytic(expr, signs.Span.of(case.t)).shown:
        return
    slope = derivatives.derivative(expr)
    for at in case.places(rng, 2):
        with suppress(NotDefined, Unclear), mp.workdps(400):
            ahead, behind = (value(case.tree, at | {"t": at["t"] + h}, 200) for h in (step, -step))
            rough = real(minus(ahead, behind)) / real(2 * step)
            ahead, behind = (value(case.tree, at | {"t": at["t"] + h}, 200) for h in (step / 2, -step / 2))
            if not differ(rough, fine := real(minus(ahead, behind)) / real(step)):
                yield from _same(slope, at, fine)


def _stays_bounded(case, place, terms, order, a):
    """The remainder over t^order grows less than 1000-fold while t falls by 30 powers of ten."""

    def ratio(t):
        total = real(value(case.tree, {"t": place(t), "a": a}, _SERIES_DIGITS))
        parts = [real(times(scale, power(t, exponent))) for exponent, scale in terms]
        rounding = max(map(abs, [total, *parts])) * mp.mpf(10) ** (-_SERIES_DIGITS // 2)
        return max(abs(total - sum(parts)) - rounding, 0) / real(t) ** real(order)

    with suppress(NotDefined, Unclear), mp.workdps(_SERIES_DIGITS):
        assert ratio(_NEARER) <= 1000 * max(1, *map(ratio, _NEAR)), f"the remainder is not of order {order} at a = {a}"
        yield


def series_are_right(case, rng):
    end, side = rng.choice([(case.t.low, 1), (case.t.high, -1)])
    if abs(end) == inf:
        return
    found, a = series.expansion(case.read().expr, rng.randint(1, 3), number(end), side), member(rng, case.a)
    with suppress(NotDefined, Unclear):
        terms = [[value(tree(part), {"a": a}, _SERIES_DIGITS) for part in term] for term in found.terms]
        order = Fraction(_HIGHEST_ORDER) if found.error is None else value(tree(found.error), {"a": a})
        yield from _stays_bounded(case, lambda t: end + side * t, terms, min(real(order), _HIGHEST_ORDER), a)


def limits_are_right(case, rng):
    """The gap to the limit is tiny, or shrinks. The slowest powers here, about t^(1/50), more than halve it."""
    end, side = rng.choice([(case.t.low, 1), (case.t.high, -1)])
    if end == -inf:
        return
    found, a = series.limit(case.read().expr, None if end == inf else number(end), side), member(rng, case.a)
    with suppress(NotDefined, Unclear), mp.workdps(400):
        target = real(value(tree(found), {"a": a}))
        places = [1 / t if end == inf else end + side * t for t in (*_NEAR, _NEARER)]
        *gaps, last = (abs(real(value(case.tree, {"t": t, "a": a}, 200)) - target) for t in places)
        assert last <= max(1e-20 * (1 + abs(target)), max(gaps) / 2), f"it does not tend to {found} at {end}, a = {a}"
        yield


def series_in_a_parameter_are_right(case, rng):
    """Taylor's theorem: the coefficients at the middle of a piece, and the last one over all of it, enclose a value."""
    for at, expected in _values(case, rng):
        step = Fraction(1, rng.choice([30, 1000]))
        low, middle = at["a"] - 2 * step, at["a"] - step
        with ctx.workprec(256), suppress(Stuck):
            near, over = (_jet(case, at, each) for each in (exact(middle), Interval(low, at["a"]).ball()))
            terms = [
                *(taylor.coefficient(near, k) for k in range(taylor.ORDER)),
                taylor.coefficient(over, taylor.ORDER),
            ]
            found = sum(term * exact(step) ** k for k, term in enumerate(terms))
            with mp.workdps(DIGITS):
                reference = arb(str(real(expected))) * arb(1, 1e-28)
            if found.is_finite():
                assert found.overlaps(reference), f"its series gives {found} at {at}, and not {expected}"
                yield


def _jet(case, at, centre):
    point = np.array([[exact(at["t"])]], dtype=object)
    return taylor.OnSeries(point, point, {"t": exact(at["t"]), "a": taylor.Jet.around(centre)}).number(case.tree)[0]
