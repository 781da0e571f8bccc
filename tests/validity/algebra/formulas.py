"""Random formulas in every function of the language, their domains, and points in those."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import inf

from mercer.formulas.parser import parse
from mercer.validity.trusted.algebra.intervals import POSITIVE, Interval, between
from mercer.validity.trusted.algebra.terms import PARAMETER, symbol, variable
from mercer.validity.trusted.question import Scope
from mercer.validity.trusted.reading import read

SCALES = ["0.001", "0.01", "0.1", "0.5", "1", "1", "2", "3", "10", "100", "10000"]
_STEPS = [Fraction(each) for each in SCALES]
CONSTANTS = ["0", "1", "1", "2", "(-1)", "0.5", "pi", "(pi/2)", "sqrt(2)", "log(6)", "floor(0.5)", *SCALES]
UNARY = (
    "abs sign floor round sqrt exp expm1 log log1p sin cos tan arcsin arccos arctan sinh cosh tanh gamma erf erfc sinc "
    "arccosh"
)
WITH_ORDER = {
    "besselj": ["0", "1", "0.5", "1.5"],
    "besselk": ["0", "1", "0.5", "(-1)", "0.3"],
    "matern": ["0.3", "0.5", "1", "1.5", "2.2", "2.5"],
    "wave": ["(-0.7)", "(-0.5)", "0", "0.5", "1.5"],
    "hyp2f1": ["0.3, 0.6, 1.5", "1.2, 0.5, 0.4", "(-0.5), 0.7, 2.3", "(-2), 1.5, 0.7"],
    "gegenbauer": ["0, 1", "1, 0.5", "2, 1.5", "3, 0.5", "4, 1"],
}
EXPONENTS = ["2", "2", "3", "(-1)", "(-2)", "0.5", "1.5", "(-0.5)", "(1/3)", "0", "sqrt(2)", "floor(0.5)"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
# A letter that comes twice is the same formula twice, so that there is something to cancel.
ARITHMETIC = ["A + B", "A - B", "A - B", "A*B", "A*B", "A/B", "-A", "K*A", "A/K", "K - A", "K + A", "A^E", "A^E"]
SHAPES = [
    "A^B",
    "(A^E)^E",
    "A^E*A^E",
    "A*B + A^E",
    "(A*B)^E",
    "abs(A)^E*B - A^E",
    "F(A)*F(A)",
    "F(A) - F(A)",
    "F(F(A))",
]
CHOICES = ["max(A, B)", "min(A, B)", "A C B", "where(A C B, A, K)", "where(A C 0, F(A), B)", "where(A, B, K)"]
GUARDS = ["where(A > 0, sqrt(where(B > 0, A - B, K)), K)", "where(A C K, 1/(A - K), B)"]
FOLDS = ["sum(V)", "sum(V)", "prod(V)", "max(V)", "min(V)", "norm(V)", "norm(V, 1)", "norm(V, 3)", "dot(V, V)"]
SPHERE = [(3, 4), (0, 1), (1, 0), (5, 12), (1, 2, 2), (0, 0, 1), (2, 3, 6), (0, 3, 4)]  # each has a whole length
_ALL_OF_SPACE, _AROUND_ZERO = Scope(), between(Fraction(-1), Fraction(1))


def formula(rng, leaves, depth):
    """`leaves` are texts, in which V is any vector."""
    if depth == 0:
        return _filled(rng, rng.choice(leaves if rng.random() < 0.8 else CONSTANTS), {})
    shapes = rng.choices([ARITHMETIC, ["F(A)", "F(K*A)", "K - F(A/K)"], SHAPES, CHOICES, GUARDS], [8, 8, 3, 3, 0.5])[0]
    parts = {"A": formula(rng, leaves, depth - 1), "B": formula(rng, leaves, rng.randrange(depth))}
    return f"({_filled(rng, rng.choice(shapes).replace('F(', 'F'), parts)})"


def _filled(rng, shape, parts):
    makers = {
        "K": lambda: rng.choice(SCALES),
        "E": lambda: rng.choice(EXPONENTS),
        "C": lambda: rng.choice(COMPARISONS),
        "F": lambda: _opened_call(rng),
        "V": lambda: _vector(rng),
    }
    return "".join(makers[letter]() if letter in makers else parts.get(letter, letter) for letter in shape)


def _opened_call(rng):
    name = rng.choice([*UNARY.split(), *WITH_ORDER])
    return f"{name}({rng.choice(WITH_ORDER[name])}, " if name in WITH_ORDER else f"{name}("


def _vector(rng):
    text = formula(rng, ["x", "z", "(x - z)", "(x*z)", "(x - sum(x))", "where(x > 0, 1, -1)"], rng.randrange(2))
    return text if parse(text).uses("x", "z") else "x"


def interval(rng):
    """A segment, a half-line or the line."""
    size = Fraction(rng.choice(SCALES))
    start = rng.choice([0, 0, -size, size, -2 * size, -size / 4]) + Fraction(0)
    return rng.choice([Interval(start, start + size), Interval(start, inf), Interval(-inf, start), Interval()])


def member(rng, span):
    """Often an end, or a round number, at which a test may be tied."""
    ends = [(span.low, 1, span.open_low), (span.high, -1, span.open_high)]
    starts = [each for each in ends if abs(each[0]) < inf] or [(Fraction(0), 1, False), (Fraction(0), -1, False)]
    start, side, is_open = rng.choice(starts)
    if rng.random() < 0.2 and not is_open:
        return start
    if rng.random() < 0.1 and span.low < 0 < span.high:
        return Fraction(0)
    step = rng.choice(_STEPS) * (1 if rng.random() < 0.4 else Fraction(rng.randrange(1, 1000), 317))
    if step >= (width := span.high - span.low):
        step = width * Fraction(rng.randrange(1, 64), 64)
    return start + side * step


@dataclass(frozen=True)
class Case:
    text: str
    scope: Scope = _ALL_OF_SPACE
    t: Interval = POSITIVE
    a: Interval = _AROUND_ZERO  # the range of the parameter
    b: Interval = POSITIVE  # and of a second one

    @cached_property
    def tree(self):
        return parse(self.text, ("t", "a", "b"))

    def read(self):
        parameters = {"a": symbol("a", PARAMETER, self.a), "b": symbol("b", PARAMETER, self.b)}
        return read(self.tree, self.scope, {"t": variable(self.t), **parameters})

    def places(self, rng, count=6):
        for _ in range(count):
            dim = rng.randint(self.scope.fewest, self.scope.most or 4)
            x = self._point(rng, dim)
            z = x if rng.random() < 0.2 else self._point(rng, dim)
            yield {"x": x, "z": z, "t": member(rng, self.t), "a": member(rng, self.a), "b": member(rng, self.b)}

    def _point(self, rng, dim):
        if self.scope.radius:
            sides = rng.choice([each for each in SPHERE if len(each) == dim])
            length = round(sum(side**2 for side in sides) ** 0.5)
            return [self.scope.radius * side * rng.choice([1, -1]) / length for side in sides]
        while True:
            point = [member(rng, self.scope.interval(axis)) for axis in range(dim)]
            if {"": True, "origin": any(point), "zeros": all(point)}[self.scope.omitted]:
                return point


def _parameter(rng):
    low = Fraction(rng.choice(["-1", "0", "0", "0.5", "1", "-100"]))
    return between(low, low + Fraction(rng.choice(SCALES)))


def of_points(rng):
    """A formula in x and z, on a box, a half-space, all of space or a sphere."""
    span, dim = interval(rng), rng.choice([1, 2, 3])
    low, high = (None if abs(end) == inf else (end,) for end in (span.low, span.high))
    omitted = rng.choice(["", "", "", "origin", "zeros"])
    scope = rng.choice(
        [
            Scope(dim, None, low, high, omitted=omitted),
            Scope(dim, dim, low, high, omitted=omitted),
            Scope(dim, dim, low, high, omitted=omitted, by_axis=True),
            Scope(2, 3, radius=Fraction(rng.choice(SCALES))),
        ]
    )
    leaves = rng.choice([["x[0]", "z[0]", "(x[0] - z[0])"], ["x[0]", "a", "abs(z[0])^a"], ["r", "dot(x, z)", *FOLDS]])
    return Case(formula(rng, leaves, rng.randrange(4)), scope, span, _parameter(rng))


def of_t(rng):
    """A function on an open interval."""
    span = interval(rng)
    leaves = rng.choice([["t"], ["t"], ["t"], ["t", "t", "a"]])
    return Case(formula(rng, leaves, rng.randint(1, 3)), Scope(), between(span.low, span.high), _parameter(rng))


def of_parameter(rng):
    """A constant, which may hold the parameter."""
    leaves = rng.choice([["a"], ["a"], CONSTANTS])
    return Case(formula(rng, leaves, rng.randint(1, 3)), Scope(), Interval(), _parameter(rng))


def of_two_parameters(rng):
    """A constant, with parameters whose intervals may have no end. Polynomials are common."""
    a, b = (between(span.low, span.high) for span in (interval(rng), interval(rng)))
    leaves = rng.choice([["a", "b"], ["a", "b", "(a*b)", "(a - b)", "(1 - a^2)", "(a + b - a*b)"], ["a"]])
    if rng.random() < 0.5:
        return Case(formula(rng, leaves, rng.randint(1, 2)), a=a, b=b)
    return Case(" + ".join(f"{rng.choice(CONSTANTS)}*{rng.choice(leaves)}" for _ in range(3)), a=a, b=b)


def of_t_and_two_parameters(rng):
    case = of_two_parameters(rng)
    return replace(case, text=formula(rng, ["t", "t", "a", "(b*t)"], rng.randint(1, 2)))
