"""A property as a Hypothesis test: `@given` its strategy, with its corners as `@example`s."""

from collections.abc import Callable

import hypothesis
from hypothesis import HealthCheck, Phase

from mercer.runtime.calls import quiet

from ..model import Case, Failure, Property
from ..running import Implementation
from .cases import THOROUGH_EXAMPLES, Profile, smallest_witness
from .regions import regions
from .wording import explain


class Falsified(AssertionError):
    """A property failed on a case."""

    def __init__(self, prop: Property, case: Case, failure: Failure, module: str) -> None:
        super().__init__(f"{prop.statement}\n{explain(failure, module)}")
        self.case, self.failure = case, failure


def as_test(prop: Property, module: str, profile: Profile, seed: int | None) -> Callable[..., None]:
    """A test that takes an `implementation`, which `module` names. Hypothesis's current profile sets the rest."""

    def test(implementation: Implementation, case: Case) -> None:
        if prop.is_witness and not prop.is_witness(case):
            hypothesis.event("not a witness")  # "there exists" says nothing about this case
            return
        with quiet():
            experiment = prop.design(**case)
            failure = implementation.run(prop, experiment)
            reached = list(regions(case, experiment.calls))
        for region in reached:
            hypothesis.event(region)
        if failure:
            raise Falsified(prop, case, failure, module)

    test.__name__ = test.__qualname__ = prop.name.replace(".", "_")
    # The example database is keyed by a test's source. Hypothesis tells parametrised tests apart in this way too.
    vars(test)["_hypothesis_internal_add_digest"] = prop.name.encode()
    test.__doc__ = prop.statement
    given = hypothesis.given(case=prop.strategy)(test)
    witnesses = [smallest_witness(prop, seed or 0)] if prop.is_witness else []
    for corner in reversed([*witnesses, *prop.corners()]):
        given = hypothesis.example(case=corner)(given)
    current = hypothesis.settings()
    given = hypothesis.settings(
        max_examples=THOROUGH_EXAMPLES if profile == "thorough" else current.max_examples,
        phases=set(current.phases) - {Phase.explain},  # it would point at the judge
        deadline=None,  # slow code is not wrong code
        suppress_health_check={*current.suppress_health_check, HealthCheck.too_slow},
        report_multiple_bugs=False,  # or a wrong formula would be run on every corner
    )(given)
    return given if seed is None else hypothesis.seed(seed)(given)
