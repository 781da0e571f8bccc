"""A pandas data frame as the items, and as the data."""

import itertools

import numpy as np
import pytest

from mercer import InputError, diagnose, find_counterexample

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


def test_a_column_of_identifiers_is_no_coordinate_unless_it_is_chosen():
    frame = pd.DataFrame({"id": [7, 8, 9], "x": np.float32([0.5, 1.5, 0.5])})
    with pytest.raises(InputError, match="column 'id' may label the rows"):
        diagnose("exp(-r)", frame)
    found = diagnose("exp(-r)", frame, columns=["x"])
    assert (found.repeats, found.columns) == ([[0, 2]], ["x"])
