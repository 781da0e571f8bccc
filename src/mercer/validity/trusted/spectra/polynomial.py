"""The cosine transform S(ω) of a piecewise polynomial with rational coefficients, where it is strictly positive.

Integration by parts gives S = A(u) + Σ Bₖ(u) cos(ωtₖ) + Cₖ(u) sin(ωtₖ) in u = 1/ω, which settles large ω. Below
that, S is its Taylor polynomial to within a known remainder.
"""

from fractions import Fraction
from itertools import pairwise
from math import factorial, inf

from flint import fmpq, fmpq_poly

from mercer.formulas.on_balls import exact
from mercer.validity.trusted.algebra.constants import as_polynomial, real_roots
from mercer.validity.trusted.algebra.intervals import POSITIVE, between
from mercer.validity.trusted.algebra.limits import check_time
from mercer.validity.trusted.algebra.terms import T
from mercer.validity.trusted.algebra.truth import UNSETTLED, Truth, shown_if
from mercer.validity.trusted.forms.pieces import Pieces

_HIGHEST_FREQUENCY = 90  # times the radius; the Taylor polynomial's degree is about three times this
_SPARE_TERMS = 25
_T = fmpq_poly([0, 1])


def has_positive_transform(pieces: Pieces) -> Truth:
    ends = [knot.rational for knot in pieces.knots]
    found = [as_polynomial(formula, T) for formula in pieces.formulas]
    if not pieces.compact or None in ends or any(each is None for each in found):
        return UNSETTLED
    radius = exact(pieces.knots[-1].value)
    knots = [fmpq(0), *(exact(knot.value) / radius for knot in pieces.knots)]
    parts = [each(_T * radius) for each in found if each is not None]
    reach = _oscillation_ends(knots, parts)
    return shown_if(reach <= _HIGHEST_FREQUENCY and _is_positive_up_to(int(reach) + 1, knots, parts))


def _boundary_terms(jump: fmpq_poly, at: fmpq) -> tuple[fmpq_poly, fmpq_poly]:
    """The factors of cos(ω·at) and sin(ω·at) in an antiderivative of jump(t)·cos(ωt)."""
    cosine, sine = fmpq_poly(), fmpq_poly()
    for order in range(jump.degree() + 1):
        term = _T ** (order + 1) * jump(at) * (-1) ** (order // 2)
        cosine, sine = (cosine + term, sine) if order % 2 else (cosine, sine + term)
        jump = jump.derivative()
    return cosine, sine


def _oscillation_ends(knots: list[fmpq], parts: list[fmpq_poly]) -> Fraction | float:
    """An ω beyond which A outweighs the waves, by Cauchy–Schwarz over the knots."""
    steady = _boundary_terms(-parts[0], knots[0])[0]
    waves = [
        _boundary_terms(before - after, knot) for knot, (before, after) in zip(knots[1:], pairwise(parts), strict=True)
    ]
    margin = steady**2 - len(waves) * sum((b**2 + c**2 for b, c in waves), fmpq_poly())
    if not (_starts_positive(steady) and _starts_positive(margin)):
        return inf
    first = min((root.low for root in real_roots(margin, POSITIVE)), default=Fraction(1))
    return 1 / first if first > 0 else inf


def _is_positive_up_to(reach: int, knots: list[fmpq], parts: list[fmpq_poly]) -> bool:
    """In w = ω², with |cos − its first n terms| ≤ ω^2n/(2n)! and the sum of |coefficients| as a bound on |φ|."""
    count = 3 * reach // 2 + _SPARE_TERMS

    def moment(degree: int) -> fmpq:
        check_time()
        integrals = ((part * _T**degree).integral() for part in parts)
        return sum((each(b) - each(a) for each, (a, b) in zip(integrals, pairwise(knots), strict=False)), fmpq(0))

    size = max(sum(map(abs, part.coeffs()), fmpq(0)) for part in parts)
    lower = fmpq_poly(
        [*((-1) ** n * moment(2 * n) / factorial(2 * n) for n in range(count)), -size / factorial(2 * count)]
    )
    return _starts_positive(lower) and not real_roots(lower, between(Fraction(0), Fraction(reach**2)))


def _starts_positive(polynomial: fmpq_poly) -> bool:
    return bool(next(filter(None, polynomial.coeffs()), 0) > 0)
