"""The spectrum of any profile at one frequency, under a Gaussian window: enclosed rigorously, or forecast in floats."""

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from flint import acb, arb, ctx

from mercer.formulas.function_table import wave
from mercer.formulas.on_balls import exact
from mercer.runtime.limits import check_time
from mercer.validity.trusted.algebra.bounds import ball
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import Expr, T
from mercer.validity.trusted.forms.pieces import Pieces

_BITS = 80
_ACCURACY = 2.0**-50  # that is aimed at, relative to the integral of φ(0) over the support or the window
_WINDOW_WIDTHS = 7  # at which the integral is cut off: exp(−49) is 5e-22
_MOST_CALLS = 40_000
_ENTIRE = ("exp", "sin", "cos", "sinh", "cosh", "erf")
_MEROMORPHIC = ("tan", "tanh")
_PANEL_NODES = 16  # exact up to degree 31


def _continued(expr: Expr, t: acb, analytic: bool) -> acb:
    """At a complex t. If `analytic` is asked for, it is not finite where a branch cut may be met."""
    if not expr.uses & T:
        return acb(arb(ball(expr)))
    if expr.op == "symbol":
        return t
    *orders, u = (_continued(arg, t, analytic) for arg in expr.args)
    if expr.op in ("add", "multiply"):
        return reduce(operator.add if expr.op == "add" else operator.mul, orders, u)
    if expr.op == "power":
        whole = expr.args[1].whole
        return orders[0].pow(u, analytic=analytic) if whole is None else orders[0] ** whole
    if expr.op in (*_ENTIRE, *_MEROMORPHIC):
        return acb(getattr(u, expr.op)())
    if expr.op == "wave":
        return (-u * u / 4).hypgeom_0f1(orders[0] + 1)
    if expr.op == "log":
        return u.log(analytic=analytic)
    if expr.op in ("arctan", "arcsin", "arccos"):
        is_clear = abs(u.real) < 1 if expr.op != "arctan" else abs(u.imag) < 1
        return acb(getattr(u, f"a{expr.op[3:]}")()) if is_clear else acb(arb.nan())
    raise Stuck(f"{expr.op} cannot be integrated")


def windowed_spectrum(pieces: Pieces, at_zero: Expr, dim: int, omega: Fraction, window: Fraction) -> arb:
    """∫ φ(t) exp(−(window·t)²) wave(d/2 − 1, ωt) t^(d−1) dt, supposing that |φ| ≤ φ(0), as it is for a kernel."""
    # FLINT cannot pass on an exception from the integrand, so it is raised here.
    for formula in pieces.formulas:
        _continued(formula, acb(1), analytic=False)
    if not window and not pieces.compact:
        raise Stuck("a profile without compact support needs a window")
    with ctx.workprec(_BITS):
        bound = abs(arb(ball(at_zero)))
        half = arb(dim) / 2
        e = arb(exact(window))
        ends = [arb(0), *(arb(ball(knot)) for knot in pieces.knots)]
        total = arb(0)
        if not pieces.compact:
            ends.append((ends[-1] + (_WINDOW_WIDTHS + half.sqrt()) / e).mid())
            total = _within(bound * ((e * ends[-1]) ** 2).gamma_upper(half) / (2 * e**dim))
        aim = bound * (ends[-1] if pieces.compact else 1 / e) ** dim * _ACCURACY
        for formula, low, high in zip(pieces.formulas, ends, ends[1:], strict=False):

            def integrand(t: acb, analytic: bool, formula: Expr = formula) -> acb:
                weight = (-((t * exact(omega)) ** 2) / 4).hypgeom_0f1(half) * (-(t * t) * e * e).exp()
                return _continued(formula, t, analytic) * weight * reduce(operator.mul, [t] * (dim - 1), acb(1))

            check_time()
            sliver = (high - low) * 2.0**-44  # a piece need not be analytic at its ends
            inner = (low + sliver).mid(), (high - sliver).mid()
            if not low < inner[0] < inner[1] < high:
                raise Stuck("a knot is not known precisely enough")
            total += acb.integral(integrand, *inner, abs_tol=aim, rel_tol=_ACCURACY, eval_limit=_MOST_CALLS).real
            total += _within(bound * (abs(inner[0] - low) + abs(high - inner[1])) * high ** (dim - 1))
        return total


def _within(size: arb) -> arb:
    return size.union(-size)


def forecast(values: Any, t: Any, weights: Any, dim: int, omegas: Any) -> Any:
    """The same integral from a quadrature rule in floats, as a share of the integral of its size."""
    terms = values * weights * t ** (dim - 1)
    with np.errstate(all="ignore"):
        return wave(dim / 2 - 1, np.outer(omegas, t)) @ terms / np.abs(terms).sum()


def quadrature(knots: list[float]) -> tuple[Any, Any]:
    """Nodes and weights up to the last knot: Gauss–Legendre panels, which shrink towards each knot."""
    nodes, weights = np.polynomial.legendre.leggauss(_PANEL_NODES)
    graded = np.geomspace(1e-8, 0.01, 12)[:-1]  # in the hundredth next to a knot, where a profile may not be smooth
    cuts = np.concatenate([[0], graded, np.linspace(0.01, 0.99, 90), 1 - graded[::-1]])
    starts = (low + (high - low) * cuts for low, high in zip([0, *knots], knots, strict=False))
    edges = np.concatenate([*starts, knots[-1:]])
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()


def half_length(profile: Callable[[Any], Any]) -> float:
    """The distance over which a profile has made half of its change."""
    t = np.geomspace(1e-8, 1e8, 400)  # any usual length scale, to within a tenth
    with np.errstate(invalid="ignore"):  # a formula may overflow
        change = np.nan_to_num(np.abs((values := profile(t)) - values[0]))
    return float(t[np.argmax(change > min(change.max(), abs(values[0]) or np.inf) / 2)])
