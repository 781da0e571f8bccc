"""Ask for a hint on a function that runs in this process. The grader does the same with its sandbox's results."""

from collections.abc import Sequence

from mercer.properties.calls import perform, quiet
from mercer.properties.cases import cases_for
from mercer.properties.conventions import Conventions
from mercer.properties.hints import Trial, likely_mistake
from mercer.properties.model import Property, evaluate
from mercer.properties.running import Implementation
from mercer.properties.signatures import REQUIRED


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
