"""The cosine transform of even functions made of powers, Gaussians and waves.

That of exp(−γt²) is G(ω) = exp(−ω²/4γ)/√γ, up to a constant. A factor t^k takes k derivatives, and cos(bt) or
sin(bt) shifts it by ±b.
"""

from mercer.validity.trusted.algebra.building import add, divide, multiply, negate, power
from mercer.validity.trusted.algebra.constants import above
from mercer.validity.trusted.algebra.derivatives import derivative
from mercer.validity.trusted.algebra.functions import written
from mercer.validity.trusted.algebra.intervals import POSITIVE, REALS
from mercer.validity.trusted.algebra.limits import Stuck
from mercer.validity.trusted.algebra.rewriting import collected, expanded
from mercer.validity.trusted.algebra.signs import Span, nonnegative
from mercer.validity.trusted.algebra.substitution import at
from mercer.validity.trusted.algebra.terms import TWO, Expr, number, variable
from mercer.validity.trusted.algebra.truth import Truth, shown_if
from mercer.validity.trusted.spectra.complex_numbers import as_exponential

_HIGHEST_DEGREE = 12


def _transform(term: Expr, scale: Expr) -> Expr:
    omega, bell = variable(POSITIVE), next((factor for factor in term.factors if factor.op == "exp"), None)
    gamma = negate(divide(bell.args[0], power(omega, TWO))) if bell else term
    if bell is None or not gamma.constant or not above(gamma).shown:
        raise Stuck("it has no Gaussian factor")
    rest = as_exponential(divide(term, bell), scale)
    is_sine, degree = bool(rest.scale.imag.terms), rest.degree
    if degree % 2 != is_sine or degree > _HIGHEST_DEGREE:
        raise Stuck("it has no transform in closed form")
    shape = written("exp(-t^2/(4*a))/sqrt(a)", t=variable(REALS), a=gamma)
    for _ in range(degree):
        shape = derivative(shape)
    ahead, behind = (at(shape, add(omega, side)) for side in (rest.rate.imag, negate(rest.rate.imag)))
    return multiply(number((-1) ** ((degree + 1) // 2)), scale, add(ahead, negate(behind) if is_sine else behind))


def has_nonnegative_transform(profile: Expr) -> Truth:
    total = expanded(add(*(_transform(*pair) for pair in collected(expanded(profile)).items())))
    # Dividing by one of its exponentials leaves a sum whose derivatives soon have a plain sign.
    bells = {factor: None for term in collected(total) for factor in term.factors if factor.op == "exp"}
    reduced = (
        add(*(multiply(scale, divide(term, bell)) for term, scale in collected(total).items())) for bell in bells
    )
    return shown_if(any(nonnegative(each, Span()).shown for each in reduced))
