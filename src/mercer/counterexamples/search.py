"""The search from end to end: propose, refine, confirm, shrink, prove."""

import math
import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np

from mercer.counterexamples.hunt import Hunt
from mercer.counterexamples.item_hunt import ItemHunt
from mercer.counterexamples.item_shrinking import shrink_items
from mercer.counterexamples.problems import Problem
from mercer.counterexamples.reporting import recheck, result_at, result_of, result_of_fault
from mercer.counterexamples.shrinking import shrink_points
from mercer.errors import InputError
from mercer.runtime.limits import Budget, Exhausted, TimedOut, WorkDone
from mercer.runtime.tuning import tuned_for_many_matrices
from mercer.subject.criteria import Kind
from mercer.subject.domains import Domain, Kernel
from mercer.subject.domains.items import Items
from mercer.subject.result import Effort, Outcome, Result

MAX_POINTS = 2000
ENOUGH_SETS = 50  # refute nine in ten of the benchmarks' kernels; a search that time ends sooner is starved
_AFTER_A_FAULT = 0.4  # work; a kernel that fails at one odd point may still be invalid, which says more
_LARGE = 100  # points
_FOR_LOWER = 0.7  # of what is left; the rest is kept for shrinking
_HARDER = 6  # times the work so far, which is about what one dimension less takes...
_LEAST_FOR_LOWER = 0.1  # ...and this much more, if that was next to nothing
_FIRST_PROOF, _ONLY_PROOF = 0.05, 0.25  # of the budget; with shrinking, a long proof can wait for the smaller set
Progress = Callable[[str], None]


def search(
    kernel: Kernel,
    domain: Domain,
    *,
    kind: Kind = "kernel",
    outputs: int = 1,
    seconds: float = math.inf,
    work: float = math.inf,
    seed: int = 0,
    shrink: bool = True,
    shrink_work: float | None = None,
    max_points: int = MAX_POINTS,
) -> Result:
    """Search one domain, within a limit on the clock, on counted work (see `Budget`), or both.

    Shrinking and proof get what is left of `work` or, if it is given, `shrink_work`.
    """
    problems, budget = [Problem(kernel, domain, kind, outputs)], Budget(seconds, work)
    return search_in_turn(problems, budget, seed=seed, shrink=shrink, shrink_work=shrink_work, max_points=max_points)


