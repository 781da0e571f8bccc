"""The search from end to end: propose, refine, confirm, shrink, prove."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from numbers import Integral

import numpy as np

from mercer.counterexamples.confirm.confirmation import Verdict
from mercer.counterexamples.hunt import Hunt
from mercer.counterexamples.probe import Probe
from mercer.counterexamples.result import Effort, Outcome, Result
from mercer.counterexamples.shrink.simplify import simplify
from mercer.domains import Domain, Kernel
from mercer.errors import InputError
from mercer.kernels.blocks import blas
from mercer.runtime.budget import Budget, Exhausted

MAX_POINTS = 2000
_AFTER_A_FAULT = 0.4  # work; a kernel that fails at one odd point may still be invalid, which says more
Progress = Callable[[str], None]


def search(
    kernel: Kernel,
    domain: Domain,
    *,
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
    problems, budget = [(kernel, domain)], Budget(seconds, work)
    return search_in_turn(problems, budget, seed=seed, shrink=shrink, shrink_work=shrink_work, max_points=max_points)


def search_in_turn(
    problems: Sequence[tuple[Kernel, Domain]],
    budget: Budget,
    *,
    seed: int = 0,
    shrink: bool = True,
    shrink_work: float | None = None,
    max_points: int = MAX_POINTS,
    progress: Progress = lambda _: None,
) -> Result:
    """Search several domains, such as rising dimensions, and report on the earliest in which the kernel fails."""
    for name, value, least in (("seed", seed, 0), ("max_points", max_points, 1)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")
    proof_share = 0.05 if shrink else 0.25  # of the budget; a long proof can wait for the smaller set
    helper = ThreadPoolExecutor(1)  # its thread starts with the first large matrix
    hunts = [Hunt(Probe(kernel, domain, budget), helper, seed, max_points, proof_share) for kernel, domain in problems]
    interrupted = False
    try:
        with quiet_numerics(), helper:
            with suppress(Exhausted):
                _take_turns(hunts, budget, shrink, progress)
            if shrink and (verdict := (hunt := _most_telling(hunts)).verdict):
                if shrink_work is not None:
                    budget.work_limit = budget.work + shrink_work
                simplify(hunt, verdict, progress)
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


@contextmanager
def quiet_numerics() -> Iterator[None]:
    """BLAS threads cost more than they save on matrices of this size, and far more on a busy machine."""
    with np.errstate(all="ignore"), warnings.catch_warnings(), blas().limit(limits=1):
        warnings.simplefilter("ignore")
        yield


def _take_turns(hunts: list[Hunt], budget: Budget, shrink: bool, progress: Progress) -> None:
    """Share the work among the domains. Once one fails, those before it get part of what is left."""

    def until_found(rivals: list[Hunt]) -> None:
        last_call = math.inf
        while (active := [hunt for hunt in rivals if not hunt.over]) and not any(hunt.verdict for hunt in rivals):
            # The last domain gets most: what fails in few dimensions usually fails in more, and sooner.
            hunt = min(active, key=lambda hunt: hunt.work / (len(active) if hunt is active[-1] else 1))
            hunt.step()
            if hunt.fault is not None:
                last_call = min(last_call, budget.work + _AFTER_A_FAULT)
            if budget.work > last_call:
                return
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


def _result(hunt: Hunt) -> Result:
    if hunt.verdict is None and hunt.fault is not None:
        return Result(hunt.fault.outcome, hunt.probe.domain, hunt.fault.points, detail=hunt.fault.detail)
    verdict = hunt.verdict or hunt.false_alarm
    return Result(Outcome.NONE_FOUND, hunt.probe.domain) if verdict is None else result_of(verdict, hunt.probe.domain)


def result_of(verdict: Verdict, domain: Domain) -> Result:
    found, proof = verdict.candidate, verdict.proof
    outcome = Outcome.INVALID if verdict.confirmed else Outcome.NOISE
    measured = found.points, found.weights, found.gram, found.value, verdict.noise
    return Result(outcome, domain, *measured, proof.holds, proof.refutes, proof.enclosure, proof.obstacle)
