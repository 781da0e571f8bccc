"""The value of a formula in mpmath, which shares nothing with the prover but the parser.

A rational stays exact, so that ties and the ends of a domain are met exactly. Where rounding could decide a test, or
has eaten half of the digits, the value is `Unclear`.
"""

import math
import operator
from fractions import Fraction
from functools import reduce

import mpmath
from mpmath import mp

DIGITS = 60
_LARGEST = 1500  # bits before the point of a function's argument
_LONGEST = 20_000  # bits of an exact power


class NotDefined(Exception):
    pass


class Unclear(Exception):
    pass


def real(value):
    return mp.mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else value


def _is_exact(*values):
    return all(isinstance(value, Fraction) for value in values)


def _clear(value, scale):
    if abs(value) <= mp.sqrt(mp.eps) * scale:
        raise Unclear
    return value


def plus(a, b):
    return a + b if _is_exact(a, b) else _clear(real(a) + real(b), abs(real(a)))


def minus(a, b):
    return plus(a, -b)


def times(a, b):
    if a == 0 or b == 0:
        return Fraction(0)
    return a * b if _is_exact(a, b) else real(a) * real(b)


def _need(condition):
    if not condition:
        raise NotDefined


def power(base, exponent):
    if exponent == 0:
        return Fraction(1)
    if base == 0:
        _need(exponent > 0)
        return base
    if abs(exponent) > 1e6:
        raise Unclear
    if _is_exact(exponent) and exponent.denominator == 1:
        is_short = _is_exact(base) and (base.numerator * base.denominator).bit_length() * abs(exponent) < _LONGEST
        return (base if is_short else real(base)) ** exponent.numerator
    if base < 0:
        _floor(exponent)  # it may be a whole number in disguise
        raise NotDefined
    if _is_exact(base, exponent) and exponent.denominator == 2:
        root = Fraction(math.isqrt(base.numerator), math.isqrt(base.denominator))
        if root**2 == base:
            return power(root, 2 * exponent)
    return base if _is_exact(base) and base == 1 else real(base) ** real(exponent)


def _floor(t):
    if _is_exact(t):
        return Fraction(math.floor(t))
    _clear(t - mp.nint(t), abs(t))
    return Fraction(int(mp.floor(t)))


def _wavy(function):
    """Its error goes with the size of its argument, and it has zeros."""
    return lambda t: _clear(function(t), abs(t))


def _besselk(nu, t):
    """At a whole order mpmath takes a slow limit, so there it is the series of DLMF 10.31.1."""
    n = abs(int(nu))
    if nu != int(nu) or t > mp.prec:
        return mpmath.besselk(nu, t)
    with mp.extraprec(3 * int(t) + 30):  # terms as large as e^t add up to e^−t
        total = sum(math.factorial(n - k - 1) * (-t * t / 4) ** k / math.factorial(k) for k in range(n)) / (t / 2) ** n
        term, k = (-t / 2) ** n / math.factorial(n), 0
        weight = sum(mp.one / j for j in range(1, n + 1)) - 2 * (mp.euler + mp.log(t / 2))
        while k <= t or abs(term) > mp.eps * abs(total):
            total, k = total + weight * term, k + 1
            term, weight = term * t * t / (4 * k * (n + k)), weight + mp.one / k + mp.one / (n + k)
        return total / 2


def _matern(nu, t):
    return 2 * (abs(t) / 2) ** nu * _besselk(nu, abs(t)) / mpmath.gamma(nu)


def _wave(nu, t):
    _clear(1, abs(t))
    return mpmath.hyp0f1(nu + 1, -t * t / 4)


def _hyp2f1(a, b, c, t):
    if t != 1:
        _clear(1 - t, 1)
    return _clear(mpmath.hyp2f1(a, b, c, t, zeroprec=mp.prec), 1)


def _gegenbauer(n, alpha, t):
    return _clear(mpmath.gegenbauer(n, alpha, t, zeroprec=mp.prec), 1)


def _in_unit(t):
    return minus(Fraction(1), abs(t)) >= 0


