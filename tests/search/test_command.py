"""`mercer find` and `mercer recheck`."""

import json
from pathlib import Path

import pytest
from rich.console import Console

from mercer.views import progress as progress_view

EXAMPLES = Path(__file__).parents[2] / "examples"
AMPLE = ("--budget", "600")  # for searches that end by themselves, so that no clock cuts them short
KERNELS = """
import numpy as np

def shifted(X, Z, c=0):
    print("chatter")
    return X @ Z.T + c

def mended(X, Z):
    return X @ Z.T
"""


@pytest.fixture(autouse=True)
def kernels_file(tmp_path):
    (tmp_path / "mine.py").write_text(KERNELS)


@pytest.mark.parametrize("formula", ["tanh(dot(x, z) - 1)", "-r**2", "-exp(-r)"])
def test_a_formula_needs_no_file(mercer, formula):
    status, output = mercer("find", formula, *AMPLE)
    assert (status, output.splitlines()[0]) == (1, f"INVALID (proved): {formula} is not a kernel on [-3, 3].")
    assert "def test_kernel_is_positive_semidefinite" in output


def test_json_is_not_spoilt_by_what_the_kernel_prints(mercer):
    status, output = mercer("find", "mine.py:shifted", "-p", "c=-1", "--low", "0,-5", "--high", "1", "--json", *AMPLE)
    data = json.loads(output)
    assert (status, data["points"], data["domain"]["low"]) == (1, [[0, 0]], [0, -5])


def test_data_with_and_without_a_counterexample(mercer):
    Path("rows.csv").write_text("near;far\n0;0\n0,6;6\n1,2;12\n")
    assert mercer("find", "r < 1", "--data", "rows.csv", "--columns", "near", *AMPLE)[0] == 1
    status, output = mercer("find", "r < 1", "--data", "rows.csv", "--save", "c.json", *AMPLE)
    assert (status, Path("c.json").exists()) == (0, False)
    assert "no certificate" in output


def test_files_are_written(mercer):
    assert mercer("find", "r < a", "-p", "a=2", "--save", "c.json", "--plot", "p.svg", "--test", "t.py", *AMPLE)[0] == 1
    assert "<svg" in Path("p.svg").read_text(encoding="utf-8")
    assert "v @ K @ v" in Path("t.py").read_text(encoding="utf-8")
    status, output = mercer("recheck", "c.json")
    assert (status, output.startswith("INVALID (proved)")) == (1, True)
    assert mercer("recheck", "c.json", "-p", "a=100")[0] == 0


def test_recheck_runs_only_code_that_the_user_names(mercer):
    mercer("find", "mine.py:shifted", "-p", "c=-1", "--save", "c.json", *AMPLE)
    status, output = mercer("recheck", "c.json")
    assert (status, "mercer recheck CERTIFICATE TARGET" in output) == (2, True)
    assert mercer("recheck", "c.json", "mine.py:shifted")[0] == 1
    assert mercer("recheck", "c.json", "mine.py:mended")[0] == 0


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"kernel": "exp(-r)"}, 0, "not negative"),
        ({"weights": [1, 1, 1]}, 0, "not negative"),
        ({"kernel": "__import__('os')"}, 2, "unknown function"),
        ({"version": 2}, 2, "not a version 1"),
        ({"weights": [1]}, 2, "a weight for each"),
        ({"weights": [0, 0, 0]}, 2, "not all zero"),
        ({"points": [[0], [1], [99]]}, 2, "do not lie in"),
        ({"points": "none"}, 2, "points"),
    ],
)
def test_recheck_trusts_nothing_in_a_certificate(mercer, change, status, words):
    mercer("find", "r < 1", "--dim", "1", "--save", "c.json", *AMPLE)
    Path("c.json").write_text(json.dumps(json.loads(Path("c.json").read_text()) | change))
    actual, output = mercer("recheck", "c.json")
    assert (actual, words in output) == (status, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["r", "--test", "mine.py"], "Mercer did not write it"),
        (["r", "--save", "mine.py"], "ending in .json"),
        (["r", "--plot", "p.gif"], ".png or .svg or .pdf"),
        (["r", "--save", "absent/c.json"], "does not exist"),
        (["r", "--data", "absent.csv"], "does not exist"),
        (["exp(-r / ell)"], "unknown name 'ell'"),
        (["mine.py"], "shifted, mended"),
    ],
)
def test_bad_input_exits_2_and_loses_nothing(mercer, words, message):
    status, output = mercer("find", *words)
    assert (status, message in output) == (2, True)
    assert Path("mine.py").read_text() == KERNELS


