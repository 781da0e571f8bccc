"""What any call must do: give a finite matrix of the right shape, the same each time, and touch nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.faults import Example, mismatch
from mercer.checks.model import Check
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array, Rows
from mercer.subject.libraries.functions import TRIAL_ROWS
from mercer.subject.pairs import Numbered
from mercer.subject.thresholds import EPS, OTHER_CODE, SAME_CODE

_MOST_ROWS = 50_000  # of a data set
_ORDINARY = 24  # points; if one of them has no value, such points are too common to avoid


def varied(subject: CheckedKernel) -> Sequence[Example]:
    return points.varied_pairs(subject.space, subject.block)


def _call(subject: CheckedKernel, X: Array, Z: Array) -> None:
    """`CheckedKernel` examines every call, so these three checks differ only in where they look."""
    subject(X, Z)


def _shapes(subject: CheckedKernel) -> Iterator[Example]:
    X, Z = points.spread(subject.space, 8, 6), points.spread(subject.space, 8, 7)
    rows = sorted({1, 2, 3, min(subject.space.dim, 8)})  # as many rows as axes hides a missing transpose, or shows one
    yield from ({"X": X[:n], "Z": Z[:m]} for n in rows for m in rows)
    yield from varied(subject)


def _short_cuts(subject: CheckedKernel) -> Iterator[Example]:
    """Where a kernel equals its argument, and so might return it: against a unit vector, or the identity matrix."""
    space, X = subject.space, points.spread(subject.space, 3, 6)
    for special in (*points.landmarks(space)[:12, None], space.project(np.eye(min(space.dim, 16), space.dim))):
        yield from ({"X": X, "Z": special}, {"X": special, "Z": X})
    yield from varied(subject)


def _hazards(subject: CheckedKernel) -> Iterator[Example]:
    space, block = subject.space, subject.block
    special, ordinary = points.landmarks(space), points.spread(space, block, 8)
    ladders = [points.ladder(space, point) for point in (ordinary[0], special[0], *points.generic(space, special[1:3]))]
    for rows in (special, ordinary, *ladders):
        yield from ({"X": rows[at : at + block], "Z": rows[at : at + block]} for at in range(0, len(rows), block))
    yield from ({"X": special[:block], "Z": ordinary}, {"X": ordinary, "Z": special[:block]})
    if isinstance(space.domain, Rows) and not subject.brief:  # every row, with itself and with its neighbours
        data, run = space.domain.data[:_MOST_ROWS], 1 if subject.slow else 16
        yield from ({"X": data[at : at + run], "Z": data[at : at + run]} for at in range(0, len(data), run))
    if space.has_items:
        return  # the search goes through the other items
    for relative in (EPS, 1e-12, 1e-9):  # whether a squared distance rounds below zero is luck, so try many
        yield {
            "X": ordinary,
            "Z": points.toward(space, ordinary, ordinary[::-1], points.share_for(space, relative, 0.1)),
        }
    for draw in range(10, 12 if subject.brief else 50, 2):  # a small bad region, or a narrow band of distances
        many, few = points.spread(space, 250, draw), points.spread(space, block**2 // 2000 + 1, draw + 1)
        yield from (
            {"X": many, "Z": few},
            {"X": few, "Z": many[::-1] if draw % 4 else points.spread(space, 250, 99 + draw)},
        )


def _holes(subject: CheckedKernel, X: Array) -> list[bool]:
    """For each point, whether k(x, x) is not finite or raises an error."""
    known = subject.memo.setdefault("holes", {})
    for x in X:
        if x.tobytes() not in known:
            try:
                subject.matrix_of(subject.kernel.matrix, "k(X, Z)", x[None], x[None])
            except KernelFault:
                known[x.tobytes()] = True
            else:
                known[x.tobytes()] = False
    return [known[x.tobytes()] for x in X]


def _is_a_set(subject: CheckedKernel, value: object) -> bool:
    return isinstance(value, np.ndarray) and value.shape[1:] == (subject.space.dim,)


def is_at_a_hole(subject: CheckedKernel, fault: KernelFault) -> bool:
    """Did the call include a point at which the kernel has no value, though it has one at ordinary points?"""
    if fault.kind not in ("not_finite", "raised") or any(_holes(subject, points.spread(subject.space, _ORDINARY))):
        return False
    return any(any(_holes(subject, X)) for X in fault.inputs.values() if _is_a_set(subject, X))


def avoiding_holes(subject: CheckedKernel, example: Example) -> Example | None:
    """The same example with an ordinary point in place of each such point, if it has any."""
    spare = points.spread(subject.space, _ORDINARY)[0]
    holes = {name: np.array(_holes(subject, X)) for name, X in example.items() if _is_a_set(subject, X)}
    mended = {name: np.where(found[:, None], spare, example[name]) for name, found in holes.items() if found.any()}
    return {**example, **mended} if mended else None


def _afresh(subject: CheckedKernel) -> Callable[[Array, Array], Any]:
    matrix = subject.kernel.matrix
    return matrix.afresh if isinstance(matrix, Numbered) else matrix


def _repeat(subject: CheckedKernel, X: Array, Z: Array, times: int = 1, alike: bool = False) -> None:
    """With `alike`, the call also follows others that differ in one row, which fool a cache with too short a key."""
    k, target = partial(subject.matrix_of, _afresh(subject), "k(X, Z)"), points.spread(subject.space, 2, 9)
    A, B = points.toward(subject.space, X, target[0], 0.5), points.toward(subject.space, Z, target[1], 0.25)
    if alike:
        _try(k, A, B)
    inputs, first = {"X": X, "Z": Z, "A": A, "B": B}, k(X, Z)
    returned = subject.last_result
    as_returned = returned.tobytes() if isinstance(returned, np.ndarray) else b""
    try:
        refilled = k(A, B, partial(_refill, list(subject.last_sets)))
        _try(k, np.concatenate([X, target]), np.concatenate([Z, target]))  # to evict a cache of the last call
        fresh = k(A, B)
        is_overwritten = isinstance(returned, np.ndarray) and returned.tobytes() != as_returned
        later = [("k(A, B)", k(X, Z)) for _ in range(times)]
        for between, sets in _one_row_changed(X, Z, A, B).items() if alike else ():
            k(A, B)
            _try(k, *sets)
            later.append((between, k(X, Z)))
    except KernelFault:
        subject(A, B)
        message = "k(X, Z) failed, though the same call had just worked"
        raise KernelFault("not_repeatable", message, {"X": X, "Z": Z}, {}) from None
    if is_overwritten:
        message = "k(X, Z) returned an array that a later call overwrote"
        prelude: tuple[str, ...] = ("K = k(X, Z)", "kept = K.copy()", "k(A, B)")
        raise KernelFault("overwritten", message, inputs, {"K": None, "kept": None}, prelude)
    for between, again in later:
        if _differs(subject, X, Z, first, again):
            prelude = (*["k(A, B)"] * alike, "first = k(X, Z)", between, "again = k(X, Z)")
            raise mismatch("not_repeatable", inputs, {"again": again, "first": first}, prelude)
    if _differs(subject, A, B, fresh, refilled):
        prelude = ("fresh = k(A, B)", "k(np.vstack([X, X]), np.vstack([Z, Z]))", "k(X, Z)", "X[:], Z[:] = A, B")
        raise mismatch("stale", inputs, {"k(X, Z)": refilled, "fresh": fresh}, prelude)


def _one_row_changed(X: Array, Z: Array, A: Array, B: Array) -> dict[str, tuple[Array, Array]]:
    return {
        "k(A, B), k(X, np.vstack([Z[:-1], B[-1:]]))": (X, np.vstack([Z[:-1], B[-1:]])),
        "k(A, B), k(np.vstack([X[:-1], A[-1:]]), Z)": (np.vstack([X[:-1], A[-1:]]), Z),
    }


def _refill(arrays: list[Array], values: Array) -> Array:
    """The next of the arrays, overwritten with the values, unless the kernel has locked it."""
    if not (array := arrays.pop(0)).flags.writeable:
        return values.copy()
    array[...] = values
    return array


def _try(k: Callable[[Array, Array], Array], X: Array, Z: Array) -> None:
    """A call that is made only for what it leaves behind."""
    with suppress(KernelFault):
        k(X, Z)


def _differs(subject: CheckedKernel, X: Array, Z: Array, first: Array, second: Array) -> bool:
    """Threads and memory alignment give rounding a few variants. Randomness or drift gives a new one every time."""
    if first.tobytes() == second.tobytes():
        return False
    gap, size = np.abs(first - second).max(), np.abs(first).max()
    if gap <= SAME_CODE * size:
        return False
    return (
        bool(gap > 16 * OTHER_CODE * size)
        or len({subject.matrix_of(_afresh(subject), "k(X, Z)", X, Z).tobytes() for _ in range(8)}) == 8
    )


def _few_if_items(subject: CheckedKernel, X: Array, Z: Array) -> Iterator[Example]:
    """This check alone evaluates their pairs again."""
    rows = 1 if subject.space.has_items else None
    if subject.stand_in is None:
        yield {"X": X[:rows], "Z": Z[:rows]}


def _repeats(subject: CheckedKernel) -> Iterator[Example]:
    if subject.stand_in is not None:  # this check needs the real code, which has been compiled for one shape
        X, Z = (points.spread(subject.space, TRIAL_ROWS, draw) for draw in (3, 4))
        yield from ({"X": X, "Z": Z, "alike": True}, {"X": X, "Z": X, "times": 5})
        return
    if not subject.space.has_items:
        yield from varied(subject)
        yield {"X": points.spread(subject.space, 3, 3), "Z": points.spread(subject.space, 3, 4), "alike": True}
    X = points.spread(subject.space, 3)
    yield {"X": X, "Z": X, "times": 5 if subject.brief or subject.space.has_items else 100}


SHAPE = Check(
    "shape",
    "k(X, Z) returns an n × m matrix, for a single row too",
    _call,
    _shapes,
)
ARGUMENTS = Check(
    "arguments",
    "X and Z are left unchanged, and the result shares no memory with them",
    _call,
    _short_cuts,
    needs=("shape",),
)
REPEATABLE = Check(
    "repeatable",
    "the same call gives the same answer, whatever came before",
    _repeat,
    _repeats,
    _few_if_items,
    needs=("shape", "arguments"),
)
CALLABLE = ("shape", "arguments", "repeatable")
FINITE = Check(
    "finite",
    "entries are finite: on repeated and nearly repeated rows, at the origin, at the edges",
    _call,
    _hazards,
    needs=CALLABLE,
)
