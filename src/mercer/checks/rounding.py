"""Decide whether two results differ by more than rounding, without knowing how the kernel rounds.

No fixed tolerance serves: float32 code errs by 1e-5, while a real dependence on the batch can be 1e-9. But when
the points move a little, rounding is drawn afresh and a real difference stays. So a difference counts if it is
much larger than its own change under such moves, or too large to be acceptable whatever its cause.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mercer.checks.faults import Fault, Swamped
from mercer.checks.points import EPS, EPS_SINGLE, nudged, share_for, spread, toward
from mercer.checks.subject import Subject
from mercer.domains import Array, Box

SAME_CODE = 5e-11  # of the kernel's size: room for a series that stops when the whole batch has converged
OTHER_CODE = 16 * EPS_SINGLE  # two implementations may keep a parameter or a constant in float32
# An error that costs three quarters of the digits is never ordinary rounding.
WORST_DOUBLE, WORST_SINGLE = EPS**0.25, EPS_SINGLE**0.25
_MARGIN = 8
_SAME_CODE_KINDS = ("order", "batch", "asymmetric")  # both sides run the same lines, so those lines are unstable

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
    single: bool = False  # one side rounds the points to float32
    prelude: tuple[str, ...] = ()


def require(subject: Subject, equation: Equation, **sets: Array) -> None:
    """Raise `Fault` if the sides differ by more than rounding."""
    actual, expected = equation.sides(**sets)
    difference = actual - expected
    gap = float(np.abs(difference).max())
    if gap <= equation.tolerance * (size := float(np.abs(expected).max())):
        return
    tolerance = max(equation.tolerance, OTHER_CODE * subject.coarse)
    size = max(size, _own_size(subject, sets))
    # While a failure is being shrunk, keep it plain to see.
    if gap <= max(tolerance * size, subject.proven_gap / 100):
        return
    if kind := _fault_in(subject, equation, sets, difference, size):
        subject.proven_gap = subject.proven_gap or min(gap, size, subject.typical)
        raise mismatch(kind, sets, {equation.actual: actual, equation.expected: expected}, equation.prelude)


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
    return Fault(kind, message, inputs, values, prelude, entry=index)


def _own_size(subject: Subject, sets: Mapping[str, Array]) -> float:
    """Errors scale with k(x, x), even in entries that are far smaller."""
    rows = np.vstack([X[:4] for X in sets.values()])
    try:
        return float(np.abs(subject(rows, rows)).max())
    except Fault:
        return subject.typical


def _fault_in(subject: Subject, equation: Equation, sets: Mapping[str, Array], difference: Array, size: float) -> str:
    """The kind of fault that the difference shows, or nothing if it is ordinary rounding."""
    box, gap = subject.box, float(np.abs(difference).max())
    coarse = equation.single or subject.coarse

    def after(moves: Iterable[Mapping[str, Array]]) -> Iterator[Array]:
        for moved in moves:
            with suppress(Fault):  # it would be about other points than these
                yield np.subtract(*equation.sides(**moved))

    def stays(moves: Iterable[Mapping[str, Array]]) -> bool:
        return all(np.abs(moved - difference).max() < gap / _MARGIN for moved in after(moves))

    count = _moves_needed(subject, difference)
    # Points that float32 cannot tell apart stay so when they move together, and with them the error.
    rng = np.random.default_rng(0)
    apart = [{name: nudged(box, X, 8 * EPS_SINGLE, rng) for name, X in sets.items()} for _ in range(4 * coarse)]
    if stays(_together(box, sets, 100 * EPS_SINGLE, count)) and stays(apart):
        return equation.kind
    size, noisy = max(size, subject.typical), "unstable" if equation.kind in _SAME_CODE_KINDS else equation.kind
    if gap <= WORST_SINGLE * size:
        is_excess = gap > WORST_DOUBLE * size and not (equation.rough or coarse)
        if is_excess and not stays(_together(box, sets, 64 * EPS, 4)):
            return noisy
        return ""
    if not equation.rough:
        return noisy if coarse else equation.kind
    around = after(_together(box, sets, 100 * EPS_SINGLE, count))
    if not coarse and all(np.abs(moved).max() < gap / 1000 for moved in around):
        return equation.kind  # wrong at these very points, such as the origin, and right all around them
    raise Swamped("rounding swamps the comparison on this box")


def _moves_needed(subject: Subject, difference: Array) -> int:
    """Clipped rounding can repeat itself nine times in ten, so a first verdict on a few values takes many moves."""
    large = np.abs(difference) > np.abs(difference).max() / _MARGIN
    affordable = max(subject.rows_within(1.0) ** 2 // difference.size, 8)
    most = min(12 if subject.proven_gap else 128, affordable)
    return min(max(1000 // len(np.unique(difference[large])), 3), most)


def _together(box: Box, sets: Mapping[str, Array], relative: float, count: int) -> Iterator[Mapping[str, Array]]:
    """The sets, all moved alike. Each move contracts by its own amount, as code that centres sees nothing else."""
    shares = share_for(box, relative, 0.01) * (1 - 0.618 * np.arange(count) % 1 / 2)
    for target, share in zip(spread(box, count, 5), shares, strict=True):
        yield {name: toward(box, X, target, share) for name, X in sets.items()}