# Each with where it is defined, and its exact values.
_SMOOTH = {
    "exp": (mpmath.exp, None, {0: 1}),
    "expm1": (mpmath.expm1, None, {0: 0}),
    "log": (lambda t: _clear(mpmath.log(t), 1), lambda t: t > 0, {1: 0}),
    "log1p": (mpmath.log1p, lambda t: plus(t, Fraction(1)) > 0, {0: 0}),
    "sin": (_wavy(mpmath.sin), None, {0: 0}),
    "cos": (_wavy(mpmath.cos), None, {0: 1}),
    "tan": (lambda t: _wavy(mpmath.sin)(t) / _wavy(mpmath.cos)(t), None, {0: 0}),
    "sinc": (lambda t: _wavy(mpmath.sin)(t) / t, None, {0: 1}),
    "arcsin": (mpmath.asin, _in_unit, {0: 0}),
    "arccos": (lambda t: _clear(mpmath.acos(t), 1), _in_unit, {1: 0}),
    "arccosh": (lambda t: _clear(mpmath.acosh(t), 1), lambda t: minus(t, Fraction(1)) >= 0, {1: 0}),
    "arctan": (mpmath.atan, None, {0: 0}),
    "sinh": (mpmath.sinh, None, {0: 0}),
    "cosh": (mpmath.cosh, None, {0: 1}),
    "tanh": (mpmath.tanh, None, {0: 0}),
    "gamma": (mpmath.gamma, lambda t: t > 0, {1: 1, 2: 1}),
    "erf": (mpmath.erf, None, {0: 0}),
    "erfc": (mpmath.erfc, None, {0: 1}),
    "besselj": (
        lambda nu, t: (t / 2) ** nu / mpmath.gamma(nu + 1) * _wave(nu, t),
        lambda nu, t: nu > -1 and power(t, nu) is not None,
        {},
    ),
    "besselk": (_besselk, lambda nu, t: t > 0, {}),
    "matern": (_matern, lambda nu, t: nu > 0, {0: 1}),
    "wave": (_wave, lambda nu, t: nu > -1, {0: 1}),
    "hyp2f1": (_hyp2f1, lambda a, b, c, t: (gap := minus(Fraction(1), t)) > 0 or (gap == 0 and c > a + b), {0: 1}),
    "gegenbauer": (_gegenbauer, lambda n, alpha, t: alpha > 0, {}),
}
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_PLAIN = {
    "+": plus,
    "-": minus,
    "*": times,
    "/": lambda a, b: times(a, power(b, Fraction(-1))),
    "^": power,
    "negative": operator.neg,
    "abs": abs,
    "sign": lambda t: Fraction((t > 0) - (t < 0)),
    "floor": _floor,
    "round": lambda t: Fraction(round(t)) if _is_exact(t) else _floor(t + 0.5),
    "sqrt": lambda t: power(t, Fraction(1, 2)),
    "max": lambda *values: reduce(lambda a, b: a if minus(a, b) > 0 else b, values),
    "min": lambda *values: reduce(lambda a, b: b if minus(a, b) > 0 else a, values),
    "sum": lambda *values: reduce(plus, values),
    "prod": lambda *values: reduce(times, values),
}
KNOWN = {*_SMOOTH, *_COMPARISONS, *_PLAIN, "where", "dot", "norm"}


def _applied(op, args):
    if any(abs(mp.mag(arg)) > 10**9 for arg in args if not _is_exact(arg)):
        raise Unclear
    if op in _COMPARISONS:
        return Fraction(_COMPARISONS[op](minus(*args), 0))
    if op in _PLAIN and op not in ("floor", "round"):
        return _PLAIN[op](*args)
    if mp.mag(real(args[-1])) > _LARGEST:
        raise Unclear
    if op in _PLAIN:
        return _PLAIN[op](*args)
    function, is_defined, exact = _SMOOTH[op]
    _need(is_defined is None or is_defined(*args))
    if _is_exact(args[-1]) and args[-1] in exact:
        return Fraction(exact[args[-1]])
    try:
        return _clear(function(*map(real, args)), 0)
    except (mpmath.libmp.NoConvergence, OverflowError) as error:
        raise Unclear from error


def _is_fold(node):
    return node.op in ("dot", "norm") or (node.op in ("sum", "prod", "max", "min") and len(node.args) == 1)


def _varies(node):
    return any(each.op in ("x", "z", "r") or each.name == "t" for each in node.walk())


def _entry(node, at, axis):
    """x and z stand for their coordinate on this axis."""
    match node.op:
        case "number":
            return node.number
        case "pi":
            return +mp.pi
        case "parameter":
            return at[node.name]
        case "x" | "z":
            return at[node.op][axis]
        case "r":
            return _norm([minus(a, b) for a, b in zip(at["x"], at["z"], strict=True)])
        case "slice" | "spread":
            return _entry(node.args[0], at, node.span[0])
        case "where":
            return _entry(node.args[1 if _entry(node.args[0], at, axis) != 0 else 2], at, axis)
    return _folded(node, at) if _is_fold(node) else _called(node, at, axis)


def _called(node, at, axis):
    args = [_entry(arg, at, axis) for arg in node.args]
    if node.op == "^" and args[0] <= 0 and _varies(node.args[1]):
        raise Unclear  # proofs take such a power to be undefined, though 0^t and (−1)^2 have values
    return _applied(node.op, args)


def _folded(node, at):
    first, *second = ([_entry(arg, at, each) for each in range(len(at["x"]))] for arg in node.args)
    if node.op == "norm":
        return _norm(first, *(order[0] for order in second))
    return _applied("sum", list(map(times, first, *second))) if second else _applied(node.op, first)


def _norm(entries, order=Fraction(2)):
    return power(reduce(plus, [power(abs(entry), order) for entry in entries]), 1 / order)


def value(node, at, digits=DIGITS):
    """Right to half of the digits, as far as a second run at twice as many can tell. Each fold is over all axes."""
    with mp.workdps(digits):
        rough = _entry(node, at, 0)
    if _is_exact(rough):
        return rough
    with mp.workdps(2 * digits):
        fine = real(_entry(node, at, 0))
        if abs(fine - rough) > abs(fine) * mp.mpf(10) ** (-digits // 2):
            raise Unclear
    return fine


def differ(a, b):
    """Each has at least 30 right digits."""
    with mp.workdps(DIGITS):
        return a != b if _is_exact(a, b) else abs(real(a) - real(b)) > 1e-28 * abs(real(a))
