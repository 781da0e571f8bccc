"""Claims, the rules that conclude them, and the steps of a derivation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypeAlias, TypeVar

from mercer.validity.trusted.algebra.constants import above
from mercer.validity.trusted.algebra.intervals import POSITIVE, REALS, Interval, Truth
from mercer.validity.trusted.algebra.stuck import Stuck
from mercer.validity.trusted.algebra.substitution import on
from mercer.validity.trusted.algebra.terms import AUXILIARY, POINTS, Expr, T, X

Kind = Literal[
    "kernel",  # positive semidefinite
    "variogram",  # conditionally negative definite
    "block",  # a matrix of formulas that is a kernel with several outputs
    "nonnegative",
    "positive",
    "no kernel",
    "no variogram",
    "no block",
    "monotone",  # F(t) is completely monotone for t > 0
    "series",  # for |t| below `limit`, F(t) is a power series with no negative coefficient
    "profile",  # φ(‖x − z‖), with φ made continuous at 0 and at its knots, is a kernel in `limit` dimensions
]
VARIABLE_RANGES: dict[str, Interval] = {"monotone": POSITIVE, "profile": POSITIVE, "series": REALS}
Remarks: TypeAlias = Mapping[str, Expr | str] | None  # what a rule worked out, for its reason
# The variables that a rule's given value may hold. One that is declared a plain `Expr` must be a constant.
OfT: TypeAlias = Annotated[Expr, T]
OfX: TypeAlias = Annotated[Expr, X]
OfPoints: TypeAlias = Annotated[Expr, POINTS]
_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Claim:
    kind: Kind
    expr: Expr
    limit: Expr | None = None  # a series' radius, where None is infinity, or a profile's dimension

    def about(self, expr: Expr) -> "Claim":
        return claim(self.kind, expr, self.limit)

    @property
    def dim(self) -> int:
        if self.limit is None or (self.limit.whole or 0) < 1:
            raise Stuck("a profile needs a dimension")
        return self.limit.whole or 0


def claim(kind: Kind, expr: Expr, limit: Expr | None = None) -> Claim:
    if expr.uses & (AUXILIARY | (POINTS if kind in VARIABLE_RANGES else T)):
        raise Stuck("the claim is about the wrong variables")
    if (expr.op == "block") != (kind in ("block", "no block")) or (limit is not None and limit.op == "block"):
        raise Stuck("the claim takes a matrix for a number, or a number for a matrix")
    if kind == "series" and limit is not None and not (limit.constant and above(limit).shown):
        raise Stuck("a series' radius must be a positive constant")
    return Claim(kind, on(expr, VARIABLE_RANGES[kind]) if kind in VARIABLE_RANGES else expr, limit)


@dataclass(frozen=True)
class Rule:
    """`check(claim, *premises, **given)` raises `Stuck` unless the claim follows from the premises."""

    name: str
    concludes: tuple[str, ...]
    premises: tuple[str, ...]  # their kinds; "same" is the claim's own, "…" repeats the last, and "?" may be left out
    reason: str  # for a reader, with {remarks} and {given} values
    source: str
    check: Callable[..., Remarks]


RULES: dict[str, Rule] = {}


def rule(
    name: str, concludes: str, premises: str = "", *, reason: str, source: str
) -> Callable[[Callable[..., Remarks]], Rule]:
    def declare(check: Callable[..., Remarks]) -> Rule:
        kinds, needs = (tuple(filter(None, text.split(", "))) for text in (concludes, premises))
        RULES[name] = Rule(name, kinds, needs, reason, source, check)
        return RULES[name]

    return declare


def require(holds: object, condition: str) -> None:
    """Every side condition goes through here, so that the tests can drop each in turn."""
    if not (holds.shown if isinstance(holds, Truth) else holds):
        raise Stuck(f"it needs that {condition}")


def expect(found: _Found | None, shape: str) -> _Found:
    """Recognise what a rule is about. A sign, a size or smoothness is no shape, and goes through `require`."""
    if found is None or not (found.shown if isinstance(found, Truth) else found):
        raise Stuck(f"the rule is about {shape}")
    return found


def applied(to: Rule, conclusion: Claim, premises: Sequence[Claim], given: Mapping[str, Expr]) -> Remarks:
    wanted = [*to.premises[:-1], *to.premises[-2:-1] * (len(premises) - 1)] if "…" in to.premises else list(to.premises)
    wanted = [kind.rstrip("?") for at, kind in enumerate(wanted) if at < len(premises) or not kind.endswith("?")]
    fits = len(wanted) == len(premises) and all(
        (premise.kind, premise.limit) == (conclusion.kind, conclusion.limit) if kind == "same" else premise.kind == kind
        for kind, premise in zip(wanted, premises, strict=True)
    )
    if conclusion.kind not in to.concludes or not fits:
        raise Stuck(f"the rule '{to.name}' does not draw that conclusion from those premises")
    for name, value in given.items():
        [allowed] = getattr(to.check.__annotations__.get(name), "__metadata__", [0])
        if value.uses & (POINTS | T | AUXILIARY) & ~allowed or value.op == "block":
            raise Stuck(f"{name} depends on the wrong variables")
    return to.check(conclusion, *premises, **given)


@dataclass(frozen=True, eq=False)
class Inference:
    claim: Claim
    rule: Rule
    premises: tuple["Inference", ...] = ()
    given: Mapping[str, Expr] = field(default_factory=dict)

    def walk(self) -> Iterator["Inference"]:
        """Premises first."""
        for premise in self.premises:
            yield from premise.walk()
        yield self