def test_a_search_that_tried_nothing_is_no_pass(mercer):
    assert mercer("find", "r < 1", "--budget", "1e-9")[0] == 3


def test_a_long_search_shows_progress_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress_view, "_PATIENCE", 0)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress_view, "console", lambda stderr: Console(stderr=stderr, force_terminal=True))
    with progress_view.progress_line() as progress:
        progress("searching: 12 point sets")
    assert "searching: 12 point sets (Ctrl-C to stop)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "target"),
    [("formula", ()), ("sphere", ()), ("data", ()), ("code", (f"{EXAMPLES}/search/candidates.py:periodic",))],
)
def test_certificates_of_the_first_release_still_hold(mercer, name, target):
    path = Path(__file__).parent / "released" / f"{name}.json"
    status, output = mercer("recheck", str(path), *target, "--json")
    assert (status, json.loads(output)["proved"]) == (1, True)
    assert json.loads(output)["value"] == pytest.approx(json.loads(path.read_text())["value"])


@pytest.mark.parametrize(
    ("name", "target"), [("variogram", ()), ("data", ()), ("items", (f"{EXAMPLES}/search/strings.py:longest_shared",))]
)
def test_certificates_of_the_second_release_still_hold(mercer, name, target):
    path = Path(__file__).parent / "second_release" / f"{name}.json"
    status, output = mercer("recheck", str(path), *target, "--json")
    assert (status, json.loads(output)["proved"]) == (1, True)


@pytest.mark.parametrize(("option", "name"), [("--save", "c.json"), ("--plot", "p.svg"), ("--test", "t.py")])
def test_only_mercers_own_output_is_replaced(mercer, option, name):
    assert [mercer("find", "r < 1", "--dim", "1", option, name, *AMPLE)[0] for _ in range(2)] == [1, 1]
    Path(name).write_text("mine")
    assert (mercer("find", "r < 1", option, name)[0], Path(name).read_text()) == (2, "mine")


@pytest.mark.parametrize(("value", "advice", "absent"), [("1,1.5,2", "nu=1.", "1.1.5"), ("1,5", "nu=1.5", "--vary")])
def test_commas_in_a_parameter_get_advice_that_works(mercer, value, advice, absent):
    status, output = mercer("find", "exp(-r^nu)", "-p", f"nu={value}")
    assert (status, advice in output, absent in output) == (2, True, False)


def test_an_open_end_is_never_reached(mercer):
    Path("edge.py").write_text("def cauchy(X, Z):\n    return 1 / (X * Z.T)\n")
    box = ("find", "edge.py:cauchy", "--dim", "1", "--low", "0", "--high", "10")
    assert mercer(*box, *AMPLE)[1].startswith("NOT FINITE")
    status, output = mercer("find", "1 / (x + z) - 0.2", *box[2:], "--open", "low", *AMPLE)
    assert (status, output.splitlines()[0]) == (1, "INVALID (proved): 1 / (x + z) - 0.2 is not a kernel on (0, 10].")


@pytest.mark.parametrize(
    "words",
    [
        ["exp(-r^2)"],
        ["r", "--variogram", "--dim", "3"],
        ["min(x, z)", "--low", "0"],
    ],
)
def test_a_formula_that_is_proved_valid_says_so_at_once(mercer, words):
    actual, output = mercer("find", *words, "--save", "d.json", *AMPLE)
    assert (actual, output.startswith("VALID (proved)")) == (0, True)
    assert mercer("recheck", "d.json")[0] == 0
    assert mercer("recheck", "d.json", "r")[0] == 2
