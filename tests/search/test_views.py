import json

import numpy as np
import pytest

from benchmarks.zoo.model import radial
from benchmarks.zoo.tuning import spherical
from mercer import InputError, find_counterexample


@pytest.mark.parametrize("dim", [1, 3])
@pytest.mark.parametrize(
    "formula",
    ["r < 1", "-r**2", "a^3 * max(0, 1 - norm(x - z, 1), 0.1)", "sum(min(x, z))", "arccos(cos(pi * r))", "sin(r) / r"],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_regression_test_of_a_formula_fails_with_numpy_alone(run_pasted, formula, dim):
    result = find_counterexample(formula, dim, parameters={"a": -2}, work=0.2)
    assert "mercer" not in result.regression_test()
    with pytest.raises(AssertionError):
        run_pasted(result.regression_test())


@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        (lambda X, Z: (X @ Z.T - 1) ** 2, lambda X, Z: (X @ Z.T + 1) ** 2),
        (lambda x, z: (x @ z - 1) ** 2, lambda x, z: (x @ z + 1) ** 2),
        (lambda X, Z: X @ (Z + 1).T, lambda X, Z: X @ Z.T),
    ],
)
def test_the_regression_test_passes_once_the_kernel_is_mended(run_pasted, broken, mended):
    result = find_counterexample(broken, 2, work=0.2)
    with pytest.raises(AssertionError):
        run_pasted(result.regression_test(), kernel=broken)
    run_pasted(result.regression_test(), kernel=mended)


@pytest.mark.parametrize(
    ("formula", "words"), [("dot(x, z) - 1", "k(x, x) is negative"), ("r", "Cauchy"), ("r < 1", "no feature map")]
)
def test_terminal_and_notebook_show_the_evidence_and_say_why(formula, words):
    result = find_counterexample(formula, 1, work=1)
    for view in (" ".join(repr(result).split()), result._repr_html_()):
        assert all(part in view for part in ("(0)", "weight v", "Gram matrix K", f"vᵀKv = {result.value:g}", words))


def test_users_text_stays_text():
    def kernel(X, Z):
        raise ValueError("<script>\x1b[2J")

    result = find_counterexample(kernel, 1, work=0.1)
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<script>\\x1b[2J" in repr(result)


@pytest.mark.parametrize("formula", ["r < 1", "exp(-r)", "1 / r"])
def test_json_is_strict_for_every_outcome(formula):
    result = find_counterexample(formula, 1, work=0.1)
    data = json.loads(json.dumps(result.as_dict(), allow_nan=False))
    assert (data["version"], data["found"], data["points"]) == (1, result.found, result.points.tolist())


@pytest.mark.parametrize(("formula", "dim"), [("r < 1", 1), ("dot(x, z) - 1", 2), ("max(0, 1 - r)", 4)])
def test_the_plot_has_points_by_sign_the_matrix_and_the_spectrum(formula, dim):
    result = find_counterexample(formula, dim, work=0.2)
    figure = result.plot()
    points, gram, spectrum = figure.axes[:3]
    counts = [len(marks.get_offsets()) for marks in points.collections[:2]]
    assert counts == [(result.weights > 0).sum(), (result.weights < 0).sum()]
    assert np.array_equal(gram.images[0].get_array(), result.gram)
    assert [bar.get_height() for bar in spectrum.patches] == pytest.approx(np.linalg.eigvalsh(result.gram))
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_nothing_found_gives_nothing_to_keep(tmp_path):
    result = find_counterexample(radial(lambda r: np.exp(-r)), 1, work=0.01)
    for keep in (result.plot, result.regression_test, lambda: result.save(tmp_path / "c.json")):
        with pytest.raises(InputError, match="none found"):
            keep()


def test_saving_and_plotting_keep_the_users_files(tmp_path):
    result = find_counterexample("r < 1", 1, work=0.2)
    for keep, path in ((result.save, tmp_path / "c.json"), (result.plot, tmp_path / "p.png")):
        path.write_text("mine")
        with pytest.raises(InputError, match="did not write"):
            keep(path)
        assert path.read_text() == "mine"


def test_a_large_set_is_not_printed():
    text = repr(find_counterexample(radial(spherical), 8, 0, 1, shrink=False, work=0.6))
    assert "too many to print" in text
    assert len(text.splitlines()) < 10


def test_the_heading_names_every_dimension_that_was_searched():
    heading = repr(find_counterexample(radial(lambda r: np.exp(-r)), work=0.05)).splitlines()[0]
    assert heading.endswith("on [-3, 3]^d in dimensions 1 to 10.")


def test_the_cost_of_a_guard_is_shown():
    def guarded(x, z):
        return x @ z / max(np.linalg.norm(x) * np.linalg.norm(z), 1e-8)

    result = find_counterexample(guarded, 2, work=0.1)
    assert (result.faulty, result.as_dict()["guard"]) == (False, result.guard)
    assert "costs definiteness" in " ".join(repr(result).split())


@pytest.mark.parametrize(("rows", "mentioned"), [(np.linspace(0, 1, 50), True), (np.arange(5.0), False)])
def test_rows_on_which_cholesky_fails_lead_to_diagnose(rows, mentioned):
    result = find_counterexample(radial(lambda r: np.exp(-r * r)), data=rows, work=1)
    assert (result.faulty, "mercer diagnose" in " ".join(repr(result).split())) == (False, mentioned)


def test_the_prover_gives_points_that_floats_cannot_show():
    result = find_counterexample("exp(-r^2.000000000001)", work=0.05)
    assert (result.found, result.proved, result.dim, result.value < 0) == (True, True, 1, True)
    assert repr(result).startswith("INVALID (proved)")
    assert json.loads(json.dumps(result.as_dict()))["derivation"]["verdict"] == "invalid"
