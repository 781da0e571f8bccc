"""An entry is a symmetric function of its two points, and of nothing else."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from mercer.checks import points
from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.contract import CALLABLE, varied
from mercer.checks.equations import Equation, require
from mercer.checks.faults import TAMPERING, Example, Unsuited
from mercer.checks.model import Check
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.error import asymmetry_of_inverse
from mercer.subject.libraries.model import is_complex
from mercer.subject.thresholds import MARGIN, OTHER_CODE, SAME_CODE

# Round numbers divide into blocks exactly; the others leave a last block of one row, or pass a switch.
_LENGTHS = (65, 101, 128, 129, 201, 256, 257, 500, 501, 512, 513, 1000, 1001, 1024, 1025, 2049)
_FEWEST_ROWS, _PAST_A_SWITCH, _MIDDLING, _LARGEST_SQUARE = 16, 260, 300, 1100  # sides of square matrices
_QUICK = 0.15  # seconds for a large call that is worth making in any case
_PATIENCE = 6.0  # seconds for one large call of a slow kernel
_CLOSEST = 1e-6  # of a coordinate: the least gap between the rows of a large set
_MOST_NUMBERS = 3e7  # in an n × m × dim array of differences: 240 MB


def _symmetry(k: CheckedKernel, X: Array, Z: Array) -> None:
    axes, source = ((1, 0), "k(Z, X).T") if k.outputs == 1 else ((1, 0, 3, 2), "k(Z, X).transpose(1, 0, 3, 2)")

    def sides(X: Array, Z: Array) -> tuple[Array, Array]:
        return k(X, Z), k(Z, X).transpose(axes)

    try:
        require(k, Equation("asymmetric", "k(X, Z)", source, sides, hidden=_harmless_asymmetry), X=X, Z=Z)
    except KernelFault as fault:
        if fault.kind != "asymmetric" or not is_complex(k.kernel):
            raise
        message = f"complex, but not Hermitian; as two outputs, {fault.message}"
        raise dataclasses.replace(fault, message=message) from None


def _harmless_asymmetry(k: CheckedKernel) -> float:
    """That of a guard, or of a computed inverse."""
    guarded = k.problem.guarded()
    if guarded is not None and guarded.asymmetry > SAME_CODE * k.typical:
        k.remarks["symmetric"] = f"A guard makes k(x, z) and k(z, x) differ by up to about {guarded.asymmetry:.1g}."
        return MARGIN * guarded.asymmetry
    X, Z = (points.spread(k.space, k.block, draw) for draw in (19, 20))
    return asymmetry_of_inverse(lambda X, Z: k.flat(k(X, Z)), k.space, X, Z, k.typical)


def _order(k: CheckedKernel, X: Array, Z: Array, rough: bool = False) -> None:
    def sides(X: Array, Z: Array) -> tuple[Array, Array]:
        return k(X[::-1], Z[::-1])[::-1, ::-1], k(X, Z)

    try:
        require(k, Equation("order", "k(X[::-1], Z[::-1])[::-1, ::-1]", "k(X, Z)", sides, rough=rough), X=X, Z=Z)
    except KernelFault:
        # A mirrored triangle depends on the order too, but asymmetry is the better name for it.
        _symmetry(k, X, Z)
        _symmetry(k, X[::-1], Z[::-1])
        raise


def rule_out_order(k: CheckedKernel, X: Array, Z: Array) -> None:
    """Code that sorts its rows also answers to their last bits, and should be told what is really wrong."""
    with contextlib.suppress(Unsuited):
        _order(k, X, Z, rough=True)


def _batch(k: CheckedKernel, X: Array, Z: Array, n: int, m: int) -> None:
    def sides(X: Array, Z: Array) -> tuple[Array, Array]:
        return k(X, Z)[:n, :m], k(X[:n], Z[:m])

    n, m = min(n, len(X)), min(m, len(Z))
    require(k, Equation("batch", f"k(X, Z)[:{n}, :{m}]", f"k(X[:{n}], Z[:{m}])", sides), X=X, Z=Z)


def _size(k: CheckedKernel, X: Array, Z: Array, n: int, m: int) -> None:
    """The large sets repeat the rows of small ones, so that every entry has a known value at little cost."""
    i, j = np.arange(n) % len(X), np.arange(m) % len(Z)
    prelude = (f"i, j = np.arange({n}) % len(X), np.arange({m}) % len(Z)",)

    def sides(X: Array, Z: Array) -> tuple[Array, Array]:
        small = k(X, Z)
        try:
            return k(X[i], Z[j]), small.take(j, axis=1).take(i, axis=0)
        except KernelFault as fault:
            message = f"the same rows work in a small set, but {fault.message}"
            kind = fault.kind if fault.kind in TAMPERING else "size"
            raise KernelFault(kind, message, {"X": X, "Z": Z}, {"k(X[i], Z[j])": None}, prelude) from None

    try:
        require(k, Equation("size", "k(X[i], Z[j])", "k(X, Z)[i][:, j]", sides, OTHER_CODE, prelude=prelude), X=X, Z=Z)
    except KernelFault as fault:
        if fault.prelude != prelude:
            raise
        raise dataclasses.replace(fault, message=f"with {n} × {m} rows, {fault.message}") from None


def largest_square(subject: CheckedKernel) -> int:
    """Past the usual switches, at 256, 500 and 1,000 rows, as far as the kernel's cost and the dimension allow."""
    affordable = min(max(subject.rows_within(_PATIENCE), _FEWEST_ROWS), _PAST_A_SWITCH)
    if not subject.brief:
        affordable = max(affordable, subject.rows_within(_QUICK))
    fitting = min(_LARGEST_SQUARE, math.isqrt(int(_MOST_NUMBERS / subject.space.dim)))
    return min(affordable, max(fitting // subject.outputs, 1))


def _lengths(subject: CheckedKernel) -> tuple[int, ...]:
    """A slow kernel gets one long set each way, which shows a switch but not a fault at an exact size."""
    longest = max(subject.rows_within(_PATIENCE) ** 2 // 6, _MIDDLING)  # for two calls with three columns
    fitting = [length for length in _LENGTHS if 3 * length * subject.outputs**2 <= _LARGEST_SQUARE**2] or [1]
    return (min(longest, fitting[-1]),) if subject.brief or subject.slow else tuple(fitting)


def _parts(subject: CheckedKernel, X: Array, Z: Array) -> Iterator[Example]:
    n, m = len(X), len(Z)
    for rows, columns in dict.fromkeys([(1, 1), (n // 2 + 1, m // 2 + 1), (n, max(m - 1, 1)), (max(n - 1, 1), m)]):
        yield {"X": X, "Z": Z, "n": rows, "m": columns}


def _batch_corners(subject: CheckedKernel) -> Iterator[Example]:
    yield from (part for example in varied(subject) for part in _parts(subject, **example))
    # Sets that differ in one row alone, for which a cache with too short a key gives one answer.
    X = points.spread(subject.space, 6, 21)
    yield {"X": X[:5], "Z": X[:5], "n": 4, "m": 5}
    yield {"X": X[[0, 1, 5, 3, 4]], "Z": X[[0, 1, 5, 3, 4]], "n": 5, "m": 4}


def _lengthened(subject: CheckedKernel, X: Array, Z: Array) -> Iterator[Example]:
    """Sizes between the fixed ones."""
    yield {"X": X, "Z": Z, "n": min(23, subject.block) * len(X) * len(Z), "m": len(Z)}


def _large_sets(subject: CheckedKernel) -> Iterator[Example]:
    space, side = subject.space, largest_square(subject)

    def rows(count: int) -> Array:
        """Some close together, for a short length scale. A prime count never lines up with a block."""
        ordinary = points.spread(space, count, 13)
        return np.vstack([ordinary[:3], points.ladder(space, ordinary[0], _CLOSEST, 4.3), ordinary[3:]])[:count]

    few = rows(31)
    for length in _lengths(subject):
        yield {"X": few, "Z": few[:3], "n": length, "m": 3}
        yield {"X": few[:3], "Z": few, "n": 3, "m": length}
    yield {"X": few, "Z": few[::-1], "n": min(side, _MIDDLING), "m": min(side, _MIDDLING)}
    if side > _MIDDLING:
        many = rows(241)  # enough different rows to show a low-rank approximation
        yield {"X": many, "Z": many[::-1], "n": side, "m": side}


def by_construction(subject: CheckedKernel) -> str:
    return "a pairwise function sees one pair at a time" if subject.kernel.pair else ""


def _size_obstacle(subject: CheckedKernel) -> str:
    if subject.space.has_items and not by_construction(subject):
        return "large sets of items are too slow"
    return by_construction(subject)


def _size_scope(subject: CheckedKernel) -> str:
    side = largest_square(subject)
    return f"up to {_lengths(subject)[-1]} × 3 and {side} × {side} rows"


_STEADY = (*CALLABLE, "stable")
ORDER = Check(
    "order", "reordering the rows reorders the entries", _order, varied, needs=_STEADY, obstacle=by_construction
)
BATCH = Check(
    "batch",
    "an entry does not depend on the other rows",
    _batch,
    _batch_corners,
    _parts,
    needs=(*_STEADY, "order", "symmetric"),
    obstacle=by_construction,
)
SYMMETRIC = Check(
    "symmetric",
    "k(X, Z) = k(Z, X)ᵀ, on different and rectangular sets",
    _symmetry,
    varied,
    needs=(*_STEADY, "order", "batch"),
)
ENTRYWISE = (*_STEADY, "order", "batch", "symmetric")
SIZE = Check(
    "size",
    "an entry does not depend on the size of the sets",
    _size,
    _large_sets,
    _lengthened,
    needs=(*ENTRYWISE, "finite"),
    obstacle=_size_obstacle,
    scope=_size_scope,
)
