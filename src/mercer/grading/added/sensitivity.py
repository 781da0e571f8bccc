"""How far the solution's result moves when its inputs barely do. A right method may differ from it by as much.

Eigenvectors do not depend on the order of the points or of the features. Where the solution's do, its choice among
them is arbitrary, and so a student's may be.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from mercer.grading.added.comparing import WORDS, Compare, aligned, vector_axis
from mercer.kernels.arguments import Array
from mercer.properties.model import Case
from mercer.runtime.plain_data import leaves

MARGIN = 1000  # two orders are a small sample of what rounding does to nearly tied vectors
SAME = 1e-8  # of the largest entry
FEWEST_SAMPLES = 3  # free of ties, to show that the function does not depend on the order
STEP = 1e-4  # of the largest entry. Free of ties, vectors follow it within a factor of a hundred.

Solve = Callable[[Case], Sequence[Array] | None]  # the arrays of the solution's result

# A right method is exact for inputs this near the given ones. It is far above float64's rounding, so as to admit less
# stable methods, and below float32's.
NUDGE = 1e-10
NUDGE_MARGIN = 4  # the worst direction moves the result further than the few that are tried
# Where the solution is flat or has a kink, as a distance has at 0, a method that expands a square errs by ε or √ε of
# the inputs' size. The second difference over this step is above both there, and only 1e-12 where all is smooth.
BEND = 1e-6
JUMP = 1e-3  # of the largest number: a change beyond this, for so small a step, is neither a slope nor a kink
UNSCALED = 0.1  # a change at NUDGE over that at BEND: 1e-4 on a slope, 1e-2 at a square root, and 1 at a jump
NEGLIGIBLE = 1e-9  # of the usual result: an error goes with that, where this one is small only by cancellation
ROOT_OF_ROUNDING = 1e-7  # in place of an exact 0, as √λ gives for an eigenvalue that should vanish

_SCRAMBLERS = (0x9E3779B97F4A7C15, 0xD1B54A32D192ED03)  # odd, with well-mixed bits

Changes = Callable[[Case], Sequence[Any]]  # in each array of the result, on these inputs; NaN where there is no result


@dataclass(frozen=True)
class Symmetry:
    """Reordering these axes of the first matrix leaves one array of the result alone, or reorders its vectors alike."""

    axes: tuple[int, ...]
    position: int
    is_followed: bool

    def departure(self, case: Case, expected: Array, how: Compare, solve: Solve) -> Any:
        """For each vector, how far the solution departs from this symmetry. None where it cannot be tried."""
        name = _first_matrix(case)
        axis = vector_axis(how, expected)
        lengths = {case[name].shape[each] for each in self.axes} if name else set()
        if name is None or len(lengths) != 1 or not expected.size:
            return None
        if self.is_followed and lengths != {expected.shape[axis or 0] if expected.ndim else 0}:
            return None
        departures = []
        count = lengths.pop()
        for order in (np.arange(count)[::-1], np.roll(np.arange(count), 1)):
            arrays = solve({key: self._reordered(value, case[name], order) for key, value in case.items()})
            if arrays is None or len(arrays) <= self.position or arrays[self.position].shape != expected.shape:
                return None
            found = (
                np.take(arrays[self.position], np.argsort(order), axis) if self.is_followed else arrays[self.position]
            )
            departures.append(np.abs(aligned(how, found, expected) - expected).max(axis, keepdims=True))
        return np.maximum(*departures)

    def _reordered(self, value: Any, matrix: Array, order: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        if np.array_equal(value, matrix):
            for axis in self.axes:
                value = np.take(value, order, axis)
            return value
        return value[order] if 0 in self.axes and value.shape == order.shape else value  # the points' labels


def _first_matrix(case: Case) -> str | None:
    return next((name for name, value in case.items() if isinstance(value, np.ndarray) and value.ndim == 2), None)


def symmetries(solved: Sequence[tuple[Case, Sequence[Array], Sequence[Compare]]], solve: Solve) -> Iterator[Symmetry]:
    """Those that the solution shows on a sample of cases, each with its arrays and how they are compared."""
    for position in range(min((len(arrays) for _, arrays, _ in solved), default=0)):
        cases = [(case, arrays[position], hows[position]) for case, arrays, hows in solved if hows[position] in WORDS]
        cases = [each for each in cases if _is_free_of_ties(*each, position, solve)]
        for axes, is_followed in product(((0,), (1,), (0, 1)), (False, True)):
            symmetry = Symmetry(axes, position, is_followed)
            telling = [each for each in cases if _is_telling(each[0], axes)]
            found = [(symmetry.departure(*each, solve), np.abs(each[1]).max()) for each in telling]
            if len(found) >= FEWEST_SAMPLES and all(it is not None and it.max() < SAME * top for it, top in found):
                yield symmetry


def _is_free_of_ties(case: Case, expected: Array, how: Compare, position: int, solve: Solve) -> bool:
    """An arbitrary choice either ignores a small change of the matrix, or jumps."""
    if (name := _first_matrix(case)) is None or not (expected.size and case[name].size):
        return False
    noise = np.random.default_rng(0).uniform(-1, 1, case[name].shape)
    noise = noise + noise.T if np.array_equal(case[name], case[name].T) else noise
    arrays = solve({**case, name: case[name] + STEP * np.abs(case[name]).max() * noise})
    if arrays is None or len(arrays) <= position or arrays[position].shape != expected.shape:
        return False
    change = np.abs(aligned(how, arrays[position], expected) - expected).max()
    return bool(STEP / 100 * np.abs(expected).max() < change < STEP * 100 * np.abs(expected).max())


def _is_telling(case: Case, axes: Sequence[int]) -> bool:
    """With repeated points, or only two, a result may keep its form by chance."""
    matrix = case[_first_matrix(case) or ""]
    return all(np.unique(matrix, axis=axis).shape[axis] == matrix.shape[axis] > 2 for axis in axes)


@dataclass(frozen=True)
class Habits:
    """What one case cannot show, and a sample of them does."""

    labels: frozenset[str] = frozenset()  # arguments that hold classes or counts, which are exact in every method
    usual_sizes: tuple[float, ...] = ()  # of each array in the result
    symmetries: tuple[Symmetry, ...] = ()

    @classmethod
    def of(cls, cases: Sequence[Case], results: Sequence[Sequence[Array]]) -> "Habits":
        names = cases[0] if cases else ()
        labels = (name for name in names if all(_is_label(it) for case in cases for it in leaves(case.get(name))))
        sizes = (np.median(list(map(_largest, arrays))) for arrays in zip(*results, strict=False))
        return cls(frozenset(labels), tuple(map(float, sizes)))

    def usual_size(self, position: int) -> float:
        return self.usual_sizes[position] if position < len(self.usual_sizes) else 0.0

    def floor(self, position: int, array: Array) -> Any:
        usual = self.usual_size(position)
        at_zero = ROOT_OF_ROUNDING * max(_largest(array), min(usual, 1))
        return least_allowed(array) + NEGLIGIBLE * usual + np.where(array == 0, at_zero, 0)


def _is_label(leaf: Any) -> bool:
    """Whole numbers, unless they are points of several coordinates."""
    is_points = np.ndim(leaf) > 1 and np.shape(leaf)[1] > 1 and not np.isin(leaf, (0, 1)).all()
    return not _is_float(leaf) or (not is_points and bool(np.all(leaf == np.round(leaf))))


def least_allowed(expected: Array) -> float:
    return NUDGE * _largest(expected)


def allowed_errors(case: Case, arrays: Sequence[Array], changes: Changes, habits: Habits) -> list[Any]:
    """For each array of the result."""
    measured = {name: value for name, value in case.items() if name not in habits.labels and _count_floats(value)}
    slopes = _tie_breaks(case, measured, changes, len(arrays))
    bends = [np.zeros_like(array) for array in arrays]
    rng = np.random.default_rng(0)
    for name, given in measured.items():
        sizes = rng.uniform(0.5, 1, _count_floats(given))
        for step in (sizes, sizes * rng.choice([-1, 1], len(sizes))):
            moves = [changes({**case, name: _moved(given, by * step)}) for by in (NUDGE, -NUDGE, BEND, -BEND)]
            for position, (up, down, ahead, behind) in enumerate(zip(*moves, strict=True)):
                if not (_jumps(up, ahead, arrays[position]) or _jumps(down, behind, arrays[position])):
                    slopes[position] = max(slopes[position], _largest(up), _largest(down))
                    bends[position] = np.maximum(bends[position], _size(ahead + behind))
    inputs = max((_largest(leaf) for leaf in leaves(measured) if _is_float(leaf)), default=0.0)
    return [
        habits.floor(i, array) + NUDGE_MARGIN * slope + np.minimum(bend, JUMP * max(inputs, _largest(array)))
        for i, (array, slope, bend) in enumerate(zip(arrays, slopes, bends, strict=True))
    ]


def _jumps(near: Any, far: Any, array: Array) -> bool:
    """It may come of a test such as `x == z`, which every method passes alike, so it must excuse nothing."""
    return _largest(near) > max(UNSCALED * _largest(far), JUMP * _largest(array))


def _tie_breaks(case: Case, measured: Case, changes: Changes, count: int) -> list[float]:
    """The largest change when all numbers move, equal ones alike. A jump then is a tie for rounding to break."""

    def move(leaf: Any, scrambler: int, by: float) -> Any:
        if isinstance(leaf, float) and leaf.is_integer():  # perhaps a label, among other numbers
            return leaf
        bits = np.array(leaf, np.float64, ndmin=1).view(np.uint64)
        mixed = ((bits ^ (bits >> np.uint64(32))) * np.uint64(scrambler)).view(np.int64) / 2.0**63  # in (−1, 1)
        moved = leaf * (1 + by * mixed.reshape(np.shape(leaf)))
        return float(moved) if isinstance(leaf, float) else moved

    moves = [
        changes({**case, **_on_floats(partial(move, scrambler=scrambler, by=by), dict(measured))})
        for scrambler in _SCRAMBLERS
        for by in (NUDGE, -NUDGE)
    ]
    return [max(_largest(move[position]) for move in moves) for position in range(count)]


def _moved(argument: Any, step: Array) -> Any:
    """By shares of the argument's own largest entry. `step` has one for each float in it."""
    used = 0
    singles = max((abs(leaf) for leaf in leaves(argument) if isinstance(leaf, float)), default=0.0)

    def move(leaf: Any) -> Any:
        nonlocal used
        start = used
        used = used + np.size(leaf)
        if isinstance(leaf, float):
            return leaf + singles * float(step[start])
        return leaf + _largest(leaf) * step[start:used].reshape(leaf.shape)

    return _on_floats(move, argument)


def _on_floats(move: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _on_floats(move, each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_on_floats(move, each) for each in value)
    return move(value) if _is_float(value) else value


def _count_floats(value: Any) -> int:
    return sum(np.size(leaf) for leaf in leaves(value) if _is_float(leaf))


def _is_float(leaf: Any) -> bool:
    return isinstance(leaf, float) or (isinstance(leaf, np.ndarray) and leaf.dtype.kind == "f")


def _largest(values: Any) -> float:
    return float(_size(values).max(initial=0))


def _size(values: Any) -> Any:
    sizes = np.abs(values)
    return np.where(np.isfinite(sizes), sizes, 0)
