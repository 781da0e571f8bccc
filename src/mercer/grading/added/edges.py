"""Which of an added function's cases lie at an edge. What is ordinary depends on the instructor's inputs."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from mercer.grading.added.answers import Answer
from mercer.properties.edges import FAR, NEAR, Edge, edges_of_arrays
from mercer.properties.model import Case

ORDINARY_SIZE = (1e-2, 1e2)  # of a float parameter
FEWEST_ORDINARY = 8  # cases, for passing them all to show that a formula is right
USUAL = 0.9  # an edge that more of the cases have is what this function is for, as one column is for curve fitting


def edges_shown(case: Case, answer: Answer | None = None) -> frozenset[Edge]:
    """Whole numbers and strings show none, since they may choose between formulas."""
    arrays = {name: array for name, value in case.items() if (array := _as_array(value)) is not None}
    edges = {*edges_of_arrays(arrays), *_vector_edges([each for each in arrays.values() if each.ndim == 1])}
    if any(isinstance(each, float) and not ORDINARY_SIZE[0] <= abs(each) <= ORDINARY_SIZE[1] for each in case.values()):
        edges.add("extreme")
    if any(not each.size for each in arrays.values()):
        edges.add("single")
    if answer is not None and any(answer.free):
        edges.add("ties")
    if answer is not None and any(1 in array.shape for array in answer.arrays):
        edges.add("single")
    return frozenset(edges)


def _as_array(value: Any) -> Any:
    if isinstance(value, list | np.ndarray):
        with contextlib.suppress(ValueError):  # a ragged list
            if (array := np.asarray(value)).dtype.kind in "iuf":
                return array
    return None


def _vector_edges(vectors: Sequence[Any]) -> Iterator[Edge]:
    """A flat array is one point, or points on a line, or labels."""
    points = [each for each in vectors if each.size and not np.isin(each, (-1, 1)).all() and each.dtype.kind == "f"]
    for x in points:
        if not x.any():
            yield "zero"
        if np.abs(x).max() > FAR:
            yield "far"
        if (np.diff(np.sort(x)) < NEAR).any() and not np.isin(x, (0, 1)).all():
            yield "repeated"
    if any(np.abs(x[:, None] - z).min() < NEAR for x, z in combinations(points, 2)):
        yield "repeated"


def edges_that_count(cases: Sequence[Case], shown: Sequence[frozenset[Edge]]) -> list[frozenset[Edge]]:
    """For each case, those of its edges that are unusual. Each choice of formula keeps enough ordinary cases."""
    choices = (
        [name for name in cases[0] if all(isinstance(case.get(name), str | bool | None) for case in cases)]
        if cases
        else []
    )
    choices = [name for name in choices if len({case[name] for case in cases}) <= len(cases) / FEWEST_ORDINARY]
    groups = defaultdict(list)
    for position, case in enumerate(cases):
        groups[tuple(case[name] for name in choices)].append(position)
    counted = list(shown)
    for members in groups.values():
        for edge, count in Counter(edge for each in members for edge in sorted(shown[each])).most_common():
            ordinary = sum(not counted[each] for each in members)
            if count > USUAL * len(members) or ordinary < min(FEWEST_ORDINARY, len(members)):
                for each in members:
                    counted[each] -= {edge}
    return counted
