"""Kernels on lists and strategies of any objects."""

import itertools
import json
import math
import random
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.zoo.item_kernels import INVALID_ON_ITEMS, VALID_ON_ITEMS, common_subsequence, edits
from benchmarks.zoo.measure_items import lowest
from mercer import InputError, find_counterexample, strategies
from mercer.runtime import drawing
from mercer.subject.domains.items import from_literal, literal_of
from mercer.subject.result import Outcome

STRINGS = ["".join(letters) for n in range(5) for letters in itertools.product("ab", repeat=n)]
AMPLE = ("--budget", "600")


def gram(kernel, items):
    return np.array([[kernel(a, b) for b in items] for a in items], float)


def exp_edits(a, b):
    return math.exp(-edits(a, b) / 3)


def name(case):
    return case.name


@pytest.mark.parametrize("case", INVALID_ON_ITEMS, ids=name)
def test_refutes(case):
    result = find_counterexample(case.kernel, items=case.items, shrink=False, work=3)
    assert (result.found, lowest(case, result.points) < 0) == (True, True)


@pytest.mark.parametrize("case", VALID_ON_ITEMS, ids=name)
def test_does_not_accuse(case):
    assert not find_counterexample(case.kernel, items=case.items, work=0.08).faulty


@pytest.mark.parametrize("seed", range(4))
def test_the_smallest_subset_of_a_short_list(seed):
    items = random.Random(seed).sample(STRINGS, 14)
    K = gram(common_subsequence, items)
    subsets = (list(subset) for size in range(1, 15) for subset in itertools.combinations(range(14), size))
    smallest = next(subset for subset in subsets if np.linalg.eigvalsh(K[np.ix_(subset, subset)])[0] < -1e-9)
    result = find_counterexample(common_subsequence, items=items, work=3)
    assert len(result.points) == len(smallest)
    assert [items[row] for row in result.as_dict()["rows"]] == result.points


def test_a_strategys_items_are_shrunk_and_stay_within_it():
    words = st.text("ACGT", min_size=2, max_size=30).map(lambda word: f"T{word}")
    result = find_counterexample(common_subsequence, items=words, work=3)
    assert len(result.points) <= 5
    assert all(word.startswith("T") and 3 <= len(word) <= 5 for word in result.points)


@pytest.mark.parametrize("items", [STRINGS + STRINGS[:5], st.text("ab", max_size=5)], ids=["list", "strategy"])
@pytest.mark.parametrize("kernel", [exp_edits, lambda a, b: min(len(a), len(b))], ids=["invalid", "valid"])
def test_no_pair_is_evaluated_twice(kernel, items):
    calls = Counter()

    def counted(a, b):
        calls[a, b] += 1
        return kernel(a, b)

    find_counterexample(counted, items=items, work=0.5)
    assert set(calls.values()) == {1}


@pytest.mark.parametrize("scale", [1, Fraction(1, 3), np.int64(2), 10**30])
def test_integers_and_fractions_give_an_exact_proof(scale):
    result = find_counterexample(lambda a, b: scale * common_subsequence(a, b), items=STRINGS, work=1)
    terms = zip(map(int, result.weights), result.points, strict=True)
    exact = sum(v * w * scale * common_subsequence(a, b) for (v, a), (w, b) in itertools.product(terms, repeat=2))
    assert (result.proved, Fraction(result.enclosure), exact < 0) == (True, exact, True)


def test_a_violation_as_faint_as_rounding_counts_only_if_exact():
    def kernel(a, b):
        return 1 - (a == b) * Fraction(1, 10**8)

    assert find_counterexample(kernel, items=range(5), work=1).proved
    assert find_counterexample(lambda a, b: float(kernel(a, b)), items=range(5), work=1).outcome is Outcome.NOISE


@pytest.mark.parametrize("kind", ["kernel", "variogram"])
@pytest.mark.parametrize("flaw", [0, Fraction(1, 10**20)])
def test_exact_values_are_decided_beyond_what_floats_show(run_pasted, kind, flaw):
    def hilbert(a, b):
        return Fraction(1, a + b) - flaw * (a == b)

    kernel = hilbert if kind == "kernel" else lambda a, b: hilbert(a, a) + hilbert(b, b) - 2 * hilbert(a, b)
    result = find_counterexample(kernel, items=range(1, 25), kind=kind, work=2)
    assert (result.faulty, result.proved) == (bool(flaw),) * 2
    if flaw:
        with pytest.raises(AssertionError):
            run_pasted(result.regression_test(), kernel=kernel)
        assert "exact arithmetic" in repr(result)
        assert result.plot().axes


@pytest.mark.parametrize("guard", [1e-8, 1e-6, 1e-5])
@pytest.mark.parametrize("guarded", [np.add, max])
def test_a_guard_in_a_normalised_kernel_is_no_counterexample(guarded, guard):
    def cosine(a, b):
        return a @ b / guarded(np.linalg.norm(a) * np.linalg.norm(b), guard)

    fading = [size * np.array([1.0, turn]) for size in np.geomspace(1e-6, 1, 13) for turn in (0, 0.5, -1)]
    for items in (fading, arrays(float, 4, elements=st.floats(-1, 1))):
        assert not find_counterexample(cosine, items=items, work=0.2).faulty


