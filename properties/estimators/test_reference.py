"""Each claim on estimators as a Hypothesis test, on the reference estimators."""

from contextlib import suppress

import hypothesis
import numpy as np
import pytest

from mercer.estimators.specimen import Specimen
from mercer.properties.estimators.data import built, data_sets
from mercer.properties.estimators.reference import REFERENCES
from mercer.properties.estimators.running import Region, bench_for, claims_for, failure_of, missing
from mercer.properties.estimators.trial import Skipped, Trial
from mercer.properties.runners.cases import THOROUGH_EXAMPLES

EXAMPLES = 25
SPECIMENS = {name: Specimen(*reference) for name, reference in REFERENCES.items()}


def applies(name, specimen, claim):
    conditions = {
        "equivalent": specimen.facts.equivalent is not None,
        "fit_transform": specimen.offers("fit_transform"),
        "targets": specimen.method == "kernel_ridge",
        "linear_kernel": name.endswith("linear"),
    }
    return conditions.get(claim.name, True) and not missing(claim.needs, specimen.facts)


CASES = [
    pytest.param(specimen, claim, id=f"{name}-{claim.name}")
    for name, specimen in SPECIMENS.items()
    for claim in claims_for(specimen)
    if applies(name, specimen, claim)
]


@pytest.mark.parametrize(("specimen", "claim"), CASES)
def test_claim(specimen, claim, pytestconfig):
    bench = bench_for(specimen, Region(np.array([-3.0]), np.array([3.0])))
    bench.dtypes = ("float64", "float32")
    examples = THOROUGH_EXAMPLES if pytestconfig.getoption("profile", "") == "thorough" else EXAMPLES
    judged = []

    @hypothesis.settings(max_examples=examples, deadline=None, database=None)
    @hypothesis.example(built(bench.plan, max(bench.plan.sizes), 2, targets="smooth"))
    @hypothesis.example(built(bench.plan, 5, 3))
    @hypothesis.example(built(bench.plan, 8, 3))
    @hypothesis.given(data_sets(bench.plan))
    def holds(data):
        trial = Trial(bench, data)
        trial.is_learning = True
        with suppress(Skipped):
            failure = failure_of(claim, trial)
            assert failure is None, f"{claim.statement}: {failure.message}"
            judged.append(trial.has_judged)

    seed = pytestconfig.getoption("seed", None)
    with np.errstate(all="ignore"):
        (holds if seed is None else hypothesis.seed(seed)(holds))()
    assert any(judged)
