"""Sums, products and powers in normal form. Each result equals what was asked for wherever that is defined.

They call one another, and so do exp and abs, since exp(a)·exp(b) and √(u²) are simplified.
"""

import math
import operator
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce

from flint import fmpz

from mercer.runtime.limits import check_time
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.stuck import Stuck, Undefined
from mercer.validity.trusted.algebra.terms import MINUS_ONE, ONE, ZERO, Expr, number, remembered

_MOST_BITS = 8000  # of a power of a number that is worked out
_UNIT = ONE.value
_SMALL_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31)


def _order(expr: Expr) -> tuple[bool, int, str]:
    return not expr.constant, len(expr.key), expr.key


@remembered
def coefficient(expr: Expr) -> tuple[Fraction, Expr]:
    """The rational factor, and the rest."""
    if expr.op == "number":
        return expr.value, ONE
    if expr.op == "multiply" and expr.args[0].op == "number":
        return expr.args[0].value, _product(expr.args[1:])
    return _UNIT, expr


def _product(factors: Sequence[Expr]) -> Expr:
    if len(factors) > 1:
        return Expr("multiply", tuple(factors))
    return factors[0] if factors else ONE


def sum_of(terms: Sequence[Expr]) -> Expr:
    """Of terms that are already distinct and in order."""
    if len(terms) > 1:
        return Expr("add", tuple(terms))
    return terms[0] if terms else ZERO


def _scaled(scale: Fraction, monomial: Expr) -> Expr:
    if scale == 1:
        return monomial
    return number(scale) if monomial.key == "1" else Expr("multiply", (number(scale), *monomial.factors))


@remembered
def add(*summands: Expr) -> Expr:
    if len(summands) == 1:
        return summands[0]
    check_time()
    like: dict[str, tuple[Fraction, Expr]] = {}
    for summand in summands:
        for term in summand.terms:
            scale, monomial = coefficient(term)
            if monomial.key in like:
                scale += like[monomial.key][0]
            like[monomial.key] = scale, monomial
    terms = [_scaled(*pair) for pair in sorted(like.values(), key=lambda pair: _order(pair[1])) if pair[0]]
    return sum_of(terms)


def negate(expr: Expr) -> Expr:
    return multiply(MINUS_ONE, expr)


def subtract(left: Expr, right: Expr) -> Expr:
    return add(left, negate(right))


def divide(top: Expr, bottom: Expr) -> Expr:
    return multiply(top, power(bottom, MINUS_ONE))


@remembered
def multiply(*multiplicands: Expr) -> Expr:
    check_time()
    scales = [each.value for each in multiplicands if each.op == "number"]
    scale = reduce(operator.mul, scales) if scales else _UNIT
    others = [each for each in multiplicands if each.op != "number"]
    if not scale or not others:
        return number(scale)
    if len(others) == 1:
        return _times_rational(scale, others[0])
    exponents: dict[Expr, list[Expr]] = {}
    in_exp: list[Expr] = []
    for factor in (part for each in others for part in _pieces(each)):
        if factor.op == "number":
            scale *= factor.value
        elif factor.op == "exp":
            in_exp.append(factor)
        else:
            exponents.setdefault(factor.as_power[0], []).append(factor)
    groups = list(exponents.values())
    if in_exp:
        groups.append(in_exp)
    factors = [group[0] if len(group) == 1 else _merged(group) for group in groups]
    if any(len(group) > 1 for group in groups):
        return multiply(number(scale), *factors)
    return _times_rational(scale, _product(sorted(factors, key=_order)))


def _merged(group: list[Expr]) -> Expr:
    if group[0].op == "exp":
        return exp(add(*(factor.args[0] for factor in group)))
    return power(group[0].as_power[0], add(*(factor.as_power[1] for factor in group)))


def _times_rational(scale: Fraction, expr: Expr) -> Expr:
    if scale == 1:
        return expr
    terms = [
        _scaled(scale if own is _UNIT else scale * own, monomial) for own, monomial in map(coefficient, expr.terms)
    ]
    return sum_of(terms)


def _pieces(expr: Expr) -> Iterable[Expr]:
    if expr.op != "add":
        return expr.factors
    common, primitive = content(expr)
    return *common, primitive


@remembered
def looks_negative(expr: Expr) -> bool:
    """True of exactly one of u and −u: by its sign where that is known, and else by its first term's."""
    interval = bounds(expr)
    if (interval.low >= 0) != (interval.high <= 0):
        return bool(interval.high <= 0)
    return bool(expr.terms) and coefficient(expr.terms[0])[0] < 0


def content(total: Expr, *, keep_sign: bool = False) -> tuple[list[Expr], Expr]:
    """A sum as the factors that its terms share, and the sum that is left."""
    scales, monomials = zip(*map(coefficient, total.args), strict=True)
    common: list[Expr] = []
    for base, _ in (factor.as_power for factor in monomials[0].factors if factor.key != "1"):
        powers = [next((f.as_power[1] for f in each.factors if f.as_power[0] == base), ZERO) for each in monomials]
        if all(each.rational is not None and each.value > 0 for each in powers) or len(set(powers)) == 1:
            common.append(power(base, min(powers, key=lambda each: each.rational or 0)))
    if keep_sign:
        common = [factor for factor in common if bounds(factor).low >= 0]
    if common:
        removed = [power(factor.as_power[0], negate(factor.as_power[1])) for factor in common]
        total = add(*(multiply(term, *removed) for term in total.args))
        if total.op != "add":
            return [part for factor in (*common, total) for part in factor.factors], ONE
        scales = tuple(coefficient(term)[0] for term in total.args)
    alike = len(set(map(abs, scales))) == 1 or (keep_sign and not total.args[0].constant)
    scale = abs(scales[0]) if alike else Fraction(1)
    if not keep_sign and looks_negative(total):
        scale = -scale
    shared = [part for factor in common for part in factor.factors]
    if scale != 1:
        shared.append(number(scale))
    return shared, _times_rational(1 / scale, total)


