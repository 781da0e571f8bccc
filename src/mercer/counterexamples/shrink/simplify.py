"""Make a hunt's counterexample as small and plain as the budget allows.

The hunt is improved in place, so that an interruption leaves the best that has been confirmed.
"""

from collections.abc import Callable
from contextlib import suppress

from mercer.counterexamples.confirm.confirmation import MARGIN, NUMERICAL_FLOOR, PROVED_FLOOR, Confirmation, confirm
from mercer.counterexamples.hunt import Hunt
from mercer.counterexamples.shrink.fewer_points import Shrinker
from mercer.counterexamples.shrink.round_numbers import plainer_forms
from mercer.formulas.balls import OUT_OF_TIME
from mercer.subject.calling import KernelFault
from mercer.subject.witness import Candidate

_GRACE = 1.0  # seconds after Ctrl-C in which to confirm the smallest set so far
_FOR_FEWER = 0.85  # of what is left after the cost of a proof; the rest is for round numbers
_FOR_A_PROOF = 0.8  # the most of what is left that is set aside
_QUICKLY_PROVED = 24  # points


def simplify(hunt: Hunt, first: Confirmation, progress: Callable[[str], None]) -> None:
    budget = hunt.probe.budget
    floor = PROVED_FLOOR if first.proof.holds else NUMERICAL_FLOOR
    noise = first.noise if MARGIN * first.noise < first.candidate.depth else 0.0  # else it was the proof that counted
    shrinker = Shrinker(hunt.spare, first.candidate, 2 * floor, 2 * MARGIN * noise, progress)
    provable = first.proof.cost[0] > 0 and budget.affords(*first.proof.cost, share=_FOR_A_PROOF)
    try:
        with budget.portion(_FOR_FEWER, spare=first.proof.cost if provable else (0.0, 0.0)):
            shrinker.run()
    except KeyboardInterrupt:
        budget.end_within(_GRACE)
        _adopt_best(hunt, first, shrinker.found)
        raise
    forms = list(shrinker.found)
    with budget.portion(0.1 if provable and len(shrinker.best) > _QUICKLY_PROVED else 0.5):
        for form in plainer_forms(hunt.probe, shrinker.best, shrinker.holds):
            forms.append(form)  # one at a time, since the budget may end the loop
    progress(f"proving a counterexample: {len(shrinker.best)} points")
    _adopt_best(hunt, first, forms)


def _adopt_best(hunt: Hunt, first: Confirmation, forms: list[Candidate]) -> None:
    """The smallest and latest form that is confirmed afresh, and is proved if the first one was."""
    if first.proof.obstacle != OUT_OF_TIME:
        forms = forms[1:]  # `first` itself, about which there is no more to learn
    with hunt.probe.budget.portion(1.0):
        for form in sorted(forms, key=lambda form: -len(form))[::-1]:
            with suppress(KernelFault):
                fresh = confirm(hunt.probe, form)
                if fresh.confirmed and fresh.proof.holds >= first.proof.holds:
                    hunt.confirmed = fresh
                    return
                if form is first.candidate and fresh.proof.refutes:
                    hunt.confirmed, hunt.false_alarm = None, fresh
