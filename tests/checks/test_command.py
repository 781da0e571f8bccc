"""`mercer check`."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from mercer.checks.catalogue import CHECKS
from mercer.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
FAULTS = re.findall(r"^# (\w+): mercer check (.*)", (EXAMPLES / "faults.py").read_text(encoding="utf-8"), re.MULTILINE)

KERNELS = """
import numpy as np

def gaussian(x, z, sigma):
    return np.exp(-np.sum((x - z) ** 2) / (2 * sigma**2))

def squared(X, Z):
    return (X @ Z.T) ** 2

def products(X):
    return (X[:, :, None] * X[:, None]).reshape(len(X), -1)

def hostile(X, Z):
    raise ValueError("\\x1b[2J[red]")
"""


@pytest.fixture
def mercer(tmp_path, monkeypatch, capsys):
    """Run the command in a folder that holds the user's own kernels.py. Gives its status and all that it printed."""
    (tmp_path / "kernels.py").write_text(KERNELS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mercer", "check", *arguments, "--budget", "0.03", "--examples", "5"])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        ["exp(-r^2)", "--dim", "3", "--stationary"],
        ["kernels.py:gaussian", "-p", "sigma=0.5", "--reference", "exp(-r^2 / (2 * sigma^2))"],
        ["exp(-r^2 / (2 * sigma^2))", "-p", "sigma=0.5", "--reference", "kernels.py:gaussian"],
        ["kernels.py:squared", "--features", "kernels.py:products", "--low", "0,-5", "--high", "1,5"],
        ["sklearn.gaussian_process.kernels:Matern", "-p", "nu=inf", "-p", "length_scale=[1, 2, 3]"],
    ],
)
def test_a_sound_kernel_exits_0(mercer, arguments):
    status, output = mercer(*arguments)
    assert status == 0, output
    assert "Nothing was found wrong, which is not a proof." in output


@pytest.mark.parametrize(
    "arguments",
    [
        ["tanh(a * dot(x, z) - 1)", "-p", "a=2"],
        ["kernels.py:gaussian", "-p", "sigma=0.5", "--reference", "exp(-r^2 / sigma^2)"],
        ["kernels.py:squared", "--dtype", "int8", "--low", "-100", "--high", "100"],
        ["sklearn.gaussian_process.kernels:ExpSineSquared", "-p", "periodicity=2"],
    ],
)
def test_a_fault_exits_1_and_its_script_stands_alone(mercer, arguments):
    status, output = mercer(*arguments, "--json")
    report = json.loads(output)
    assert (status, report["passed"], report["version"]) == (1, False, 1)
    (failure,) = [check["failure"] for check in report["checks"] if check["status"] == "failed"]
    printed = []
    exec(failure["script"], {"print": printed.append})
    assert [value.tolist() for value in printed][-1] == list(failure["values"].values())[-1]


def test_json_holds_numbers_that_are_not_finite(mercer):
    _, output = mercer("sin(r) / r", "--only", "finite", "--json")
    assert json.loads(output)["checks"][0]["failure"]["values"] == {"k(X, Z)": [["nan"]]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py:k"], "missing.py does not exist"),
        (["kernels.py"], "as kernels.py:NAME; it has gaussian, squared"),
        (["kernels.py:gausian"], "has no 'gausian'"),
        (["no_such_module:k"], "could not be imported"),
        (["a/b:k"], "neither a .py file nor a module"),
        (["kernels.py:gaussian"], "--param NAME=VALUE"),
        (["kernels.py:gaussian", "-p", "sigma"], "takes NAME=VALUE"),
        (["kernels.py:gaussian", "-p", "sigma=0,5"], "sigma=0.5"),
        (["kernels.py:gaussian", "-p", "sigma=1/2"], "is not a number"),
        (["kernels.py:gaussian", "-p", "sigma=1", "-p", "sigma=2"], "given twice"),
        (["exp(-r)", "--low", "a"], "--low takes a number"),
        (["exp(-r)", "--features", "x"], "--features takes"),
        (["exp(-r)", "--only", "psd"], "no check 'psd'"),
    ],
)
def test_bad_input_exits_2_with_the_cause(mercer, arguments, message):
    status, output = mercer(*arguments)
    assert status == 2
    assert message in output
    assert "Traceback" not in output


def test_a_kernels_error_stays_text(mercer, tmp_path):
    status, output = mercer("kernels.py:hostile")
    assert status == 1
    assert r"ValueError: \x1b[2J[red] (kernels.py, line 14)" in output
    assert [path.name for path in tmp_path.iterdir()] == ["kernels.py"]


def test_the_examples_have_a_fault_for_every_check():
    assert {check for check, _ in FAULTS} == {check.name for check in CHECKS}


@pytest.mark.parametrize(("check", "arguments"), FAULTS)
def test_each_example_fails_the_check_that_it_names(mercer, monkeypatch, check, arguments):
    monkeypatch.chdir(EXAMPLES)
    status, output = mercer(*shlex.split(arguments), "--json")
    assert (status, [each["name"] for each in json.loads(output)["checks"] if each["failure"]]) == (1, [check])
