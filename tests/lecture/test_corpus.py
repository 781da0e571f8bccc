"""Right methods pass every property. Wrong ones fail their contract: at edges alone, or on ordinary cases too."""

from functools import cache

import numpy as np
import pytest

from benchmarks.classroom import corpus
from mercer.properties.catalogue import lecture
from mercer.properties.edges import edges_of
from mercer.properties.model import evaluate, try_case
from mercer.properties.runners.cases import cases_for, drawn_cases
from mercer.runtime.calls import perform, quiet
from tests.lecture.marks import flaw_of

RIGHT = corpus.sources(*corpus.RIGHT)
WRONG = corpus.sources(*corpus.WRONG)
EDGE_ONLY = corpus.labelled("Edge only.")
BLEMISH_ONLY = corpus.labelled("Blemish only.")


@cache
def experiments(function, cases=cases_for):
    own = (prop for prop in lecture() if prop.needs == (function,))
    return [(prop, case, prop.design(**case)) for prop in own for case in cases(prop, seed=0)]


def failures(label, source, cases=cases_for):
    functions = corpus.define(source)
    for prop, case, experiment in experiments(label.split("__")[0], cases):
        with quiet():
            failure = evaluate(prop, experiment, perform(functions, experiment.calls))
        if failure:
            yield prop, case, failure


@pytest.mark.parametrize("label", RIGHT)
def test_a_right_method_passes(label):
    assert next(failures(label, RIGHT[label]), None) is None


@pytest.mark.parametrize("label", WRONG)
def test_a_wrong_method_fails_its_contract_where_its_label_says(label):
    flaw = flaw_of(label.split("__")[0], WRONG[label])
    assert (flaw.status == "edge_only") == (label in EDGE_ONLY | BLEMISH_ONLY)
    assert bool(flaw.finding.blemishes) == (label in BLEMISH_ONLY)


def test_generated_cases_alone_catch_nearly_every_fault():
    """On the 25 cases of a grade; benchmarks/classroom/generated.py measures the 100 of pytest."""
    faults = corpus.sources("wrong", "usual_wrong")
    caught = [any(failures(label, source, drawn_cases)) for label, source in faults.items()]
    assert sum(caught) >= 0.95 * len(faults)


def test_pca_by_the_covariance_matrix_fails_at_edges_alone():
    def pca_fit(X, n_components):
        return np.linalg.eigh(np.cov(X, rowvar=False))[1][:, ::-1][:, :n_components]

    found = []
    for prop, case, _ in experiments("pca_fit"):
        with quiet():
            failure = try_case(prop, {"pca_fit": pca_fit}, {**case, "centred": True})
        found += [edges_of(prop, case, failure)] if failure else []
    assert found
    assert all("single" in edges for edges in found)


@pytest.mark.parametrize("prop", [prop for prop in lecture() if len(prop.needs) > 1], ids=lambda prop: prop.name)
def test_right_methods_pass_together(prop):
    cases = cases_for(prop, seed=0)
    choices = [[source for label, source in RIGHT.items() if label.startswith(f"{name}__")] for name in prop.needs]
    for turn in range(max(map(len, choices))):
        functions = corpus.define(*(sources[turn % len(sources)] for sources in choices))
        with quiet():
            assert not [failure for case in cases if (failure := try_case(prop, functions, case))]
