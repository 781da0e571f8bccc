"""A proof as plain data, in which every expression is formula text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from mercer.validity.trusted.algebra.display import text
from mercer.validity.trusted.claims import Inference, Kind
from mercer.validity.trusted.point_sets import PointSet
from mercer.validity.trusted.question import Scope


@dataclass(frozen=True)
class Step:
    """`expression` is of this `kind`, by `rule` from the steps numbered in `premises`. Steps count from 1."""

    kind: Kind
    expression: str
    rule: str
    premises: tuple[int, ...] = ()
    given: Mapping[str, str] = field(default_factory=dict)
    limit: str | None = None
    reason: str = ""  # filled in by the checker, and never trusted

    def __str__(self) -> str:
        return f"{self.expression} {self.justification}"

    @property
    def justification(self) -> str:
        cited = ", ".join(map(str, dict.fromkeys(self.premises)))
        source = f"{self.rule}, from {cited}" if cited else self.rule
        return f"{self.predicate}: {self.reason} [{source}]."

    @property
    def predicate(self) -> str:
        if self.kind == "profile":
            return f"is a valid profile in dimension {self.limit}"
        if self.kind == "series":
            where = f", for |t| < {self.limit}" if self.limit else ""
            return f"has no negative Taylor coefficient{where}"
        return _PREDICATES[self.kind]


_PREDICATES = {
    "kernel": "is a kernel",
    "variogram": "is conditionally negative definite",
    "block": "is a kernel with several outputs",
    "no block": "is not a kernel with several outputs",
    "nonnegative": "is not negative",
    "positive": "is positive",
    "no kernel": "is not a kernel",
    "no variogram": "is not conditionally negative definite",
    "monotone": "is completely monotone",
}


@dataclass(frozen=True)
class Proof:
    """That the formula is valid throughout `scope`, or that it is not. A refutation has steps, points or both."""

    valid: bool
    scope: Scope
    steps: tuple[Step, ...] = ()
    points: PointSet | None = None
    enclosure: str = ""  # of vᵀKv; filled in by the checker
    values: Mapping[str, Fraction] = field(default_factory=dict)  # at which a claim for all values is refuted


@dataclass(frozen=True)
class Part:
    """The one value `low`, if that equals `high`, and else the values strictly between them."""

    low: Fraction
    high: Fraction
    proof: Proof | None = None

    @property
    def verdict(self) -> str:
        if self.proof is None:
            return "unknown"
        return "valid" if self.proof.valid else "invalid"


def steps_of(conclusions: Iterable[Inference]) -> tuple[Step, ...]:
    numbers: dict[Inference, int] = {}
    steps = []
    for inference in (each for conclusion in conclusions for each in conclusion.walk()):
        if inference not in numbers:
            numbers[inference] = len(numbers) + 1
            claim = inference.claim
            cited = tuple(numbers[premise] for premise in inference.premises)
            given = {name: text(value) for name, value in inference.given.items()}
            steps.append(
                Step(
                    claim.kind,
                    text(claim.expr),
                    inference.rule.name,
                    cited,
                    given,
                    text(claim.limit) if claim.limit else None,
                )
            )
    return tuple(steps)