@pytest.mark.parametrize(
    "kernel",
    [
        lambda a, b: a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 0.01),
        lambda a, b: abs(a @ b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-8),
        lambda a, b: np.tanh(5 * a @ b),
    ],
)
def test_vanishing_items_excuse_no_real_fault(kernel):
    assert find_counterexample(kernel, items=arrays(float, 4, elements=st.floats(-1, 1)), work=1).found


def test_an_integer_too_large_for_floats_is_refused_and_not_blamed():
    with pytest.raises(InputError, match="1e300"):
        find_counterexample(lambda a, b: 2 ** (a * b), items=range(60), work=1)


@pytest.mark.parametrize(
    ("kernel", "items"),
    [
        (lambda A, B: gram(exp_edits, [*A, *B])[: len(A), len(A) :], STRINGS),
        (lambda X, Z: np.exp(-((X[:, None] != Z).sum(-1) ** 2) / 4), strategies.bit_vectors(5)),
        ("exp(-r^4 / 4)", strategies.bit_vectors(5)),
    ],
    ids=["lists", "arrays", "formula"],
)
def test_other_styles(run_pasted, kernel, items):
    result = find_counterexample(kernel, items=items, work=0.5)
    with pytest.raises(AssertionError):
        run_pasted(result.regression_test(), kernel=kernel)
    assert result.found


@pytest.mark.parametrize(
    ("kernel", "outcome", "points"),
    [
        (lambda a, b: 1 / len(a + b), Outcome.RAISED, {""}),
        (lambda a, b: math.nan if a == b == "abba" else a == b, Outcome.NOT_FINITE, {"abba"}),
        (lambda a, b: (a == b) + 0.1 * ((a, b) == ("a", "bbbb")), Outcome.ASYMMETRIC, {"a", "bbbb"}),
        (lambda a, b: (a == b) + 0.1 * ((b, a) == ("a", "bbbb")), Outcome.ASYMMETRIC, {"a", "bbbb"}),
        (lambda a, b: None if a == b == "ab" else a == b, Outcome.WRONG_SHAPE, {"ab"}),
    ],
)
def test_a_fault_on_a_single_pair_is_found(kernel, outcome, points):
    result = find_counterexample(kernel, items=STRINGS, work=1)
    assert (result.outcome, set(result.points)) == (outcome, points)


@pytest.mark.parametrize("kernel", [exp_edits, lambda a, b: len(a & b), lambda a, b: a.count("a") * b.count("a")])
def test_a_kernel_on_strings_or_sets_needs_items(kernel):
    with pytest.raises(InputError, match="items="):
        find_counterexample(kernel, work=0.1)


def test_a_kernel_on_vectors_never_sees_a_string():
    types = set()

    def linear(X, Z):
        types.add(type(X))
        return X @ Z.T

    find_counterexample(linear, 2, work=0.01)
    assert types == {np.ndarray}


def test_a_test_for_equality_is_a_kernel_on_vectors_too():
    assert not find_counterexample(lambda x, z: float(np.array_equal(x, z)), 2, work=0.01).faulty


PROJECT = """
from hypothesis import strategies as st

class Gene:
    def __init__(self, length):
        self.length = length

def near(a, b):
    return int(abs(getattr(a, "length", a) - getattr(b, "length", b)) < 2)

def mended(a, b):
    return int(getattr(a, "length", a) == getattr(b, "length", b))

NUMBERS, GENES, ANY_GENE = [5, 9, 4, 3], [Gene(n) for n in range(9)], st.builds(Gene, st.integers(0, 9))
"""


@pytest.mark.parametrize("items", ["NUMBERS", "GENES", "ANY_GENE"])
def test_the_command_with_its_certificate_plot_and_test(mercer, run_pasted, items):
    Path("genes.py").write_text(PROJECT)
    named, files = ("--items", f"genes.py:{items}"), ("--save", "c.json", "--plot", "p.svg", "--test", "t.py")
    status, output = mercer("find", "genes.py:near", *named, *files, "--json", *AMPLE)
    assert (status, len(json.loads(output)["points"]), "<svg" in Path("p.svg").read_text("utf-8")) == (1, 3, True)
    assert mercer("recheck", "c.json", "genes.py:near")[0] == (1 if items == "NUMBERS" else 2)
    assert [mercer("recheck", "c.json", f"genes.py:{kernel}", *named)[0] for kernel in ("near", "mended")] == [1, 0]
    with pytest.raises(AssertionError):
        run_pasted(Path("t.py").read_text("utf-8"))
    run_pasted(Path("t.py").read_text("utf-8").replace("'near'", "'mended'"))


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.fractions()
KEYS = SCALARS | st.frozensets(SCALARS) | st.tuples(SCALARS)


