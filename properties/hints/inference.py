"""The likely mistake behind a function's failures, inferred from its behaviour alone.

A hint is offered only if it accounts for every failing call and contradicts no passing one. For a function that is
wrong on ordinary inputs, those alone decide: at the edges rounding, or a second slip, may hide the mistake.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mercer.runtime.calls import Outcome

from .. import oracles
from ..bounds import Expected
from ..forms import Form
from ..model import Experiment, Failure
from ..translation import lecture_calls
from .mistakes import MISTAKES, Models, foreign_words, mistakes_in
from .patterns import ENOUGH, Seen, general_eigenvalue_routine, observed_pattern


@dataclass(frozen=True)
class Trial:
    experiment: Experiment
    outcomes: Sequence[Outcome]
    failure: Failure | None
    is_ordinary: bool = False  # its case lies on no edge


def likely_mistake(form: Form, trials: Sequence[Trial]) -> str | None:
    """`trials` are all the cases of the function's contracts, in order."""
    failed = [trial for trial in trials if trial.failure]
    if form.lecture not in MISTAKES or not failed or any(len(t.outcomes) < len(t.experiment.calls) for t in failed):
        return None
    cases = [
        [
            Seen(form, call, outcome, case_passed=trial.failure is None)
            for call, outcome in zip(lecture_calls(trial.experiment), trial.outcomes, strict=True)
        ]
        for trial in trials
    ]
    calls = [call for case in cases for call in case]
    with np.errstate(all="ignore"):
        # A case can fail between its calls, as features do whose columns differ from one call to the next.
        if any(not case[0].case_passed and all(call.is_right for call in case) for case in cases):
            return None
        ordinary = [call for trial, case in zip(trials, cases, strict=True) if trial.is_ordinary for call in case]
        deciding = ordinary if sum(map(_is_wrong_value, ordinary)) >= ENOUGH else calls
        return _modelled(form, deciding) or general_eigenvalue_routine(calls) or observed_pattern(calls, ordinary)


def _is_wrong_value(call: Seen) -> bool:
    return call.is_finite and not call.is_right


def _modelled(form: Form, calls: Sequence[Seen]) -> str | None:
    if not any(map(_is_wrong_value, calls)):  # that a model raises where the function raises says nothing
        return None
    ordered = sorted(calls, key=lambda call: call.is_right)  # the wrong ones rule most models out at once
    return next((hint for hint, model in _candidates(form) if all(call.matches(model) for call in ordered)), None)


def _candidates(form: Form) -> Iterator[tuple[str, Callable[..., Any]]]:
    function = form.lecture
    foreign = foreign_words(form)
    for hint, model in MISTAKES[function].items():
        if not any(word in hint for word in foreign):
            yield hint, model
    yield from mistakes_in(form).items()
    if function not in ("pca_fit", "poly2_features"):  # these have no one right value to rearrange
        yield from _rearrangements(getattr(oracles, function)).items()
    if "Z" in form.arguments and form.layout != "pairs":
        yield from _confusions(getattr(oracles, function)).items()


_RESHAPED: Models = {
    "Your result is transposed.": np.transpose,
    "Your result loses an axis whenever that axis has length 1, as it does after np.squeeze.": np.squeeze,
    "The values are right, but the result has one axis too many, of length 1.": lambda A: np.asarray(A)[..., None],
    "The values are right, but you flatten them into one dimension.": np.ravel,
}
_WHEN_SQUARE: Models = {
    "You zero the diagonal whenever the result is square, but X and Z can differ.": lambda K: K - np.diag(K.diagonal()),
    "You put ones on the diagonal whenever the result is square.": lambda K: np.where(np.eye(len(K)), 1, K),
    "You symmetrise the result whenever it is square, but X and Z can differ.": lambda K: (K + K.T) / 2,
    "You mirror a triangle whenever the result is square.": lambda K: np.triu(K) + np.triu(K, 1).T,
}


def _rearrangements(oracle: Callable[..., Expected]) -> Models:
    def model(change: Callable[[Any], Any], *arguments: Any) -> Expected:
        return _changed(oracle(*arguments), change)

    return {hint: partial(model, change) for hint, change in _RESHAPED.items()}


def _confusions(oracle: Callable[..., Expected]) -> Models:
    """Mistakes that leave a function right when X is Z."""

    def if_square(change: Callable[[Any], Any], X: Any, Z: Any, *rest: Any) -> Expected:
        return _changed(oracle(X, Z, *rest), change if len(X) == len(Z) else np.asarray)

    return {
        "It is right only when X is Z: you use X in place of Z.": lambda X, Z, *rest: oracle(X, X, *rest),
        "It is right only when X is Z: you use Z in place of X.": lambda X, Z, *rest: oracle(Z, Z, *rest),
        **{hint: partial(if_square, change) for hint, change in _WHEN_SQUARE.items()},
    }


def _changed(expected: Expected, change: Callable[[Any], Any]) -> Expected:
    return Expected(change(expected.value), change(expected.low), change(expected.high))
