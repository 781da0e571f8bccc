"""The prover's answers about a formula, or the one behind some code, as results of a search."""

import re
from collections.abc import Sequence
from contextlib import suppress

from flint import arb

from mercer.api.proving import Answer
from mercer.counterexamples.problems import GivenKernel, Problem
from mercer.counterexamples.search import quiet_numerics
from mercer.errors import InputError
from mercer.formulas.evaluation import Formula
from mercer.runtime.limits import GRACE, TimedOut, time_limit
from mercer.subject.domains import Sphere
from mercer.subject.result import Outcome, Result
from mercer.validity import asking
from mercer.validity.answers import Proved
from mercer.views.finding_model import Described


def _request(question: GivenKernel, problems: Sequence[Problem]) -> asking.Request:
    """Several dimensions stand for every dimension."""
    domain = problems[0].domain
    dim, box = domain.dim if len(problems) == 1 else None, domain.hull
    if isinstance(domain, Sphere):
        scope = asking.scope_of(dim, None, None, domain.radius)
    else:
        low, high = (ends[:1] if len(set(ends)) == 1 else ends for ends in (box.low.tolist(), box.high.tolist()))
        scope = asking.scope_of(dim, low, high, None)
    return asking.Request(question.kernel, scope, question.parameters, question.kind, question.style)


def as_valid(question: GivenKernel, problems: Sequence[Problem], seconds: float) -> Described | None:
    with suppress(InputError):  # the prover takes fewer domains than the search does
        if proved := asking.before_search(_request(question, problems), seconds):
            return Described(Outcome.VALID, problems[-1].domain, kind=problems[-1].kind, answer=Answer(**vars(proved)))
    return None


def as_refuted(
    question: GivenKernel, problems: Sequence[Problem], searched: Result, seconds: float
) -> Described | None:
    """For a formula: points in the lowest dimension or, failing that, the highest."""
    formula = question.kernel
    assert isinstance(formula, Formula)
    for problem in (ends := [problems[0], *problems[1:][-1:]]):
        with suppress(InputError), quiet_numerics():
            proved = asking.after_search(_request(question, [problem]), seconds / len(ends))
            if proved is not None and (found := proved.counterexample) is not None and len(found.weights):
                evidence = found.points, found.weights, formula(found.points, found.points), float(arb(found.enclosure))
                return Described(
                    Outcome.INVALID,
                    problem.domain,
                    *evidence,
                    proved=True,
                    enclosure=found.enclosure,
                    seed=searched.seed,
                    effort=searched.effort,
                    kind=problem.kind,
                    answer=Answer(**vars(proved)),
                )
    return None


def lowest_refutation(question: GivenKernel, problems: Sequence[Problem], seconds: float) -> Answer | None:
    """In one of these problems' dimensions."""
    with suppress(InputError, TimedOut), quiet_numerics(), time_limit(seconds + GRACE):
        proved = asking.by_argument(_request(question, problems), seconds)
        if proved is None or (proved.is_code and not _is_as_meant(proved)):
            return None
        if any(each.domain.dim == proved.invalid_dims[0][0] for each in problems):
            return Answer(**vars(proved))
    return None


def _is_as_meant(code: Proved) -> bool:
    """An argument about the spectrum's tail can hang on a guard, or on the last digit of 3.1415926 or of 11.67.

    A short constant that is rounded leaves a kink that floats show too, but a flaw at distance 0 that they do not.
    """
    has_long_constant = re.search(r"[1-9](\.?\d){4}", code.formula)
    return not (code.inexact or has_long_constant) and any(step.rule == "kink" for step in code.steps)


def as_argued(argument: Answer, problems: Sequence[Problem], searched: Described) -> Described:
    domain = next(each.domain for each in problems if each.domain.dim == argument.invalid_dims[0][0])
    return Described(
        Outcome.INVALID,
        domain,
        proved=True,
        seed=searched.seed,
        effort=searched.effort,
        kind=searched.kind,
        answer=argument,
    )
