"""Tell an ordinary case from one at an edge of the domain, where a right formula can still go wrong.

A wrong formula fails almost anywhere, so "ordinary" can afford to be narrow. The limits below leave no room in it
for overflow, cancellation, division by zero or a choice between tied answers.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np

from mercer.kernels.arguments import Array
from mercer.runtime.calls import Call

from .bounds import rounding
from .model import Case, Failure, Property

Edge = Literal["single", "repeated", "zero", "far", "ties", "singular", "extreme"]

EDGES: Mapping[Edge, str] = {
    "single": "a single row or column",
    "repeated": "repeated or nearly repeated points",
    "zero": "a row or column at or near zero",
    "far": "points far from the origin",
    "ties": "ties",
    "singular": "a singular or nearly singular matrix",
    "extreme": "extreme parameters",
}

# Of the parameters; for c, of its size. Beyond 20 terms, k! leaves 64-bit integers.
ORDINARY: Mapping[str, tuple[float, float]] = {
    "sigma": (0.1, 10),
    "r": (0.1, 10),
    "degree": (2, 5),
    "c": (0.05, 5),
    "a": (0.01, 5),
    "n_terms": (2, 20),
    "n_steps": (1, 100),
    "lam": (1e-3, 10),
}
ORDINARY_STEP = (0.01, 1.5)  # lr times each eigenvalue
ORDINARY_NORM = (1e-2, 1e3)  # of a matrix: its largest singular value
FAR = 10.0  # the length of a point, or the argument of tanh
FAR_IN_WIDTHS = 5.0  # the length over σ: exp(‖x‖²/σ²) is still small, and no kernel value is below e⁻⁵⁰
NEAR = 1e-3  # of the points' scale: a squared distance this small loses six digits to the norm expansion
SINGULAR = 1e-4  # the least eigenvalue that matters, over the largest
TIED = 5e-3  # the relative gap between two eigenvalues: `np.linalg.eig` loses orthogonality as ε over it
CLOSE_TO_TIED = 0.03  # the relative gap after the last component: 1,000 power steps resolve it to 1e-13

_ARITHMETIC_ERRORS = ("ValueError", "ZeroDivisionError", "FloatingPointError")  # `math.sqrt` raises the first


def edges_of(prop: Property, case: Case, failure: Failure | None = None) -> frozenset[Edge]:
    """The edges that the case lies on; none for an ordinary case. With `failure`, also those that explain it."""
    if prop.lecture_calls is None:
        return edges_of_arrays(case)
    calls = prop.lecture_calls(case)
    edges = edges_of_calls(calls) - prop.unavoidable_edges()
    return edges if failure is None else edges | edges_of_failure(prop, calls, failure)


def edges_of_failure(prop: Property, calls: Sequence[Call], failure: Failure) -> frozenset[Edge]:
    """Those that only the place of the failure shows. `calls` are the case's, as in the lecture."""
    if any("Z" in call.names for call in calls) and _is_at_self_pairs(failure, calls):
        return frozenset[Edge](["repeated"]) - prop.unavoidable_edges()
    return frozenset()


def edges_of_calls(calls: Iterable[Call]) -> frozenset[Edge]:
    """For calls written as in the lecture."""
    return frozenset(edge for call in calls for edge in _edges(call.function, _arguments(call)))


def edges_of_arrays(case: Case) -> frozenset[Edge]:
    """For a course's own function, whose parameters mean nothing here: what its matrices show alone."""
    matrices = [A for A in case.values() if isinstance(A, np.ndarray) and A.ndim == 2 and A.dtype.kind == "f"]
    edges = set(_shape_edges(*case.values()))
    for A in (A for A in matrices if A.size and np.isfinite(A).all()):
        edges.update(_matrix_edges(A) if len(A) > 1 and np.array_equal(A, A.T) else _point_edges(A))
    for A, B in combinations(matrices, 2):
        if A.size and B.size and A.shape[1] == B.shape[1] and not np.array_equal(A, B):
            edges.update(_point_edges(np.vstack([A, B])) & {"repeated"})
    return frozenset(edges)


def _arguments(call: Call) -> dict[str, Any]:
    return dict(zip(call.names, call.args, strict=True))


def _is_gram(arguments: Case) -> bool:
    return "Z" in arguments and np.array_equal(arguments["X"], arguments["Z"])


def _is_at_self_pairs(failure: Failure, calls: Sequence[Call]) -> bool:
    """k(X, X) is the most ordinary of calls, but on its diagonal each point meets itself."""
    takes_one_set = all(sum(isinstance(value, np.ndarray) for value in call.args) == 1 for call in failure.calls)
    if not takes_one_set and not any(_is_gram(_arguments(call)) for call in calls):
        return False
    if np.ndim(wrong := failure.wrong_entries) == 2:
        return bool(np.count_nonzero(wrong) == np.count_nonzero(np.diagonal(wrong)))
    # Which pair raised is unknown. If every pair does, then k(X, Z) shows it, where the course has such a call.
    return not takes_one_set and failure.error in _ARITHMETIC_ERRORS


def _edges(function: str, arguments: Case) -> Iterator[Edge]:
    if any(not low <= abs(arguments[name]) <= high for name, (low, high) in ORDINARY.items() if name in arguments):
        yield "extreme"
    if arguments.get("n_components") == 1:
        yield "single"
    yield from _shape_edges(*arguments.values())
    width = arguments.get("sigma", arguments.get("r"))
    if "Z" in arguments:
        X, Z = arguments["X"], arguments["Z"]
        yield from _point_edges(X if _is_gram(arguments) else np.vstack([X, Z]), width)
        if "r" in arguments and (np.abs(_distances(X, Z) / width - 1) < NEAR).any():
            yield "ties"
        if "a" in arguments and np.abs(arguments["a"] * X @ Z.T + arguments["c"]).max() > FAR:
            yield "far"
    elif "W" in arguments:
        yield from _matrix_edges(arguments["W"])
    elif "K" in arguments:
        yield from _matrix_edges(arguments["K"], arguments.get("lr"))
    else:
        points = next(iter(arguments.values()))
        yield from _point_edges(points.reshape(len(points), -1), width)
    if "y" in arguments:
        yield from _point_edges(np.abs(arguments["y"]).max().reshape(1, 1))
    if function == "pca_fit":
        yield from _component_edges(arguments["X"], arguments["n_components"])


def _shape_edges(*arguments: Any) -> Iterator[Edge]:
    if any(isinstance(value, np.ndarray) and 1 in value.shape for value in arguments):
        yield "single"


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
