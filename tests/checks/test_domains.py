"""Kernels on items, data, spheres and open boxes; several outputs, complex values and variograms."""

import itertools
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from benchmarks.check_corpus import cosines, fast_rbf, rbf, squares
from mercer import InputError
from tests.checks.support import only_failure, quick

SETS = [frozenset(members) for size in range(1, 5) for members in itertools.combinations(range(5), size)]
DATA = np.random.default_rng(0).normal(size=(2000, 3))


def jaccard(a, b):
    return Fraction(len(a & b), len(a | b))


def overlap(a, b):
    return Fraction(len(a & b), min(len(a), len(b)))


def on_lists(pair):
    return lambda A, B: np.array([[float(pair(a, b)) for b in B] for a in A])


@pytest.mark.parametrize("items", [SETS, st.frozensets(st.integers(0, 9), min_size=1)], ids=["list", "strategy"])
@pytest.mark.parametrize("form", [lambda pair: pair, on_lists], ids=["pairs", "lists"])
def test_items(items, form):
    assert quick(form(jaccard), items=items).passed
    failure = only_failure(form(overlap), items=items)
    assert failure.check == "semidefinite"
    assert failure.inputs["v"] @ on_lists(overlap)(failure.points, failure.points) @ failure.inputs["v"] < 0


def by_rarity(A, B):
    counts = Counter(member for each in A + B for member in each)
    return np.array([[sum(1 / counts[member] for member in a & b) for b in B] for a in A])


@pytest.mark.parametrize(
    ("kernel", "options", "check"),
    [
        (lambda a, b: len(a & b) / len(a), {}, "symmetric"),
        (lambda a, b: np.log(len(a & b)), {}, "finite"),
        (by_rarity, {}, "batch"),
        (jaccard, {"reference": overlap}, "reference"),
        (lambda a, b: len(a ^ b) ** 3, {"kind": "variogram"}, "semidefinite"),
    ],
)
def test_a_fault_on_items_shows_the_items(kernel, options, check):
    failure = only_failure(kernel, items=SETS, **options)
    assert failure.check == check
    assert set(failure.points) <= set(SETS)


def test_items_are_protected_and_no_pair_is_evaluated_twice_except_to_test_that():
    items = [[3, 1, 2], [2, 1], [9]]
    (failure,) = quick(lambda a, b: a.sort() or len(a) * len(b), items=items).failures
    assert (failure.check, items) == ("arguments", [[3, 1, 2], [2, 1], [9]])

    pairs = Counter()
    checks = ["shape", "arguments", "finite", "symmetric", "semidefinite"]
    assert quick(lambda a, b: pairs.update([(a, b)]) or jaccard(a, b), items=SETS, checks=checks, style="pairwise")
    assert set(pairs.values()) == {1}

    rng = np.random.default_rng(0)
    assert [failure.check for failure in quick(lambda a, b: rng.random(), items=SETS).failures] == ["repeatable"]


def test_a_string_kernel_needs_items():
    with pytest.raises(InputError, match="compares strings"):
        quick(lambda a, b: sum(p == q for p in a for q in b))


def test_with_data_only_the_rows_exist():
    rows = set(map(bytes, DATA))

    def kernel(X, Z):
        assert X.dtype == object or {*map(bytes, X), *map(bytes, Z)} <= rows
        return fast_rbf(X, Z)

    assert quick(kernel, data=DATA).passed


def test_a_table_looked_up_by_row_is_refuted():
    table = np.exp(-(cdist(DATA[:60], DATA[:60], "chebyshev") ** 2) / 4)
    failure = only_failure(lambda X, Z: table[np.ix_(X[:, 0].astype(int), Z[:, 0].astype(int))], data=np.arange(60.0))
    assert failure.check == "semidefinite"


def test_one_bad_row_among_many_is_found():
    data = DATA.copy()
    data[1234, 0] = 0
    failure = only_failure(lambda X, Z: cosines(X[:, :1], Z[:, :1]), data=data)
    assert failure.check == "finite"
    assert data[1234].tolist() in [*failure.inputs["X"].tolist(), *failure.inputs["Z"].tolist()]


@pytest.mark.parametrize(
    ("kernel", "data"),
    [
        (lambda X, Z: np.exp(-1e-4 * squares(X, Z)), np.abs(50 * DATA).astype(np.uint8)),
        (fast_rbf, (1000 + DATA).astype(np.float32)),
    ],
)
def test_data_is_also_tried_in_its_own_dtype(kernel, data):
    assert only_failure(kernel, data=data).check == "dtypes"
    assert quick(kernel, data=data.astype(float)).passed


