"""`diagnose` on a kernel with data, and the command."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import RBF, ExpSineSquared, WhiteKernel

from benchmarks.practice.guarded import cosine_plus, opaque, relu_layer
from benchmarks.zoo.model import dist, expanded_sq, in_type, sq
from mercer import InputError, diagnose
from mercer.cli.main import app

LINE = np.linspace(0, 5, 50)
FAR_APART = np.r_[LINE, 995 + LINE]
PLANE = np.random.default_rng(0).uniform(0, 3, (120, 2))


def expanded(X, Z):
    return np.exp(-expanded_sq(X, Z) / 2)


def mended_by(found):
    return {remedy.name: remedy.mends for remedy in found.remedies}


@pytest.mark.parametrize(
    ("kernel", "data", "remedies"),
    [
        (expanded, FAR_APART.astype(np.float32), {"float64": True, "centring": False}),
        (expanded, (2000 + LINE).astype(np.float32), {"float64": True, "centring": True}),
        (expanded, 1e7 + PLANE, {"centring": True}),
        (expanded, (4e6 + 0.25 * np.arange(20)).astype(np.float32), {"float64": True, "centring": True}),
        (expanded, np.r_[LINE, 1e7 + LINE], {"centring": False}),
        (in_type(expanded), 300 + PLANE, {"float64": False, "centring": True}),
        (lambda X, Z: np.exp(-sq(X, Z)).round(2), PLANE, {"centring": False}),
        (lambda X, Z: expanded(X, Z) * (1 + X @ Z.T / 1e6), (1000 + LINE).astype(np.float32), {"float64": True}),
    ],
)
def test_arithmetic_is_blamed_with_what_mends_it(kernel, data, remedies):
    found = diagnose(kernel, data)
    assert (found.cause, mended_by(found)) == ("precision", remedies)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "kernel",
    [
        "max(0, 1 - r)",
        ExpSineSquared(),
        lambda X, Z: np.tanh(X @ Z.T - 1),
        lambda X, Z: np.exp(-(cdist(X, Z) ** 2.01)),
        lambda x, z: np.exp(-(np.abs(x - z).sum() ** 2)),
    ],
)
def test_mathematics_is_blamed_in_any_dtype(kernel, dtype):
    data = (
        np.stack(np.meshgrid(*[0.7 * np.arange(9)] * 2), axis=-1).reshape(-1, 2) if isinstance(kernel, str) else PLANE
    )
    found = diagnose(kernel, data.astype(dtype))
    assert (found.cause, found.ambiguous) == ("indefinite", False)


def test_a_table_looked_up_by_whole_numbers():
    table = np.exp(-(cdist(PLANE, PLANE, "chebyshev") ** 2))
    assert (
        diagnose(lambda X, Z: table[np.ix_(X[:, 0].astype(int), Z[:, 0].astype(int))], np.arange(120)).cause
        == "indefinite"
    )


@pytest.mark.parametrize(
    ("kernel", "data"),
    [
        (cosine_plus(1e-6), PLANE),
        (opaque(relu_layer(lambda dot, norms: dot / (norms + 1e-6))), 0.5 + PLANE / 6),
        (opaque(lambda X, Z: np.exp(-np.minimum(sq(X, Z), 12))), 2 * LINE[:, None]),
    ],
    ids=["cosine", "far from the origin", "clipped exponent"],
)
def test_a_guard_is_named(kernel, data):
    found = diagnose(kernel, data)
    assert found.cause == "precision"
    assert "guard" in repr(found)
    assert np.linalg.cholesky(kernel(data, data) + found.jitter * np.eye(len(data))).any()


def test_a_narrow_fault_is_no_guard():
    found = diagnose(opaque(lambda X, Z: expanded(X, Z) + 0.003 * np.exp(-((dist(X, Z) / 0.01) ** 3))), LINE / 50)
    assert (found.cause, found.guard) == ("indefinite", "")


def test_a_missing_value_is_named_even_if_it_spoils_every_entry():
    found = diagnose(lambda X, Z: expanded(X - X.mean(), Z - X.mean()), np.where(np.arange(50) == 31, np.nan, LINE))
    assert (found.cause, found.rows, found.missing) == ("not finite", [31], True)


def test_white_noise_counts_as_in_the_users_own_call():
    assert diagnose(RBF(), LINE).cause == "singular"
    assert diagnose(RBF() + WhiteKernel(1e-3), LINE).cause == "none"


def test_float32_alone_may_make_it_singular():
    found = diagnose(lambda X, Z: np.exp(-sq(X, Z)), np.linspace(0, 5, 20, dtype=np.float32))
    assert (found.cause, found.dtype) == ("singular", "float32")
    assert "in float64, it needs no jitter" in repr(found)


def test_a_missing_value_in_the_data():
    found = diagnose(expanded, np.where(np.arange(50) == 31, np.nan, LINE))
    assert (found.cause, found.rows) == ("not finite", [31])


def test_a_variogram_on_data():
    assert diagnose("r^1.5", PLANE, kind="variogram").cause == "none"
    assert diagnose("r^2.5", PLANE, kind="variogram").cause == "indefinite"


@pytest.mark.parametrize(
    ("kernel", "words"), [(lambda X, Z: 1 / 0, "ZeroDivisionError"), (lambda X, Z: np.eye(2), "for 50 points")]
)
def test_a_kernel_that_gives_no_matrix(kernel, words):
    with pytest.raises(InputError, match=words):
        diagnose(kernel, LINE)


def run(*words):
    return CliRunner().invoke(app, ["diagnose", *map(str, words)], catch_exceptions=False)


def test_the_command_on_a_matrix(tmp_path):
    (table := tmp_path / "correlations.csv").write_text(",a,b,c\na,1,0.9,-0.9\nb,0.9,1,0.9\nc,-0.9,0.9,1\n")
    result = run(table, "--json")
    assert result.exit_code == 1
    assert {"cause": "indefinite", "rows": [0, 1, 2], "jitter": None}.items() <= json.loads(result.stdout).items()
    np.save(saved := tmp_path / "distances.npy", sq(PLANE, PLANE).astype(np.float32))
    result = run(saved, "--variogram")
    assert (result.exit_code, "2 dimensions" in result.stdout) == (0, True)


def test_the_command_on_a_kernel(tmp_path):
    (code := tmp_path / "model.py").write_text(
        "import numpy as np\ndef k(X, Z):\n    print('hello')\n    return np.exp(X @ Z.T - X * X / 2 - Z.T**2 / 2)\n"
    )
    np.savetxt(data := tmp_path / "x.csv", np.c_[LINE, 300 + LINE], delimiter=",", header="t,x", comments="")
    result = run(f"{code}:k", "--data", data, "--columns", "x", "--dtype", "float32", "--json")
    assert json.loads(result.stdout)["cause"] == "precision"
    with pytest.raises(InputError, match="add --data"):
        run(f"{code}:k")
