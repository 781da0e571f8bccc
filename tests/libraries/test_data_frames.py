"""A pandas data frame as the items, and as the data."""

import itertools

import numpy as np
import pytest

from mercer import find_counterexample

pd = pytest.importorskip("pandas")

PEOPLE = pd.DataFrame(itertools.product(range(4), "abc"), columns=["age", "job"])


def test_its_rows_are_the_items():
    def kernel(a, b):
        return a["age"] == b["age"] or a.job == b.job

    names = {"kernel": kernel, "items": PEOPLE}
    exec(find_counterexample(kernel, items=PEOPLE, work=0.2).regression_test(), names)
    with pytest.raises(AssertionError, match=r"^$"):
        names["test_kernel_is_positive_semidefinite"]()


def test_columns_of_data_are_chosen_by_name():
    result = find_counterexample("r < 1.5", data=PEOPLE, columns=["age"], work=0.2)
    assert result.found
    assert np.isin(result.points, PEOPLE.age).all()