def test_a_sphere():
    def of_angle(X, Z, power):
        assert X.dtype == object or np.allclose(np.linalg.norm(X, axis=1), 2)
        return np.exp(-(np.arccos(np.clip(X @ Z.T / 4, -1, 1)) ** power) / 4)

    assert quick(of_angle, sphere=2, parameters={"power": 1}).passed
    assert only_failure(of_angle, sphere=2, parameters={"power": 2}).check == "semidefinite"


def test_an_open_end():
    options = {"dim": 3, "low": 0, "high": 10}
    assert only_failure("1 / sum(max(x, z))", **options).check == "finite"
    assert quick("1 / sum(max(x, z))", open_ends="low", **options).passed


def test_a_variogram():
    assert quick("1 - exp(-r)", kind="variogram").passed
    assert abs(only_failure("r^3", kind="variogram").inputs["v"].sum()) < 1e-12
    assert 'kind="variogram"' in only_failure("r^1.5").message
    assert "k(x, x) is not 0" in str(quick("1 + r", kind="variogram"))


def two_outputs(X, Z, reach=1.0):
    own, cross = np.exp(-cdist(X, Z)), 0.6 * np.exp(-cdist(X, Z) / reach)
    return np.array([[own, cross], [cross, own]])


LAYOUTS = {
    "point by point": lambda B: B.transpose(2, 0, 3, 1).reshape(2 * B.shape[2], -1),
    "output by output": lambda B: B.transpose(0, 2, 1, 3).reshape(2 * B.shape[2], -1),
    "blocks": lambda B: B.transpose(2, 3, 0, 1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_several_outputs(layout):
    def kernel(X, Z, reach):
        return LAYOUTS[layout](two_outputs(X, Z, reach))

    assert quick(kernel, outputs=2, parameters={"reach": 1}).passed
    failure = only_failure(kernel, outputs=2, parameters={"reach": 3}, budget=0.3)
    assert (failure.check, set(failure.inputs["outputs"])) == ("semidefinite", {0, 1})
    assert "pass outputs=2" in quick(kernel, parameters={"reach": 1}).failures[0].message


@pytest.mark.parametrize(
    ("spoil", "check"),
    [
        (lambda B, X, Z: B * [[1, 1], [0.9, 1]], "symmetric"),
        (lambda B, X, Z: B / np.where(np.eye(2), 1, cdist(X, Z)[..., None, None] > 0), "finite"),
        (lambda B, X, Z: B * [[1, 1], [1, 1 + 1 / len(X)]], "batch"),
    ],
)
def test_a_fault_in_one_block_is_found(spoil, check):
    assert only_failure(lambda X, Z: spoil(LAYOUTS["blocks"](two_outputs(X, Z)), X, Z), outputs=2).check == check


def test_a_complex_kernel_must_be_hermitian_and_semidefinite():
    assert quick(lambda X, Z: rbf(X, Z) * np.exp(1j * (X[:, :1] - Z[:, 0]))).passed
    assert only_failure(lambda X, Z: rbf(X, Z) * np.exp(1j * (X[:, :1] + Z[:, 0]))).check == "symmetric"
    assert only_failure(lambda X, Z: rbf(X, Z) * (1 + 2j * (X[:, :1] - Z[:, 0]))).check == "semidefinite"
    with pytest.raises(InputError, match="features needs a real kernel"):
        quick(lambda a, b: np.exp(1j * (a - b)), items=[1, 2, 3], features=np.array)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sphere": 1, "low": 0}, "give one domain"),
        ({"data": DATA, "dim": 2}, "has 3 columns"),
        ({"data": DATA, "stationary": True}, "needs a box"),
        ({"items": []}, "list of items"),
        ({"kind": "distance"}, "kind must be"),
        ({"outputs": 0}, "outputs must be"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        quick(rbf, **options)


def test_a_kernel_on_items_may_have_outputs_or_be_complex():
    def with_outputs(between):
        return lambda a, b: min(a, b) * np.array([[1, between], [between, 1]])

    assert quick(with_outputs(0.5), items=range(12), outputs=2).passed
    assert only_failure(with_outputs(2), items=range(12), outputs=2).inputs["outputs"].tolist() in ([0, 1], [1, 0])
    assert quick(lambda a, b: np.exp(1j * (a - b)) * min(a, b), items=range(12)).passed
    assert only_failure(lambda a, b: np.exp(1j * (a + b)) * min(a, b), items=range(12)).check == "symmetric"


@pytest.mark.parametrize("kernel", ["max(0, 1 - r)^2", lambda X, Z: np.maximum(0, 1 - cdist(X, Z)) ** 2])
def test_compact_support_fails_just_past_its_dimension(kernel):
    assert quick(kernel, dim=3).passed
    failure = only_failure(kernel, dim=4)
    assert (failure.check, failure.counterexample.proved, len(failure.points)) == ("semidefinite", True, 0)