@given(st.recursive(KEYS | st.sets(KEYS), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=5))
def test_a_literal_reads_back_as_the_same_item(item):
    assert (from_literal(literal_of(item)), type(from_literal(literal_of(item)))) == (item, type(item))


@given(arrays(st.sampled_from([bool, np.int8, int, np.float32, float]), (2, 3)))
def test_an_array_reads_back_with_its_type(array):
    np.testing.assert_array_equal(from_literal(literal_of(array)), array, strict=True)


@pytest.mark.parametrize(
    "source", ["open('x', 'w')", "np.load('x')", "Fraction('1e999999999')", "9**9**9", "[x for x in y]"]
)
def test_reading_a_literal_runs_nothing(source):
    with pytest.raises(InputError, match="not a plain value"):
        from_literal(source)


@pytest.mark.parametrize(
    ("strategy", "belongs"),
    [
        (strategies.integers(3, 9), lambda n: type(n) is int and 3 <= n <= 9),
        (strategies.one_hot(4), lambda x: sorted(x) == [0, 0, 0, 1]),
        (strategies.bit_vectors(6), lambda x: x.shape == (6,) and set(x) <= {0, 1}),
        (strategies.permutations(5), lambda x: sorted(x) == [0, 1, 2, 3, 4]),
        (strategies.spd_matrices(3), lambda A: (A == A.T).all() and np.linalg.eigvalsh(A)[0] > 0.009),
        (strategies.latitude_longitude(), lambda p: (np.abs(p) <= (90, 180)).all()),
        (st.binary(min_size=2, max_size=4), lambda text: 2 <= len(text) <= 4),
        (st.lists(st.floats(1, 2), min_size=1, unique=True), lambda xs: len(set(xs)) == len(xs) and min(xs) >= 1),
        (st.integers().filter(lambda n: n % 3 == 1), lambda n: n % 3 == 1),
    ],
)
def test_mutated_and_simpler_values_stay_within_the_strategy(strategy, belongs):
    rng, seen = random.Random(0), set()
    for parent in filter(None, (drawing.draw(strategy, rng) for _ in range(8))):
        changes = [drawing.mutated(parent, rng) for _ in range(10)] + list(drawing.simpler(parent))[:10]
        for child in filter(None, (drawing.draw(strategy, rng, choices) for choices in changes)):
            assert belongs(child.value)
            seen.add(repr(child.value))
    assert len(seen) > 3


class Day:
    def __init__(self, number):
        self.number = number

    def __repr__(self):
        return f"Day({self.number})"


@pytest.mark.parametrize(
    ("kernel", "items"),
    [
        (lambda a, b: abs(a.number - b.number) <= 1, set(map(Day, [0, 1, 2, *range(10, 300, 5)]))),
        (lambda a, b: abs(a - b) <= 1, dict.fromkeys(range(9)).keys()),
    ],
    ids=["set", "keys"],
)
def test_the_regression_test_finds_its_items_in_any_collection(run_pasted, kernel, items):
    result = find_counterexample(kernel, items=items, work=0.2)
    with pytest.raises(AssertionError, match=r"^$"):
        run_pasted(result.regression_test(), kernel=kernel, items=items)


def test_a_sparse_matrix_of_counts():
    from scipy import sparse

    def counts(words):
        return sparse.csr_matrix([[word.count(letter) for letter in "ab"] for word in words])

    assert not find_counterexample(lambda A, B: counts(A) @ counts(B).T, items=STRINGS, work=0.1).faulty


def test_a_string_kernel_on_lists_is_refused_without_items():
    with pytest.raises(InputError, match="compares strings"):
        find_counterexample(lambda A, B: np.array([[exp_edits(a, b) for b in B] for a in A]), 2, work=0.1)


def test_floats_within_items_are_shortened():
    def kernel(a, b):
        return math.exp(-(abs(a[0] - b[0]) ** 3))

    result = find_counterexample(kernel, items=st.tuples(st.floats(0.01, 0.99)), work=1)
    assert all(len(repr(x)) <= 4 for (x,) in result.points)


def test_the_command_calls_a_composite_strategy(tmp_path):
    from mercer.cli.targets import load_items

    source = (
        "from hypothesis import strategies as st\n@st.composite\ndef pairs(draw):\n    return (draw(st.just(7)),)\n"
    )
    (tmp_path / "made.py").write_text(source)
    loaded, names = load_items(f"{tmp_path / 'made.py'}:pairs"), {}
    exec(loaded.setup, names)
    assert strategies.replay(loaded.kernel, ()) == strategies.replay(names["items"], ()) == (7,)


def test_an_object_on_strings_is_refused_without_items():
    class Edits:
        def __call__(self, a, b):
            return exp_edits(a, b)

    with pytest.raises(InputError, match="compares strings"):
        find_counterexample(Edits(), 2, work=0.1)
