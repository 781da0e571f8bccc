"""Decide whether two results differ by more than rounding, without knowing how the kernel rounds.

No fixed tolerance serves: float32 code errs by 1e-5, while a real dependence on the batch can be 1e-9. But when
the points move a little, rounding is drawn afresh and a real difference stays. So a difference counts if it is
much larger than its own change under such moves, or too large to be acceptable whatever its cause.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mercer.counterexamples.domains import Array
from mercer.properties.checks.model import Fault, Unsuited
from mercer.properties.checks.points import EPS, share_for, spread, toward
from mercer.properties.checks.subject import Subject

EPS_SINGLE = float(np.finfo(np.float32).eps)
SAME_CODE = 5e-11  # of the kernel's size: room for a series that stops when the whole batch has converged
OTHER_CODE = 16 * EPS_SINGLE  # two implementations may keep a parameter or a constant in float32
# An error that costs three quarters of the digits is never ordinary rounding.
WORST_DOUBLE, WORST_SINGLE = EPS**0.25, EPS_SINGLE**0.25
_MARGIN = 8

_MEANINGS = {
    "not_repeatable": "the same call gave two answers",
    "stale": "arrays refilled in place got a stale answer",
    "unstable": "unstable code",
    "order": "entries depend on the order of the rows",
    "batch": "an entry depends on the other rows in the batch",
    "asymmetric": "not symmetric",
    "size": "entries change with the size of the set",
    "dtype": "the input's dtype changes the answer",
    "diag": "diag disagrees with the matrix",
    "gram": "one set gives another matrix than two equal sets",
    "gradient": "the gradient disagrees with finite differences",
    "beside": "the matrix returned with the gradient is not the one returned without it",
    "reference": "the kernel disagrees with the reference",
    "features": "the kernel disagrees with the feature map",
    "not_stationary": "not stationary",
}


@dataclass(frozen=True)
class Equation:
    """Two expressions that should be equal. `sides` takes the point sets as keywords and evaluates both."""

    kind: str
    actual: str
    expected: str
    sides: Callable[..., tuple[Array, Array]]
    tolerance: float = SAME_CODE
    rough: bool = False  # one side may be noisy through no fault of the kernel's, so that noise of any size passes
    prelude: tuple[str, ...] = ()


def require(subject: Subject, equation: Equation, **sets: Array) -> None:
    """Raise `Fault` if the sides differ by more than rounding."""
    actual, expected = equation.sides(**sets)
    difference = actual - expected
    gap = float(np.abs(difference).max())
    tolerance = max(equation.tolerance, OTHER_CODE * subject.single)
    if gap <= tolerance * (size := float(np.abs(expected).max())):
        return
    size = max(size, _own_size(subject, sets))
    # While a failure is being shrunk, keep it plain to see.
    if gap > max(tolerance * size, subject.proven_gap / 100) and _is_real(subject, equation, sets, difference, size):
        subject.proven_gap = subject.proven_gap or min(gap, size, subject.typical)
        raise mismatch(equation.kind, sets, {equation.actual: actual, equation.expected: expected}, equation.prelude)


def mismatch(
    kind: str, inputs: Mapping[str, Array], values: Mapping[str, Array], prelude: tuple[str, ...] = ()
) -> Fault:
    """Describe where two expressions' values differ most, with the digits that it takes to see it."""
    (left, actual), (right, expected) = values.items()
    index = tuple(map(int, np.unravel_index(np.abs(actual - expected).argmax(), actual.shape)))
    got, wanted = float(actual[index]), float(expected[index])
    digits = next((digits + 1 for digits in range(3, 16) if f"{got:.{digits}g}" != f"{wanted:.{digits}g}"), 17)
    entry = f" at {list(index)}" if actual.size > 1 else ""
    message = f"{_MEANINGS[kind]}: {left} is {got:.{digits}g}{entry}, but {right} is {wanted:.{digits}g}"
    return Fault(kind, message, inputs, values, prelude)


def _own_size(subject: Subject, sets: Mapping[str, Array]) -> float:
    """Errors scale with k(x, x), even in entries that are far smaller."""
    rows = np.vstack([X[:4] for X in sets.values()])
    try:
        return float(np.abs(subject(rows, rows)).max())
    except Fault:
        return subject.typical


def _is_real(subject: Subject, equation: Equation, sets: Mapping[str, Array], difference: Array, size: float) -> bool:
    gap = float(np.abs(difference).max())

    def after_moves(relative: float, count: int) -> Iterator[Array]:
        share = share_for(subject.box, relative, 0.01)
        for target in spread(subject.box, count, 5):
            with suppress(Fault):  # it would be about other points than these
                moved = {name: toward(subject.box, X, target, share) for name, X in sets.items()}
                yield np.subtract(*equation.sides(**moved))

    def stays(moved: Array) -> bool:
        return bool(np.abs(moved - difference).max() < gap / _MARGIN)

    # Clipped rounding can repeat itself nine times in ten, so a first verdict on a few entries takes many moves.
    moves = int(np.clip(2000 // difference.size, 2, 12 if subject.proven_gap else 128))
    if all(map(stays, after_moves(100 * EPS_SINGLE, moves))):
        return True
    size = max(size, subject.typical)
    if not equation.rough:
        return gap > WORST_SINGLE * size or (
            gap > WORST_DOUBLE * size and not all(map(stays, after_moves(64 * EPS, 4)))
        )
    if gap <= WORST_SINGLE * size:
        return False
    if all(np.abs(moved).max() < gap / 1000 for moved in after_moves(100 * EPS_SINGLE, moves)):
        return True  # wrong at these very points, such as the origin, and right all around them
    raise Unsuited("rounding swamps the comparison on this box")
