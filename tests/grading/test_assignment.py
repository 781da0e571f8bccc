"""The assignment file: its keys, other courses' conventions, added functions, and the student's own check."""

import inspect
import json
import runpy
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from mercer.cli.main import app
from mercer.errors import InputError
from mercer.grading.assignment import load_assignment
from mercer.properties.domain import REQUIRED
from tests.grading.course import (
    EXAMPLES,
    NUMPY,
    TWO_FUNCTIONS,
    WRONG,
    grade,
    mercer,
    needs_sandbox,
    notebook,
    statuses,
    write,
)


def load(folder, text):
    return load_assignment(write(folder, {"assignment.toml": text}) / "assignment.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("titel = 'x'", "unknown key 'titel'. Did you mean title?"),
        ("[functions]\nrbf = 1", r"unknown key 'rbf' in \[functions\]"),
        ("[conventions]\npca_centered = true", "Did you mean pca_centred?"),
        ("[limits]\ntime = 1", "The keys are seconds, memory_mb"),
        ("[claims]\n8 = 1", r"unknown key '8' in \[claims\]"),
        ("[conventions]\nbandwidth = 'width'", "'sigma', 'gamma'"),
        ("[functions]\nsq_dists = -1", "functions.sq_dists = -1"),
        ("[functions]\nsq_dists = '2'", "valid number"),
        ("[functions]\nsq_dists = 0\n[claims]", "nothing earns any points"),
        ("[functions]\nsq_dists = 1\nseed = 3", "seed belongs at the top"),
        ("[limits]\nseed = 3", "seed belongs at the top"),
        ("[functions]\nsq_dists = 1\n[claims]\n7 = 1", "claim 7 needs functions"),
        ("[names]\nrbf_kernel = 'box_kernel'", "two functions are named box_kernel"),
        ("[names]\nrbf_kernel = 'my kernel'", "not a name that Python accepts"),
        ("[custom.f]\ninputs = 'a.py:b'", "needs the key solution"),
        ("[custom.f]\ninputs = 'a.py:b'\nsolution = 'a.py:f'", "a.py does not exist"),
        ("[custom.f]\ninputs = 'a.py:b'\ncompare = 'sign'", "should be one of values, columns_up_to_sign"),
        ("[custom.f]\ninputs = 'a.py:b'\ncompare = 'properties'", "needs the key properties"),
        ("[custom.f]\ninputs = 'a.py:b'\nsenario = 'a.py:b'", "Did you mean scenario?"),
        ("[marking]\nedge_share = 75", "marking.edge_share = 75"),
        ("[marking]\nfollowthrough = false", "Did you mean follow_through?"),
        ("[domain]\nwithout = ['singles']", "no edge called 'singles'"),
        ("[domain]\nwithout = 'single'", "domain.without = 'single'"),
        ("[domain]\nrows = 3", r"domain.rows should give the least and the most"),
        ("[domain]\nrows = [2, 'x']", r"domain.rows should give the least and the most"),
        ("[domain]\nrow = [2, 3]", "no limit called 'row'"),
        ("[domain]\nrows = [9, 3]", "leaves nothing"),
        ("[functions.sq_dists]\ndomain = {rows = [1]}", "functions.sq_dists.domain.rows should give"),
        ("domain = 3", "domain = 3"),
        ("version = 2", "version = 2"),
        ("title = “x”", "not valid TOML"),
        ("title = 'x'".encode("utf-16"), "save it again as UTF-8"),
    ],
)
def test_a_fault_in_the_file_is_named(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, text)


def test_an_allowed_package_must_be_installed_unless_it_has_a_stand_in(tmp_path):
    assert load(tmp_path, "allowed_imports = ['scipy.linalg', 'seaborn', 'json']").packages == ["scipy"]
    with pytest.raises(InputError, match="allows absent, which is not installed"):
        load(tmp_path, "allowed_imports = ['absent.part']").require_gradable()


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert load(tmp_path, "\ufeff" + TWO_FUNCTIONS.replace("\n", "\r\n")).max_score == 3


def test_init_writes_the_lecture_and_then_follows_the_edited_file(tmp_path):
    def init(*options):
        return CliRunner().invoke(app, ["init", str(tmp_path), *options]).exception

    assert init() is None
    written, default = load_assignment(tmp_path / "assignment.toml"), load_assignment()
    assert [(item.name, item.points) for item in written.items] == [(item.name, item.points) for item in default.items]
    assert runpy.run_path(str(tmp_path / "kernels.py")).keys() >= REQUIRED.keys()

    load(tmp_path, "[names]\nrbf_kernel = 'gauss'\n[conventions]\nbandwidth = 'gamma'\nkernels = 'pairwise'")
    assert "already exists" in str(init())
    assert init("--force") is None
    assert str(inspect.signature(runpy.run_path(str(tmp_path / "kernels.py"))["gauss"])) == "(x, z, gamma)"

    write(tmp_path, {"kernels.py": WRONG})
    assert "never replaced" in str(init("--force"))
    assert (tmp_path / "kernels.py").read_text() == WRONG