def search_in_turn(
    problems: Sequence[Problem],
    budget: Budget,
    *,
    seed: int = 0,
    shrink: bool = True,
    shrink_work: float | None = None,
    max_points: int = MAX_POINTS,
    progress: Progress | None = None,
    is_settled: Callable[[], bool] = lambda: False,
) -> Result:
    """Search several domains, such as rising dimensions, and report on the earliest in which the kernel fails.

    `is_settled` is asked between sets for as long as nothing is wrong, and ends the search by saying yes.
    JAX code is searched through its jaxpr. What that finds must then show on the code itself.
    """
    for name, value, least in (("seed", seed, 0), ("max_points", max_points, 1)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")
    once = partial(_searched, seed, shrink, shrink_work, max_points, progress or _silent, is_settled)
    quickest, work_limit = [problem.quickest for problem in problems], budget.work_limit
    result = once(quickest, budget)
    if all(map(operator.is_, quickest, problems)) or not result.faulty:
        return result
    if result.found:
        problem = next(each for each in problems if each.domain is result.domain)
        with quiet_numerics():
            on_the_code = recheck(problem, result.points, result.weights.tolist(), Budget())
        if on_the_code.found:
            return replace(on_the_code, seed=seed, effort=result.effort, smallest=result.smallest)
    budget.work_limit = budget.work + work_limit
    return once(problems, budget)


def _searched(
    seed: int,
    shrink: bool,
    shrink_work: float | None,
    max_points: int,
    progress: Progress,
    is_settled: Callable[[], bool],
    problems: Sequence[Problem],
    budget: Budget,
) -> Result:
    helper = ThreadPoolExecutor(1)  # its thread starts with the first large matrix
    proof_share = _FIRST_PROOF if shrink else _ONLY_PROOF
    hunts: list[Hunt] = []
    for problem in problems:
        hunt_type = ItemHunt if isinstance(problem.domain, Items) else Hunt
        hunts.append(hunt_type(*problem.subjects(budget), helper, seed, max_points, proof_share))
    interrupted, out_of_time = False, True
    try:
        with quiet_numerics(), helper, budget.enforced():
            out_of_time = _ran_out_of_time(hunts, budget, shrink, progress, is_settled)
            hunt = _most_telling(hunts)
            if shrink and hunt.confirmed:
                if shrink_work is not None:
                    budget.work_limit = budget.work + shrink_work
                if isinstance(hunt, ItemHunt):
                    shrink_items(hunt, hunt.confirmed, progress)
                else:
                    shrink_points(hunt, hunt.confirmed, progress)
    except KeyboardInterrupt:
        interrupted, out_of_time = True, False
    except TimedOut:
        pass
    tried = sum(hunt.candidates + hunt.faults for hunt in hunts)
    result = _result(hunts, starved=out_of_time and tried < ENOUGH_SETS and not hunts[0].has_tried_enough)
    effort = Effort(
        candidates=tried,
        largest=max(hunt.largest for hunt in hunts),
        families=tuple(dict.fromkeys(family.name for hunt in hunts for family in hunt.families)),
        dims=tuple(hunt.surveyor.domain.dim for hunt in hunts if hunt.candidates),
        seconds=budget.elapsed,
        interrupted=interrupted,
        work=budget.work,
        starved=result.outcome is Outcome.INCONCLUSIVE,
    )
    return replace(result, seed=seed, effort=effort, cholesky_fails=hunts[0].cholesky_fails)


def _silent(message: str) -> None:
    pass


@contextmanager
def quiet_numerics() -> Iterator[None]:
    with np.errstate(all="ignore"), warnings.catch_warnings(), tuned_for_many_matrices():
        warnings.simplefilter("ignore")
        yield


def _ran_out_of_time(
    hunts: list[Hunt], budget: Budget, shrink: bool, progress: Progress, is_settled: Callable[[], bool]
) -> bool:
    try:
        _take_turns(hunts, budget, shrink, progress, is_settled)
    except Exhausted as stop:
        return not isinstance(stop, WorkDone)
    return False


def _take_turns(
    hunts: list[Hunt], budget: Budget, shrink: bool, progress: Progress, is_settled: Callable[[], bool]
) -> None:
    """Divide the work among the domains. Once one fails, those before it get part of what is left."""

    def until_found(rivals: list[Hunt]) -> None:
        last_call = math.inf
        while active := [hunt for hunt in rivals if not hunt.over]:
            hunt = active[0]
            if len(rivals) > 1:
                if any(hunt.confirmed for hunt in rivals):
                    return
                # The last domain gets most: what fails in few dimensions usually fails in more, and sooner.
                hunt = min(active, key=lambda hunt: hunt.work / (len(active) if hunt is active[-1] else 1))
            hunt.step()
            if hunt.fault is not None:
                last_call = min(last_call, budget.work + _AFTER_A_FAULT)
            is_clean = rivals is hunts and last_call == math.inf and hunt.confirmed is None
            if budget.work > last_call or (is_clean and is_settled()):
                return
            if progress is not _silent:
                tried = sum(hunt.candidates for hunt in hunts)
                progress(f"searching: {tried:,} sets, of up to {max(hunt.largest for hunt in hunts):,} points")

    until_found(hunts)
    earlier = hunts
    while (first := next((at for at, hunt in enumerate(earlier) if hunt.confirmed), 0)) > 0:
        earlier = hunts[:first]
        with budget.portion(_FOR_LOWER if shrink else 1.0, work=_LEAST_FOR_LOWER + _HARDER * budget.work):
            _offer_to_lower(hunts[first], earlier)
            until_found(earlier)


def _offer_to_lower(winner: Hunt, lower: list[Hunt]) -> None:
    """A set that lies in a slice of a few dimensions may fail there just as well."""
    assert winner.confirmed is not None
    points = winner.confirmed.candidate.points[:, : winner.surveyor.domain.dim]
    if len(points) > _LARGE and any(family.is_forecast for family in winner.families):
        for each in lower:  # where the kernel fails on a set that is larger still, if at all
            each.keep_to_forecasts()
    moving = points[:, np.ptp(points, axis=0) > 0]
    if hunt := next((hunt for hunt in lower if hunt.surveyor.domain.dim >= moving.shape[1]), None):
        space = hunt.surveyor.domain
        hunt.offer(space.project(np.hstack([moving, np.zeros((len(moving), space.dim - moving.shape[1]))])))


def _most_telling(hunts: list[Hunt]) -> Hunt:
    """The first with a counterexample, or else with a fault, or else with noise."""
    ranked = [
        *(hunt for hunt in hunts if hunt.confirmed),
        *(hunt for hunt in hunts if hunt.fault),
        *(hunt for hunt in hunts if hunt.worst_alarm),
    ]
    return ranked[0] if ranked else hunts[-1]


def _result(hunts: list[Hunt], starved: bool) -> Result:
    hunt = _most_telling(hunts)
    if hunt.confirmed is not None:
        return replace(result_of(hunt.confirmed, hunt.subject), smallest=hunt.is_smallest)
    if hunt.fault is not None:
        return result_of_fault(hunt.fault, hunt.subject)
    for subject in (subject for hunt in hunts for subject in (hunt.subject, hunt.surveyor)):
        if subject.stuck is not None:
            return result_of_fault(subject.stuck, subject)
    if starved:
        return replace(
            result_at(Outcome.INCONCLUSIVE, hunt.subject), detail="time ran out before enough sets were tried"
        )
    if hunt.worst_alarm is not None:
        return result_of(hunt.worst_alarm, hunt.subject)
    return result_at(Outcome.NONE_FOUND, hunt.subject)
