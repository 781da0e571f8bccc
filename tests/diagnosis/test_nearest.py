"""The nearest semidefinite matrix. The oracles are the conditions for optimality, and alternating projections."""

import numpy as np
import pytest
from click.testing import CliRunner

from mercer import InputError, diagnose
from mercer.cli.main import app

THREE = np.array([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]])


def correlations(size, seed=0):
    upper = np.triu(np.random.default_rng(seed).uniform(-1, 1, (size, size)), 1)
    return upper + upper.T + np.eye(size)


def by_dykstra(K):
    near, correction = K.copy(), 0
    for _ in range(3000):
        values, vectors = np.linalg.eigh(start := near - correction)
        near = (vectors * values.clip(min=0)) @ vectors.T
        correction = near - start
        np.fill_diagonal(near, K.diagonal())
    return near


def test_it_is_the_projection():
    """Moreau: K = A − B with both semidefinite and AB = 0 only if A is the nearest."""
    found = diagnose(K := correlations(40))
    near = found.nearest()
    rounding = 1e-12  # n·eps·‖K‖²
    assert min(np.linalg.eigvalsh(near)[0], np.linalg.eigvalsh(near - K)[0]) > -rounding
    assert np.abs(near @ (near - K)).max() < rounding
    assert np.linalg.norm(near - K) == pytest.approx(found.distance)


@pytest.mark.parametrize("K", [THREE, correlations(8), correlations(8, 1) * np.outer(*[np.arange(1, 3, 0.25)] * 2)])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_with_the_diagonal_kept_it_agrees_with_alternating_projections(K, unit):
    near = diagnose(K * unit).nearest(keep_diagonal=True)
    np.testing.assert_allclose(near / unit, by_dykstra(K), atol=1e-7)  # ten times the solver's 1e-9 of the diagonal


@pytest.mark.parametrize("spread", [1, 10, 1000])
def test_the_result_is_valid_with_the_very_same_diagonal(spread):
    sizes = np.r_[0, np.geomspace(1, spread, 59)]
    K = correlations(60) * np.outer(sizes, sizes)
    near = diagnose(K).nearest(keep_diagonal=True)
    assert (near == near.T).all()
    assert (near.diagonal() == K.diagonal()).all()
    assert diagnose(near).cause == "singular"


@pytest.mark.parametrize("keep_diagonal", [False, True])
def test_a_valid_matrix_stays_as_it_is(keep_diagonal):
    K = np.array([[2.0, 1], [1, 3]])
    near = diagnose(K).nearest(keep_diagonal)
    assert (near == K).all()
    assert not np.shares_memory(near, K)


@pytest.mark.parametrize(
    ("K", "kind", "words"),
    [(np.diag([1, np.nan]), "kernel", "NaN"), (np.diag([1, -1]), "kernel", "row 1"), (1 - THREE, "variogram", "dist")],
)
def test_where_there_is_none(K, kind, words):
    with pytest.raises(InputError, match=words):
        diagnose(K, kind=kind).nearest(keep_diagonal=True)


@pytest.mark.parametrize(
    ("name", "load"), [("near.npy", np.load), ("near.csv", lambda p: np.loadtxt(p, delimiter=","))]
)
def test_the_command_saves_it_and_spares_the_users_file(tmp_path, name, load):
    np.save(given := tmp_path / "given.npy", THREE)
    words = ["diagnose", str(given), "--keep-diagonal", "--save"]
    assert CliRunner().invoke(app, [*words, str(tmp_path / name)], catch_exceptions=False).exit_code == 1
    assert (load(tmp_path / name) == diagnose(THREE).nearest(keep_diagonal=True)).all()
    with pytest.raises(InputError, match="already exists"):
        CliRunner().invoke(app, [*words, str(given)], catch_exceptions=False)


def test_its_own_npy_file_may_be_replaced(tmp_path):
    diagnose(THREE).save(path := tmp_path / "near.npy")
    diagnose(path).save(path, keep_diagonal=True)
    assert diagnose(path).cause in ("none", "singular")
