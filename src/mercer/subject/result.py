"""What a search reports."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from mercer.subject.criteria import Kind
from mercer.subject.domains import Array, Domain

ROUNDED = "as a rounding"  # where a typed constant acts
UNSEEN = "unseen"  # where a guard may act, in code that could not be read


class Outcome(str, Enum):
    INVALID = "invalid"  # vᵀKv < 0, proved or well clear of the kernel's noise
    NOISE = "noise"  # negative eigenvalues were seen, but the kernel's own noise explains them
    IMPRECISE = "imprecise"  # that noise is far beyond float32's; `search` itself leaves it at NOISE
    NONE_FOUND = "none found"  # which proves nothing
    VALID = "valid"  # a formula, by the prover's derivation; never by the search
    INCONCLUSIVE = "inconclusive"  # the kernel hung, or was too slow for the search to do its work
    RAISED = "raised"
    NOT_FINITE = "not finite"
    WRONG_SHAPE = "wrong shape"
    ASYMMETRIC = "asymmetric"
    NOT_REPEATABLE = "not repeatable"  # on items: asked again, the kernel gives other values


@dataclass(frozen=True)
class Guard:
    """A constant in the code that stands in for a limit."""

    code: str  # as it is used, such as "max(…, 1e-8)"
    place: str  # where it acts
    cost: float  # the largest change that it was seen to make in a value; infinite for a ceiling

    def as_dict(self) -> dict[str, Any]:
        """JSON has no infinity."""
        return {"code": self.code, "place": self.place, "cost": self.cost if self.cost < math.inf else None}

    def __str__(self) -> str:
        if self.cost == math.inf:
            change = "so there is no bound on what it changes"
        elif self.cost == 0:
            change = "and was not seen to change a value in floats"
        else:
            change = f"and changes a value by up to about {self.cost:.1g}"
        if self.place == ROUNDED:
            return f"The constant {self.code} is a rounding, {change}"
        return f"The guard {self.code} acts {self.place}, {change}"


def about_guards(guards: Sequence[Guard], violation: str) -> str:
    """Why a violation is excused. With no guards, the code could not be read."""
    if not guards:
        return (
            f"The code's formula could not be read, so a guard in it may be all that costs definiteness: {violation}. "
            "A fault so slight cannot be ruled out."
        )
    listed = " ".join(f"{guard}." for guard in guards)
    return f"A guard in the code costs definiteness: {violation}. Without the guard, these points pass. {listed}"


@dataclass(frozen=True)
class Effort:
    """What was tried."""

    candidates: int = 0
    largest: int = 0  # points in the largest candidate
    families: tuple[str, ...] = ()
    dims: tuple[int, ...] = ()
    seconds: float = 0.0
    interrupted: bool = False
    work: float = 0.0  # as `Budget` counts it
    starved: bool = False  # time ran out before enough had been tried for "none found" to mean anything


@dataclass(frozen=True, eq=False)
class Result:
    """`points` holds the counterexample, the worst false alarm, or the input on which the kernel failed.

    With nothing to show, the arrays are empty. All values are of the user's own function, so for a variogram a
    counterexample has a positive `value`.
    """

    outcome: Outcome
    domain: Domain
    points: Any = field(default_factory=lambda: np.empty((0, 0)))  # an array of rows, or a list of items
    weights: Array = field(default_factory=lambda: np.empty(0))
    gram: Array = field(default_factory=lambda: np.empty((0, 0)))
    value: float = 0.0  # vᵀKv
    noise: float = 0.0  # the measured error of one entry of `gram`
    proved: bool = False
    refuted: bool = False  # ball arithmetic showed that the formula itself does not fail on these points
    enclosure: str = ""  # if proved, a ball that holds the exact vᵀKv, or that number as a fraction
    detail: str = ""  # how the kernel failed, or why there is no proof
    seed: int = 0
    effort: Effort = Effort()
    kind: Kind = "kernel"
    outputs: tuple[int, ...] = ()  # of each point, counted from 0, if the kernel has several
    guard: str = ""  # if a guard in the code explains the violation, where it acts
    guards: tuple[Guard, ...] = ()  # that were read in the code, and left out in judging the violation
    imprecise: bool = False  # noise explains the violation, but is far beyond float32's
    smallest: bool = False  # every smaller subset of a list of items was tried, and none fails
    cholesky_fails: bool = False  # on some rows of the data, in the kernel's own precision

    @property
    def found(self) -> bool:
        """Are `points` and `weights` a counterexample? A formula can also be invalid by an argument alone."""
        return self.outcome is Outcome.INVALID and len(self.weights) > 0

    @property
    def faulty(self) -> bool:
        """Is anything wrong: an invalid kernel, or code that gives no accurate, symmetric, finite matrix?"""
        return self.outcome not in (Outcome.NOISE, Outcome.NONE_FOUND, Outcome.VALID, Outcome.INCONCLUSIVE)

    @property
    def dim(self) -> int:
        return self.domain.dim
