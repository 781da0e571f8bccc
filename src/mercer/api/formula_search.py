"""Search a formula with the prover's help, which may show it valid or find points that floats cannot."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from mercer.counterexamples.problems import Problem
from mercer.counterexamples.result import Outcome, Result
from mercer.formulas.formula import Formula
from mercer.runtime.budget import Budget
from mercer.views.finding_model import Described

_GLANCE = 0.03  # work; most invalid formulas fail by then, and so never wait for the prover to load
_BEFORE, _AFTER = 0.25, 0.15  # shares of the time for the prover
_LONGEST = 30.0  # seconds of which it gets those shares, if there is no nearer deadline
_MANY = 100  # points; a lower dimension may then fail on more than the search can try


def search_formula(
    formula: Formula, problems: Sequence[Problem], limits: Budget, search: Callable[..., Result]
) -> Described:
    """`search` is `search_in_turn`, bound to these problems and `limits`."""
    seconds = min(limits.seconds_left, _LONGEST)

    @cache
    def valid() -> Described | None:
        from mercer.api.prover_help import as_valid

        limits.end_within(limits.seconds_left - _AFTER * seconds)
        return as_valid(formula, problems, _BEFORE * seconds)

    found = Described(**vars(search(is_settled=lambda: limits.work > _GLANCE and valid() is not None)))
    is_open = found.outcome in (Outcome.NONE_FOUND, Outcome.NOISE)
    may_fail_lower = found.found and len(found.points) > _MANY and found.dim > problems[0].domain.dim
    if found.effort.interrupted or not (is_open or may_fail_lower):
        return found
    with suppress(KeyboardInterrupt):
        from mercer.api.prover_help import as_refuted, lowest_invalid

        if is_open:
            return valid() or as_refuted(formula, problems, found, _AFTER * seconds) or found
        return replace(found, invalid_from=lowest_invalid(formula, problems, _AFTER * seconds))
    return replace(found, effort=replace(found.effort, interrupted=True))
