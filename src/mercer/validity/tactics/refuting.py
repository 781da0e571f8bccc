"""Tactics for showing that a formula is not valid, without points."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from mercer.validity.tactics.geometry import squares_for
from mercer.validity.tactics.moves import DEAR, Move, Proves, by, costly, function_values
from mercer.validity.tactics.one_variable import profiles_behind
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.intervals import POSITIVE
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import on
from mercer.validity.trusted.algebra.terms import EACH, OVER_COORDINATES, PARAMETER, ZERO, Expr, number
from mercer.validity.trusted.claims import Claim, claim
from mercer.validity.trusted.forms.distances import coordinates, linear_rank, profile_of
from mercer.validity.trusted.forms.features import may_separate
from mercer.validity.trusted.forms.pieces import pieces_of
from mercer.validity.trusted.rules import norms, refuting
from mercer.validity.trusted.rules.sphere import cosine_in, gegenbauer_coefficients
from mercer.validity.trusted.spectra.closed_form import spectrum_of
from mercer.validity.trusted.spectra.integration import forecast, half_length, quadrature
from mercer.validity.trusted.spectra.positivity import negative_frequency, value_at

_TAYLOR_DEGREES = 12
_MOST_AXES = 6
_CLEAR = 1e-11  # a forecast above minus this may be the quadrature's own error
_MOST_RADIANS = 1500  # of ωt that the quadrature resolves
_NEARBY = [Fraction(k, 64) for k in range(32, 129)]  # from half to twice a frequency
_FAR = Fraction(10**200)  # short of a float's overflow
_WINDOWS = (3, 10, 40)  # widths, in the profile's own length
_TAIL = 6  # widths of a window, after which it is below a float's rounding: exp(−36)
_OMEGAS = np.append(np.linspace(0, 12, 121), np.geomspace(12, 150, 300))  # per length: even steps, then ratios


def distances_in(expr: Expr) -> Iterator[Expr]:
    return (square for square in squares_for(expr) if linear_rank(square) and profile_of(expr, square))


def by_profile(goal: Claim, proves: Proves) -> Iterator[Move]:
    if (square := next(distances_in(goal.expr), None)) is None:
        return
    yield by(refuting.behaviour_at_zero, Q=square)
    profile, dim = refuting.radial_form(goal, square, whole_space=False)
    with suppress(Stuck):
        yield from (by(refuting.kink, Q=square, R=knot) for knot in pieces_of(on(profile, POSITIVE)).knots)
    if goal.kind == "no kernel":
        yield by(refuting.negative_tail, Q=square)
    yield by(refuting.bessel_order, Q=square)
    yield from (by(refuting.deep_hole, Q=square, psi=psi) for psi in profiles_behind(on(profile, POSITIVE)))
    spectrum = spectrum_of(on(profile, POSITIVE), dim)
    yield by(refuting.negative_spectrum, Q=square, w=ZERO)
    if profile.uses & PARAMETER:
        yield by(refuting.negative_spectral_tail, Q=square)
    if (w := negative_frequency(spectrum)) is not None:
        near = [w] if profile.uses & PARAMETER else [w * ratio for ratio in _NEARBY]
        lowest = min(near, key=lambda each: value_at(spectrum, each).mid())
        for each in (Fraction(f"{float(min(lowest, _FAR)):.3g}"), lowest, w):
            yield by(refuting.negative_spectrum, Q=square, w=number(each))


def by_great_circle(goal: Claim, proves: Proves) -> Iterator[Move]:
    yield from (by(refuting.kink_on_a_circle, R=knot) for knot in refuting.around_a_great_circle(goal).knots)


def by_expansion(goal: Claim, proves: Proves) -> Iterator[Move]:
    with suppress(Stuck):
        count = len(gegenbauer_coefficients(goal.expr, cosine_in(goal.expr)[1].fewest))
        yield from (by(refuting.negative_gegenbauer, n=number(n)) for n in range(count))
    function = refuting.function_of_dot_product(goal.expr)
    for n, value in zip(range(_TAYLOR_DEGREES), refuting.taylor_coefficients(function), strict=False):
        if bounds(value).low < 0 if goal.kind == "no kernel" else bounds(value).high > 0:
            yield by(refuting.negative_coefficient, n=number(n))


def by_features(goal: Claim, proves: Proves) -> Iterator[Move]:
    if may_separate(goal.expr):
        yield by(refuting.indefinite_coefficients)


def by_norm(goal: Claim, proves: Proves) -> Iterator[Move]:
    folds = {part: None for part in goal.expr.walk() if part.op in ("sum", "largest")}
    yield from (by(norms.norm_in_space, S=fold) for fold in folds)


def on_fewer_axes(goal: Claim, proves: Proves) -> Iterator[Move]:
    axes = sorted({each.value.axis for each in coordinates(goal.expr) if not each.uses & EACH})
    if 1 < len(axes) <= _MOST_AXES and not any(part.op in OVER_COORDINATES for part in goal.expr.walk()):
        for first, count in dict.fromkeys(
            [*((axis, 1) for axis in axes), *((axis, len(axes) - 1) for axis in axes[:2])]
        ):
            part = goal.about(refuting.on_axes(goal.expr, first, count))
            yield costly(by(refuting.restriction, part, first=number(first), count=number(count)), 2 * DEAR)


def by_integration(goal: Claim, proves: Proves) -> Iterator[Move]:
    """Forecast the spectrum in floats, under ever wider windows, and enclose it where it is lowest."""
    if goal.expr.uses & PARAMETER or (square := next(distances_in(goal.expr), None)) is None:
        return
    profile, dim = refuting.radial_form(goal, square)
    smooth = claim("profile", profile, number(dim))
    pieces = pieces_of(smooth.expr)
    scale = half_length(lambda t: function_values(smooth, t))
    knots = [float(bounds(knot).low) for knot in pieces.knots]
    for window in [0.0] if pieces.compact else [float(f"{1 / (scale * width):.1g}") for width in _WINDOWS]:
        t, weights = quadrature(knots if pieces.compact else [*knots, max(knots, default=0) + _TAIL / window])
        omegas = _OMEGAS / scale
        omegas = omegas[omegas * t[-1] < _MOST_RADIANS]
        values = forecast(function_values(smooth, t) * np.exp(-((window * t) ** 2)), t, weights, dim, omegas)
        if np.nanmin(values, initial=0) < -_CLEAR:
            omega = Fraction(f"{omegas[np.nanargmin(values)]:.4g}")
            yield by(refuting.windowed, Q=square, omega=number(omega), e=number(Fraction(str(window))))
