"""Whether a claim is false, told in mpmath and NumPy without any of the prover's rules."""

import re

import mpmath
import numpy as np

from mercer.formulas.evaluation import Formula
from mercer.formulas.parser import parse
from mercer.formulas.printing import as_text
from mercer.validity.agreement import sample

_OPERATORS = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
    "^": mpmath.power,
    "negative": lambda a: -a,
    "<": lambda a, b: a < b,
    "where": lambda test, a, b: a if test else b,
    "abs": abs,
    "arcsin": mpmath.asin,
    "arctan": mpmath.atan,
    "matern": lambda nu, t: 2 * (t / 2) ** nu * mpmath.besselk(nu, t) / mpmath.gamma(nu),
}


def in_mpmath(text):
    def value(node, t):
        if not node.args:
            return (
                mpmath.pi
                if node.op == "pi"
                else t
                if node.name
                else mpmath.mpf(node.number.numerator) / node.number.denominator
            )
        return (_OPERATORS.get(node.op) or getattr(mpmath, node.op))(*(value(arg, t) for arg in node.args))

    tree = parse(text, "t")
    return lambda t: value(tree, t)


def _fails_to_alternate(text):
    function = in_mpmath(text)
    for step in map(mpmath.mpf, ("0.0013", "0.13", "1.3", "13")):
        values = np.array([function(step * k) for k in range(1, 14)])
        if any(value.imag for value in values) or any(
            ((-1) ** n * np.diff(values, n) < -1e-40).any() for n in range(12)
        ):
            return True
    return False


def _is_no_such_series(text, radius):
    """A negative coefficient, or values near the radius that the series cannot have."""
    function = in_mpmath(text)
    coefficients = mpmath.taylor(function, 0, 12)
    if any(each.imag or each < -1e-25 for each in coefficients):
        return True
    for t in (mpmath.mpf(radius or 10) * k / 23 for k in range(1, 23)):
        if (value := function(t)).imag or value < sum(c * t**n for n, c in enumerate(coefficients)) - 1e-20:
            return True
    return False


def _point_sets(scope):
    """Clouds, and lattices at many spacings, with the domain's corners."""
    dim = scope.fewest
    yield sample(scope, 150)
    if scope.radius:
        return
    side = {1: 121, 2: 13, 3: 6}.get(dim, 3)
    lattice = np.indices([side] * dim).reshape(dim, -1).T / (side - 1)
    if scope.low:
        low, high = (np.array(ends, dtype=float) for ends in (scope.low, scope.high))
        yield low + lattice * (high - low)
    else:
        yield from ((lattice - 0.5) * (side - 1) * spacing for spacing in (0.01, 0.125, 0.25, 0.4, 0.5, 0.75, 1, 2))


def _has_a_bad_matrix(kind, text, scope):
    tree = parse(text)
    rows = [row.args for row in tree.args] if kind == "block" else [[tree]]
    for points in _point_sets(scope):
        gram = np.block([[Formula("", {}, entry)(points, points) for entry in row] for row in rows])
        # Rounding moves an eigenvalue by about n·eps·max|K|; this allows a thousand times that.
        tolerance = 1e3 * len(gram) * np.finfo(float).eps * np.nanmax(np.abs(gram))
        if not np.isfinite(gram).all() or np.abs(gram - gram.T).max() > tolerance:
            return True
        if kind in ("nonnegative", "positive"):
            lowest = gram.min()
        else:
            centring = np.eye(len(gram)) - 1 / len(gram)
            lowest = np.linalg.eigvalsh(gram if kind != "variogram" else -centring @ gram @ centring)[0]
        if lowest < -tolerance:
            return True
    return False


def is_seen_false(kind, text, limit, scope):
    with mpmath.workdps(60), np.errstate(all="ignore"):
        if kind == "monotone":
            return _fails_to_alternate(text)
        if kind == "series":
            return _is_no_such_series(text, limit)
        if kind == "profile":  # as a limit at 0, and off its knots
            radial = parse(text, "t")
            return _has_a_bad_matrix("kernel", _of_distance(radial), type(scope)(int(limit), int(limit)))
        return _has_a_bad_matrix(kind, text, scope)


def _of_distance(tree):
    return re.sub(r"\bt\b", "(r + 1e-14)", as_text(tree))
