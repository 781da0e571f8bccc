"""Tactics for kernels with several outputs."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import product

from mercer.validity.tactics.geometry import squares_for
from mercer.validity.tactics.moves import Move, Proves, by, costly
from mercer.validity.trusted.algebra.building import add, divide, multiply, power, subtract
from mercer.validity.trusted.algebra.rewriting import distributed, together
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import (
    BRANCHES,
    EACH,
    ONE,
    POINTS,
    TWO,
    ZERO,
    Expr,
    X,
    block,
    number,
    parameters_in,
    rows_of,
)
from mercer.validity.trusted.claims import Claim, claim
from mercer.validity.trusted.forms.distances import coordinates
from mercer.validity.trusted.forms.features import depending_on, may_separate, multiplicands, summands
from mercer.validity.trusted.rules import outputs

# Values of ω². Spectra are smooth in log ω, and one that fails only in its tail does so ever more plainly.
_FREQUENCIES = [Fraction(0), *(Fraction(10) ** k for k in (0, 1, -1, 2, -2, 4, -4, 60)), Fraction(3), Fraction(30)]


def _with_entries(goal: Claim, entries: Iterator[Expr]) -> Claim:
    return goal.about(Expr("block", tuple(entries)))


def _times(goal: Claim, kernel: Expr, rest: Iterator[Expr]) -> Move:
    shared = _with_entries(goal, (kernel for _ in goal.expr.args))
    return by(outputs.entrywise_product, _with_entries(goal, rest), shared)


def _core(term: Expr) -> Expr:
    """Its factors that involve both points."""
    return multiply(*depending_on(multiplicands(term), POINTS))


def one_kernel(goal: Claim, proves: Proves) -> Iterator[Move]:
    """One kernel for all outputs, alone or times a matrix of constants."""
    entries = goal.expr.args
    if len(set(entries)) == 1:
        yield by(outputs.one_process, claim("kernel", entries[0]))
        return
    first = next(entry for entry in entries if entry.terms)
    if first.constant or any(entry.terms and entry.uses & POINTS != first.uses & POINTS for entry in entries):
        return
    ratios = [divide(entry, first) for entry in entries]
    if all(ratio.constant for ratio in ratios):
        scale = multiply(*(factor for factor in first.factors if factor.constant))
        yield _times(goal, divide(first, scale), (multiply(ratio, scale) for ratio in ratios))


def few_features(goal: Claim, proves: Proves) -> Iterator[Move]:
    if all(map(may_separate, goal.expr.args)):
        yield by(outputs.coregionalisation)
    if all(entry.constant for entry in goal.expr.args) and parameters_in(goal.expr):
        yield from _low_rank(goal)


def _low_rank(goal: Claim) -> Iterator[Move]:
    """s·WWᵀ and more, where the parameters in W may have any sign. One column of W is taken out at a time."""
    rows = [[distributed(entry) for entry in row] for row in rows_of(goal.expr)]
    for u, v in product(parameters_in(rows[0][0]), parameters_in(rows[-1][-1])):
        term = next((each for each in rows[0][-1].terms if u != v and {u, v} <= set(each.factors)), None)
        if term is None or not any(power(u, TWO) in each.factors for each in rows[0][0].terms):
            continue
        scale = divide(term, multiply(u, v))
        with_u = (add(*(each for each in entry.terms if u in each.factors)) for entry in rows[0][1:])
        weights = [u, *(together(divide(each, multiply(u, scale))) for each in with_u)]
        column = [multiply(a, b, scale) for a in weights for b in weights]
        rest = [
            subtract(entry, part) for entry, part in zip((each for row in rows for each in row), column, strict=True)
        ]
        if any(entry.terms for entry in rest):
            yield by(outputs.total, _with_entries(goal, iter(column)), _with_entries(goal, iter(rest)))
        else:
            yield by(outputs.one_process, claim("kernel", scale), **{f"w{at}": each for at, each in enumerate(weights)})


def derivatives(goal: Claim, proves: Proves) -> Iterator[Move]:
    """The last output as a derivative. The usual order is f, its gradient, and then its second derivatives."""
    *rows, _ = rows_of(goal.expr)
    axes = [each for each in coordinates(goal.expr) if each.uses & X]
    if not rows or any(each.uses & EACH for each in axes):
        return
    others = goal.about(block([row[:-1] for row in rows]))
    for source, along in product(range(len(rows)), axes[::-1]):
        yield costly(by(outputs.last_is_a_derivative, others, of=number(source), along=along), 0)


def _distance(goal: Claim) -> Iterator[Expr]:
    return iter(list(squares_for(next(entry for entry in goal.expr.args if entry.terms)))[:1])


def spectra(goal: Claim, proves: Proves) -> Iterator[Move]:
    if any(entry.two_point for entry in goal.expr.args):
        yield from (by(outputs.cramer, Q=square) for square in _distance(goal))


def negative_spectra(goal: Claim, proves: Proves) -> Iterator[Move]:
    if any(entry.two_point for entry in goal.expr.args):
        for square, w in product(_distance(goal), _FREQUENCIES):
            yield by(outputs.indefinite_spectral_matrix, Q=square, w=number(w))


def parts(goal: Claim, proves: Proves) -> Iterator[Move]:
    """A factor that all terms share, or a sum: of independent outputs, of a nugget, or with one kernel to a term."""
    entries = goal.expr.args
    factors = [depending_on(multiplicands(term), POINTS) for entry in entries for term in entry.terms]
    shared = multiply(*(each for each in factors[0] if all(each in others for others in factors))) if factors else ONE
    if shared != ONE and len(set(entries)) > 1:
        yield _times(goal, shared, (add(*(divide(term, shared) for term in entry.terms)) for entry in entries))
    size = len(rows_of(goal.expr))
    if not any(entry.terms for at, entry in enumerate(entries) if at // size != at % size):
        yield from _grouped(goal, lambda at, term: at)
    yield from _grouped(goal, lambda at, term: any(part.op in BRANCHES for part in term.walk()))
    yield from _grouped(goal, lambda at, term: ONE if may_separate(term) else _core(term))
    with suppress(Stuck):
        if (opened := _with_entries(goal, map(distributed, entries))) != goal:
            yield costly(by(outputs.total, opened))


def _grouped(goal: Claim, family: Callable[[int, Expr], Hashable]) -> Iterator[Move]:
    """The sum of one block for each family of terms."""
    groups: dict[Hashable, list[Expr]] = {}
    for at, entry in enumerate(goal.expr.args):
        for term in summands(entry):
            group = groups.setdefault(family(at, term), [ZERO] * len(goal.expr.args))
            group[at] = add(group[at], term)
    if len(groups) > 1:
        yield by(outputs.total, *(_with_entries(goal, iter(group)) for group in groups.values()))
