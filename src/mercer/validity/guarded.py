"""Put code's formula to the prover without its guards, and with each typed constant read to the digits that it has."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from mercer.formulas.function_table import ROUNDINGS
from mercer.formulas.printing import as_text
from mercer.formulas.tree import Node, call, number, rewritten
from mercer.runtime.limits import seconds_left
from mercer.subject.domains import Box, Domain, Sphere
from mercer.subject.guards import Guarded, has_unread_guard, read_guards, replaced, typed_range
from mercer.subject.result import Guard
from mercer.validity.answers import Inquiry, Proved
from mercer.validity.deriving import Deriver
from mercer.validity.trusted.algebra import display
from mercer.validity.trusted.algebra.intervals import between
from mercer.validity.trusted.algebra.series import limit
from mercer.validity.trusted.algebra.stuck import Stuck, trying
from mercer.validity.trusted.algebra.terms import PARAMETER, ZERO, Expr, symbol
from mercer.validity.trusted.forms.distances import candidate_squares, profile_of
from mercer.validity.trusted.question import Question, Scope, entries_of, is_matrix
from mercer.validity.trusted.reading import read

REACH = 3.0  # of the coordinates where the domain has no end, as in `find`
_EFFORT = 600  # moves, for each version of a formula
_SHARE = 0.15  # of the time that is left, for the same


class _Version(NamedTuple):
    tree: Node
    guards: tuple[Guard, ...]  # that were left out


def apart_from_guards(inquiry: Inquiry, values: Mapping[str, Fraction]) -> Inquiry:
    """With the first version of the formula that is seen to be valid, or else simply without its guards.

    `values` are of the parameters that vary, at which the guards are read.
    """
    question, scope = inquiry.question, inquiry.scope
    if question is None:
        return inquiry
    versions = list(dict.fromkeys(_versions(question, scope, values)))
    chosen = versions[0]
    if len(versions) > 1 and not question.varied:
        chosen = next((each for each in versions if _is_valid(replace(question, tree=each.tree), scope)), chosen)
    tree = chosen.tree
    inexact = tree.uses(*ROUNDINGS) or any(node.rounded for node in tree.walk()) or has_unread_guard(tree)
    if not chosen.guards:
        return replace(inquiry, inexact=inexact)
    bare = replace(question, tree=tree)
    return replace(
        inquiry, question=bare, formula=tidied(bare, scope), inexact=inexact, guards=chosen.guards, as_written=question
    )


def _versions(question: Question, scope: Scope, values: Mapping[str, Fraction]) -> Iterator[_Version]:
    """With several outputs, the same version of each entry."""
    domain = domain_of(scope.in_dimension(max(scope.fewest, min(scope.most or 2, 2))))
    rows = entries_of(question.tree)
    entries = {entry: read_guards(entry, domain, {**question.parameters, **values}) for row in rows for entry in row}
    for each in zip(*(_of_entry(guarded, question, scope) for guarded in entries.values()), strict=True):
        trees = dict(zip(entries, (version.tree for version in each), strict=True))
        matrix = call("vector", *(call("vector", *(trees[entry] for entry in row)) for row in rows))
        guards = {(guard.code, guard.place): guard for version in each for guard in version.guards}
        yield _Version(matrix if is_matrix(question.tree) else each[0].tree, tuple(guards.values()))
    yield _Version(question.tree, ())  # a guard need not spoil a kernel


def _of_entry(guarded: Guarded, question: Question, scope: Scope) -> Iterator[_Version]:
    """Without guards, and then without roundings too. Each in three ways, for where a divisor is 0."""
    for groups in ([guarded.protecting], [guarded.protecting, guarded.roundings]):
        guards, removal = tuple(guard for group in groups for guard in group), guarded.without(*groups)
        for tree in (removal.bare, removal.generic, rewritten(removal.bare, _with_divisors_apart)):
            if guards:
                yield _Version(_with_diagonal(tree, guarded, question, scope), guards)
            else:
                yield _Version(guarded.given, ())


def _with_divisors_apart(node: Node) -> Node:
    """t / (f(x) f(z)), with each factor taken as 1 where it is 0. The prover can leave out only the origin."""
    if node.op != "/" or not _is_of_both(node.args[1]) or any(map(_is_of_both, factors := _factors(node.args[1]))):
        return node
    safe = [call("where", call("==", each, number(0)), number(1), each) for each in factors]
    return reduce(partial(call, "/"), safe, node.args[0])


def _factors(node: Node) -> list[Node]:
    """Of a divisor, through what is left of its guard. The root makes the prover show that none is negative."""
    is_floor = node.op == "max" and node.args[1:] == (number(0),)
    if is_floor or (node.op == "where" and node.args[0] == call("<=", node.args[2], number(0))):
        return [call("^", call("sqrt", each), number(2)) for each in _factors(node.args[0 if is_floor else 2])]
    if node.op == "sqrt":
        return [call("sqrt", each) for each in _factors(node.args[0])]
    return [factor for arg in node.args for factor in _factors(arg)] if node.op == "*" else [node]


def _is_of_both(node: Node) -> bool:
    return node.uses("r") or (node.uses("x") and node.uses("z"))


def _with_diagonal(tree: Node, guarded: Guarded, question: Question, scope: Scope) -> Node:
    """Where a guard's removal leaves 0/0 at x = z, the limit stands in, if that is what the code gave there."""
    if guarded.agrees_at_equal_points(tree):
        return tree
    return next(filter(guarded.agrees_at_equal_points, with_limit(replace(question, tree=tree), scope)), tree)


