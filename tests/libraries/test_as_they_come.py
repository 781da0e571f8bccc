"""Kernels that number tasks in a column, GSTools' variograms, and functions of tensors."""

import GPy
import gstools
import numpy as np
import pymc
import pytest
import torch
from gpytorch import kernels

from mercer import check_kernel, find_counterexample

INDEFINITE = np.array([[1, 0.9, 0.1], [0.9, 1, 0.9], [0.1, 0.9, 1]])


def coregion(B):
    return pymc.gp.cov.Coregion(2, B=B, active_dims=[1]) * pymc.gp.cov.ExpQuad(2, ls=1.0, active_dims=[0])


def deep_kernel(power):
    layer = torch.nn.Linear(2, 2)
    torch.nn.init.eye_(layer.weight)
    return lambda X, Z: torch.exp(-((layer(X)[:, None] - layer(Z)).norm(dim=-1) ** power))


@pytest.mark.parametrize(
    ("kernel", "where"),
    [
        (GPy.util.multioutput.ICM(1, 2, GPy.kern.Matern32(1)), {}),
        (coregion(np.eye(2) + 1), {}),
        (coregion(np.eye(2) + 1), {"data": [[x, task] for x in range(9) for task in range(2)]}),
        (kernels.RBFKernel(active_dims=[0]) * kernels.IndexKernel(2, active_dims=[1]), {}),
        (gstools.Exponential(dim=2, nugget=0.1), {"kind": "variogram"}),
        (deep_kernel(2), {"dim": 2}),
    ],
)
def test_not_accused(kernel, where):
    assert not find_counterexample(kernel, work=0.05, **where).faulty


@pytest.mark.parametrize(
    ("kernel", "where"),
    [
        (coregion(INDEFINITE), {}),
        (coregion(INDEFINITE), {"data": [[x, task] for x in range(9) for task in range(3)]}),
        (gstools.Linear(dim=1), {"kind": "variogram", "parameters": {"dim": 2}}),
        (lambda x, z: torch.tanh(torch.dot(x, z)), {"dim": 2}),
        (deep_kernel(3), {"dim": 2}),
    ],
)
@pytest.mark.filterwarnings("ignore:Dimension 2 is not appropriate")
def test_refuted_with_a_regression_test(kernel, where):
    result, names = find_counterexample(kernel, work=0.3, **where), {"kernel": kernel}
    assert result.found
    exec(result.regression_test(), names)
    with pytest.raises(AssertionError, match=r"^$"):
        next(test for name, test in names.items() if name.startswith("test_"))()


@pytest.mark.parametrize(
    ("kernel", "dim"),
    [
        (GPy.kern.IndependentOutputs(GPy.kern.RBF(1)), 2),
        (GPy.kern.IndependentOutputs([GPy.kern.RBF(2), GPy.kern.Matern32(2)]), 3),
        (GPy.kern.IndependentOutputs(GPy.kern.RBF(1), index_dim=1) + GPy.kern.RBF(1), 2),
        (GPy.kern.MultioutputKern([GPy.kern.RBF(1), GPy.kern.RBF(1)]), 2),
        (GPy.kern.Coregionalize(1, 3), 1),
        (GPy.kern.ODE_UY(2), 2),
        (kernels.IndexKernel(3), 1),
    ],
)
def test_a_column_of_tasks_holds_only_tasks(kernel, dim):
    report = check_kernel(kernel, budget=0.02, examples=3)
    assert (report.passed, report.domain.dim) == (True, dim)


def test_a_hierarchy_has_a_column_of_tasks_for_each_level():
    result = find_counterexample(GPy.kern.Hierarchical([GPy.kern.RBF(1) for _ in range(3)]), work=0.02)
    assert (result.faulty, result.dim) == (False, 3)
