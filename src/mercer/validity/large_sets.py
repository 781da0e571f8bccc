"""Larger sets, found in floats: by the counterexample search, and on grids by their discrete spectrum."""

import itertools
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from mercer.counterexamples.problems import Problem
from mercer.counterexamples.reporting import recheck
from mercer.counterexamples.search import search
from mercer.formulas.evaluation import Formula, as_written
from mercer.runtime.limits import Budget, Exhausted, check_time, seconds_left
from mercer.subject.calling import KernelFault, Subject
from mercer.subject.criteria import CRITERIA, Kind
from mercer.subject.domains import Box, Domain, Sphere
from mercer.subject.result import Result
from mercer.subject.thresholds import MARGIN
from mercer.validity.referee import point_sets, suspects
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.point_sets import PointSet, refuting_value
from mercer.validity.trusted.question import Question, Scope
from mercer.validity.trusted.spectra.integration import half_length

_MOST_GRID_POINTS = (60, 500, 3400)
_PLACES, _MOST_ROUNDED = (1, 3), 12  # a set that is small enough to read is tried with few decimals
_MOST_GRID_DIMS = 5
_BAND = 256  # rows that are evaluated between two looks at the clock
_CLEAR = 1e-12  # of k(x, x): above the error of an FFT in floats


def as_formula(question: Question) -> Formula:
    return Formula("", question.parameters, question.tree)


def _domain(scope: Scope, reach: float) -> Domain:
    if scope.radius is not None:
        return Sphere(scope.fewest, float(scope.radius))
    spans = [scope.interval(axis) for axis in range(scope.fewest)]
    low = [float(span.low) if abs(span.low) < np.inf else min(float(span.high), reach) - 2 * reach for span in spans]
    high = [
        float(span.high) if span.high < np.inf else max(start, -reach) + 2 * reach
        for span, start in zip(spans, low, strict=True)
    ]
    return Box.of(scope.fewest, low, high)


def by_search(question: Question, scope: Scope, work: float, reach: float = 3.0) -> PointSet | None:
    """`reach` bounds the coordinates where the scope does not."""
    check_time()
    formula, reserve = as_formula(question), seconds_left() / 2

    def on_the_provers_clock(X: Any, Z: Any) -> Any:
        bands = []
        for at in range(0, len(X), _BAND):
            if seconds_left() < reserve and X.dtype != object:  # what has been found may still be confirmed
                raise Exhausted
            bands.append(formula(X[at : at + _BAND], Z))
        return np.concatenate(bands)

    domain = _domain(scope, reach)
    result = search(on_the_provers_clock, domain, kind=question.kind, work=work, shrink_work=min(work, 0.1))
    if not len(result.weights):
        return None
    weights = list(map(as_written, result.weights))
    weights[0] -= sum(weights) * (question.kind == "variogram")
    rounded = [result.points.round(places) for places in _PLACES] * (len(weights) <= _MOST_ROUNDED)
    sets = (
        PointSet(tuple(tuple(map(as_written, row)) for row in each), tuple(weights))
        for each in [*rounded, result.points]
    )
    return next(filter(None, (_verified(question, scope, each) for each in sets)), None)


def search_of_code(matrix: Any, question: Question, scope: Scope) -> bool:
    seconds = max(seconds_left(), 0.5)
    return search(matrix, _domain(scope, 3.0), kind=question.kind, seconds=seconds, work=0.3, shrink=False).found


def on_code(matrix: Any, kind: Kind, scope: Scope) -> Result | None:
    """The referee's sets, given to the code itself: a violation that is confirmed, or that noise cannot explain."""
    sets = point_sets(scope)
    grams = np.full((len(sets), sets.shape[1], sets.shape[1]), np.nan)
    for index, points in enumerate(sets):
        with suppress(KernelFault):  # so far out, or so close together, it may overflow or refuse
            grams[index] = Subject(matrix, _domain(scope, 3.0))(points, points.copy(), finite=False)
    for index, weights in suspects(grams, kind):
        if weights is not None:
            points, domain = sets[index][weights != 0], _domain(scope, max(3.0, np.abs(sets[index]).max()))
            weights = CRITERIA[kind].allowed(weights[weights != 0] / np.abs(weights).max())
            result = recheck(Problem(matrix, domain, kind), points, weights.tolist(), Budget())
            depth = abs(result.value) / np.abs(weights).sum() ** 2
            if result.found or (result.refuted and not result.guard and depth > MARGIN * result.noise):
                return result
    return None


def _verified(question: Question, scope: Scope, found: PointSet) -> PointSet | None:
    with suppress(Stuck):
        refuting_value(question, scope, found)
        return found
    return None


def on_grids(question: Question, scope: Scope) -> PointSet | None:
    """For a formula in r alone. With weights that are a wave under a window, one FFT gives vᵀKv for every wave."""
    formula, dim = as_formula(question), scope.fewest
    if dim > _MOST_GRID_DIMS or question.kind != "kernel":
        return None
    length = half_length(lambda t: formula(np.zeros((1, dim)), np.outer(t, np.eye(1, dim)))[0])
    for side in dict.fromkeys(int(count ** (1 / dim)) for count in _MOST_GRID_POINTS):
        window = np.sin(np.pi * np.arange(1, side + 1) / (side + 1))
        lags = np.indices([2 * side - 1] * dim) - (side - 1)
        overlap = np.correlate(window, window, "full")[lags + side - 1].prod(axis=0) / (window @ window) ** dim
        distances, index = np.unique(np.sqrt((lags**2).sum(axis=0)), return_inverse=True)
        forecasts = []
        for spacing in {float(f"{each:.2g}") for each in length * np.geomspace(0.02, 4, 40)}:
            check_time()
            values = formula(np.zeros((1, dim)), np.outer(distances * spacing, np.eye(1, dim)))[0]
            terms = np.zeros([2 * side + 2 * side * (dim < 3)] * dim)
            terms[tuple(lags)] = values[index.reshape(overlap.shape)] * overlap
            if np.isfinite(terms).all() and values[0] > 0:
                spectrum = np.fft.rfftn(terms).real / values[0]
                wave = np.array(np.unravel_index(spectrum.argmin(), spectrum.shape)) * 2 * np.pi / len(terms)
                forecasts.append((spectrum.min(), spacing, wave.tolist()))
        lowest, spacing, wave = min(forecasts, default=(0.0, 0.0, []))
        if lowest < -_CLEAR and (found := _grid(question, scope, window, as_written(spacing), wave)):
            return found
    return None


def _grid(question: Question, scope: Scope, window: Any, spacing: Fraction, wave: list[float]) -> PointSet | None:
    nodes = np.indices([len(window)] * len(wave)).reshape(len(wave), -1).T
    complex_weights = window[nodes].prod(axis=1) * np.exp(1j * (nodes - (len(window) - 1) / 2) @ wave)
    corner = [scope.interval(axis).low if scope.low else Fraction(0) for axis in range(len(wave))]
    for largest, weights in itertools.product((30, 30_000), (complex_weights.real, complex_weights.imag)):
        if (whole := np.rint(weights * largest).astype(int)).any():
            points = (
                tuple(a + k * spacing for a, k in zip(corner, node, strict=True)) for node in nodes[whole != 0].tolist()
            )
            if found := _verified(
                question, scope, PointSet(tuple(points), tuple(map(Fraction, whole[whole != 0].tolist())))
            ):
                return found
    return None
