"""Guards against underflow and overflow, which act far below or far above the values that a kernel is used for."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.confirm.surroundings import Surroundings
from mercer.domains import Array

SLIGHT = 1e-3  # a violation's strength
_FLOOR, _CEILING = 1e-4, 1e8  # as multiples of the kernel's own values: about exp(−9) and exp(18)
_NUDGE = 1e-4  # of the way to the set's centre
_SAME = 1e-10  # relative change, after that nudge, in a value that is held fixed
_ALONG = np.geomspace(0.05, 1, 500)  # of the way from one point to another
_APART = 4  # steps, beyond which a kink spoils no fourth difference
_SPIKE = 8  # times the fourth differences that far away
_NOTHING = 1e-11  # of the values: a floor below this explains no violation that counts
_ZOOM = 16
_AS_A_KINK = (1 / 50, 1 / 4)  # a spike after zooming, about 1 / 16; a jump's stays, and a smoother join's falls further
_LEAST_EXPONENT = 9  # at a floor of exp(−p), the slope times the distance is at least p times the floor


class Guard(NamedTuple):
    error: float  # that it may cause in an entry
    place: str


def clipped_values(around: Surroundings, candidate: Candidate) -> Iterator[Guard]:
    """A clipped exponent holds some entries fixed, however the points move."""
    points, values = candidate.points, np.abs(candidate.gram)
    low = (values > 0) & (values < _FLOOR * candidate.size)
    high = (values == candidate.size) & (candidate.size > _CEILING) & (np.ptp(values) > 0)
    if not low.any() and not high.any():
        return
    nudged = around.probe(around.moved(points, points + _NUDGE * (points.mean(axis=0) - points)))
    is_held = around.free.any() & (np.abs(nudged - candidate.gram) <= _SAME * values)
    if (held := values[low & is_held]).size and held.max() <= values.min() * (1 + _SAME):
        yield Guard(float(held.max()), f"as a floor of {held.max():.2g} under its values")
    if (high & is_held).any():
        least = around.diagonal(around.moved(points[:1], np.zeros((1, around.domain.dim))))[0]
        if 0 < _CEILING * least < candidate.size:
            yield Guard(candidate.size, f"as a ceiling of {candidate.size:.2g} on its values")


def kink_in_the_tail(around: Surroundings, candidate: Candidate) -> Iterator[Guard]:
    """Inside a sum or a product a floor holds nothing fixed, but still leaves a slight kink where it takes over."""
    if candidate.strength > SLIGHT or len(candidate) < 2:
        return
    end = start = candidate.points[0]
    for _ in range(2):  # nearly the two points furthest apart
        start, end = end, candidate.points[np.abs(candidate.points - end).max(axis=1).argmax()]
    for ends in ((start, end), (end, start)):  # the other factor may vanish at the kink that lies one way
        yield Guard(_floor_between(around, *ends, candidate.size), "as a floor under its tail")


def _floor_between(around: Surroundings, start: Array, end: Array, size: float) -> float:
    def values_at(fractions: Array) -> Array:
        return np.asarray(around.probe(start[None], around.toward(start, end, fractions))[0])

    fourth = np.abs(np.diff(values_at(_ALONG), 4))
    beside = np.maximum(fourth[: -2 * _APART], fourth[2 * _APART :])
    spikes = np.where(fourth[_APART:-_APART] > _SPIKE * beside, fourth[_APART:-_APART], 0)
    at = int(spikes.argmax()) + _APART
    floor = float(spikes.max()) / (_ALONG[1] / _ALONG[0] - 1) / _LEAST_EXPONENT
    if not _NOTHING * size < floor < _SPIKE * _FLOOR * size:
        return 0.0
    zoomed = values_at(np.linspace(_ALONG[at], _ALONG[at + 4], 4 * _ZOOM + 1))
    is_kink = _AS_A_KINK[0] < np.abs(np.diff(zoomed, 4)).max() / spikes.max() < _AS_A_KINK[1]
    # A Gaussian of the distance round a circle has a kink too, but curves as much beyond it as before.
    before, after = np.abs(np.diff(zoomed, 2))[[0, -1]]
    return floor if is_kink and after < before / 2 else 0.0
