"""The strategies stay inside the domain, reach its corners, and shrink to readable numbers."""

import json

import numpy as np
import pytest

from mercer.properties import strategies as ms
from mercer.properties.catalogue import lecture
from mercer.properties.domain import RANGES, in_domain
from mercer.properties.runners.cases import cases_for
from mercer.runtime.hypothesis_driver import falsify, sample
from mercer.runtime.plain_data import decode_case, encode_case


@pytest.mark.parametrize("prop", lecture(), ids=lambda prop: prop.name)
def test_students_are_called_only_on_the_domain(prop):
    for case in cases_for(prop, seed=1):
        for call in prop.design(**case).calls:
            assert in_domain(dict(zip(call.names, call.args, strict=True))), call


@pytest.mark.parametrize(
    "condition",
    [
        lambda X: len(X) == 64,
        lambda X: X.shape[1] == 16,
        lambda X: X.max() == 100,
        lambda X: X.min() == -100,
        lambda X: X.any() and not X.any(axis=1).all(),
        lambda X: len(X) > 1 and X.all() and (X[0] == X[1]).all(),
        lambda X: len(X) > 1 and X.min() > 50 and 0 < np.abs(X[0] - X[1]).max() < 1e-6,
    ],
)
def test_point_sets_reach_the_corners(condition):
    assert falsify(ms.point_sets(), lambda X: bool(condition(X)) or None, examples=3000, seed=0, shrink_attempts=0)


@pytest.mark.parametrize(
    ("strategy", "name"),
    [(ms.length_scales, "sigma"), (ms.penalties, "lam"), (ms.degrees, "degree"), (ms.term_counts, "n_terms")],
)
def test_parameters_reach_both_ends(strategy, name):
    values = sample(strategy, examples=1000, seed=0)
    assert (min(values), max(values)) == RANGES[name]


def test_pairs_are_sometimes_one_object_and_sometimes_equal_copies():
    kinds = {(X is Z, np.array_equal(X, Z)) for X, Z in sample(ms.point_pairs(), examples=100, seed=0)}
    assert kinds == {(True, True), (False, True), (False, False)}


def test_points_usually_shrink_to_two_whole_numbers():
    def varied(X):
        return X.ravel().tolist() if np.ptp(X[:, 0]) else None

    found = [falsify(ms.point_sets(), varied, examples=300, seed=seed) for seed in range(9)]
    assert sum(len(X) == 2 and all(x.is_integer() for x in X) for X in found) >= 5


def test_points_respect_a_box_for_each_axis():
    low, high = np.array([1e6, -1e-3]), np.array([1e6 + 10, 0])
    drawn = np.vstack(sample(ms.point_sets(dim=2, low=low, high=high), examples=100, seed=0))
    assert ((low <= drawn) & (drawn <= high)).all()
    assert len(np.unique(drawn[:, 1])) > 50


def test_saved_cases_keep_every_bit_and_which_arrays_are_one():
    for case in cases_for(next(prop for prop in lecture() if prop.name == "rbf_kernel.values"), seed=0):
        again = decode_case(json.loads(json.dumps(encode_case(case))))
        assert all(np.asarray(again[name]).tobytes() == np.asarray(case[name]).tobytes() for name in case)
        assert (again["X"] is again["Z"]) == (case["X"] is case["Z"])
