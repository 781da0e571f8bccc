"""Forecast which rectangular grid refutes a kernel that depends only on distance.

A grid with two or three points to a side fits in a narrow box, where a round piece of a lattice does not. With
weights that are a product over the axes, vᵀKv / vᵀv = Σₛ cₛ k(h√s) exactly, for spacing h. Here cₛ is the coefficient
of tˢ in Πₐ Σₗ ρₐ(l) t^(l²), and ρₐ(l) is the autocorrelation of the weights along axis a at lag l.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from mercer.counterexamples.propose.lattice_forecast import INTERPOLATION, SPACINGS, Profile
from mercer.subject.domains import Array

MOST_DIMS = 11  # a further axis would double a cube of 2,048 corners
_SIDES = range(2, 7)
_MOST_POINTS = 2048
_TERMS = 100  # no two points of these grids are as many as √100 steps apart


@dataclass(frozen=True, order=True)
class Grid:
    count: int
    sides: tuple[int, ...]
    spacing: float

    def shape(self) -> Array:
        corner_first = np.indices(self.sides, dtype=float).reshape(len(self.sides), -1).T
        return np.asarray(corner_first - corner_first.mean(axis=0))


def failing_grids(diagonal: Profile, room: Array) -> list[Grid]:
    """Smallest first. `room` is how far the domain reaches along each axis, in the kernel's own lengths."""
    shapes, coefficients = _grids(len(room))
    values = diagonal.read(np.outer(SPACINGS, np.sqrt(np.arange(_TERMS))))
    forms = values @ coefficients.T + INTERPOLATION * np.abs(values) @ np.abs(coefficients).T
    found = []
    for at in np.flatnonzero(forms.min(axis=0) < 0):
        sides = shapes[at]
        fitting = np.where((room[: len(sides)] / (np.array(sides) - 1)).min() >= SPACINGS, forms[:, at], np.inf)
        if fitting.min() < 0:
            found.append(Grid(math.prod(sides), sides, float(SPACINGS[fitting.argmin()])))
    return sorted(found)


@cache
def _grids(most_dims: int) -> tuple[list[tuple[int, ...]], Array]:
    """Grids whose sides differ by at most one, with the coefficients cₛ of each."""
    shapes, rows = [], []
    for side in _SIDES:
        for dim in range(2, most_dims + 1):
            for sides in ((side + 1,) * longer + (side,) * (dim - longer) for longer in range(dim)):
                if math.prod(sides) <= _MOST_POINTS:
                    shapes.append(sides)
                    rows.append(_product(sides))
    return shapes, np.array(rows)


@cache
def _product(sides: tuple[int, ...]) -> Array:
    """The weights alternate in sign, under half a sine wave."""
    side, factor = sides[0], np.zeros(_TERMS)
    weights = np.sin(np.pi * np.arange(1, side + 1) / (side + 1)) * (-1) ** np.arange(side)
    np.add.at(factor, np.arange(1 - side, side) ** 2, np.correlate(weights, weights, "full") / (weights @ weights))
    return np.convolve(factor, _product(sides[1:]))[:_TERMS] if sides[1:] else factor
