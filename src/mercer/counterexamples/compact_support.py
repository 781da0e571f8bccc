"""Tell whether a kernel stops changing beyond some distance."""

from contextlib import suppress

import numpy as np

from mercer.counterexamples.forecasts import Profile
from mercer.counterexamples.local_frames import axis_odds, middle, survey
from mercer.counterexamples.problems import Problem
from mercer.runtime.limits import Budget
from mercer.subject.calling import KernelFault

_INSIDE, _LARGE = 0.8, 1e-5  # at this share of its support, a Gaussian is that large only if the cut is above rounding


def has_compact_support(problem: Problem) -> bool:
    """Only such code is judged by its formula. Other code may differ from a valid one by less than floats can show."""
    subject = problem.subjects(Budget())[0]
    with suppress(KernelFault):
        site = survey(subject, np.random.default_rng(0), middle(subject.domain), 1, axis_odds(subject))
        profile = Profile.at(subject, site)
        inside = abs(profile.read(np.array(_INSIDE * profile.support)) - profile.values[-1])
        return bool(profile.support < profile.distances[-1] and inside > _LARGE * np.ptp(profile.values))
    return False
