"""The smallest failing subset of a list."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mercer import find_counterexample
from mercer.counterexamples.item_shrinking import smallest_failing
from mercer.runtime.limits import Budget


@given(st.integers(0, 2**32), st.integers(2, 8), st.sampled_from(["kernel", "variogram"]))
def test_it_agrees_with_the_eigenvalues_of_every_subset(seed, count, kind):
    rng = np.random.default_rng(seed)
    A, u = rng.normal(size=(count, count + 2)), rng.normal(size=count)
    K = A @ A.T - 3 * rng.random() * np.outer(u, u)

    def fails(subset):
        basis = np.eye(count)[list(subset)]
        basis = basis if kind == "kernel" else basis[1:] - basis[0]
        return (np.linalg.eigvalsh(basis @ K @ basis.T) < 0).any()

    subsets = (each for size in range(1, count + 1) for each in itertools.combinations(range(count), size))
    expected, found = next(filter(fails, subsets), None), smallest_failing(K, kind, count + 1, Budget())
    assert found is None if expected is None else len(found) == len(expected) and fails(found)


@pytest.mark.parametrize(("count", "size", "is_known"), [(22, 12, True), (120, 4, True), (60, 30, False)])
def test_the_result_says_whether_it_is_known_to_be_smallest(count, size, is_known):
    def kernel(a, b):
        """The last `size` items repel each other just enough to fail together."""
        return 2 * size - 3 if a == b else -2 * (min(a, b) >= count - size)

    result = find_counterexample(kernel, items=range(count), work=4)
    assert sorted(result.points) == list(range(count - size, count))
    assert result.smallest == ("No smaller subset" in repr(result)) == is_known
