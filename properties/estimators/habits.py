"""What a right estimator may do that puts some claims out of reach. Each habit is learnt once, on ordinary data."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps

import numpy as np

from .data import built
from .terms import Term
from .trial import Bench, Broken, Skipped, Trial

_UNIT = 16  # a power of two, so that dividing by it is exact


def habit(learn: Callable[[Trial], bool]) -> Callable[[Bench], bool]:
    """An estimator that fails on ordinary data is not credited with any."""

    @wraps(learn)
    def has_habit(bench: Bench) -> bool:
        if learn not in bench.habits:
            ordinary = built(bench.plan, bench.plan.usual_rows, bench.plan.dims[0])
            try:
                bench.habits[learn] = learn(Trial(bench, ordinary))
            except (Broken, Skipped):
                bench.habits[learn] = False
        return bench.habits[learn]

    return has_habit


def are_close(one: Term, other: Term, share: float) -> bool:
    if one.value.shape != other.value.shape:
        return False
    return bool(np.abs(one.value - other.value).max(initial=0) <= share * np.abs(one.value).max(initial=0))


@habit
def fits_kernel_to_data(trial: Trial) -> bool:
    """As with gamma="scale", a median distance or standardised columns. Then the unit of length makes no difference."""
    # A hard margin or a tiny penalty makes a linear kernel blind to the unit too, but not to so small a one.
    shrunk = Trial(trial.bench, replace(trial.data, X=trial.data.X / _UNIT, Z=trial.data.Z / _UNIT))
    return are_close(trial.model.result(trial.Z), shrunk.model.result(shrunk.Z), trial.slack.between_fits)


@habit
def cannot_be_seeded(trial: Trial) -> bool:
    """Two fresh estimators differ, although every seed that can be reached is the same."""
    return not are_close(trial.model.result(trial.Z), trial.fit().result(trial.Z), trial.slack.within_a_fit)


@habit
def follows_the_seed(trial: Trial) -> bool:
    other = Trial(trial.bench, trial.data, seed=trial.bench.seed + 1)
    return not np.array_equal(trial.model.result(trial.Z).value, other.model.result(other.Z).value)
