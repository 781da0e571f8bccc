import json
import runpy

import numpy as np
import pytest

from mercer import InputError, find_counterexample


def regression_test(tmp_path, result, kernel=None):
    (path := tmp_path / "pasted.py").write_text(result.regression_test(), encoding="utf-8")
    [test] = (
        value for name, value in runpy.run_path(str(path), {"kernel": kernel}).items() if name.startswith("test_")
    )
    return test


@pytest.mark.parametrize("dim", [1, 3])
@pytest.mark.parametrize(
    "formula",
    ["r < 1", "-r**2", "a^3 * max(0, 1 - norm(x - z, 1), 0.1)", "sum(min(x, z))", "arccos(cos(pi * r))", "sin(r) / r"],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_regression_test_of_a_formula_fails_with_numpy_alone(tmp_path, formula, dim):
    result = find_counterexample(formula, dim, parameters={"a": -2}, work=0.2)
    assert "mercer" not in result.regression_test()
    with pytest.raises(AssertionError):
        regression_test(tmp_path, result)()


@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        (lambda X, Z: (X @ Z.T - 1) ** 2, lambda X, Z: (X @ Z.T + 1) ** 2),
        (lambda x, z: (x @ z - 1) ** 2, lambda x, z: (x @ z + 1) ** 2),
        (lambda X, Z: X @ (Z + 1).T, lambda X, Z: X @ Z.T),
    ],
)
def test_the_regression_test_passes_once_the_kernel_is_mended(tmp_path, broken, mended):
    result = find_counterexample(broken, 2, work=0.2)
    with pytest.raises(AssertionError):
        regression_test(tmp_path, result, broken)()
    regression_test(tmp_path, result, mended)()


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
    result = find_counterexample("exp(-r)", 1, work=0.01)
    for keep in (result.plot, result.regression_test, lambda: result.save(tmp_path / "c.json")):
        with pytest.raises(InputError, match="none found"):
            keep()
