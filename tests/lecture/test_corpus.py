"""Right methods pass every property, and wrong ones fail their contract."""

from functools import cache

import pytest

from benchmarks.classroom import corpus
from mercer.properties.catalogue import lecture
from mercer.properties.model import evaluate, try_case
from mercer.properties.runners.cases import cases_for
from mercer.runtime.calls import perform, quiet

RIGHT = corpus.sources("right", "more_right")
WRONG = corpus.sources("wrong", "more_wrong")


@cache
def experiments(function):
    own = (prop for prop in lecture() if prop.needs == (function,))
    return [(prop, prop.design(**case)) for prop in own for case in cases_for(prop, seed=0)]


def first_failure(label, source):
    functions = corpus.define(source)
    with quiet():
        failures = (evaluate(prop, it, perform(functions, it.calls)) for prop, it in experiments(label.split("__")[0]))
        return next(filter(None, failures), None)


@pytest.mark.parametrize("label", RIGHT)
def test_a_right_method_passes(label):
    assert first_failure(label, RIGHT[label]) is None


@pytest.mark.parametrize("label", WRONG)
def test_a_wrong_method_fails_its_own_contract(label):
    assert first_failure(label, WRONG[label]).property.startswith(label.split("__")[0])


@pytest.mark.parametrize("prop", [prop for prop in lecture() if len(prop.needs) > 1], ids=lambda prop: prop.name)
def test_right_methods_pass_together(prop):
    cases = cases_for(prop, seed=0)
    choices = [[source for label, source in RIGHT.items() if label.startswith(f"{name}__")] for name in prop.needs]
    for turn in range(max(map(len, choices))):
        functions = corpus.define(*(sources[turn % len(sources)] for sources in choices))
        with quiet():
            assert not [failure for case in cases if (failure := try_case(prop, functions, case))]
