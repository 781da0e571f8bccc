"""Require two results to be equal, without knowing how the kernel rounds.

No fixed tolerance serves: float32 code errs by 1e-5, while a real dependence on the batch can be 1e-9. But when
the points move a little, rounding is drawn afresh and a real difference stays. With D = actual − expected,
gap = max|D|, and D′ the same after a small move, the difference is

    real        if max|D′ − D| < gap / MARGIN after every move,
    unstable    if it is not real, but gap > ε^¼ · size, where ε is the precision of the code,
    rounding    otherwise.

Data and items cannot be moved, so there only a gap above ε^¼ · size counts.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mercer.checks.checked_kernel import CheckedKernel
from mercer.checks.faults import Swamped, Unsuited, mismatch
from mercer.checks.points import GOLDEN, Space, share_for, spread, toward
from mercer.subject import thresholds
from mercer.subject.calling import KernelFault
from mercer.subject.domains import Array
from mercer.subject.error import stays, vanishes
from mercer.subject.surroundings import nudged
from mercer.subject.thresholds import MARGIN, OTHER_CODE, SAME_CODE, SMALL_MOVE, WORST_DOUBLE, WORST_SINGLE

_FEW_MOVES, _MOVES_TO_SHRINK, _MOST_MOVES = 4, 12, 128
_OWN_ROWS = 4  # of each set, from which the size of k(x, x) is taken
_SAME_CODE_KINDS = ("order", "batch", "asymmetric")  # both sides run the same lines, so those lines are unstable

Sets = Mapping[str, Array]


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
    hidden: Callable[[CheckedKernel], float] | None = None  # measures an error of right code that no small move redraws
    unit: float = 1.0  # the sides' natural size over the kernel's: 1/length for a derivative


def require(subject: CheckedKernel, equation: Equation, **sets: Array) -> None:
    """Raise `KernelFault` if the sides differ by more than rounding."""
    actual, expected = equation.sides(**sets)
    if not np.count_nonzero(actual != expected):  # as nearly always, and far cheaper to tell
        return
    difference = actual - expected
    gap, size = float(np.abs(difference).max()), float(np.abs(expected).max())
    if gap <= equation.tolerance * size:
        return
    tolerance = max(equation.tolerance, OTHER_CODE) if subject.coarse else equation.tolerance
    size = max(size, equation.unit * _own_size(subject, sets))
    if gap <= max(tolerance * size, thresholds.SHRUNK_GAP * subject.proven_gap) or gap <= _hidden(subject, equation):
        return
    typical = equation.unit * subject.typical
    if kind := _fault_in(subject, equation, sets, difference, max(size, typical)):
        if not subject.proven_gap:
            subject.proven_gap = min(gap, size, typical)
        raise mismatch(kind, sets, {equation.actual: actual, equation.expected: expected}, equation.prelude)


def _hidden(subject: CheckedKernel, equation: Equation) -> float:
    if equation.hidden is None or subject.space.has_items:
        return 0.0
    if (key := f"hidden in {equation.kind}") not in subject.memo:
        subject.memo[key] = 0.0
        with suppress(KernelFault, Unsuited):
            subject.memo[key] = equation.hidden(subject)
    return float(subject.memo[key])


def _own_size(subject: CheckedKernel, sets: Sets) -> float:
    """Errors scale with k(x, x), even in entries that are far smaller."""
    rows = np.vstack([X[:_OWN_ROWS] for X in sets.values()])
    try:
        return float(np.abs(subject(rows, rows)).max())
    except KernelFault:
        return subject.typical


def _fault_in(subject: CheckedKernel, equation: Equation, sets: Sets, difference: Array, size: float) -> str:
    """The kind of fault that the difference shows, or nothing if it is ordinary rounding."""
    space, gap = subject.space, float(np.abs(difference).max())
    coarse = equation.single or subject.coarse
    if space.discrete:
        worst = WORST_SINGLE if coarse else WORST_DOUBLE
        return equation.kind if gap > worst * size else ""

    def after(move: float, count: int) -> Iterator[Array]:
        return _differences(equation, _together(space, sets, move, count))

    count = _moves_needed(subject, difference)
    is_real = stays(difference, after(SMALL_MOVE, count))
    if is_real and coarse:  # points that float32 cannot tell apart stay so when they move together, and the error too
        is_real = stays(difference, _differences(equation, _apart(space, sets)))
    if is_real:
        return equation.kind
    noisy = "unstable" if equation.kind in _SAME_CODE_KINDS else equation.kind
    if gap <= WORST_SINGLE * size:
        if equation.rough or coarse or gap <= WORST_DOUBLE * size:
            return ""
        is_of_float32 = stays(difference, after(thresholds.TINY_MOVE, _FEW_MOVES))
        return "" if is_of_float32 else noisy
    if not equation.rough:
        return noisy if coarse else equation.kind
    if not coarse and vanishes(difference, after(SMALL_MOVE, count)):
        return equation.kind
    raise Swamped("rounding swamps the comparison on this box")


def _differences(equation: Equation, moves: Iterable[Sets]) -> Iterator[Array]:
    for moved in moves:
        with suppress(KernelFault):  # it would be about other points than these
            yield np.subtract(*equation.sides(**moved))


def _moves_needed(subject: CheckedKernel, difference: Array) -> int:
    """A first verdict on a few values takes many moves."""
    large = np.abs(difference) > np.abs(difference).max() / MARGIN
    wanted = max(thresholds.AGREEMENTS // len(np.unique(difference[large])), _FEW_MOVES)
    affordable = max(subject.rows_within(1.0) ** 2 // difference.size, 2 * _FEW_MOVES)
    return min(wanted, affordable, _MOVES_TO_SHRINK if subject.proven_gap else _MOST_MOVES)


def _together(space: Space, sets: Sets, move: float, count: int) -> Iterator[Sets]:
    """The sets, all moved alike: X′ = X + s (t − X), for a target t and a share s between ½ and 1 of the longest.

    Each move contracts by its own share, as code that centres its input sees nothing else.
    """
    shares = share_for(space, move, thresholds.LONGEST_MOVE) * (1 - GOLDEN * np.arange(count) % 1 / 2)
    for target, share in zip(spread(space, count, 5), shares, strict=True):
        yield {name: toward(space, X, target, share) for name, X in sets.items()}


def _apart(space: Space, sets: Sets) -> Iterator[Sets]:
    for copies in nudged(space, list(sets.values()), thresholds.LAST_BITS_SINGLE, _FEW_MOVES):
        yield dict(zip(sets, copies, strict=True))
