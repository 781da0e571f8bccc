"""Tell an ordinary case from one at an edge of the domain, where a right formula can still go wrong.

A wrong formula fails almost anywhere, so "ordinary" can afford to be narrow. The limits below leave no room in it
for overflow, cancellation, division by zero or a choice between tied answers.
"""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np

from mercer.kernels.arguments import Array
from mercer.runtime.calls import Call

from .bounds import rounding
from .domain import SIGNATURES
from .model import Case, Failure, Property

Edge = Literal["single", "repeated", "zero", "far", "ties", "singular", "extreme"]

EDGES: Mapping[Edge, str] = {
    "single": "a single row or column",
    "repeated": "repeated or nearly repeated points",
    "zero": "a row or column at or near zero",
    "far": "points far from the origin",
    "ties": "ties",
    "singular": "a singular or nearly singular matrix",
    "extreme": "extreme inputs or parameters",
}

# Of the lecture's parameters; for c, of its size, unless it is 0. Beyond 20 terms, k! leaves 64-bit integers.
ORDINARY: Mapping[str, tuple[float, float]] = {
    "sigma": (0.1, 10),
    "r": (0.1, 10),
    "c": (0.05, 5),
    "a": (0.01, 5),
    "n_terms": (2, 20),
    "n_steps": (1, 100),
    "lam": (1e-3, 10),
}
ORDINARY_SIZE = (1e-2, 1e2)  # of any float that a course's own function takes, unless it is 0
ORDINARY_STEP = (0.01, 1.5)  # lr times each eigenvalue
ORDINARY_NORM = (1e-2, 1e3)  # of a matrix: its largest singular value
FAR = 10.0  # the length of a point, or the argument of tanh
FAR_IN_WIDTHS = 5.0  # the length over σ: exp(‖x‖²/σ²) is still small, and no kernel value is below e⁻⁵⁰
NEAR = 1e-3  # of the points' scale: a squared distance this small loses six digits to the norm expansion
SINGULAR = 1e-4  # the least eigenvalue that matters, over the largest
TIED = 5e-3  # the relative gap between two eigenvalues: `np.linalg.eig` loses orthogonality as ε over it
CLOSE_TO_TIED = 0.03  # the relative gap after the last component: 1,000 power steps resolve it to 1e-13
FEWEST_ORDINARY = 8  # cases, for passing them all to show that a formula is right
FEWEST_IN_LECTURE = 3  # whose corners are chosen to tell formulas apart
USUAL = 0.9  # an edge that more of the cases have is what this function is for, as one column is for curve fitting

_ARITHMETIC_ERRORS = ("ValueError", "ZeroDivisionError", "FloatingPointError")  # `math.sqrt` raises the first


class Place(NamedTuple):
    """An edge, and where a case shows it. One column may be usual for the targets, and an edge for the points."""

    edge: Edge
    where: str


def edges_of(prop: Property, case: Case, failure: Failure | None = None) -> frozenset[Edge]:
    """The edges that the case lies on; none for an ordinary case. With `failure`, also those that explain it."""
    places = places_in(case) if prop.lecture_calls is None else places_of_calls(prop.lecture_calls(case))
    edges = frozenset(place.edge for place in places)
    return edges | {"repeated"} if failure and is_breakdown_at_self(failure) else edges


def edges_of_calls(calls: Iterable[Call]) -> frozenset[Edge]:
    return frozenset(place.edge for place in places_of_calls(calls))


def places_of_calls(calls: Iterable[Call]) -> frozenset[Place]:
    """For calls written as in the lecture."""
    named = ((dict(zip(call.names, call.args, strict=True)), call.function) for call in calls)
    return frozenset[Place]().union(*(places_in(*each) for each in named))


