"""The figures of the lecture."""

import pytest
from click.testing import CliRunner

from mercer import demonstrations
from mercer.cli.main import app


def test_feature_maps():
    result = demonstrations.feature_maps()
    assert result.dimensions[100, 5] == 96_560_646
    assert result.dimensions[784, 4] == pytest.approx(1.6e10, abs=0.05e10)
    assert result.truncation[1][16] == pytest.approx(2e-14, abs=0.5e-14)
    assert result.truncation[5][32] > 0.05


def test_validity():
    spectra = demonstrations.validity()
    assert (spectra["linear"].rank, spectra["(xᵀz + 1)³"].rank) == (2, 10)
    assert {name for name, it in spectra.items() if it.refuted} == {"tanh(xᵀz − 1)", "box, r = 1", "−‖x − z‖²"}
    assert len(spectra) == 9


def test_regression():
    result = demonstrations.regression()
    assert (demonstrations.best(result.by_degree), demonstrations.best(result.by_sigma)) == (3, 0.2)
    assert round(result.by_degree[3].test_error, 3) == 0.159
    assert [round(result.by_sigma[sigma].test_error, 4) for sigma in (0.01, 0.2, 3)] == [0.4437, 0.1326, 0.4111]
    assert list(result.by_penalty) == [1e-6, 1e-3, 0.01, 0.1, 1, 10]


def test_pca_leaves_the_remaining_eigenvalues():
    result = demonstrations.components()
    assert result.errors == pytest.approx({count: result.eigenvalues[count:].sum() for count in range(1, 5)})


def test_command_prints_tables_and_saves_plots(tmp_path):
    result = CliRunner().invoke(app, ["demo", "--plot", str(tmp_path / "plots")])
    assert result.exit_code == 0
    assert all(figure in result.output for figure in ("96,560,646", "0.1326", "none found"))
    assert [path.read_bytes()[:4] for path in (tmp_path / "plots").iterdir()] == [b"\x89PNG"] * 4
