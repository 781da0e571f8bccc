"""The GPy, GPJax, GSTools and PyMC adapters, and one that a user registers, against the real libraries."""

from pathlib import Path

import celerite2.terms
import gpjax
import GPy
import gstools
import jax
import numpy as np
import pymc
import pytest

from mercer import InputError, check_kernel
from mercer.counterexamples.adapters import adapt, fixed_dim, label, least_dim
from mercer.subject.libraries import registry

QUICK = {"budget": 0.05, "examples": 10}
X = np.random.default_rng(0).normal(size=(4, 2))
cov = pymc.gp.cov


def failures(kernel, **options):
    return [failure.check for failure in check_kernel(kernel, **QUICK, **options).failures]


@pytest.mark.parametrize(
    "kernel",
    [
        GPy.kern.Matern32(2, ARD=True) * GPy.kern.Linear(2) + GPy.kern.White(2),
        2.0 * cov.Matern52(2, [1, 2]) + cov.WhiteNoise(0.1),
        cov.Matern12(2, pymc.Gamma.dist(2, 1)),
        cov.Kron([cov.ExpQuad(1, 0.7), cov.Linear(1, 0.3)]),
        gpjax.kernels.Matern52([0, 3]) + gpjax.kernels.Polynomial(),
        gpjax.kernels.ICMKernel(gpjax.kernels.RBF(), gpjax.parameters.CoregionalizationMatrix(2, 1, jax.random.key(0))),
        gstools.Gaussian(dim=2, nugget=0.1, anis=0.5, angles=0.3),
    ],
    ids=label,
)
def test_valid_kernels_pass_and_their_source_gives_their_matrix(kernel):
    report = check_kernel(kernel, **QUICK)
    assert report.passed, report
    extras = ["gram", "diag"] + ["gradient"] * (not isinstance(kernel, gstools.CovModel))
    assert {report[name].status for name in extras} == {"passed"}
    points = np.random.default_rng(0).normal(size=(5, report.box.dim))
    adapted = adapt(kernel, points)
    by_source = eval(adapted.source, {**globals(), "kernel": kernel, "X": points, "Z": points[:3]})
    assert np.allclose(by_source, adapted.matrix(points, points[:3]), atol=1e-4)  # JAX is left in float32


@pytest.mark.parametrize(
    "kernel",
    [
        GPy.kern.Cosine(2),
        cov.Cosine(2, 1.0),
        gpjax.kernels.PoweredExponential(power=3.0),
        gstools.Stable(dim=2, alpha=2) + type("Box", (gstools.CovModel,), {"cor": lambda _, h: 1.0 * (h < 1)})(dim=2),
    ],
    ids=label,
)
def test_an_invalid_kernel_fails_on_points_that_its_script_shows(kernel):
    (failure,), printed = check_kernel(kernel, checks=["semidefinite"]).failures, []
    exec(failure.script, {"kernel": kernel, "print": printed.append})
    assert printed[-1] < 0


def test_gstools_is_not_finite_near_zero_at_a_large_order():
    assert "finite" in failures(gstools.JBessel(dim=2, nu=45), checks=["finite"])


def test_wrong_gradients_and_diagonals_fail():
    class Doubled(GPy.kern.RBF):
        def dK_dr(self, r):
            return 2 * super().dK_dr(r)

    class Unguarded(cov.Matern12):
        def _sqrt(self, r2):
            return pymc.math.sqrt(r2)

    class Halved(cov.ExpQuad):
        def diag(self, X):
            return super().diag(X) / 2

    kernels = (Doubled(2), Unguarded(1, 1.0), Halved(2, 1.0))
    assert [failures(kernel) for kernel in kernels] == [["gradient"], ["gradient"], ["diag"]]


def test_a_class_with_a_librarys_metaclass_is_built():
    assert fixed_dim(GPy.kern.RBF, {"input_dim": 3}) == 3


def test_gpys_cache_is_no_fault_of_a_function_that_wraps_it():
    kernel = GPy.kern.RBF(2)
    assert failures(lambda X, Z: 2 * kernel.K(X, Z)) == failures(kernel.K) == []


@pytest.mark.parametrize(
    ("kernel", "parameters"),
    [
        (GPy.kern.Exponential(2), {"lengthscale": 2.0}),
        (gpjax.kernels.Matern12(), {"lengthscale": 2.0}),
        (gstools.Exponential(dim=2), {"len_scale": 2.0}),
        (cov.Matern12(2, 1.0), {"ls": 2.0}),
    ],
)
def test_parameters_go_to_a_copy(kernel, parameters):
    distances = np.linalg.norm(X[:2, None] - X[2:], axis=-1)
    assert np.allclose(adapt(kernel, X, parameters=parameters).matrix(X[:2], X[2:]), np.exp(-distances / 2))
    assert np.allclose(adapt(kernel, X).matrix(X[:2], X[2:]), np.exp(-distances))
    with pytest.raises(InputError, match="could not set lenght"):
        adapt(kernel, X, parameters={"lenght": 2.0})


@pytest.mark.parametrize(
    ("kernel", "fixed"),
    [
        (GPy.kern.RBF(1) + GPy.kern.RBF(1, active_dims=[3]), 4),
        (cov.ExpQuad(4, 1.0, active_dims=[0, 1]), 4),
        (gpjax.kernels.RBF() * gpjax.kernels.RBF([3]), None),
        (gpjax.kernels.RBF(slice(2, 4)), None),
    ],
)
def test_picked_columns_set_the_least_dimension(kernel, fixed):
    assert (fixed_dim(kernel), least_dim(kernel)) == (fixed, 4)
    assert adapt(kernel, np.ones((2, 5))).matrix(np.ones((2, 5)), np.ones((3, 5))).shape == (2, 3)
    with pytest.raises(InputError, match="dimension 4"):
        adapt(kernel, X)


def test_the_manuals_example_of_registering_a_library(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    terms = celerite2.terms
    with pytest.raises(InputError, match="register_adapter"):
        check_kernel(terms.SHOTerm(S0=1, w0=2, Q=3))
    page = (Path(__file__).parents[2] / "docs" / "libraries.md").read_text(encoding="utf-8")
    exec(page.split("```py\n")[2].split("```")[0], {})
    kernel, printed = terms.ComplexTerm(a=1, b=2, c=1, d=1), []  # valid only if |bd| ≤ ac
    (failure,) = check_kernel(kernel, **QUICK).failures
    exec(failure.script, {"kernel": kernel, "print": printed.append})
    assert (failure.check, printed[-1] < 0) == ("semidefinite", True)