def places_in(arguments: Case, function: str = "") -> frozenset[Place]:
    """Of a `function` of the lecture, it is known what each argument is. Otherwise the values have to show that.

    Whole numbers and strings then show no edge, since they may choose between formulas.
    """
    arrays = {name: array for name, value in arguments.items() if (array := _as_array(value)) is not None}
    floats = {name: array for name, array in arrays.items() if array.dtype.kind == "f" and array.size}
    if function:
        places = set(_in_parameters(function, arguments))
        matrices = [name for name in floats if name in ("K", "W")]
        points = [] if matrices else [name for name in floats if name != "D"]
    else:
        places = {Place("extreme", name) for name, value in arguments.items() if _is_extreme(value)}
        matrices, points = _roles(floats)
    for name, array in arrays.items():
        axes = SIGNATURES[function].arrays.get(name, ()) if function else ()
        short = (axis for axis, length in enumerate(array.shape) if length <= 1)
        places.update(Place("single", f"axis {axis} of {name}") for axis in short if axes[axis : axis + 1] != ("l",))
    places.update(Place("zero", name) for name, array in floats.items() if not array.any())
    for name in matrices:
        places.update(
            Place(edge, name) for edge in _matrix_edges(floats[name], arguments.get("lr") if function else None)
        )
    width = arguments.get("sigma", arguments.get("r")) if function else None
    places.update(_among_points({name: floats[name] for name in points}, width))
    return frozenset(places)


def edges_that_count(cases: Sequence[Case], shown: Sequence[frozenset[Place]], fewest: int) -> list[frozenset[Edge]]:
    """For each case, those of its edges that are unusual. Each choice of formula keeps `fewest` ordinary cases.

    With σ from 20 to 50, say, every case has an extreme parameter, and a wrong formula would fail at edges alone.
    """
    counted = list(shown)
    for members in _by_choice(cases):
        for place, count in Counter(place for each in members for place in sorted(shown[each])).most_common():
            ordinary = sum(not counted[each] for each in members)
            if count > USUAL * len(members) or ordinary < min(fewest, len(members)):
                for each in members:
                    counted[each] -= {place}
    return [frozenset(place.edge for place in places) for places in counted]


def _by_choice(cases: Sequence[Case]) -> list[list[int]]:
    """The positions of the cases, grouped by those strings and flags that take only a few values."""
    first = cases[0] if cases else ()
    names = [name for name in first if all(isinstance(case.get(name), str | bool | None) for case in cases)]
    choices = [name for name in names if len({case.get(name) for case in cases}) <= len(cases) / FEWEST_ORDINARY]
    groups = defaultdict(list)
    for position, case in enumerate(cases):
        groups[tuple(map(case.get, choices))].append(position)
    return list(groups.values())


def meets_itself(call: Call) -> bool:
    """Whether it may pair each point with itself: it has one array, or the same one twice."""
    arrays = [value for value in call.args if isinstance(value, np.ndarray)]
    return len(arrays) == 1 or any(np.array_equal(*pair) for pair in combinations(arrays, 2))


def is_breakdown_at_self(failure: Failure) -> bool:
    """k(x, x) is ordinary. But rounding can carry that distance below zero, and its root is NaN or an error."""
    if not (failure.calls and meets_itself(call := failure.calls[failure.call])):
        return False
    has_two_sets = sum(isinstance(value, np.ndarray) for value in call.args) > 1
    if failure.kind != "not_finite":  # which pair raised is unknown; if every pair does, k(X, Z) shows it
        return has_two_sets and failure.error in _ARITHMETIC_ERRORS
    if np.ndim(wrong := failure.wrong_entries) != 2:
        return has_two_sets and np.size(wrong) == 1
    return bool(np.count_nonzero(wrong) == np.count_nonzero(np.diagonal(wrong)))


def _as_array(value: Any) -> Any:
    if isinstance(value, list | np.ndarray):
        with contextlib.suppress(ValueError):  # a ragged list
            if (array := np.asarray(value)).dtype.kind in "iuf":
                return array
    return None


def _is_extreme(value: Any) -> bool:
    return isinstance(value, float) and value != 0 and not ORDINARY_SIZE[0] <= abs(value) <= ORDINARY_SIZE[1]


def _roles(floats: Mapping[str, Array]) -> tuple[list[str], list[str]]:
    """The symmetric matrices, and the sets of points. Beside a matrix, a vector holds targets, and so does a y."""
    finite = {name: array for name, array in floats.items() if np.isfinite(array).all()}
    tables = [name for name, array in finite.items() if array.ndim == 2]
    if tables:
        symmetric = [name for name in tables if len(finite[name]) > 1 and np.array_equal(finite[name], finite[name].T)]
        return symmetric, [name for name in tables if name not in symmetric]
    vectors = [name for name, array in finite.items() if array.ndim == 1]
    return [], [name for name in vectors if not name.lower().startswith("y")] or vectors


