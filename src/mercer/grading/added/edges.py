"""Which of an added function's cases lie at an edge. What is ordinary depends on the instructor's inputs."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from mercer.grading.added.answers import Answer
from mercer.properties.edges import FAR, NEAR, Edge, edges_of_arrays
from mercer.properties.model import Case

ORDINARY_SIZE = (1e-2, 1e2)  # of a float parameter
FEWEST_ORDINARY = 8  # cases, for passing them all to show that a formula is right
USUAL = 0.9  # an edge that more of the cases have is what this function is for, as one column is for curve fitting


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
