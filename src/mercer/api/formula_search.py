"""Search a formula with the prover's help, which may show it valid or find points that floats cannot."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from mercer.counterexamples.problems import Problem
from mercer.counterexamples.result import Outcome, Result
from mercer.counterexamples.search import search_in_turn
from mercer.formulas.formula import Formula
from mercer.runtime.budget import Budget
from mercer.views.finding_model import Described

_GLANCE = 0.03  # work; most invalid formulas fail by then, and so never wait for the prover to load
_BEFORE, _AFTER = 0.25, 0.15  # shares of the time for the prover
_LONGEST = 30.0  # seconds of which it gets those shares, if there is no nearer deadline
_MANY = 100  # points; a lower dimension may then fail on more than the search can try


def search_formula(
    formula: Formula, problems: Sequence[Problem], limits: Budget, search: Callable[[], Result]
) -> Described:
    """`search` runs the whole search of these problems, within `limits`."""
    seconds = min(limits.seconds_left, _LONGEST)
    glance = search_in_turn(problems, Budget(limits.seconds_left, min(_GLANCE, limits.work_limit)), shrink=False)
    if glance.faulty:
        return Described(**vars(search()))
    found = Described(**vars(glance))
    if glance.effort.interrupted or glance.effort.starved:
        return found
    with suppress(KeyboardInterrupt):
        from mercer.api import prover_help

        if valid := prover_help.as_valid(formula, problems, _BEFORE * seconds):
            return valid
        limits.end_within(limits.seconds_left - _AFTER * seconds)
        found = Described(**vars(search()))
        if found.effort.interrupted:
            return found
        if found.outcome in (Outcome.NONE_FOUND, Outcome.NOISE):
            return prover_help.as_refuted(formula, problems, found, _AFTER * seconds) or found
        if found.found and len(found.points) > _MANY and found.dim > problems[0].domain.dim:
            return replace(found, invalid_from=prover_help.lowest_invalid(formula, problems, _AFTER * seconds))
        return found
    return replace(found, effort=replace(found.effort, interrupted=True))
