"""Large sets for the prover: those that a search has found in floats, and grids chosen by their discrete spectrum."""

import itertools
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from mercer.formulas.evaluation import Formula, as_written
from mercer.runtime.limits import check_time
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.point_sets import PointSet, refuting_value
from mercer.validity.trusted.question import Question, Scope
from mercer.validity.trusted.spectra.integration import half_length

_MOST_GRID_POINTS = (60, 500, 3400)
_PLACES, _MOST_ROUNDED = (1, 3), 12  # a set that is small enough to read is tried with few decimals
_MOST_GRID_DIMS = 5
_CLEAR = 1e-12  # of k(x, x): above the error of an FFT in floats


def from_floats(
    question: Question, scope: Scope, points: Any, weights: Any, outputs: tuple[int, ...]
) -> PointSet | None:
    """The set as exact numbers, with few decimals if it can do with them, provided that it still fails."""
    if not len(weights):
        return None
    exact_weights = list(map(as_written, weights))
    if question.kind == "variogram":
        exact_weights[0] -= sum(exact_weights)
    forms = [points]
    if len(weights) <= _MOST_ROUNDED:
        forms = [*(points.round(places) for places in _PLACES), points]
    for form in forms:
        exact_points = tuple(tuple(map(as_written, row)) for row in form)
        if found := _verified(question, scope, PointSet(exact_points, tuple(exact_weights), outputs)):
            return found
    return None


def _verified(question: Question, scope: Scope, found: PointSet) -> PointSet | None:
    with suppress(Stuck):
        refuting_value(question, scope, found)
        return found
    return None


def on_grids(question: Question, scope: Scope) -> PointSet | None:
    """For a formula in r alone. With weights that are a wave under a window, one FFT gives vᵀKv for every wave."""
    formula, dim = Formula("", question.parameters, question.tree), scope.fewest
    if dim > _MOST_GRID_DIMS or question.kind != "kernel":
        return None
    length = half_length(lambda t: formula(np.zeros((1, dim)), np.outer(t, np.eye(1, dim)))[0])
    for side in dict.fromkeys(int(count ** (1 / dim)) for count in _MOST_GRID_POINTS):
        window = np.sin(np.pi * np.arange(1, side + 1) / (side + 1))
        lags = np.indices([2 * side - 1] * dim) - (side - 1)
        overlap = np.correlate(window, window, "full")[lags + side - 1].prod(axis=0) / (window @ window) ** dim
        distances, index = np.unique(np.sqrt((lags**2).sum(axis=0)), return_inverse=True)
        padded = 4 * side if dim < 3 else 2 * side  # finer frequencies, where they are cheap
        forecasts = []
        for spacing in {float(f"{each:.2g}") for each in length * np.geomspace(0.02, 4, 40)}:
            check_time()
            values = formula(np.zeros((1, dim)), np.outer(distances * spacing, np.eye(1, dim)))[0]
            terms = np.zeros([padded] * dim)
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
