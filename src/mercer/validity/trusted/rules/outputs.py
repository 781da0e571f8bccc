"""Kernels with several outputs. Such a block K is an ordinary kernel on the pairs (x, i) of a point and an output."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import inf

from mercer.formulas.function_table import ROUNDINGS
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import add, multiply, negate, power
from mercer.validity.trusted.algebra.constants import at_least
from mercer.validity.trusted.algebra.derivatives import derivative, singular_parts
from mercer.validity.trusted.algebra.intervals import POSITIVE, every
from mercer.validity.trusted.algebra.rewriting import equal, together
from mercer.validity.trusted.algebra.signs import evident
from mercer.validity.trusted.algebra.substitution import at, on, replaced, swapped
from mercer.validity.trusted.algebra.terms import (
    AUXILIARY,
    BRANCHES,
    EACH,
    ONE,
    TWO,
    Expr,
    block,
    rows_of,
    symbol,
    variable,
)
from mercer.validity.trusted.claims import Claim, OfPoints, OfX, Remarks, expect, require, rule
from mercer.validity.trusted.forms.distances import coordinates, linear_rank, profile_of, square_count
from mercer.validity.trusted.forms.features import Matrix, coefficients, is_symmetric, pivots_if_semidefinite
from mercer.validity.trusted.rules.closure import require_form
from mercer.validity.trusted.rules.refuting import require_all_of_space
from mercer.validity.trusted.spectra.closed_form import spectrum_of
from mercer.validity.trusted.spectra.matrices import Rows, is_semidefinite
from mercer.validity.trusted.spectra.positivity import exactly

_MOST_KINKS = 3


def _entrywise(parts: Sequence[Claim]) -> Iterator[tuple[Expr, ...]]:
    expect(len({len(part.expr.args) for part in parts}) == 1, "matrices of one size")
    return zip(*(part.expr.args for part in parts), strict=True)


@rule("sum of blocks", "block", "same, …", reason="a sum", source="BCR 3.1.11")
def total(claim: Claim, *parts: Claim) -> Remarks:
    require_form(claim, Expr("block", tuple(add(*entries) for entries in _entrywise(parts))))
    return None


@rule("product of blocks", "block", "same, …", reason="a product, entry by entry", source="Schur's product theorem")
def entrywise_product(claim: Claim, *parts: Claim) -> Remarks:
    require_form(claim, Expr("block", tuple(multiply(*entries) for entries in _entrywise(parts))))
    return None


@rule(
    "one process",
    "block",
    "kernel",
    reason="each output is a multiple of one process, which has that kernel",
    source="the feature map wᵢφ(x)",
)
def one_process(claim: Claim, kernel: Claim, **weights: Expr) -> Remarks:
    """The multiples are w0, w1, …, and 1 where none is given."""
    sizes = [weights.get(f"w{output}", ONE) for output in range(len(rows_of(claim.expr)))]
    require_form(claim, block([[multiply(u, v, kernel.expr) for v in sizes] for u in sizes]))
    return None


def _by_output(rows: Rows) -> Iterator[tuple[Expr, Expr, Expr]]:
    """Each entry, after a mark for its row and one for its column."""
    marks = [symbol(f"output {output}", AUXILIARY) for output in range(len(rows))]
    return ((marks[i], marks[j], entry) for i, row in enumerate(rows) for j, entry in enumerate(row))


@rule(
    "coregionalisation",
    "block",
    reason="a semidefinite matrix of constants, or of coefficients of finitely many features",
    source="the feature map C^½ f",
)
def coregionalisation(claim: Claim) -> Remarks:
    matrix: Matrix = {}
    for row, column, entry in _by_output(rows_of(claim.expr)):
        matrix |= {(multiply(row, f), multiply(column, g)): scale for (f, g), scale in coefficients(entry).items()}
    require(is_symmetric(matrix), "the coefficients are symmetric")
    require(pivots_if_semidefinite(matrix) is not None, "the coefficients are semidefinite")
    return None


def partial(expr: Expr, coordinate: Expr) -> Expr:
    return at(derivative(replaced(expr, coordinate, variable(bounds(coordinate)))), coordinate)


def _without_kinks(matrix: Expr) -> Iterator[Expr]:
    """With each |u| as u or as −u, in every way, where u is linear."""
    sizes = {part: None for part in matrix.walk() if part.op == "abs" and linear_rank(power(part, TWO))}
    expect(len(sizes) <= _MOST_KINKS, "a few kinks at most")
    for signed in product(*((size.args[0], negate(size.args[0])) for size in sizes)):
        piece = matrix
        for size, value in zip(sizes, signed, strict=True):
            piece = replaced(piece, size, value)
        yield piece


def _is_smooth_off_planes(entry: Expr) -> bool:
    """Each part that must not vanish does so only where some linear functions of the points do."""
    return all(
        linear_rank(part if signed else power(part, TWO))
        or linear_rank(part)
        or evident(part, ">" if signed else "!=").shown
        for part, signed in singular_parts(entry)
    )


@rule(
    "derivative",
    "block",
    "same",
    reason="its last output is the derivative in {along} of output {of}",
    source="difference quotients of a process converge where its kernel has continuous derivatives",
)
def last_is_a_derivative(claim: Claim, others: Claim, *, of: Expr, along: OfX) -> Remarks:
    """Off a few planes, the new entries are the derivatives. Being continuous, they are so on the planes too."""
    *rows, _ = rows_of(claim.expr)
    source, named = of.whole, coordinates(claim.expr)
    expect(source is not None and 0 <= source < len(rows), "the derivative of an earlier output")
    expect(along in named and not any(each.uses & EACH for each in named), "coordinates that are written out")
    require_form(others, block([row[:-1] for row in rows]))
    require(not along.value.space.radius, "the domain has an interior")
    expect(not any(part.op in (*BRANCHES, *ROUNDINGS) for part in claim.expr.walk()), "entries with no branch")
    for piece in _without_kinks(claim.expr):
        *upper, last = rows_of(piece)
        expect(all(map(_is_smooth_off_planes, piece.args)), "entries that are smooth away from equal points")
        column = (equal(row[-1], partial(row[source or 0], swapped(along))) for row in upper)
        row = (equal(entry, partial(above, along)) for entry, above in zip(last, upper[source or 0], strict=True))
        require(every(column).shown and every(row).shown, "the last row and column are those derivatives")
    return None


def _spectral_matrix(matrix: Expr, square: Expr, dim: int, w: Expr) -> Rows:
    """At ω² = w, for entries that are functions of one distance and vanish at infinity. Nuggets are left out."""

    def transform(entry: Expr) -> Expr:
        found = spectrum_of(on(expect(profile_of(entry, square), "functions of that distance"), POSITIVE), dim)
        expect(not found.at_infinity.terms, "integrable entries")
        return exactly(found, w)

    rows = rows_of(matrix)
    require(equal(matrix, block(list(zip(*rows, strict=True)))), "the matrix is symmetric")
    return [list(map(transform, row)) for row in rows]


@rule(
    "spectral matrix",
    "block",
    reason="the matrix of its entries' spectra, in closed form, is semidefinite at every frequency",
    source="Cramér's theorem; Gneiting, Kleiber and Schlather (2010) for Matérn entries",
)
def cramer(claim: Claim, *, Q: OfPoints) -> Remarks:
    count = expect(square_count(Q), "a squared distance")
    expect(0 < count < inf, "finitely many dimensions")
    expect(not any(part.op in BRANCHES for part in claim.expr.walk()), "entries with no nugget")
    spectra = _spectral_matrix(claim.expr, Q, int(count), variable(POSITIVE))
    require(is_semidefinite(spectra), "the spectral matrix is semidefinite")
    return None


@rule(
    "indefinite spectral matrix",
    "no block",
    reason="the matrix of its entries' spectra in {dim} dimensions, in closed form, is indefinite at ω² = {w}",
    source="Cramér's theorem",
)
def indefinite_spectral_matrix(claim: Claim, *, Q: OfPoints, w: Expr) -> Remarks:
    dim = expect(linear_rank(Q), "a squared distance")
    require_all_of_space(Q)
    require(at_least(w), "ω² is not negative")
    matrix = {(i, j): together(entry) for i, j, entry in _by_output(_spectral_matrix(claim.expr, Q, dim, w))}
    require(pivots_if_semidefinite(matrix) is None, "the spectral matrix is indefinite there")
    return {"dim": str(dim)}