def _in_parameters(function: str, arguments: Case) -> Iterator[Place]:
    """The edges that need the meaning of the lecture's parameters."""
    for name in ORDINARY.keys() & arguments.keys():
        low, high = ORDINARY[name]
        if not (low <= abs(arguments[name]) <= high or (name == "c" and arguments[name] == 0)):
            yield Place("extreme", name)
    if "r" in arguments and (np.abs(_distances(arguments["X"], arguments["Z"]) / arguments["r"] - 1) < NEAR).any():
        yield Place("ties", "r")
    if "a" in arguments and np.abs(arguments["a"] * arguments["X"] @ arguments["Z"].T + arguments["c"]).max() > FAR:
        yield Place("far", "a")
    if "y" in arguments:
        yield from (Place(edge, "y") for edge in _point_edges(np.abs(arguments["y"]).max().reshape(1, 1)))
    if function == "pca_fit":
        yield from (Place(edge, "D") for edge in _component_edges(arguments["X"], arguments["n_components"]))


def _among_points(sets: Mapping[str, Array], width: float | None) -> Iterator[Place]:
    """Sets in one space are taken together, and k(X, X) has one set."""
    distinct: dict[str, Array] = {}
    for name, X in sets.items():
        if not any(np.array_equal(X, other) for other in distinct.values()):
            distinct[name] = X
    spaces = defaultdict(list)
    for name in sorted(distinct):
        spaces[distinct[name].shape[1:]].append(name)
    for shape, names in spaces.items():
        X = np.concatenate([distinct[name] for name in names])
        edges = _point_edges(X.reshape(len(X), -1), width)
        if not shape and width is None:  # a vector may be one point, and then its zeros are coordinates
            edges.discard("zero")
        yield from (Place(edge, " and ".join(names)) for edge in edges)
    may_be_columns = len(spaces) > 1 and len({len(X) for X in distinct.values()}) == 1
    if may_be_columns and "repeated" in _point_edges(np.hstack(list(distinct.values())).T):
        yield Place("repeated", "the columns")


def _point_edges(X: Array, width: float | None = None) -> set[Edge]:
    """`width` is the kernel's length scale, if it has one."""
    lengths = np.linalg.norm(X, axis=1)
    near = NEAR * max(width or 1.0, lengths.max())
    holds: dict[Edge, Any] = {
        "repeated": np.count_nonzero(_distances(X, X) < near) > len(X),
        "zero": lengths.min() < near or (len(X) > 1 and not X.any(axis=0).all()),
        "far": lengths.max() > (FAR if width is None else FAR_IN_WIDTHS * width),
    }
    return {edge for edge, is_so in holds.items() if is_so}


def _distances(X: Array, Z: Array) -> Array:
    distances: Array = np.linalg.norm(X[:, None] - Z[None], axis=2)
    return distances


def _matrix_edges(K: Array, lr: float | None = None) -> Iterator[Edge]:
    values = np.linalg.eigvalsh(K / 2 + K.T / 2)
    top = np.abs(values).max()
    regular = values[np.abs(values) > SINGULAR * top]
    if len(regular) < len(values):
        yield "singular"
    if _has_tie(regular) or 0 < np.abs(K - K.T).max() < NEAR * top:
        yield "ties"
    is_plain_step = lr is None or ORDINARY_STEP[0] <= lr * regular.min(initial=top) <= lr * top <= ORDINARY_STEP[1]
    if not (is_plain_step and ORDINARY_NORM[0] <= top <= ORDINARY_NORM[1]):
        yield "extreme"


def _has_tie(ordered: Array) -> bool:
    return bool((np.abs(np.diff(ordered)) < TIED * np.abs(ordered[1:])).any())


def _component_edges(X: Array, count: int) -> Iterator[Edge]:
    for data in (X, X - X.mean(axis=0)):  # some courses centre
        _, singular, directions = np.linalg.svd(data, full_matrices=False)
        values = np.append(singular**2, 0)
        if values[count - 1] <= SINGULAR * values[0]:
            yield "singular"
        if _has_tie(values[:count]) or values[count] > (1 - CLOSE_TO_TIED) * values[count - 1]:
            yield "ties"
        if np.abs(directions[:count]).min() < rounding(len(X)):  # such an entry has no sign to go by
            yield "zero"
