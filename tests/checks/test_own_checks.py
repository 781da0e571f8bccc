"""Checks that users register."""

import numpy as np
import pytest

from benchmarks.check_corpus import rbf
from mercer import InputError
from mercer.api.checking import parametrize_with_checks, register_check
from mercer.checks import catalogue
from tests.checks.support import quick


@pytest.fixture(autouse=True)
def _empty_register(monkeypatch):
    monkeypatch.setattr(catalogue, "REGISTERED", {})


def not_negative(k, X, Z):
    """no entry is negative"""
    assert (k(X, Z) >= 0).all(), "an entry is negative"


def test_it_joins_every_run_and_its_failure_is_shrunk():
    assert register_check(not_negative) is not_negative
    result = quick(rbf)["not_negative"]
    assert (result.status, result.statement) == ("passed", "no entry is negative")
    (failure,) = quick("dot(x, z)").failures
    assert str(failure).startswith("not_negative: an entry is negative")
    assert len(failure.inputs["X"]) == len(failure.inputs["Z"]) == 1
    with pytest.raises(AssertionError, match="an entry is negative"):
        exec(failure.script, {"kernel": lambda X, Z: X @ Z.T, "not_negative": not_negative})
    assert parametrize_with_checks([rbf]).args[1][-1].id == "rbf-not_negative"


def test_it_may_wait_to_be_named_and_gets_items_as_they_are():
    @register_check(default=False)
    def by_length(k, X, Z):
        return np.diag(k(X, X)).tolist() == [len(word) for word in X]

    options = {"items": ["a", "ab", "abb"], "checks": ["by_length"]}
    assert "by_length" not in str(quick(rbf))
    assert quick(lambda a, b: min(len(a), len(b)), **options).passed
    assert quick(lambda a, b: len({*a} & {*b}), **options).failures[0].points == ["abb"]


def test_a_fault_of_the_kernel_keeps_its_own_name_and_one_of_the_check_is_no_verdict():
    @register_check
    def misspelt(k, X, Z):
        k(X, Z).maximum()

    assert [failure.check for failure in quick("sqrt(-1 - r)", checks=["misspelt"]).failures] == ["finite"]
    with pytest.raises(InputError, match="the check misspelt raised AttributeError"):
        quick(rbf, checks=["misspelt"])


def shape(k, X, Z):
    pass


@pytest.mark.parametrize(
    ("function", "message"), [(shape, "has a check called"), (lambda k, X, Z: 1, "named"), (abs, "three arguments")]
)
def test_a_bad_check_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        register_check(function)
