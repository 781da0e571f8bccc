"""`mercer.verify` and `mercer verify --assignment`, as a student uses them."""

import json
import shutil
import types

import pytest
from click.testing import CliRunner

from mercer.api.verifying import verify
from mercer.cli.main import app
from mercer.errors import InputError
from tests.grading.course import NUMPY, grade, needs_sandbox, write

COURSE = {
    "course/assignment.toml": "[functions]\n[custom.twice]\nsolution = 'solution.py'\ninputs = 'checks.py:points'\n",
    "course/solution.py": "def twice(X): return 2 * X\n",
    "course/checks.py": "from mercer.grading import inputs\npoints = inputs.normal(3, 2).map(lambda X: {'X': X})\n"
    "def keeps_shape(result, X): return result.shape == X.shape\n",
}
KERNELS = "[functions]\nsq_dists = 1\nrbf_kernel = 2\nlinear_kernel = 4\npca_decode = 8\n[claims]\n"
FLAWED = NUMPY + (
    "def sq_dists(X, Z): return np.sqrt(((X[:, None] - Z) ** 2).sum(axis=2))\n"
    "def rbf_kernel(X, Z, s): return np.exp(-sq_dists(X, Z) / (2 * s * s))\n"
    "def linear_kernel(X, Z): return np.squeeze(X @ Z.T)\n"
)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def assignment(tmp_path):
    return write(tmp_path, {"kernels.toml": KERNELS}) / "kernels.toml"


@pytest.mark.parametrize(
    ("work", "handed_out", "status"),
    [
        ("def twice(X): return X + X", "public cases", 0),
        ("def twice(X): return 'wrong'", "public cases", 1),
        ("def twice(X): return X", "public cases", 1),
        ("def twice(X): return X", "a property", 3),
        ("def twice(X): return 'wrong'", "a property", 1),
        ("def twice(X): return 'wrong'", "nothing", 3),
        ("", "nothing", 1),
    ],
)
def test_an_added_function_passes_only_if_its_results_were_compared(work, handed_out, status, tmp_path):
    path = write(tmp_path, {**COURSE, "work.py": work}) / "course/assignment.toml"
    if handed_out == "public cases":
        command("init", path.parent)
    if handed_out == "a property":
        path.write_text(path.read_text() + "properties = ['checks.py:keeps_shape']\n")
    path.with_name("solution.py").unlink()
    run = command("verify", tmp_path / "work.py", "--assignment", path)
    assert (run.exit_code, "properties held" in run.output) == (status, status == 0)


def test_work_that_lies_where_the_solution_would_is_not_compared_with_itself(tmp_path):
    command("init", write(tmp_path, COURSE) / "course")
    write(tmp_path, {"course/solution.py": "def twice(X): return X"})
    assert verify(tmp_path / "course/solution.py", tmp_path / "course/assignment.toml").statuses == {"twice": "failed"}


@needs_sandbox
def test_the_points_are_the_grades_and_no_hint_blames_a_right_caller(assignment, tmp_path):
    student = grade(tmp_path, {"work.py": FLAWED}, KERNELS)[1]["work"]
    report = verify(tmp_path / "class/work.py", assignment)
    data = json.loads(report.to_json())
    assert (report.passed, report.score, student["score"]) == (False, 5, 5)
    assert report.statuses == {name: entry["status"] for name, entry in student["functions"].items()}
    assert [name for name, mark in data["marks"].items() if mark["hint"]] == ["sq_dists", "linear_kernel"]
    assert "right once sq_dists is" in str(report)
    assert "FAILED rbf_kernel" not in str(report)


def test_a_namespace_or_a_module_is_checked_and_left_as_it_was(assignment):
    module = types.ModuleType("homework")
    exec(FLAWED, vars(module))
    before = dict(vars(module))
    report = verify(vars(module), assignment, only="rbf_kernel")
    assert (report.passed, report.score, report.max_score, vars(module)) == (False, 2, 2, before)
    exec("def pca_decode(C, D): raise ValueError('<script>')", vars(module))
    page = verify(module, only=["pca_decode"])._repr_html_()
    assert "from homework import pca_decode" in page
    assert "&lt;script&gt;" in page
    exec("def pca_decode(C, D): return C @ D.T", vars(module))
    assert verify(module, only=["pca_decode"]).passed


def test_a_file_and_a_namespace_without_an_assignment_agree(tmp_path):
    file = (
        write(tmp_path, {"work.py": "import argparse\nargparse.ArgumentParser().parse_args()\n" + FLAWED}) / "work.py"
    )
    exec(FLAWED, namespace := {})
    reports = [verify(target, only="sq_dists, rbf_kernel") for target in (file, namespace)]
    assert [each.statuses for each in reports] == [{"sq_dists": "failed", "rbf_kernel": "passed"}] * 2


def test_an_untouched_starter_gets_a_short_list(tmp_path):
    command("init", tmp_path)
    shutil.move(tmp_path / "kernels.py", starter := tmp_path / "mine.py")
    run = command("verify", starter, "--assignment", tmp_path / "assignment.toml")
    assert run.exit_code == 1
    assert run.output.startswith("Left to write: sq_dists, linear_kernel,")
    assert "0 of 23 points" in run.output
    assert len(run.output.splitlines()) <= 6


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        (len, {}, "a path, a module or a namespace"),
        ({}, {"only": "rbf_kernal"}, "Did you mean rbf_kernel?"),
        ({}, {"profile": "slow"}, "profile is one of"),
        ({}, {"seed": -1}, "seed must be"),
        ({}, {"assignment": "absent.toml"}, "absent.toml is not an assignment file"),
        (".", {}, "is a folder"),
    ],
)
def test_bad_input_is_named(target, options, cause):
    with pytest.raises(InputError, match=cause):
        verify(target, **options)
