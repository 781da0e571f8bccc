"""A function that a course adds is judged by the sensitivity of the instructor's own solution."""

from contextlib import nullcontext

import numpy as np
import pytest

from mercer.errors import InputError
from mercer.grading.added import contracts
from mercer.properties.declaring import cases
from mercer.properties.model import try_case
from mercer.properties.strategies import point_pairs
from mercer.runtime.calls import Call
from mercer.runtime.hypothesis_driver import sample

PATTERN = Call("f", (), names=("X", "Z"), is_nested=True)


def solution_contract(solution, tolerance=None):
    answer = contracts.Solution(PATTERN, {"f": solution}, tolerance=tolerance).answer
    return contracts.solution_contract(PATTERN, cases(point_pairs()), answer, "values")


def stated_property(holds):
    solution = contracts.Solution(PATTERN, {"f": squares})
    return contracts.stated_property(PATTERN, cases(point_pairs()), holds, solution, nullcontext)


def squares(X, Z):
    return ((X[:, None] - Z[None]) ** 2).sum(axis=2)


def expanded(X, Z):
    return np.maximum((X * X).sum(axis=1)[:, None] + (Z * Z).sum(axis=1) - 2 * X @ Z.T, 0)


def matern(squared_distances):
    return lambda X, Z: (1 + np.sqrt(squared_distances(X, Z))) * np.exp(-np.sqrt(squared_distances(X, Z)))


@pytest.fixture(scope="module")
def drawn():
    point = np.random.default_rng(0).uniform(-100, 100, (50, 1, 7))
    return [*sample(cases(point_pairs()), examples=60, seed=0), *({"X": X, "Z": X} for X in point)]


def fails(prop, function, drawn):
    return any(try_case(prop, {"f": function}, case) for case in drawn)


@pytest.mark.parametrize(
    "built_on",
    [lambda f: f, lambda f: lambda X, Z: np.sqrt(f(X, Z)), matern, lambda f: lambda X, Z: 1.0 * (f(X, Z) < 2.1)],
    ids=["flat", "kinked", "smooth", "with a jump"],
)
def test_another_method_passes_and_small_faults_fail(built_on, drawn):
    solution = built_on(squares)
    contract = solution_contract(solution)
    assert not fails(contract, built_on(expanded), drawn)
    assert fails(contract, lambda X, Z: solution(X, Z) * (1 + 1e-7), drawn)
    assert fails(contract, lambda X, Z: solution(X, X), drawn)


def test_a_stated_tolerance_replaces_the_derived_one(drawn):
    contract = solution_contract(squares, lambda X, Z: 0.5)
    assert [fails(contract, lambda X, Z, by=by: squares(X, Z) + by, drawn) for by in (0.4, 0.6)] == [False, True]


def test_a_property_judges_students_once_it_holds_for_the_solution(drawn):
    prop = stated_property(lambda K, X, Z: K[len(X) - 1] >= 0)
    assert not fails(prop, expanded, drawn)
    assert fails(prop, lambda X, Z: -1 - squares(X, Z), drawn)
    assert fails(prop, lambda X, Z: 1.0, drawn)
    for faulty, cause in ((lambda K, X, Z: K > 0, "is false"), (lambda K: True, "raised TypeError")):
        with pytest.raises(InputError, match=f"{cause}.* for the solution of f"):
            fails(stated_property(faulty), squares, drawn)


def test_a_solution_that_fails_is_the_instructors_error(drawn):
    with pytest.raises(InputError, match="the solution of f is not finite"):
        fails(solution_contract(lambda X, Z: np.nan), squares, drawn)