def with_limit(question: Question, scope: Scope) -> Iterator[Node]:
    """The formula, with its limit as its value at distance 0."""
    with suppress(Stuck):
        reading = read(question.tree, scope, _symbols(question))
        for square in candidate_squares(reading.expr) if reading.unsettled else ():
            if (profile := profile_of(reading.expr, square)) is not None:
                distance = Node("r") if question.in_distance else display.tree(square)
                yield call("where", call(">", distance, number(0)), question.tree, display.tree(limit(profile, ZERO)))


def _is_valid(question: Question, scope: Scope) -> bool:
    """In the lowest dimension."""
    with trying(_SHARE * seconds_left()):
        return Deriver(question).validity(scope.in_dimension(scope.fewest), _EFFORT) is not None
    return False


def survives_rounding(refuted: Proved) -> bool:
    """Does an argument refute the formula whatever numbers its typed constants were rounded from?

    11.67 for 35/3 leaves a flaw at distance 0 that floats do not show, and nobody means it.
    """
    assert refuted.question is not None
    assert refuted.refutation is not None
    question = refuted.question.at(refuted.refutation.values)
    ranges = {node: ends for node in question.tree.walk() if node.number > 0 and (ends := typed_range(node))}
    if not ranges:
        return True
    symbols = {node: Node("parameter", name=f"typed_{at}") for at, node in enumerate(ranges)}
    spans = {symbols[node].name: between(*ends) for node, ends in ranges.items()}
    for_each = replace(question, tree=replaced(question.tree, symbols), varied=next(iter(spans)), spans=spans)
    with trying(1.0):
        return Deriver(for_each).refutation(refuted.refutation.scope) is not None
    return False


def _symbols(question: Question) -> dict[str, Expr]:
    names = {node.name for node in question.tree.walk() if node.op == "parameter"}
    return {name: symbol(name, PARAMETER) for name in names} | question.values


def tidied(question: Question, scope: Scope) -> str:
    """Its normal form on all of space, if that is shorter."""
    by_axis = Scope(scope.fewest, scope.fewest, by_axis=True)
    for space in [by_axis] if scope.most == 1 else [Scope(scope.fewest, None), by_axis]:
        with trying(1.0):
            normal = read(question.tree, space, _symbols(question)).expr
            return min(display.text(normal), as_text(question.tree), key=len)
    return as_text(question.tree)


def domain_of(scope: Scope, reach: float = REACH) -> Domain:
    """In its lowest dimension. A missing end is put at ±`reach`, or twice that far beyond the other end."""
    if scope.radius is not None:
        return Sphere(scope.fewest, float(scope.radius))
    low, high = np.array(scope.low or [-reach], dtype=float), np.array(scope.high or [reach], dtype=float)
    if not scope.low:
        low = np.minimum(high, reach) - 2 * reach
    if not scope.high:
        high = np.maximum(low, -reach) + 2 * reach
    return Box.of(scope.fewest, np.broadcast_to(low, scope.fewest), np.broadcast_to(high, scope.fewest))
