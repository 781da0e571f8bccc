"""Put one expression in place of another."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from mercer.validity.trusted.algebra.applying import apply, if_positive, if_zero, over_coordinates
from mercer.validity.trusted.algebra.bounds import bounds
from mercer.validity.trusted.algebra.building import absolute, add, divide, exp, multiply, negate, power, subtract
from mercer.validity.trusted.algebra.intervals import POSITIVE, Interval
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.terms import (
    AUXILIARY,
    BRANCHES,
    EACH,
    ONE,
    OVER_COORDINATES,
    POINTS,
    ZERO,
    Expr,
    T,
    X,
    Z,
    remembered,
    symbol,
    variable,
)

Rewrite = Callable[[Expr], Expr]


def rebuilt(expr: Expr, rewrite: Rewrite) -> Expr:
    """With `rewrite` applied to each argument."""
    if expr.op in BRANCHES:
        test, then, otherwise = expr.args
        branch = if_positive if expr.op == "if positive" else if_zero
        return branch(rewrite(test), lambda: rewrite(then), lambda: rewrite(otherwise))
    args = [rewrite(arg) for arg in expr.args]
    if all(new is old for new, old in zip(args, expr.args, strict=True)):
        return expr
    if expr.op == "power" and not args[1].constant and not bounds(args[0]).positive.shown:
        raise Stuck("only a positive base can take an exponent that varies")
    return over_coordinates(expr.op, args[0], expr.value) if expr.op in OVER_COORDINATES else apply(expr.op, *args)


def _replacing(replacement: Callable[[Expr], Expr | None], uses: int, *, everywhere: bool = True) -> Rewrite:
    done: dict[str, Expr] = {}

    def rewrite(expr: Expr) -> Expr:
        if uses and not expr.uses & uses:
            return expr
        if expr.key not in done:
            is_closed = not everywhere and expr.op in OVER_COORDINATES
            done[expr.key] = replacement(expr) or (expr if is_closed else rebuilt(expr, rewrite))
        return done[expr.key]

    return rewrite


@remembered
def replaced(expr: Expr, old: Expr, new: Expr) -> Expr:
    """What holds of one coordinate need not hold of the others, so it is not carried into sums over them."""

    def replacement(part: Expr) -> Expr | None:
        if (
            old.op == "abs"
            and part.op == "power"
            and part.args[0] == old.args[0]
            and (part.args[1].whole or 1) % 2 == 0
        ):
            return power(new, part.args[1])
        if old.op == part.op == "multiply" and (found := _as_multiple(part, old)):
            return multiply(power(new, found[0]), *map(rewrite, found[1]))
        return new if part.key == old.key else None

    rewrite = _replacing(replacement, old.uses, everywhere=not (old.uses | new.uses) & EACH)
    return rewrite(expr)


def _as_multiple(product: Expr, part: Expr) -> tuple[Expr, list[Expr]] | None:
    """A whole power of `part`, and the product's other factors."""
    powers, wanted = (dict(f.as_power for f in each.args if not f.constant) for each in (product, part))
    counts = {divide(powers.get(base, ZERO), exponent) for base, exponent in wanted.items()}
    if len(counts) != 1 or not (count := counts.pop()).whole:
        return None
    constants = (power(factor, negate(count)) for factor in part.args if factor.constant)
    if not all(bounds(factor).nonzero.shown for factor in part.args if factor.constant):
        return None
    return count, [*constants, *(factor for factor in product.args if factor.as_power[0] not in wanted)]


@remembered
def at(function: Expr, value: Expr) -> Expr:
    """A function of t, at this value."""
    return _replacing(lambda part: value if part.op == "symbol" else None, T)(function)


def on(function: Expr, interval: Interval) -> Expr:
    """A function of t, simplified for t in this interval."""
    return at(function, variable(interval))


def with_points(expr: Expr, moves: Mapping[int, Callable[[Expr], Expr]]) -> Expr:
    """`moves` takes X or Z to what becomes of each coordinate of that point."""

    def replacement(part: Expr) -> Expr | None:
        return moves[part.uses & POINTS](part) if part.op == "symbol" else None

    return _replacing(replacement, sum(moves))(expr)


def _other_point(coordinate: Expr) -> Expr:
    name = "x" if coordinate.uses & Z else "z"
    return Expr("symbol", value=replace(coordinate.value, name=name, uses=coordinate.uses ^ POINTS))


@remembered
def swapped(expr: Expr) -> Expr:
    """k(z, x)."""
    return with_points(expr, {X: _other_point, Z: _other_point})


@remembered
def diagonal(expr: Expr) -> Expr:
    """k(x, x)."""
    return with_points(expr, {Z: _other_point})


def solutions(expr: Expr, value: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Ever deeper parts of `expr`, each with what it must equal if `expr` equals `value`."""
    yield expr, value
    if expr.op in ("add", "multiply"):
        varying = [arg for arg in expr.args if not arg.constant]
        part = max(varying, key=lambda arg: (arg.two_point, not _is_denominator(arg)), default=None)
        if part is not None:
            rest = [arg for arg in expr.args if arg is not part]
            if expr.op == "add":
                yield from solutions(part, subtract(value, add(*rest)))
            elif bounds(multiply(*rest)).nonzero.shown:
                yield from solutions(part, divide(value, multiply(*rest)))
    elif expr.op == "power" and bounds(expr.args[1]).nonzero.shown:
        base, exponent = expr.args
        if bounds(base).low >= 0 or (exponent.whole or 1) % 2 == 0:
            yield from solutions(absolute(base), power(value, divide(ONE, exponent)))
    elif expr.op in ("log", "exp"):
        yield from solutions(expr.args[0], exp(value) if expr.op == "log" else apply("log", value))


def _is_denominator(expr: Expr) -> bool:
    return bounds(expr.as_power[1]).negative.shown


def assuming(test: Expr, sign: int, name: str) -> Rewrite | None:
    """A rewriting, through a new symbol, for the points at which `test` has this sign; None if there are none.

    No symbol of what is rewritten may have that `name` already.
    """
    interval = bounds(test)
    if not sign:
        value = ZERO
        if interval.nonzero.shown:
            return None
    elif interval.high <= 0 if sign > 0 else interval.low >= 0:
        return None
    else:
        value = symbol(name, AUXILIARY | (test.uses & EACH), interval & (POSITIVE if sign > 0 else -POSITIVE))
    *_, (old, new) = solutions(test, value)
    return lambda expr: replaced(replaced(expr, test, value), old, new)
