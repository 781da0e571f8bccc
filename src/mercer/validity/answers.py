"""What `prove` and `valid_range` find, as data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import groupby
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mercer.subject.libraries.model import Hyperparameter
from mercer.subject.result import Guard
from mercer.validity.trusted.derivation import Part, Proof, Step
from mercer.validity.trusted.question import Question, Scope

Dims = tuple[int, int | None]  # from and to, where None is no end


@dataclass(frozen=True, eq=False)
class Counterexample:
    """The proof is about `exact_points` and `exact_weights`, which may have more digits than floats hold."""

    points: NDArray[np.float64]
    weights: NDArray[np.float64]  # none, if the formula is not symmetric on the two points
    exact_points: tuple[tuple[Fraction, ...], ...]
    exact_weights: tuple[Fraction, ...]
    enclosure: str  # a ball that holds vᵀKv
    found: bool = True
    proved: bool = True  # else the violation is well clear of the code's noise, and `enclosure` is vᵀKv in floats
    outputs: tuple[int, ...] = ()  # where there are several, the one that is observed at each point


@dataclass(frozen=True)
class Suggestion:
    formula: str
    change: str  # in words


@dataclass(frozen=True)
class Features:
    """The code is k(g(x), g(z)), for a g that is too long to write out. The formula, and any proof, are about k."""

    asked: Scope  # of x
    space: Scope  # of g(x)


@dataclass(frozen=True, eq=False)
class Inquiry:
    """What was asked. `question` is None for code whose formula could not be recovered."""

    name: str
    kind: Literal["kernel", "variogram"]
    scope: Scope
    question: Question | None = None
    formula: str = ""
    is_code: bool = False
    float_readings: Mapping[str, str] = field(default_factory=dict)
    guards: tuple[Guard, ...] = ()  # of the code; `question` and `formula` are without them
    as_written: Question | None = None  # with them, if there are any
    inexact: bool = False  # a rounded or tiny constant in the code could explain a refutation
    obstacle: str = ""  # why it is not wholly decided
    hung: bool = False  # the code did not return in time
    has_white_noise: bool = False  # the code's k(X) adds some to its diagonal, and the formula leaves it out
    features: Features | None = None
    hyperparameters: tuple[Hyperparameter, ...] = ()  # of the code, that are symbols in its formula

    @property
    def is_for_one_dimension(self) -> bool:
        """Code may compute another formula in a dimension in which it was not traced."""
        return self.is_code and self.scope.most is not None


@dataclass(frozen=True, eq=False)
class Proved(Inquiry):
    proofs: tuple[Proof, ...] = ()
    witness: Counterexample | None = None  # of the code itself, where its formula was not refuted
    fails_above: bool = False  # the highest refutation holds in every higher dimension too
    tried: tuple[str, ...] = ()
    suggest: Callable[[], Suggestion | None] = lambda: None  # it may take seconds, so it waits until it is wanted
    run_at: Mapping[str, Fraction] = field(default_factory=dict)  # values of the parameters, at which code was searched
    is_about_present_values: bool = False  # of a library's object, whose hyperparameters an optimiser may move
    other_values: "Proved | None" = None  # the answer for all that its library allows, if that was quick to learn

    @property
    def suggestion(self) -> str:
        """A near formula that is proved valid, if this one is not and one was found."""
        found = self.suggest()
        return found.formula if found else ""

    @property
    def values(self) -> dict[str, float]:
        """Of the parameters, at which a claim for all of them fails."""
        if self.refutation:
            return {name: float(value) for name, value in self.refutation.values.items()}
        return {name: float(value) for name, value in self.run_at.items()} if self.witness else {}

    @property
    def refutation(self) -> Proof | None:
        return next((proof for proof in self.proofs if not proof.valid), None)

    @property
    def valid_dims(self) -> list[Dims]:
        scopes = (self.scope if self.is_for_one_dimension else proof.scope for proof in self.proofs if proof.valid)
        return _joined([(scope.fewest, scope.most) for scope in scopes])

    @property
    def invalid_dims(self) -> list[Dims]:
        spans: list[Dims] = [(proof.scope.fewest, proof.scope.fewest) for proof in self.proofs if not proof.valid]
        if self.witness is not None:
            spans.append((self.witness.points.shape[1], self.witness.points.shape[1]))
        if spans and self.fails_above:
            spans.append((max(spans)[0], None))
        return _joined(spans)

    @property
    def unknown_dims(self) -> list[Dims]:
        """Among those that were asked about."""
        gaps, start, last = list[Dims](), self.scope.fewest, self.scope.most
        for low, high in sorted([*self.valid_dims, *self.invalid_dims], key=lambda dims: dims[0]):
            if low > start:
                gaps.append((start, low - 1))
            if high is None or (last is not None and high >= last):
                return list(gaps)
            start = max(start, high + 1)
        return [*gaps, (start, last)]

    @property
    def verdict(self) -> Literal["valid", "invalid", "unknown"]:
        """Valid means in every dimension that was asked about, and invalid in at least one."""
        if self.invalid_dims:
            return "invalid"
        return "unknown" if self.unknown_dims else "valid"

    @property
    def steps(self) -> tuple[Step, ...]:
        """The derivation behind the verdict. A refutation by points needs none."""
        proof = self.refutation or (self.proofs[-1] if self.proofs else None)
        return proof.steps if proof else ()

    @property
    def counterexample(self) -> Counterexample | None:
        if self.refutation is None or (found := self.refutation.points) is None:
            return self.witness
        points, weights = (np.array(each, dtype=float) for each in (found.points, found.weights))
        if self.scope.radius is not None:
            points *= float(self.scope.radius) / np.linalg.norm(points, axis=1, keepdims=True)
        return Counterexample(
            points, weights, found.points, found.weights, self.refutation.enclosure, outputs=found.outputs
        )

    def __bool__(self) -> bool:
        """So that `assert mercer.prove(...)` cannot pass by accident."""
        return self.verdict == "valid"


def _joined(spans: list[Dims]) -> list[Dims]:
    joined: list[Dims] = []
    for low, high in sorted(spans, key=lambda dims: dims[0]):
        if joined and (joined[-1][1] or low) + 1 >= low:
            low, before = joined.pop()
            high = None if before is None or high is None else max(before, high)
        joined.append((low, high))
    return joined


@dataclass(frozen=True)
class Stretch:
    """Neighbouring parts with one verdict."""

    verdict: str
    parts: tuple[Part, ...]

    @property
    def ends(self) -> tuple[Fraction, Fraction]:
        return self.parts[0].low, self.parts[-1].high

    @property
    def closed(self) -> tuple[bool, bool]:
        return self.parts[0].low == self.parts[0].high, self.parts[-1].low == self.parts[-1].high


@dataclass(frozen=True, eq=False)
class Split(Inquiry):
    parameter: str = ""
    parts: tuple[Part, ...] = ()

    @property
    def stretches(self) -> list[Stretch]:
        return [Stretch(verdict, tuple(parts)) for verdict, parts in groupby(self.parts, lambda part: part.verdict)]

    def _ends(self, verdict: str) -> list[tuple[float, float]]:
        return [(float(each.ends[0]), float(each.ends[1])) for each in self.stretches if each.verdict == verdict]

    @property
    def valid(self) -> list[tuple[float, float]]:
        return self._ends("valid")

    @property
    def invalid(self) -> list[tuple[float, float]]:
        return self._ends("invalid")

    @property
    def unknown(self) -> list[tuple[float, float]]:
        return self._ends("unknown")
