"""What a run of the checks reports. Text and JSON are views of these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mercer.status import Status, is_success
from mercer.subject.domains import Box, Domain
from mercer.subject.result import Result as SearchResult


@dataclass(frozen=True, eq=False)
class Failure:
    """The smallest failure found. `script` prints `values` again, once `kernel` or `estimator` is defined."""

    check: str
    kind: str
    message: str
    inputs: Mapping[str, Any] = field(repr=False)
    values: Mapping[str, Any] = field(repr=False)
    script: str = field(repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    counterexample: SearchResult | None = field(default=None, repr=False)
    hint: str = ""  # for an estimator, the likely mistake

    @property
    def points(self) -> Any:
        """The first point set; for `semidefinite`, the counterexample."""
        return self.inputs["X"]

    def __str__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{self.check}: {self.message}" + (f" (with {values})" if values else "")


@dataclass(frozen=True)
class CheckResult:
    """A blocked check could not finish because of another's failure, and an inconclusive one could not do its work."""

    check: str
    statement: str
    status: Status
    note: str = ""
    failure: Failure | None = None


@dataclass(frozen=True, eq=False)
class Report:
    kernel: str
    style: str
    domain: Domain
    seed: int
    verdicts: tuple[CheckResult, ...]
    outputs: int = 1
    kind: str = "kernel"
    precision: str = "float64"  # that the code runs in
    remarks: tuple[str, ...] = ()  # worth knowing, though no fault
    method: str | None = None  # for an estimator, whose name is then in `kernel`
    scope: str = ""  # what was tried, where that is more than the domain

    @property
    def box(self) -> Box:
        """The least box around the domain."""
        return self.domain.hull

    @property
    def passed(self) -> bool:
        """Did every check that applies run and find nothing? That is evidence, not proof."""
        return all(is_success(verdict.status) for verdict in self.verdicts)

    @property
    def failures(self) -> list[Failure]:
        return [verdict.failure for verdict in self.verdicts if verdict.failure]

    def __bool__(self) -> bool:
        """So that `assert check_kernel(...)` cannot pass by accident."""
        return self.passed

    def __getitem__(self, check: str) -> CheckResult:
        return {verdict.check: verdict for verdict in self.verdicts}[check]
