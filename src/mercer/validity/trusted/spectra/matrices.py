"""Whether a symmetric matrix of spectra is semidefinite at every frequency. Each entry is a function of t = ω² > 0."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from flint import ctx

from mercer.runtime.limits import check_time
from mercer.validity.trusted.algebra.applying import written
from mercer.validity.trusted.algebra.bounds import BITS, bounds
from mercer.validity.trusted.algebra.building import divide, multiply, subtract
from mercer.validity.trusted.algebra.intervals import SHOWN, Interval, Truth, between, point, shown_if
from mercer.validity.trusted.algebra.rewriting import factored, square_root, together
from mercer.validity.trusted.algebra.signs import Span, nonnegative, positive
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import at, on
from mercer.validity.trusted.algebra.terms import Expr, T, variable

Rows = Sequence[Sequence[Expr]]
_MOST_PIECES = 300
_NARROWEST = Fraction(1, 2**60)


def is_semidefinite(rows: Rows) -> Truth:
    rows = [list(map(factored, row)) for row in rows]
    with suppress(Stuck):
        if _on_pieces(rows):
            return SHOWN
    roots = {part.args[0] for row in rows for entry in row for part in entry.walk() if _is_root(part)}
    return shown_if(len(roots) <= 1 and _by_elimination(rows))  # sums of unlike roots are too slow to settle


def _is_root(part: Expr) -> bool:
    return part.op == "power" and bool(part.uses & T) and part.args[1].whole is None


def _by_elimination(rows: Rows) -> bool:
    """Exactly, so that it also serves at the very limit."""
    (pivot, *row), *others = rows
    if not (positive if any(entry.terms for entry in row) else nonnegative)(pivot, Span()).shown:
        return False
    rest = []
    for first, *entries in others:
        taken = (divide(multiply(first, each), pivot) if first.terms else first for each in row)
        rest.append([factored(subtract(entry, each)) for entry, each in zip(entries, taken, strict=True)])
    return not rest or _by_elimination(rest)


def _on_pieces(rows: Rows) -> bool:
    """The matrix of coherences, on pieces of u = 1/(1 + t). That brings the tail within a finite interval."""
    t = written("(1 - t)/t", t=variable(between(Fraction(0), Fraction(1))))
    sizes = [row[i] for i, row in enumerate(rows)]
    if not all(bounds(size).positive.shown for size in sizes):
        return False
    coherences = {
        (i, j): divide(together(at(row[j], t)), square_root(together(at(multiply(sizes[i], sizes[j]), t))))
        for i, row in enumerate(rows)
        for j in range(i)
    }
    if all(each.constant for each in coherences.values()):
        return False
    pieces = [(Fraction(0), Fraction(1))]
    for _ in range(_MOST_PIECES):
        check_time()
        low, high = pieces.pop()
        piece = Interval(low, high, open_low=low == 0, open_high=high == 1)
        if not _is_definite({place: bounds(on(each, piece)) for place, each in coherences.items()}, len(rows)):
            if high - low < _NARROWEST:
                return False
            pieces += [(low, (low + high) / 2), ((low + high) / 2, high)]
        if not pieces:
            return True
    return False


def _is_definite(below: dict[tuple[int, int], Interval], size: int) -> bool:
    """Every symmetric matrix with a unit diagonal, and entries below it in these intervals."""
    matrix = below | {(i, i): point(Fraction(1)) for i in range(size)}
    with ctx.workprec(BITS):
        for k in range(size):
            if not matrix[k, k].positive.shown:
                return False
            for i in range(k + 1, size):
                for j in range(k + 1, i + 1):
                    product = matrix[i, k].power(Fraction(2)) if i == j else matrix[i, k] * matrix[j, k]
                    matrix[i, j] -= product * matrix[k, k].reciprocal()
    return True
