"""A default run on scikit-learn's estimators, beside that library's checks of their interface. The target is 1 s."""

from collections.abc import Callable
from typing import Any

import pytest
from sklearn.decomposition import PCA, KernelPCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC
from sklearn.utils import estimator_checks

from mercer.api.checking import check_estimator

Measure = Callable[..., Any]
ESTIMATORS = [
    KernelRidge(kernel="rbf"),
    GaussianProcessRegressor(),
    SVC(),
    PCA(2),
    KernelPCA(2, kernel="rbf"),
    Nystroem(),
    RBFSampler(),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(measure: Measure, estimator: Any) -> None:
    assert measure(lambda: check_estimator(estimator), group=repr(estimator), rounds=2).passed


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_baseline_interface_checks(measure: Measure, estimator: Any) -> None:
    measure(lambda: estimator_checks.check_estimator(estimator, on_fail=None), group=repr(estimator), rounds=2)
