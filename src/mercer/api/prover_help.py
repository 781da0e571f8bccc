"""The prover's answers about a formula, as results of a search."""

from collections.abc import Sequence
from contextlib import suppress

from flint import arb

from mercer.api.proving import Answer
from mercer.counterexamples.problems import Problem
from mercer.counterexamples.result import Outcome, Result
from mercer.counterexamples.search import quiet_numerics
from mercer.domains import Sphere
from mercer.errors import InputError
from mercer.formulas.formula import Formula
from mercer.validity import asking
from mercer.views.finding_model import Described


def _request(formula: Formula, problems: Sequence[Problem], *, bounded: bool = True) -> asking.Request:
    """Several dimensions stand for every dimension."""
    domain = problems[0].domain
    dim, box = domain.dim if len(problems) == 1 else None, domain.hull
    if isinstance(domain, Sphere):
        scope = asking.scope_of(dim, None, None, domain.radius)
    elif bounded:
        low, high = (ends[:1] if len(set(ends)) == 1 else ends for ends in (box.low.tolist(), box.high.tolist()))
        scope = asking.scope_of(dim, low, high, None)
    else:
        scope = asking.scope_of(dim, None, None, None)
    return asking.Request(formula, scope, {}, problems[0].kind)


def as_valid(formula: Formula, problems: Sequence[Problem], seconds: float) -> Described | None:
    with suppress(InputError):  # the prover takes fewer domains than the search does
        if proved := asking.before_search(_request(formula, problems), seconds):
            return Described(Outcome.VALID, problems[-1].domain, kind=problems[-1].kind, answer=Answer(**vars(proved)))
    return None


def as_refuted(formula: Formula, problems: Sequence[Problem], searched: Result, seconds: float) -> Described | None:
    """In the lowest dimension or, failing that, the highest."""
    for problem in (ends := [problems[0], *problems[1:][-1:]]):
        with suppress(InputError), quiet_numerics():
            proved = asking.after_search(_request(formula, [problem]), seconds / len(ends))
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


def lowest_invalid(formula: Formula, problems: Sequence[Problem], seconds: float) -> int | None:
    """The lowest dimension in which it is proved invalid, without the box."""
    with suppress(InputError):
        return next(
            (low for low, _ in asking.answer(_request(formula, problems, bounded=False), seconds).invalid_dims), None
        )
    return None
