"""Follow the kernel outwards from zero distance, to see what its code does between nearly equal points.

For a kernel, 1 − correlation is a squared distance between features. So it is never negative, and when two points
move four times as far apart it grows at most sixteenfold. Code that clamps a cosine, floors a distance or tests
loosely for equality breaks that law, but only far below the kernel's own length. An invalid formula breaks it at that
length, or all the way up to it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.confirm.surroundings import EPS, TINY, Surroundings
from mercer.domains import Array

SPECK = 1e-2  # the widest that a guard can be, as a share of the kernel's length and in the points' own units
_FRACTIONS = 4.0 ** np.arange(-20, 1)  # of the way to a far point
_LAWFUL = 16  # growth from one rung to the next
# A kink shows as growth above the law's on one rung, and less on the next. It is that far above the rung before...
_SPURT = 0.03
_SUDDEN, _LEAST_SPURT = 8, 5e-4  # ...or that many times as far from the law; a smooth kernel's is four times
_LEVEL = 2  # growth below this, after a step, is a nugget's plateau
_SLIGHT = 1e-2  # a drop in correlation
_RUNGS_BELOW_LENGTH = 3  # for a slight departure, unless it is under...
_FAINT = 1e-4  # ...this share of the whole drop
_RUNGS_BELOW_FOR_EQUALITY = 5  # for a large step, which must be about 1,000 times shorter than the kernel's length...
_EQUALITY = 2e-8  # ...or, if nothing follows it, this fraction of the domain
_GROSS = 2 * _SLIGHT  # a strength that no slight departure explains
_APART = 1 / 64  # of the domain
_RECOVERY = 100  # times smaller than it has been
_FEW = 100  # points; a violation that hangs on a close pair has been trimmed to fewer


@dataclass(frozen=True)
class Ladder:
    """How far the correlation with one of a candidate's points has dropped, at ever greater distances."""

    candidate: Candidate
    fractions: Array
    distances: Array
    drop: Array
    unit: float  # the size of the values whose correlation this is

    @classmethod
    def of(cls, around: Surroundings, candidate: Candidate, way: int = 0, *, unscaled: bool = False) -> "Ladder":
        """Each `way` leads to another point. Where the kernel vanishes, use the features' distance `unscaled`."""
        anchor = candidate.points[np.abs(candidate.weights).argmax()]
        target = around.samples[-way % len(around.samples)] if way else around.least_like(anchor)
        points = around.toward(anchor, target, _FRACTIONS)
        distances = np.abs(points - anchor).max(axis=1)
        distinct = (distances > 0) & (distances < (SPECK if unscaled else np.inf))
        gram = around.probe(np.vstack([anchor, points[distinct]]))
        if unscaled or around.probe.kind == "variogram":
            unit = max(float(np.abs(gram).max()), TINY)
            drop = ((gram[0, 0] + np.diagonal(gram)) / 2 - gram[0]) / unit
        else:
            unit, lengths = candidate.size, np.sqrt(np.abs(np.diagonal(gram)))
            drop = np.nan_to_num(np.sign(gram[0, 0]) - gram[0] / lengths / lengths[0], posinf=0, neginf=0)
        return cls(candidate, _FRACTIONS[distinct], distances[distinct], drop[1:], unit)

    @cached_property
    def _height(self) -> Array:
        return np.maximum(np.maximum.accumulate(np.abs(self.drop)), 4 * EPS)

    def departure(self) -> float:
        """The error that such a guard may cause in the candidate's entries."""
        if len(self.drop) < _RUNGS_BELOW_LENGTH:
            return 0.0
        growth = np.concatenate([[0], self._height[1:] / self._height[:-1], [0]])
        before, surplus, after = (growth[at : len(growth) - 2 + at] / _LAWFUL - 1 for at in range(3))
        is_sudden = surplus > np.maximum(_SUDDEN * np.abs(before), _LEAST_SPURT)
        is_sudden[1:] |= is_sudden[:-1] & (surplus > before)[1:]  # that rung lay only just past the kink
        is_spurt = (is_sudden | (surplus > np.maximum(before, 0) + _SPURT)) & (after < surplus)
        steps = (np.flatnonzero(is_spurt) + 1).tolist()
        # A step below the lowest rung. If it lowers k(x, x), it stands for a distance, which must be a tiny one.
        is_stand_in = self.drop[0] < -4 * EPS and (self.drop[self.distances > SPECK] > 0).all()
        if is_stand_in or self.drop[0] > _SLIGHT:
            steps.append(0)
        return max(map(self._error_of_step, steps), default=0.0)

    def _error_of_step(self, rung: int) -> float:
        height, drop = self._height, self.drop
        excess = height - _LAWFUL * np.append(0, height[:-1])
        later = np.abs(drop[rung:] - drop[rung])
        has_length = later.max() > _SLIGHT * height[rung]
        rungs_to_length = int((later > later.max() / 2).argmax()) if has_length else 0
        if height[rung] >= _SLIGHT:
            is_equality = rungs_to_length >= _RUNGS_BELOW_FOR_EQUALITY or self.fractions[rung] < _EQUALITY
            # Such a test may be looser along other axes than along this ladder.
            reach = self.distances[rung + max(rungs_to_length - _RUNGS_BELOW_FOR_EQUALITY, 0)]
            return float(excess[rung]) * self.unit * (is_equality and self._has_pair_within(4 * reach))
        is_confined = rungs_to_length >= _RUNGS_BELOW_LENGTH or excess[rung] < _FAINT * height[-1]
        if height[-1] < _SLIGHT or excess[rung] < _FAINT / 4:  # the kernel's length may lie beyond the ladder
            is_confined |= self.distances[max(rung - 1, 0)] <= SPECK
        is_nugget = drop[rung] > 0 and height[min(rung + 1, len(height) - 1)] < _LEVEL * height[rung]
        if not is_confined or (is_nugget and not self._has_pair_within(4 * self.distances[rung])):
            return 0.0
        return 4 * float(excess[rung : rung + 2].max()) * self.unit  # the rung may lie only just past the kink

    def garbling(self) -> float:
        """(1 − cos r) / r² is garbage at tiny distances and right again further out. No kernel recovers for good."""
        drop, worst_before = np.abs(self.drop), self._height[:-3]
        next_three = np.max([drop[1:-2], drop[2:-1], drop[3:]], axis=0, initial=0)
        recovered = np.flatnonzero(worst_before > _RECOVERY * np.maximum(next_three, EPS))
        if len(recovered) and self._has_pair_within(self.distances[recovered[0] + 1]):
            return float(worst_before[recovered[0]]) * self.unit
        return 0.0

    def _has_pair_within(self, distance: float) -> bool:
        return _least_gap(self.candidate) < distance


def may_hang_on_close_points(around: Surroundings, candidate: Candidate) -> bool:
    """A gross violation between points that are well apart needs no ladder, which spares a slow kernel the calls."""
    return candidate.strength < _GROSS or _least_gap(candidate) < _APART * around.domain.widths.max()


def _least_gap(candidate: Candidate) -> float:
    points = candidate.points[np.argsort(-np.abs(candidate.weights))[:_FEW]]
    gaps = np.abs(points[:, None] - points).max(axis=2)
    return float(gaps[gaps > 0].min(initial=np.inf))
