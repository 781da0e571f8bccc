"""The solution's result on one case, and how far a right one may differ from it."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from mercer.grading.added.comparing import WORDS, Compare, aligned, conformed, for_each_part, free_vectors, spare_free
from mercer.grading.added.sensitivity import MARGIN, Habits, allowed_errors, least_allowed
from mercer.kernels.arguments import Array
from mercer.properties.bounds import UNDERFLOW, Expected, require_shape
from mercer.properties.model import Case, Mismatch, require_all
from mercer.runtime.plain_data import Nested, fit_shape, mapped, parts

_EXACT_IN_FLOAT32 = 2**24  # whole numbers up to this


@dataclass(frozen=True, eq=False)
class Answer:
    """It judges a result when called."""

    case: Case
    value: Nested
    compare: Compare | Sequence[Compare]
    solve: Callable[[Case], Nested | None]  # on other inputs; None where the solution fails, or is absent
    tolerances: Sequence[Any] | None = None  # for each array; otherwise they follow from the solution's sensitivity
    habits: Callable[[], Habits] = Habits
    home: Callable[[], AbstractContextManager[None]] = nullcontext  # where `solve` runs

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
        if self.tolerances is not None:
            return self.tolerances
        with self.home():  # once for a score of calls
            allowed = allowed_errors(self.case, self.arrays, self._changes, self.habits())
        for symmetry in (each for each in self.habits().symmetries if each.position < len(allowed)):
            at = symmetry.position
            if (departure := symmetry.departure(self.case, self.arrays[at], self.hows[at], self.solved)) is not None:
                allowed[at] = allowed[at] + MARGIN * departure
        return allowed

    def __call__(self, actual: Nested) -> None:
        try:
            given = enumerate(parts(conformed(actual, self.value)))
            require_all(partial(self._require, position, array, place) for position, (place, array) in given)
        except Mismatch as found:
            found.expected, found.actual = self.value, actual
            raise

    def arrays_of(self, actual: Nested) -> list[Array] | None:
        """One for each of the solution's, if the result is nested alike."""
        try:
            return [array for _, array in parts(conformed(actual, self.value))]
        except Mismatch:
            return None

    def reshaped(self, actual: Nested) -> Nested:
        """With any axes of length 1 added or dropped to fit."""
        if (arrays := self.arrays_of(actual)) is None:
            return actual
        given = iter(arrays)
        return mapped(lambda expected: fit_shape(next(given), expected.shape), self.value)

    def admits(self, position: int, actual: Array) -> bool:
        expected, how = self.arrays[position], self.hows[position]
        if actual.shape != expected.shape:
            return how == "properties"
        moved = aligned(how, actual, expected)
        # Most right results are this near, and the sensitivity costs a score of calls to the solution.
        if self.tolerances is None and (np.abs(moved - expected) <= least_allowed(expected)).all():
            return True
        interval = Expected.within(expected, self.allowed[position])
        wrong = ~((interval.low <= moved) & (moved <= interval.high))
        return not wrong.any() or spare_free(how, wrong, self.free[position])

    def _require(self, position: int, actual: Array, place: str) -> None:
        if self.admits(position, actual):
            return
        expected, how = self.arrays[position], self.hows[position]
        try:
            require_shape(actual, expected.shape)
            if how == "span":
                raise Mismatch("returned vectors that span another space than the right ones")
            Expected.within(expected, self.allowed[position]).require(aligned(how, actual, expected))
        except Mismatch as found:
            part = f" in part {place} of its result" if place else ""
            signs = ""
            if found.kind == "wrong_value":
                signs = f", with {WORDS[how]} chosen to fit" if how.endswith("sign") else ""
                found.gap = self._gap(position, aligned(how, actual, expected))
            found.args = (f"{found}{part}{signs}",)
            raise

    def _gap(self, position: int, actual: Array) -> float:
        """A result that is small by cancellation keeps the digits of a usual one. A count has to be exact."""
        expected = self.arrays[position]
        size = max(np.abs(expected).max(), self.habits().usual_size(position), UNDERFLOW)
        is_count = size < _EXACT_IN_FLOAT32 and not (expected % 1).any() and not (actual % 1).any()
        return math.inf if is_count else float(np.abs(actual - expected).max() / size)

    def solved(self, case: Case) -> list[Array] | None:
        """The solution's arrays on other inputs."""
        return None if (result := self.solve(case)) is None else [array for _, array in parts(result)]

    def _changes(self, case: Case) -> list[Any]:
        arrays = None if (moved := self.solve(case)) is None else self.arrays_of(moved)
        return [
            aligned(how, arrays[i], old) - old if arrays and arrays[i].shape == old.shape else np.nan
            for i, (how, old) in enumerate(zip(self.hows, self.arrays, strict=True))
        ]
