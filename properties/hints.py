"""The likely mistake behind a function's failures, inferred from its behaviour alone.

A hint is offered only if it accounts for every failing call and contradicts no passing one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from mercer.properties import oracles
from mercer.properties.bounds import Expected
from mercer.properties.calls import Outcome
from mercer.properties.contracts import Spectrum, quadratic_products
from mercer.properties.conventions import Conventions
from mercer.properties.mistakes import MISTAKES, Mistake
from mercer.properties.model import Experiment, Failure, Mismatch
from mercer.properties.patterns import Seen, observed_pattern


@dataclass(frozen=True)
class Trial:
    experiment: Experiment
    outcomes: Sequence[Outcome]
    failure: Failure | None


def likely_mistake(function: str, trials: Sequence[Trial], conventions: Conventions | None = None) -> str | None:
    """`function` is the name in the lecture, and `trials` are all the cases of its contracts, in order."""
    conventions = conventions or Conventions()
    failures = [trial.failure for trial in trials if trial.failure]
    if function not in MISTAKES or not failures or any(failure.kind in ("timeout", "crashed") for failure in failures):
        return None
    calls = [
        _Call(function, conventions, conventions.arguments_in_lecture(function, call), outcome)
        for trial in trials
        for call, outcome in zip(trial.experiment.calls, trial.outcomes, strict=False)
    ]
    with np.errstate(all="ignore"):
        seen = [call.seen for call in calls]
        wrong = [call for call in calls if not call.seen.is_right]
        if not wrong:
            return None
        # Wrong calls first: they rule most models out at once.
        ordered = [*wrong, *(call for call in calls if call.seen.is_right)]
        for mistake in _candidates(function, conventions):
            # Some values must agree: that a model fails where the function fails says nothing.
            if all(call.matches(mistake.model) for call in ordered) and any(call.is_finite for call in wrong):
                return mistake.hint
        return observed_pattern(seen)


def _candidates(function: str, conventions: Conventions) -> Iterator[Mistake]:
    unused = "σ" * (conventions.bandwidth == "gamma") + "λ" * (conventions.penalty == "n_lambda")
    yield from (mistake for mistake in MISTAKES[function] if not set(unused) & set(mistake.hint))
    if function in ("pca_fit", "poly2_features"):
        return
    oracle = getattr(oracles, function)
    yield Mistake("Your result is transposed.", lambda *args: Expected(*map(np.transpose, _parts(oracle(*args)))))
    squeezed = "Your result loses an axis whenever that axis has length 1, as it does after np.squeeze."
    yield Mistake(squeezed, lambda *args: Expected(*map(np.squeeze, _parts(oracle(*args)))))
    if function == "sq_dists" or function.endswith("_kernel"):
        yield Mistake("You use X in place of Z.", lambda X, Z, *rest: oracle(X, X, *rest))
        yield Mistake("You use Z in place of X.", lambda X, Z, *rest: oracle(Z, Z, *rest))
        for hint, change in _WHEN_SQUARE.items():
            yield Mistake(hint, partial(_if_square, oracle, change))


_WHEN_SQUARE: dict[str, Callable[[Any], Any]] = {
    "You zero the diagonal whenever the result is square, but X and Z can differ.": lambda K: K - np.diag(K.diagonal()),
    "You put ones on the diagonal whenever the result is square.": lambda K: np.where(np.eye(len(K)), 1, K),
    "You symmetrise the result whenever it is square, but X and Z can differ.": lambda K: (K + K.T) / 2,
    "You mirror a triangle whenever the result is square.": lambda K: np.triu(K) + np.triu(K, 1).T,
}


def _if_square(oracle: Callable[..., Expected], change: Callable[[Any], Any], X: Any, Z: Any, *rest: Any) -> Expected:
    expected = oracle(X, Z, *rest)
    return Expected(*map(change, _parts(expected))) if len(X) == len(Z) else expected


def _parts(expected: Expected) -> tuple[Any, Any, Any]:
    return expected.value, expected.low, expected.high


@dataclass(frozen=True)
class _Call:
    function: str
    conventions: Conventions
    arguments: dict[str, Any]
    outcome: Outcome

    @cached_property
    def value(self) -> Any:
        """What is compared: the result, or for a feature map its inner products."""
        value = self.conventions.as_in_lecture(self.function, self.outcome.value)
        return value @ value.T if self.function == "poly2_features" and np.ndim(value) == 2 else value

    @cached_property
    def is_finite(self) -> bool:
        return self.value is not None and bool(np.isfinite(self.value).all())

    @cached_property
    def truth(self) -> Expected | Spectrum:
        if self.function == "pca_fit":
            return Spectrum(self.arguments["X"], self.arguments["n_components"], self.conventions.pca_centred)
        if self.function == "poly2_features":
            return quadratic_products(self.arguments["X"], self.arguments["X"], self.arguments["c"])
        expected: Expected = getattr(oracles, self.function)(*self.arguments.values())
        if self.function == "box_kernel" and expected.value.size == 1:  # where strictness is tested
            return Expected.within(expected.value, 0) if _is_dyadic(self.arguments) else expected
        return expected

    @cached_property
    def seen(self) -> Seen:
        expected = self.truth if isinstance(self.truth, Expected) else None
        return Seen(self.arguments, self.outcome, self.value, expected, self.is_finite and self._fits(self.truth))

    def matches(self, model: Callable[..., Any]) -> bool:
        try:
            predicted = model(*self.arguments.values())
        except (ValueError, ArithmeticError):  # the mistake itself raises here
            return self.outcome.fault == "raised"
        if not isinstance(predicted, Expected | Spectrum):
            if not np.isfinite(predicted).all():
                return not self.is_finite
            predicted = self._loosely(np.asarray(predicted))
        return self.is_finite and self._fits(predicted)

    def _loosely(self, predicted: Any) -> Expected:
        """A plain model has no error bound of its own, so it borrows the right formula's."""
        error = np.max(self.truth.error) if isinstance(self.truth, Expected) else 0
        growth = max(1, np.abs(predicted).max() / max(np.abs(getattr(self.truth, "value", 1)).max(), 1e-300))
        return Expected.within(predicted, min(growth, 1e6) * error + 1e-9 * np.abs(predicted).max())

    def _fits(self, expected: Expected | Spectrum) -> bool:
        if isinstance(expected, Expected):
            return expected.admits(self.value)
        try:
            expected.require_optimal(self.value)
        except Mismatch:
            return False
        return True


def _is_dyadic(arguments: dict[str, Any]) -> bool:
    return all((np.asarray(value) * 64 % 1 == 0).all() for value in arguments.values())
