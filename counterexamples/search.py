"""The search from end to end: propose, refine, confirm, shrink, prove."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from numbers import Integral

import numpy as np
from threadpoolctl import ThreadpoolController

from mercer.counterexamples.budget import Budget, Exhausted
from mercer.counterexamples.candidates import examine
from mercer.counterexamples.confirm import MARGIN, NUMERICAL_FLOOR, PROVED_FLOOR, Verdict, confirm
from mercer.counterexamples.domains import Domain, Kernel
from mercer.counterexamples.hunt import Hunt
from mercer.counterexamples.probe import KernelFault, Probe
from mercer.counterexamples.proof import OUT_OF_TIME
from mercer.counterexamples.result import Effort, Outcome, Result
from mercer.counterexamples.rounding import rounded
from mercer.counterexamples.shrink import Shrinker
from mercer.kernels.errors import InputError

MAX_POINTS = 2000
Progress = Callable[[str], None]


def search(
    kernel: Kernel,
    domain: Domain,
    *,
    seconds: float = math.inf,
    work: float = math.inf,
    seed: int = 0,
    shrink: bool = True,
    max_points: int = MAX_POINTS,
) -> Result:
    """Search one domain, within a limit on the clock, on counted work (see `Budget`), or both."""
    return search_in_turn([(kernel, domain)], Budget(seconds, work), seed=seed, shrink=shrink, max_points=max_points)


def search_in_turn(
    problems: Sequence[tuple[Kernel, Domain]],
    budget: Budget,
    *,
    seed: int = 0,
    shrink: bool = True,
    max_points: int = MAX_POINTS,
    progress: Progress = lambda _: None,
) -> Result:
    """Search several domains, such as rising dimensions, and report on the earliest in which the kernel fails."""
    for name, value, least in (("seed", seed, 0), ("max_points", max_points, 1)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")
    proof_share = 0.1 if shrink else 1.0  # a long proof can wait for the smaller set
    hunts = [Hunt(Probe(kernel, domain, budget), seed, max_points, proof_share) for kernel, domain in problems]
    interrupted = False
    try:
        with quiet_numerics():
            with suppress(Exhausted):
                _take_turns(hunts, budget, shrink, progress)
            if shrink:
                _simplify(_most_telling(hunts), progress)
    except KeyboardInterrupt:
        interrupted = True
    effort = Effort(
        candidates=sum(hunt.candidates + hunt.faults for hunt in hunts),
        largest=max(hunt.largest for hunt in hunts),
        families=tuple({name: None for hunt in hunts for name in hunt.families}),
        dims=tuple(hunt.probe.domain.dim for hunt in hunts if hunt.candidates),
        seconds=budget.elapsed,
        interrupted=interrupted,
    )
    return replace(_result(_most_telling(hunts)), seed=seed, effort=effort)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def quiet_numerics() -> Iterator[None]:
    """BLAS threads cost more than they save on matrices of this size, and far more on a busy machine."""
    with np.errstate(all="ignore"), warnings.catch_warnings(), _blas().limit(limits=1):
        warnings.simplefilter("ignore")
        yield


def _take_turns(hunts: list[Hunt], budget: Budget, shrink: bool, progress: Progress) -> None:
    """Share the work among the domains. Once one fails, those before it get part of what is left."""

    def until_found(rivals: list[Hunt]) -> None:
        while (active := [hunt for hunt in rivals if not hunt.over]) and not any(hunt.verdict for hunt in rivals):
            # The last domain gets most: what fails in few dimensions usually fails in more, and sooner.
            hunt = min(active, key=lambda hunt: hunt.work / (len(active) if hunt is active[-1] else 1))
            hunt.step()
            tried = sum(hunt.candidates for hunt in hunts)
            progress(f"searching: {tried:,} point sets, of up to {max(hunt.largest for hunt in hunts):,} points")

    until_found(hunts)
    earlier = hunts
    while (first := next((at for at, hunt in enumerate(earlier) if hunt.verdict), 0)) > 0:
        earlier = hunts[:first]
        with budget.portion(0.5 if shrink else 1.0, work=0.1 + 6 * budget.work):
            until_found(earlier)


def _most_telling(hunts: list[Hunt]) -> Hunt:
    """The first with a counterexample, or else with a fault, or else with noise."""
    for finding in ("verdict", "fault", "false_alarm"):
        if telling := [hunt for hunt in hunts if getattr(hunt, finding) is not None]:
            return telling[0]
    return hunts[-1]


def _simplify(hunt: Hunt, progress: Progress) -> None:
    """Improve `hunt.verdict` in place, so that an interruption leaves the best that has been confirmed."""
    probe, budget, first = hunt.probe, hunt.probe.budget, hunt.verdict
    if first is None:
        if hunt.fault is not None and hunt.fault.outcome is not Outcome.ASYMMETRIC:
            with budget.portion(1.0):
                _narrow_fault(hunt, hunt.fault)
        return
    floor = PROVED_FLOOR if first.proof.holds else NUMERICAL_FLOOR
    noise = first.noise if MARGIN * first.noise < first.candidate.depth else 0.0  # else it was the proof that counted
    shrinker = Shrinker(hunt.spare, first.candidate, 2 * floor, 2 * MARGIN * noise, progress)
    provable = first.proof.cost[0] > 0 and budget.affords(*first.proof.cost, share=0.8)
    try:
        with budget.portion(0.85, spare=first.proof.cost if provable else (0.0, 0.0)):
            shrinker.run()
    finally:  # on Ctrl-C too
        forms = shrinker.found[first.proof.obstacle != OUT_OF_TIME :]
        with budget.portion(0.1 if provable and len(shrinker.best) > 24 else 0.5):
            for form in rounded(probe, shrinker.best, shrinker.holds):
                forms.append(form)  # one at a time, since the budget may end the loop
        with budget.portion(1.0):
            progress(f"proving a counterexample: {len(shrinker.best)} points")
            for form in reversed(forms):
                verdict = confirm(probe, form)
                if verdict.confirmed and verdict.proof.holds >= first.proof.holds:
                    hunt.verdict = verdict
                    break


def _narrow_fault(hunt: Hunt, fault: KernelFault) -> None:
    """Drop points for as long as the kernel fails in the same way."""
    points, at, width = fault.points, 0, max(1, len(fault.points) // 2)
    least = 2 if fault.outcome is Outcome.WRONG_SHAPE else 1
    while width and len(points) > least:
        try:
            examine(hunt.probe, np.delete(points, slice(at, at + min(width, len(points) - least)), axis=0))
            at += width
        except KernelFault as smaller:
            if smaller.outcome is fault.outcome:
                hunt.fault, points = smaller, smaller.points
            else:
                at += width
        if at >= len(points):
            at, width = 0, width // 2


def _result(hunt: Hunt) -> Result:
    if hunt.verdict is None and hunt.fault is not None:
        return Result(hunt.fault.outcome, hunt.probe.domain, hunt.fault.points, detail=hunt.fault.detail)
    verdict = hunt.verdict or hunt.false_alarm
    return Result(Outcome.NONE_FOUND, hunt.probe.domain) if verdict is None else result_of(verdict, hunt.probe.domain)


def result_of(verdict: Verdict, domain: Domain) -> Result:
    found, proof = verdict.candidate, verdict.proof
    outcome = Outcome.INVALID if verdict.confirmed else Outcome.NOISE
    measured = found.points, found.weights, found.gram, found.value, verdict.noise
    return Result(outcome, domain, *measured, proved=proof.holds, enclosure=proof.enclosure, detail=proof.obstacle)
