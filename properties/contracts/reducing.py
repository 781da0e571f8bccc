"""Smaller and rounder versions of a case, for failures that Hypothesis did not generate or could not shrink further."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from mercer.runtime.halving import cuts, to_digits

from ..domain import AXES, axis_lengths, in_domain
from ..model import Case, Failure, Property

_ROUNDED_SINGLY = 16  # entries; each costs several calls


def reduce_failure(
    prop: Property, case: Case, failure: Failure, attempt: Callable[[Case], Failure | None], attempts: int
) -> tuple[Case, Failure]:
    candidates = iter(prop.simpler(case))
    for _ in range(attempts):
        if (candidate := next(candidates, None)) is None:
            break
        # The same kind, or a wrong value would shrink into whatever else is wrong with one point.
        if (found := attempt(candidate)) and found.kind == failure.kind:
            case = candidate
            failure = found
            candidates = iter(prop.simpler(candidate))
    return case, failure


def simpler_cases(case: Case) -> Iterator[Case]:
    """Cases inside the domain, the boldest cuts first."""
    return filter(in_domain, chain(_fewer(case), _rounder(case)))


def _fewer(case: Case) -> Iterator[Case]:
    for axis, length in axis_lengths(case).items():
        if axis == "m" and case["Z"] is case["X"]:
            continue
        yield from (_without(case, axis, dropped) for dropped in cuts(length))


def _without(case: Case, axis: str, dropped: slice) -> Case:
    smaller = dict(case)
    for name in AXES.keys() & case.keys():
        for position, letter in enumerate(AXES[name]):
            if letter == axis:
                smaller[name] = np.delete(smaller[name], dropped, axis=position)
    if "Z" in case and case["Z"] is case["X"]:
        smaller["Z"] = smaller["X"]
    return smaller


def _rounder(case: Case) -> Iterator[Case]:
    for name, value in case.items():
        if not isinstance(value, np.ndarray):
            yield from ({**case, name: number} for number in _rounder_numbers(value))
            continue
        for array in _rounder_arrays(value):
            yield {key: array if other is value else other for key, other in case.items()}


def _rounder_numbers(value: float) -> Iterator[float]:
    if isinstance(value, int):
        yield from (smaller for smaller in dict.fromkeys((1, value // 2, value - 1)) if 0 <= smaller < value)
    elif value not in (0, 1):
        yield from (number for number in (1.0, to_digits(value, 1), to_digits(value, 2)) if number != value)


def _rounder_arrays(array: Any) -> Iterator[Any]:
    by_digits = (np.vectorize(to_digits)(array, digits) for digits in (1, 2, 3, 4, 6))
    for candidate in (np.zeros_like(array), np.round(array) + 0.0, *by_digits):
        if np.array_equal(candidate, array):
            break
        yield candidate
    if array.size <= _ROUNDED_SINGLY:
        for index in map(tuple, np.argwhere(array)):
            for number in (0.0, *_rounder_numbers(float(array[index]))):
                candidate = array.copy()
                candidate[index] = number
                yield candidate
