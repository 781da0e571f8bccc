"""The inputs that an instructor draws for an added function, and which of them lie at an edge."""

import contextlib
import inspect
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from hypothesis.strategies import DrawFn, SearchStrategy, composite

from mercer.errors import InputError
from mercer.grading.added.answers import Answer
from mercer.grading.added.contracts import Setting
from mercer.properties.edges import FAR, NEAR, Edge, edges_of_arrays
from mercer.properties.model import Case, Property
from mercer.properties.runners.cases import drawn_cases
from mercer.runtime.calls import describe
from mercer.runtime.hypothesis_driver import sample

ORDINARY_SIZE = (1e-2, 1e2)  # of a float parameter
FEWEST_ORDINARY = 8  # cases, for passing them all to show that a formula is right
USUAL = 0.9  # an edge that more of the cases have is what this function is for, as one column is for curve fitting

SAMPLES = 30  # enough to see whether the keys keep their order, and which edges nearly every case has
ORDINARY_CASES = 20  # drawn on purpose, since Hypothesis favours edges


class Place(NamedTuple):
    """An edge, and where a case shows it. One column may be usual for the targets, and an edge for the points."""

    edge: Edge
    where: str


def places_in(case: Case, answer: Answer | None = None) -> frozenset[Place]:
    """Whole numbers and strings show no edge, since they may choose between formulas."""
    arrays = {name: array for name, value in case.items() if (array := _as_array(value)) is not None}
    points = _points(arrays)
    places = {place for name, array in arrays.items() for place in _single(name, array)}
    places.update(Place("zero", name) for name, array in arrays.items() if array.dtype.kind == "f" and not array.any())
    places.update(Place(edge, name) for name in points for edge in _among_points(arrays[name]))
    places.update(Place("repeated", f"{a} and {b}") for a, b in combinations(points, 2) if _meet(arrays[a], arrays[b]))
    for name, value in case.items():
        if isinstance(value, float) and not ORDINARY_SIZE[0] <= abs(value) <= ORDINARY_SIZE[1]:
            places.add(Place("extreme", name))
    if answer is not None and any(answer.free):
        places.add(Place("ties", "the result"))
    for position, array in enumerate(answer.arrays if answer else ()):
        places.update(_single(f"part {position} of the result", array))
    return frozenset(places)


def _as_array(value: Any) -> Any:
    if isinstance(value, list | np.ndarray):
        with contextlib.suppress(ValueError):  # a ragged list
            if (array := np.asarray(value)).dtype.kind in "iuf":
                return array
    return None


def _single(name: str, array: Any) -> Iterator[Place]:
    return (Place("single", f"axis {axis} of {name}") for axis, length in enumerate(array.shape) if length <= 1)


def _points(arrays: Mapping[str, Any]) -> list[str]:
    """The matrices; failing those, the vectors. Beside points, a vector holds targets or weights, and so does a y."""
    floats = {name: array for name, array in arrays.items() if array.size and array.dtype.kind == "f"}
    vectors = [name for name, array in floats.items() if array.ndim == 1]
    matrices = [name for name, array in floats.items() if array.ndim == 2]
    return sorted(matrices or [name for name in vectors if not name.lower().startswith("y")] or vectors)


def _among_points(X: Any) -> frozenset[Edge]:
    if X.ndim == 2:
        return edges_of_arrays({"X": X}) - {"single"}
    holds: dict[Edge, Any] = {"far": np.abs(X).max() > FAR, "repeated": (np.diff(np.sort(X)) < NEAR).any()}
    return frozenset(edge for edge, is_so in holds.items() if is_so)


def _meet(A: Any, B: Any) -> bool:
    """Whether a point of one is, or nearly is, a point of the other."""
    A, B = A.reshape(len(A), -1), B.reshape(len(B), -1)
    layouts = [(X, Z) for X, Z in ((A, B), (A.T, B.T)) if X.shape[1] == Z.shape[1]]  # points as rows, or as columns
    return any(np.abs(X[:, None] - Z).max(axis=2).min() < NEAR for X, Z in layouts)