@remembered
def power(base: Expr, exponent: Expr) -> Expr:
    """`exponent` is a constant."""
    if exponent.key in ("0", "1") or base.key == "1":
        return ONE if exponent.key == "0" else base
    whole = exponent.whole
    match base.op:
        case "number":
            return _power_of_number(base.value, exponent)
        case "exp":
            return exp(multiply(exponent, base.args[0]))
        case "power":
            return _power_of_power(base, exponent)
        case "multiply":
            return _power_of_product(base, exponent)
        case "abs" if whole is not None and whole % 2 == 0:
            return power(base.args[0], exponent)
        case "add":
            common, primitive = content(base, keep_sign=whole is None)
            if common and whole is not None:
                return multiply(*(power(factor, exponent) for factor in (*common, primitive)))
            if common and (
                all(bounds(factor).low >= 0 for factor in (*common, primitive))
                or all(bounds(factor).positive.shown for factor in common)
            ):
                return multiply(*(power(factor, exponent) for factor in (*common, primitive)))
    return Expr("power", (base, exponent))


def _power_of_power(base: Expr, exponent: Expr) -> Expr:
    inner, first = base.args
    is_root = first.rational is not None and first.whole is None  # so the inner base is not negative
    if exponent.whole is not None or is_root or bounds(inner).low >= 0:
        return power(inner, multiply(first, exponent))
    if first.whole is not None and first.whole % 2 == 0:
        return power(absolute(inner), multiply(first, exponent))
    return Expr("power", (base, exponent))


def _power_of_product(base: Expr, exponent: Expr) -> Expr:
    if exponent.whole is not None:
        return multiply(*(power(factor, exponent) for factor in base.args))
    if base.args[:-1] == (MINUS_ONE,) and bounds(base).low >= 0:  # −u is already the size of u
        return Expr("power", (base, exponent))
    if all(bounds(factor).low >= 0 or bounds(factor).high <= 0 for factor in base.args) and bounds(base).low >= 0:
        return multiply(*(power(absolute(factor), exponent) for factor in base.args))
    positive = [factor for factor in base.args if bounds(factor).positive.shown]
    rest = [factor for factor in base.args if not bounds(factor).positive.shown]
    if (scale := coefficient(base)[0]) < 0 and scale != -1:
        positive = [*positive, number(-scale)]
        rest = [MINUS_ONE, *rest[1:]]
    if not positive:
        return Expr("power", (base, exponent))
    return multiply(*(power(factor, exponent) for factor in (*positive, multiply(*rest))))


def _power_of_number(value: Fraction, exponent: Expr) -> Expr:
    if value == 0:
        if bounds(exponent).positive.shown:
            return ZERO
        raise Undefined("it divides by zero")
    if value < 0 and exponent.whole is None:
        raise Undefined("it takes a root of a negative number")
    if exponent.rational is not None:
        if (value.numerator.bit_length() + value.denominator.bit_length() - 2) * abs(exponent.value) > _MOST_BITS:
            raise Stuck("a number grew too long")
        if exponent.whole is not None:
            return number(value**exponent.whole)
    scale = Fraction(1)
    roots = []
    for prime, count in prime_powers(value):
        total = _times_rational(Fraction(count), exponent)
        whole = math.floor(next((term.value for term in total.terms if term.op == "number"), 0))
        if prime.bit_length() * abs(whole) > 2 * _MOST_BITS:
            raise Stuck("a number grew too long")
        scale *= Fraction(prime) ** whole
        if (fraction := add(total, number(-whole))).terms:
            roots.append(Expr("power", (number(prime), fraction)))
    return _scaled(scale, _product(sorted(roots, key=_order)))


def prime_powers(value: Fraction) -> list[tuple[int, int]]:
    return [*_factorised(value.numerator, 1), *_factorised(value.denominator, -1)]


def _factorised(whole: int, sign: int) -> Iterable[tuple[int, int]]:
    """Large factors stay together, unless they form a square. That only hides some equalities."""
    for prime in _SMALL_PRIMES:
        count = 0
        while whole % prime == 0:
            whole //= prime
            count += 1
        if count:
            yield prime, sign * count
    while whole > 1 and fmpz(whole).is_square():
        whole = math.isqrt(whole)
        sign = 2 * sign
    if whole > 1:
        yield whole, sign


@remembered
def exp(argument: Expr) -> Expr:
    powers, rest = [], []
    for term in argument.terms:
        varying = [factor for factor in term.factors if not factor.constant or (term.constant and factor.op == "log")]
        if len(varying) == 1 and varying[0].op == "log":
            powers.append(power(varying[0].args[0], multiply(*(f for f in term.factors if f is not varying[0]))))
        else:
            rest.append(term)
    if not powers:
        return Expr("exp", (argument,)) if rest else ONE
    return multiply(*powers, exp(add(*rest)))


@remembered
def absolute(argument: Expr) -> Expr:
    interval = bounds(argument)
    if interval.low >= 0 or interval.high <= 0:
        return argument if interval.low >= 0 else negate(argument)
    if argument.op == "power" and argument.args[1].whole is not None:
        return power(absolute(argument.args[0]), argument.args[1])
    if len(pieces := tuple(_pieces(argument))) > 1:
        return multiply(*map(absolute, pieces))
    return Expr("abs", (argument,))
