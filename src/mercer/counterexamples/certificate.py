"""A counterexample as a JSON file, and its verification from scratch. A certificate is data: nothing in it is run."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mercer.counterexamples.candidates import Candidate
from mercer.counterexamples.confirm.confirmation import confirm
from mercer.counterexamples.probe import KernelFault, Probe
from mercer.counterexamples.reporting import result_of
from mercer.counterexamples.result import Outcome, Result
from mercer.counterexamples.search import MAX_POINTS, quiet_numerics
from mercer.domains import Domain, Kernel, Rows, Sphere
from mercer.errors import InputError
from mercer.runtime.budget import Budget, Exhausted

MAX_BYTES = 1 << 28


@dataclass(frozen=True)
class Certificate:
    format: Literal["mercer-certificate"]
    version: Literal[1]
    kernel: str  # a formula if `is_formula`; otherwise only a name for people to read
    is_formula: bool
    points: list[list[float]]
    weights: list[float]
    parameters: dict[str, Any] = field(default_factory=dict)
    low: list[float] | None = None
    high: list[float] | None = None
    radius: float | None = None  # of a sphere, in place of `low` and `high`
    value: float | None = None  # these two record what was found; verification ignores them
    proved: bool = False

    @classmethod
    def of(cls, result: Result, kernel: str, is_formula: bool, parameters: dict[str, Any]) -> "Certificate":
        if not result.found:
            raise InputError(f"there is no counterexample to save: the outcome is {result.outcome.value!r}")
        evidence = result.points.tolist(), result.weights.tolist(), parameters
        claims: dict[str, Any] = {"value": result.value, "proved": result.proved, **bounds_of(result.domain)}
        return cls("mercer-certificate", 1, kernel, is_formula, *evidence, **claims)

    def write(self, path: Path) -> None:
        entries = (f'  "{key}": {json.dumps(value, default=_as_data)}' for key, value in vars(self).items())
        path.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> "Certificate":
        from pydantic import TypeAdapter, ValidationError

        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB for a certificate")
        try:
            certificate = TypeAdapter(cls).validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
            certificate.domain()
        except ValidationError as error:
            first = error.errors()[0]
            problem = ": ".join([*map(str, first["loc"][:1]), first["msg"]])
            raise InputError(f"{path} is not a version 1 Mercer certificate ({problem})") from None
        except InputError as error:
            raise InputError(f"{path} is not a usable certificate: {error}") from None
        return certificate

    def domain(self) -> Domain:
        """The stated domain, having checked that the points and weights fit it."""
        if len(self.points) > MAX_POINTS:
            raise InputError(f"it has {len(self.points):,} points; the limit is {MAX_POINTS:,}")
        if len(set(map(len, self.points))) != 1 or len(self.weights) != len(self.points):
            raise InputError("it needs points of one length, and a weight for each")
        points = Rows.of(self.points).data
        if not 1e-100 < np.abs(self.weights).max() < 1e100:
            raise InputError("its weights must be finite and not all zero")
        if self.radius is not None:
            sphere = Sphere(points.shape[1], self.radius)
            if np.abs(sphere.project(points) - points).max() <= 1e-14 * self.radius:
                return sphere
        elif self.low is not None and self.high is not None and len(self.low) == len(self.high) == points.shape[1]:
            box = Rows.of([self.low, self.high]).hull  # unlike `Box.of`, this allows the box around a single row
            if np.array_equal(box.project(points), points):
                return box
        raise InputError("its points do not lie in a stated box or sphere")

    def verify(self, kernel: Kernel, budget: Budget) -> Result:
        """Evaluate the kernel afresh, measure its noise, and try for a proof."""
        domain, points, weights = self.domain(), np.array(self.points, float), np.array(self.weights, float)
        probe = Probe(kernel, domain, budget)
        try:
            with quiet_numerics():
                candidate = Candidate(points, probe(points), weights)
                if candidate.value >= 0:
                    return Result(Outcome.NONE_FOUND, domain, points, weights, candidate.gram, candidate.value)
                return result_of(confirm(probe, candidate), probe)
        except KernelFault as fault:
            return Result(fault.outcome, domain, fault.points, detail=fault.detail)
        except Exhausted:
            raise InputError(f"the budget is too short to verify {len(points):,} points; raise --budget") from None


def _as_data(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


def bounds_of(domain: Domain) -> dict[str, Any]:
    if isinstance(domain, Sphere):
        return {"radius": float(domain.radius)}
    box = domain.hull
    return {"low": box.low.tolist(), "high": box.high.tolist()}
