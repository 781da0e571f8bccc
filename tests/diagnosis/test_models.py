"""`diagnose` on scikit-learn's models and SciPy's normals. The oracle is the library's own fit."""

import json
import pickle

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, ExpSineSquared, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mercer import InputError, diagnose
from mercer.cli.main import app

X = np.linspace(0, 5, 60)[:, None]
Y = np.sin(X[:, 0])
PLANE = np.random.default_rng(0).uniform(0, 3, (60, 2))


def process(kernel=None, **settings):
    return GaussianProcessRegressor(kernel, optimizer=None, **settings)


@pytest.mark.parametrize(
    "model",
    [process(), process(RBF() + WhiteKernel(0.1), alpha=0), process(alpha=np.linspace(0.1, 1, 60)), process(RBF(2))],
)
def test_a_healthy_model_needs_no_cure(model):
    fitted = clone(model).fit(X, Y)
    before = pickle.dumps(fitted)
    for found in diagnose(fitted), diagnose(model, X):
        assert (found.cause, "Cure" in repr(found)) == ("none", False)
        np.testing.assert_allclose(found.matrix, fitted.L_ @ fitted.L_.T, rtol=0, atol=1e-13)  # n·eps
    assert pickle.dumps(fitted) == before
    assert not hasattr(model, "kernel_")


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (process(alpha=0), X),
        (process(1e8 * RBF()), X),
        (process(DotProduct() ** 2), 1000 + X),
        (process(DotProduct()), (100 + X).astype(np.float32)),
        (process(alpha=np.r_[np.zeros(50), np.ones(10)]), X),
    ],
)
def test_the_noise_that_is_named_cures_a_failed_fit(model, rows):
    with pytest.raises(np.linalg.LinAlgError):
        model.fit(rows, Y)
    found = diagnose(model)
    # NumPy 2 gives a float64 matrix with float32 errors. In NumPy 1 it stays float32, and is valid within its rounding.
    is_widened = model.kernel_(rows).dtype != rows.dtype
    assert found.cause == ("precision" if is_widened else "singular")
    assert f"raise alpha to at least {found.noise.enough:g}" in " ".join(repr(found).split())
    clone(model).set_params(alpha=np.maximum(model.alpha, found.noise.enough)).fit(rows, Y)
    with pytest.raises(np.linalg.LinAlgError):
        clone(model).set_params(alpha=found.noise.enough / 100).fit(rows, Y)


def test_more_noise_is_no_cure_for_a_wrong_kernel():
    found = diagnose(process(ExpSineSquared(), alpha=0.01), PLANE)
    assert (found.cause, found.ambiguous, found.noise.enough) == ("indefinite", False, None)
    assert "Cure" not in repr(found)


def test_kernel_ridge():
    model = KernelRidge(kernel="rbf", gamma=0.3, alpha=0.1).fit(X, Y)
    np.testing.assert_allclose(diagnose(model).matrix @ model.dual_coef_, Y, atol=1e-12)  # n·eps times the condition
    assert diagnose(KernelRidge(kernel="rbf", alpha=0), X).cause == "singular"
    assert diagnose(KernelRidge(kernel="sigmoid", alpha=1e-3), PLANE).cause == "indefinite"
    assert diagnose(KernelRidge(kernel="precomputed", alpha=0.5), np.ones((4, 4))).lowest == pytest.approx(0.5)


def test_a_pipeline_is_judged_on_the_transformed_data():
    model = make_pipeline(StandardScaler(), process(alpha=0.1))
    found = diagnose(model, 1000 * X)
    assert not hasattr(model[0], "mean_")
    np.testing.assert_array_equal(found.matrix, diagnose(model.fit(1000 * X, Y)).matrix)


def test_a_normal_of_scipy():
    assert diagnose(stats.multivariate_normal(cov=[[2, 1], [1, 2]])).condition == pytest.approx(3)
    assert diagnose(stats.multivariate_normal(cov=np.ones((3, 3)), allow_singular=True)).cause == "singular"


@pytest.mark.parametrize(
    ("target", "data", "words"),
    [
        (process(), None, "holds no data"),
        (process(alpha=np.ones(7)), X, "7 noise variances"),
        (process(alpha=-1), X, "cannot be negative"),
        (object(), None, "no matrix, and no model"),
        (SVC(), X, "only GaussianProcessRegressor and KernelRidge"),
        (stats.multivariate_normal(cov=np.eye(2)), X, "takes no data"),
    ],
)
def test_bad_input(target, data, words):
    with pytest.raises(InputError, match=words):
        diagnose(target, data)


def test_the_command(tmp_path):
    (code := tmp_path / "model.py").write_text(
        "import numpy as np\nfrom sklearn.gaussian_process import GaussianProcessRegressor as GP\n"
        "fitted = GP(alpha=0.1).fit(np.eye(3), np.ones(3))\nbare = GP(alpha=0)\n"
    )
    np.save(data := tmp_path / "x.npy", X)
    for words, status, noise in ([f"{code}:fitted"], 0, 0.1), ([f"{code}:bare", "--data", str(data)], 1, 0):
        result = CliRunner().invoke(app, ["diagnose", *words, "--json"], catch_exceptions=False)
        assert (result.exit_code, json.loads(result.stdout)["noise"]["least"]) == (status, noise)