def test_verify_init_and_gradescope_import_nothing_that_only_unix_has():
    modules = ", ".join(
        f"mercer.grading.{name}" for name in ("assignment", "self_check", "unconfined", "starter", "export.bundle")
    )
    hiding = "sys.modules.update(dict.fromkeys(['fcntl', 'pwd', 'resource', 'termios']))"
    script = f"import sys, psutil; {hiding}; import {modules}"  # psutil has a module for each system
    subprocess.run([sys.executable, "-c", script], check=True)


LECTURE = (EXAMPLES / "class/student-01.py").read_text()
IN_COLUMNS = """
def in_columns(function, given, turned):
    def turn(*arguments):
        result = function(*(each.T for each in arguments[:given]), *arguments[given:])
        return result.T if turned else result
    return turn

linear_kernel = in_columns(linear_kernel, 2, False)
poly2_features, pca_fit = in_columns(poly2_features, 1, True), in_columns(pca_fit, 1, False)
pca_encode, pca_decode = (lambda X, D: D.T @ X), (lambda C, D: D @ C)
rbf_taylor_features_1d = in_columns(rbf_taylor_features_1d, 0, True)
"""
# The key, the functions that it changes, and the lecture's solution changed to suit.
CONVENTIONS = {
    "bandwidth = 'gamma'": (
        "rbf_kernel laplacian_kernel rbf_taylor_features_1d",
        LECTURE.replace("/ (2 * sigma**2)", "* sigma")
        .replace(") / sigma", ") * sigma")
        .replace("x / sigma", "x * np.sqrt(2 * sigma)"),
    ),
    "kernels = 'pairwise'": (
        "rbf_kernel box_kernel",
        NUMPY + "def rbf_kernel(x, z, s): return np.exp(-sum((x - z) ** 2) / (2 * s * s))\n"
        "def box_kernel(x, z, r): return sum((x - z) ** 2) < r * r\n",
    ),
    "points = 'columns'": (
        "linear_kernel poly2_features rbf_taylor_features_1d pca_fit pca_encode pca_decode",
        LECTURE + IN_COLUMNS,
    ),
    "penalty = 'n_lambda'": ("fit_kernel_ridge effective_dof", LECTURE.replace("+ lam", "+ len(K) * lam")),
    "pca_centred = true": ("pca_fit", LECTURE.replace("svd(X)", "svd(X - X.mean(axis=0))")),
}


@needs_sandbox
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_convention_passes_its_own_solution_and_fails_the_lectures(convention, tmp_path):
    functions, solution = CONVENTIONS[convention]
    points = "".join(f"{name} = 1\n" for name in functions.split())
    assignment = f"[conventions]\n{convention}\n[functions]\n{points}"
    students = grade(tmp_path, {"own.py": solution, "lecture.py": LECTURE}, assignment)[1]
    own = students["own"]["functions"] | students["own"]["claims"]
    assert {entry["status"] for entry in own.values()} == {"passed"}
    assert set(statuses(students["lecture"])) == {"failed"}


@needs_sandbox
def test_a_students_own_check_agrees_with_the_grade(tmp_path):
    course = shutil.copytree(EXAMPLES / "course", tmp_path / "course")
    work = (course / "handed-in/student-02.py").read_text()
    write(course / "handed-in", {"book.ipynb": notebook("%matplotlib inline", "1 / 0", work, "def oops(:")})
    students = grade(tmp_path, assignment=(course / "assignment.toml").read_text(), source="course/handed-in")[1]
    assert [student["score"] for student in students.values()] == [3, 10, 3]
    assert students["book"]["functions"]["fit_kernel_ridge"]["hint"] == "You add λ to the diagonal, not nλ."

    (course / "solution.py").unlink()  # as in a student's copy
    checked = mercer("verify", "handed-in/book.ipynb", "--assignment", "assignment.toml", "--json", cwd=course)
    report = json.loads(checked.stdout)
    assert checked.returncode == 1
    for part in ("functions", "claims"):
        assert report[part] == {name: entry["status"] for name, entry in students["book"][part].items()}
    assert "the grade also compares it with the course's solution" in report["notes"][0]
    with pytest.raises(InputError, match="the solution of cosine_kernel does not exist"):
        load_assignment(course / "assignment.toml").require_gradable()
