"""Search with the prover's help. It may show a formula valid, or invalid where no set that fits in memory can."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from mercer.counterexamples.compact_support import has_compact_support
from mercer.counterexamples.problems import GivenKernel, Problem
from mercer.formulas.evaluation import Formula
from mercer.runtime.limits import Budget
from mercer.subject.result import Outcome, Result
from mercer.views.finding_model import Described

_GLANCE = 0.03  # work; most invalid kernels fail by then, and so never wait for the prover to load
_BEFORE, _AFTER = 0.25, 0.2  # shares of the time for the prover
_LONGEST = 30.0  # seconds of which it gets those shares, if there is no nearer deadline
_MANY = 100  # points; a lower dimension may then fail on more than the search can try


def search_with_prover(
    question: GivenKernel, problems: Sequence[Problem], limits: Budget, search: Callable[..., Result]
) -> Described:
    """`search` is `search_in_turn`, bound to these problems and `limits`."""
    seconds, is_formula = min(limits.seconds_left, _LONGEST), isinstance(question.kernel, Formula)

    @cache
    def is_for_prover() -> bool:
        if is_suited := is_formula or has_compact_support(problems[-1]):
            limits.end_within(limits.seconds_left - _AFTER * seconds)
        return is_suited

    @cache
    def valid() -> Described | None:
        if not (is_for_prover() and is_formula):
            return None
        from mercer.api.prover_help import as_valid

        return as_valid(question, problems, _BEFORE * seconds)

    found = Described(**vars(search(is_settled=lambda: limits.work > _GLANCE and valid() is not None)))
    is_open = found.outcome is Outcome.NONE_FOUND or (found.outcome is Outcome.NOISE and is_formula)
    is_large = found.found and len(found.points) > _MANY and found.dim > problems[0].domain.dim
    was_asked = is_formula or is_for_prover.cache_info().currsize  # code is only called within the search's time limit
    if found.effort.interrupted or not ((is_open or is_large) and was_asked and is_for_prover()):
        return found
    with suppress(KeyboardInterrupt):
        from mercer.api.prover_help import as_argued, as_refuted, lowest_refutation

        if is_open and (proved := valid()):
            return proved
        share = _AFTER * seconds / (1 + (is_open and is_formula))
        argument = lowest_refutation(question, problems, share)
        if is_large:
            return (
                replace(found, argument=argument)
                if argument is not None and argument.invalid_dims[0][0] <= found.dim
                else found
            )
        with_points = as_refuted(question, problems, found, share) if is_formula else None
        return with_points or (found if argument is None else as_argued(argument, problems, found))
    return replace(found, effort=replace(found.effort, interrupted=True))
