"""Ask for a hint on a function that runs in this process. The grader does the same with its sandbox's results."""

from collections.abc import Sequence

from mercer.runtime.calls import perform, quiet

from ..conventions import Conventions
from ..model import Property, evaluate
from ..runners.cases import cases_for
from ..running import Implementation
from ..signatures import REQUIRED
from .inference import Trial, likely_mistake


def diagnose(contract: Sequence[Property], implementation: Implementation, conventions: Conventions, seed: int) -> str:
    """The likely mistake, from every case of one function's properties, or nothing."""
    function = next((name for name in REQUIRED if conventions.name(name) == contract[0].group), None)
    if function is None:
        return ""
    implementation.reload()
    trials = []
    with quiet():
        for prop in contract:
            for experiment in (prop.design(**case) for case in cases_for(prop, seed)):
                implementation.watch(experiment.calls)
                outcomes = perform(implementation.functions, experiment.calls)
                trials.append(Trial(experiment, outcomes, evaluate(prop, experiment, outcomes)))
    return likely_mistake(function, trials, conventions) or ""
