"""How a check is declared, and what it reports."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mercer.counterexamples.result import Result as SearchResult
from mercer.domains import Array, Box

if TYPE_CHECKING:
    from mercer.checks.subject import Subject

Example = Mapping[str, Any]  # point sets as arrays, sizes as ints, and choices as anything else
Status = Literal["passed", "failed", "blocked", "not applicable"]

# These faults can turn up in any check, and are reported under the one that states them.
HOMES = {
    "raised": "shape",
    "not_numbers": "shape",
    "wrong_shape": "shape",
    "changed_argument": "arguments",
    "aliased": "arguments",
    "overwritten": "repeatable",
    "not_repeatable": "repeatable",
    "not_finite": "finite",
    "unstable": "stable",
    "order": "order",
    "asymmetric": "symmetric",
}
TAMPERING = ("changed_argument", "aliased")


@dataclass(eq=False)
class Fault(Exception):
    """Raised by a judge. The keys of `values` are Python expressions in `inputs` and the kernel `k`."""

    kind: str
    message: str
    inputs: Mapping[str, Any]
    values: Mapping[str, Any]  # None where the expression gave no value
    prelude: tuple[str, ...] = ()  # statements that the expressions need
    counterexample: SearchResult | None = None
    entry: tuple[int, ...] = ()  # where in the matrix it shows most


class Unsuited(Exception):
    """Raised by a judge for an example that says nothing either way. The message says why."""


class Swamped(Unsuited):
    """The sides differ grossly, but so noisily that rounding may be the cause."""


def as_drawn(subject: "Subject", X: Array, Z: Array) -> Iterable[Example]:
    return [{"X": X, "Z": Z}]


def as_one_set(subject: "Subject", X: Array, Z: Array) -> Iterable[Example]:
    return [{"X": X if Z is X else np.vstack([X, Z])}]


@dataclass(frozen=True)
class Check:
    """A property of a kernel on any two point sets.

    Hypothesis takes far longer to draw a pair of sets than a kernel takes to run, so all checks share the draws.
    """

    name: str
    statement: str
    judge: Callable[..., None]  # takes the subject, and an example as keywords
    corners: Callable[["Subject"], Iterable[Example]]  # tried after the generated examples, on every seed
    examples: Callable[["Subject", Array, Array], Iterable[Example]] = as_drawn  # made from one drawn pair
    needs: tuple[str, ...] = ()  # if one of these fails, this check would only repeat the news
    obstacle: Callable[["Subject"], str] = lambda subject: ""  # why it does not apply to this kernel
    search: Callable[["Subject"], str] | None = None  # runs first, and returns what it tried
    scope: Callable[["Subject"], str] = lambda subject: ""  # what a pass covered
    request: str = ""  # the setting that turns it on, if it is off by default


@dataclass(frozen=True, eq=False)
class Failure:
    """The smallest failure found. `script` prints `values` again, wherever `kernel` names the kernel."""

    check: str
    kind: str
    message: str
    inputs: Mapping[str, Any] = field(repr=False)
    values: Mapping[str, Any] = field(repr=False)
    script: str = field(repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    counterexample: SearchResult | None = field(default=None, repr=False)

    @property
    def points(self) -> Any:
        """The first point set; for `semidefinite`, the counterexample."""
        return self.inputs["X"]

    def __str__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{self.check}: {self.message}" + (f" (with {values})" if values else "")


@dataclass(frozen=True)
class Verdict:
    """A blocked check could not finish because of another's failure. It has not passed."""

    check: str
    statement: str
    status: Status
    note: str = ""
    failure: Failure | None = None


@dataclass(frozen=True, eq=False)
class Report:
    kernel: str
    style: str
    box: Box
    seed: int
    verdicts: tuple[Verdict, ...]

    @property
    def passed(self) -> bool:
        """Did every check that applies run and find nothing? That is evidence, not proof."""
        return all(verdict.status in ("passed", "not applicable") for verdict in self.verdicts)

    @property
    def failures(self) -> list[Failure]:
        return [verdict.failure for verdict in self.verdicts if verdict.failure]

    def __bool__(self) -> bool:
        """So that `assert check_kernel(...)` cannot pass by accident."""
        return self.passed

    def __getitem__(self, check: str) -> Verdict:
        return {verdict.check: verdict for verdict in self.verdicts}[check]
