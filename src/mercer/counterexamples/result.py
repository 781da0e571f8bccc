"""What a search reports."""

from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from mercer.domains import Array, Domain


class Outcome(str, Enum):
    INVALID = "invalid"  # vᵀKv < 0, proved or well clear of the kernel's noise
    NOISE = "noise"  # negative eigenvalues were seen, but the kernel's own noise explains them
    NONE_FOUND = "none found"  # which proves nothing
    RAISED = "raised"
    NOT_FINITE = "not finite"
    WRONG_SHAPE = "wrong shape"
    ASYMMETRIC = "asymmetric"


@dataclass(frozen=True)
class Effort:
    """What was tried."""

    candidates: int = 0
    largest: int = 0  # points in the largest candidate
    families: tuple[str, ...] = ()
    dims: tuple[int, ...] = ()
    seconds: float = 0.0
    interrupted: bool = False


@dataclass(frozen=True, eq=False)
class Result:
    """`points` holds the counterexample, the worst false alarm, or the input on which the kernel failed.

    With nothing to show, the arrays are empty.
    """

    outcome: Outcome
    domain: Domain
    points: Array = field(default_factory=lambda: np.empty((0, 0)))
    weights: Array = field(default_factory=lambda: np.empty(0))
    gram: Array = field(default_factory=lambda: np.empty((0, 0)))
    value: float = 0.0  # vᵀKv
    noise: float = 0.0  # the measured error of one entry of `gram`
    proved: bool = False
    refuted: bool = False  # ball arithmetic showed that the formula itself does not fail on these points
    enclosure: str = ""  # if proved, a ball that holds the exact vᵀKv
    detail: str = ""  # how the kernel failed, or why there is no proof
    seed: int = 0
    effort: Effort = Effort()

    @property
    def found(self) -> bool:
        """Is this a counterexample?"""
        return self.outcome is Outcome.INVALID

    @property
    def faulty(self) -> bool:
        """Is anything wrong: a counterexample, or a kernel that gives no symmetric finite matrix?"""
        return self.outcome not in (Outcome.NOISE, Outcome.NONE_FOUND)

    @property
    def dim(self) -> int:
        return self.domain.dim
