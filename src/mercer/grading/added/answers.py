"""The solution's result on one case, and how far a right one may differ from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mercer.grading.added.comparing import WORDS, Compare, aligned, conformed, for_each_part, free_vectors, spare_free
from mercer.kernels.arguments import Array
from mercer.properties.bounds import Expected, require_shape
from mercer.properties.model import Case, Mismatch
from mercer.runtime.nested import Nested, parts
from mercer.runtime.plain_data import leaves

# The solution's own sensitivity sets the tolerance: a right method is exact for inputs this near the given ones.
# It is far above float64's rounding, so as to admit less stable methods, and below float32's.
NUDGE = 1e-10
NUDGE_MARGIN = 4  # the worst direction moves the result further than the few that are tried
# Where the solution is flat or has a kink, as a distance has at 0, a method that expands a square errs by ε or √ε of
# the inputs' size. The second difference over this step is above both there, and only 1e-12 where all is smooth.
BEND = 1e-6
MAX_BEND = 1e-3  # of the largest number: more is a jump within the step, which must not excuse a wrong answer


@dataclass(frozen=True, eq=False)
class Answer:
    """It judges a result when called."""

    case: Case
    value: Nested
    compare: Compare | Sequence[Compare]
    solve: Callable[[Case], Nested | None]  # on other inputs; None where the solution fails, or is absent
    tolerances: Sequence[Any] | None = None  # for each array; otherwise they follow from the solution's sensitivity

    @cached_property
    def arrays(self) -> list[Array]:
        return [array for _, array in parts(self.value)]

    @cached_property
    def hows(self) -> list[Compare]:
        return for_each_part(self.compare, self.value)

    @cached_property
    def free(self) -> list[int]:
        return [free_vectors(how, array, self.case) for how, array in zip(self.hows, self.arrays, strict=True)]

    @cached_property
    def allowed(self) -> Sequence[Any]:
        """The error allowed to the entries of each array."""
        return self._sensitivity() if self.tolerances is None else self.tolerances

    def __call__(self, actual: Nested) -> None:
        try:
            for position, (place, array) in enumerate(parts(conformed(actual, self.value))):
                if not self.admits(position, array):
                    self._object(position, array, f" in part {place} of its result" if place else "")
        except Mismatch as found:
            found.expected, found.actual = self.value, actual
            raise

    def arrays_of(self, actual: Nested) -> list[Array] | None:
        """One for each of the solution's, if the result is nested alike."""
        try:
            return [array for _, array in parts(conformed(actual, self.value))]
        except Mismatch:
            return None

    def admits(self, position: int, actual: Array) -> bool:
        expected, how = self.arrays[position], self.hows[position]
        if actual.shape != expected.shape:
            return how == "properties"
        moved = aligned(how, actual, expected)
        # Most right results are this near, and the sensitivity costs a score of calls to the solution.
        if self.tolerances is None and (np.abs(moved - expected) <= _least_allowed(expected)).all():
            return True
        interval = Expected.within(expected, self.allowed[position])
        wrong = ~((interval.low <= moved) & (moved <= interval.high))
        return not wrong.any() or spare_free(how, wrong, self.free[position])

    def _object(self, position: int, actual: Array, place: str) -> None:
        expected, how = self.arrays[position], self.hows[position]
        try:
            require_shape(actual, expected.shape)
            if how == "span":
                raise Mismatch("returned vectors that span another space than the right ones")
            Expected.within(expected, self.allowed[position]).require(aligned(how, actual, expected))
        except Mismatch as found:
            signs = f", with {WORDS[how]} chosen to fit" if how.endswith("sign") and found.kind == "wrong_value" else ""
            found.args = (f"{found}{place}{signs}",)
            raise

    def _sensitivity(self) -> list[Any]:
        """Each argument with floats in it moves alone, by a share of its own largest entry."""
        rng = np.random.default_rng(0)
        slopes, bends = [0.0] * len(self.arrays), [np.zeros_like(array) for array in self.arrays]
        for name, given in self.case.items():
            count = sum(np.size(leaf) for leaf in leaves(given) if _is_float(leaf))
            sizes = rng.uniform(0.5, 1, count)
            for step in (sizes, sizes * rng.choice([-1, 1], count)) if count else ():
                moves = [self._changes(name, by * step) for by in (NUDGE, -NUDGE, BEND, -BEND)]
                for position, (up, down, ahead, behind) in enumerate(zip(*moves, strict=True)):
                    slopes[position] = max(slopes[position], _largest(_size(up)), _largest(_size(down)))
                    bends[position] = np.maximum(bends[position], _size(ahead + behind))
        inputs = max((_largest(leaf) for leaf in leaves(dict(self.case)) if _is_float(leaf)), default=0.0)
        return [
            _least_allowed(array) + NUDGE_MARGIN * slope + np.minimum(bend, MAX_BEND * max(inputs, _largest(array)))
            for array, slope, bend in zip(self.arrays, slopes, bends, strict=True)
        ]

    def _changes(self, name: str, step: Array) -> list[Any]:
        """In each array, when one argument moves. NaN where that leaves the solution's domain."""
        moved = self.solve({**self.case, name: _moved(self.case[name], step)})
        arrays = None if moved is None else self.arrays_of(moved)
        return [
            aligned(how, arrays[i], old) - old if arrays and arrays[i].shape == old.shape else np.nan
            for i, (how, old) in enumerate(zip(self.hows, self.arrays, strict=True))
        ]


def _moved(argument: Any, step: Array) -> Any:
    """`step` has an entry for each float in the argument."""
    used = 0
    singles = max((abs(leaf) for leaf in leaves(argument) if isinstance(leaf, float)), default=0.0)

    def move(value: Any) -> Any:
        nonlocal used
        if isinstance(value, dict):
            return {key: move(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(move, value))
        if not _is_float(value):
            return value
        start, used = used, used + np.size(value)
        if isinstance(value, float):
            return value + singles * float(step[start])
        return value + _largest(value) * step[start:used].reshape(value.shape)

    return move(argument)


def _is_float(leaf: Any) -> bool:
    return isinstance(leaf, float) or (isinstance(leaf, np.ndarray) and leaf.dtype.kind == "f")


def _least_allowed(expected: Array) -> float:
    return NUDGE * _largest(expected)


def _largest(values: Any) -> float:
    return float(np.abs(values).max(initial=0))


def _size(changes: Any) -> Any:
    return np.nan_to_num(np.abs(changes), nan=0, posinf=0)