def edges_that_count(cases: Sequence[Case], shown: Sequence[frozenset[Place]]) -> list[frozenset[Edge]]:
    """For each case, those of its edges that are unusual. Each choice of formula keeps enough ordinary cases."""
    counted = list(shown)
    for members in _by_choice(cases):
        for place, count in Counter(place for each in members for place in sorted(shown[each])).most_common():
            ordinary = sum(not counted[each] for each in members)
            if count > USUAL * len(members) or ordinary < min(FEWEST_ORDINARY, len(members)):
                for each in members:
                    counted[each] -= {place}
    return [frozenset(place.edge for place in places) for places in counted]


def _by_choice(cases: Sequence[Case]) -> list[list[int]]:
    """The positions of the cases, grouped by those strings and flags that take only a few values."""
    names = (
        [name for name in cases[0] if all(isinstance(case[name], str | bool | None) for case in cases)] if cases else []
    )
    choices = [name for name in names if len({case[name] for case in cases}) <= len(cases) / FEWEST_ORDINARY]
    groups = defaultdict(list)
    for position, case in enumerate(cases):
        groups[tuple(case[name] for name in choices)].append(position)
    return list(groups.values())


@dataclass(frozen=True)
class Inputs:
    strategy: SearchStrategy[Case]
    samples: Sequence[Case]

    @classmethod
    def of(cls, found: Any, reference: str, course: Setting) -> "Inputs":
        """`found` is a strategy, or a composite that takes no arguments."""
        try:
            with course():
                given = found() if callable(found) else found
            strategy = _drawn_in(course, given)
            samples = sample(strategy, examples=SAMPLES, seed=0) if isinstance(given, SearchStrategy) else []
        except Exception as error:  # the instructor's own code
            raise InputError(f"{reference} raised {describe(error)}") from None
        if not samples or not all(isinstance(each, Mapping) and all(map(_is_name, each)) for each in samples):
            raise InputError(f"{reference} must be a Hypothesis strategy that draws a dict of the arguments, by name")
        return cls(strategy, samples)

    @cached_property
    def _usual(self) -> set[Place]:
        counts = Counter(place for case in self.samples for place in places_in(case))
        return {place for place, count in counts.items() if count > USUAL * len(self.samples)}

    def ordinary_cases(self, prop: Property, seed: int) -> list[Case]:
        def is_ordinary(case: Case) -> bool:
            return places_in(case) <= self._usual and (prop.admits is None or prop.admits(case))

        return drawn_cases(replace(prop, admits=is_ordinary, examples=ORDINARY_CASES), seed)

    def avoids(self, edges: Collection[str], case: Case) -> bool:
        """An edge that nearly every case has cannot be left out."""
        return not any(place.edge in edges for place in places_in(case) - self._usual)

    def bound_to(self, function: Callable[..., Any] | None, skipped: int = 0) -> tuple[tuple[str, ...], int]:
        """The keys in the order of the function's parameters, and how many of the last must be passed by name.

        Keys that do not name its parameters are taken in their own order, provided that they have one.
        """
        keys = tuple(self.samples[0])
        parameters = _parameters(function)[skipped:]
        named = [each for each in parameters if each.name in keys]
        if len(named) == len(keys):
            if absent := [each.name for each in parameters if each.default is each.empty and each.name not in keys]:
                raise InputError(f"its inputs lack {absent[0]}")
            in_place = [a is b and a.kind != a.KEYWORD_ONLY for a, b in zip(named, parameters, strict=False)]
            return tuple(each.name for each in named), in_place.count(False)
        if function is not None and any(tuple(case) != keys for case in self.samples):
            raise InputError(
                f"its inputs come in no fixed order, so their keys ({', '.join(sorted(keys))}) must be "
                f"the names of its parameters ({', '.join(each.name for each in parameters)})"
            )
        return keys, 0


@composite
def _drawn_in(draw: DrawFn, course: Setting, strategy: SearchStrategy[Case]) -> Case:
    """A strategy is the instructor's code too, and may call the solution."""
    with course():
        return draw(strategy)


def _is_name(key: object) -> bool:
    return isinstance(key, str)


def _parameters(function: Callable[..., Any] | None) -> list[inspect.Parameter]:
    try:
        parameters: Collection[inspect.Parameter] = inspect.signature(function).parameters.values() if function else ()
    except ValueError:  # some compiled functions have no signature
        return []
    return [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
