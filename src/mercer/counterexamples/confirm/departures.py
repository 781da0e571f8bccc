"""The two shapes in which a guard makes values depart from their law, found in a function of the distance t.

A threshold, however it is written, leaves a switch: a kink or a jump. An added constant leaves a shortfall that fades
like a power of t. A smooth feature that dies away faster, such as a narrow bump, is neither.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mercer.counterexamples.confirm.surroundings import EPS, TINY
from mercer.subject.domains import Array

_ORDER = 4  # of the differences, which remove a cubic; so a switch spoils those within this many steps
_MOST_TRIED = 3  # spikes
_ZOOM = 8
_SPIKE = 20  # times the median difference after zooming in, where a smooth curve or noise has no spike
_FITTED = 8  # points on either side of a switch
_POWERS = 0.2, 8.5  # from a root of a root to a constant that is added to a product of fourth powers
_STEADY = 3  # estimates of the power in a row...
_SPREAD = 0.15  # ...which differ by less than this share


class Switch(NamedTuple):
    """What changes at t = `at`, from inside to outside. Derivatives are multiplied by `at`, to be sizes of values."""

    at: float
    jump: float
    kink: float = 0.0
    bend: float = 0.0


class Shortfall(NamedTuple):
    """The values fall short of their law by the share (core / t)^power."""

    core: float
    power: float

    def at(self, distance: float) -> float:
        return float((self.core / max(distance, self.core)) ** self.power)


def switches(function: Callable[[Array], Array], rungs: Array, values: Array) -> Iterator[Switch]:
    """`values` are the function's at the `rungs`, which rise by a fixed ratio."""
    spikes = _spikes(rungs, values)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(spikes, 2 * _ORDER), 4 * _ORDER + 1)
    is_peak = spikes == windows[:, _ORDER + 1 : -_ORDER - 1].max(axis=1)
    below, above = np.sqrt(windows[:, 0]), np.sqrt(windows[:, -1])  # a power of t has their product in between
    prominence = is_peak * spikes / np.where(below * above > 0, below * above, (below + above) ** 2)
    for at in np.argsort(-prominence)[:_MOST_TRIED]:
        if prominence[at] > 2 and (found := _zoomed(function, rungs[at], rungs[1] / rungs[0], rungs[[0, -1]])):
            yield found


def _spikes(rungs: Array, values: Array) -> Array:
    """No lower than the values' own rounding."""
    differences = _without(values, rungs[1] / rungs[0], range(_ORDER))
    rounding = EPS * np.convolve(np.abs(values), np.ones(_ORDER + 1), "valid")
    return np.asarray(np.nan_to_num(np.abs(differences) + rounding, posinf=0) + TINY)


def _without(values: Array, ratio: float, powers: range | list[int]) -> Array:
    """Differences that remove these powers of t. A second 0 removes log t."""
    return np.convolve(values, np.poly(ratio ** np.array(powers)), "valid")


def _zoomed(function: Callable[[Array], Array], start: float, ratio: float, ends: Array) -> Switch | None:
    low, high = np.clip(start * ratio ** np.array([-1, _ORDER + 1]), *ends)
    rungs = np.geomspace(low, high, (_ORDER + 2) * _ZOOM + 1)
    spikes = _spikes(rungs, values := function(rungs))
    at = int(spikes.argmax())
    inside, outside = np.s_[max(at + 1 - _FITTED, 0) : at + 1], np.s_[at + _ORDER : at + _ORDER + _FITTED]
    if spikes[at] < _SPIKE * np.median(spikes) or not _ORDER <= at < len(spikes) - _ORDER:
        return None
    if not np.isfinite(values).all():
        return None
    middle = float(rungs[at + _ORDER // 2])
    before, after = (np.polyfit(rungs[side] / middle - 1, values[side], _ORDER - 1) for side in (inside, outside))
    half_bend, kink, gap = (after - before)[-3:].tolist()
    # If it is not quite at the middle, a kink looks like a slight jump there, and a bend like a slight kink.
    offset, bend = float(rungs[at + _ORDER] / middle - 1), 2 * half_bend
    jump = gap if abs(gap) > abs(kink) * offset + abs(half_bend) * offset**2 else 0.0
    return Switch(middle, jump, kink if abs(kink) > abs(bend) * offset else 0.0, bend)


def shortfall(rungs: Array, logs: Array) -> Shortfall | None:
    """Of values with these logarithms, from a power of t times a smooth function. The `rungs` rise by a fixed ratio."""
    rungs, logs = rungs[::2], logs[::2]  # wider steps leave more of a shortfall, beside the noise
    ratio, removed = rungs[1] / rungs[0], [0, *range(_ORDER)]
    left = _without(logs, ratio, removed)  # positive for a shortfall
    powers = np.where(left[1:] > 0, np.log(left[:-1] / left[1:]) / np.log(ratio), np.nan)
    runs = np.lib.stride_tricks.sliding_window_view(powers, _STEADY)
    is_likely = (runs.min(axis=1) > _POWERS[0]) & (runs.max(axis=1) < _POWERS[1])
    spreads = np.where(is_likely, np.ptp(runs, axis=1) / runs[:, 0], np.inf)
    if spreads[at := int(spreads.argmin())] > _SPREAD:
        return None
    power = float(runs[at].mean())
    share = left[at] / np.prod(ratio ** np.array(removed) - ratio**-power)
    return Shortfall(float(rungs[at] * share ** (1 / power)), power) if share < 1 else None
