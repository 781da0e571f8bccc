"""The autograder zip, run in Gradescope's folder layout. This environment stands in for the one from setup.sh."""

import io
import json
import os
import shlex
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from mercer.grading.assignment import load_assignment
from mercer.grading.export.bundle import build_zip, outgrown_defaults
from tests.grading.course import EXAMPLES, needs_sandbox, without, write
from tests.grading.test_course_files import ASSIGNMENT, COURSE, STUDENTS

pytestmark = needs_sandbox

WORK = (EXAMPLES / "course/handed-in/student-02.py").read_text()


@pytest.fixture(scope="module")
def archive():
    assignment = load_assignment(EXAMPLES / "course/assignment.toml")
    return zipfile.ZipFile(io.BytesIO(build_zip(assignment, seed=0, visibility="after_due_date")))


def is_public(path):
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in (path, *path.parents))


@pytest.fixture(scope="module")
def public():
    """A folder open to every user, with a `python` whose library they can read: students' code runs as nobody."""
    if os.geteuid() == 0 and not is_public(Path(np.__file__).resolve().parent):
        pytest.skip("only root can read this environment")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        home, library = "", Path(sysconfig.get_path("stdlib"))
        if os.geteuid() == 0 and not is_public(library):
            unused = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-?.pyc", "idlelib")
            shutil.copytree(library, Path(scratch, "lib", library.name), ignore=unused)
            home = f"PYTHONHOME={scratch} "
        yield write(Path(scratch), {"python": f'#!/bin/sh\n{home}exec {shlex.quote(sys.executable)} "$@"\n'})


@pytest.fixture
def root(archive, public):
    root = public / "autograder"
    archive.extractall(root / "source")
    scripts = {"run_autograder": archive.read("run_autograder"), "venv/bin/python": (public / "python").read_bytes()}
    for name in scripts:
        (write(root, scripts) / name).chmod(0o755)
    yield root
    shutil.rmtree(root)


def run(root, files, prefix=()):
    write(root / "submission", files)
    subprocess.run([*prefix, root / "run_autograder"], check=False)
    return json.loads((root / "results/results.json").read_bytes())


def test_the_zip_holds_what_gradescope_needs(archive):
    for name in ("setup.sh", "run_autograder"):
        assert archive.read(name).startswith(b"#!")
        assert archive.getinfo(name).external_attr >> 16 & stat.S_IXUSR
    assert "scipy" in archive.read("requirements.txt").decode().split()
    assert not [name for name in archive.namelist() if "handed-in" in name]
    assert not list(outgrown_defaults(load_assignment()))


def test_a_submission_gets_its_marks_and_feedback(root):
    found = run(root, {"renamed.py": "print(1 / 0)\n" + WORK})
    assert (found["score"], found["visibility"]) == (3, "after_due_date")
    assert [(test["score"], test["max_score"], test["status"]) for test in found["tests"]] == [
        (3, 3, "passed"),
        (0, 3, "failed"),
        (0, 2, "failed"),
        (0, 2, "failed"),
    ]
    assert "Likely mistake: You add λ to the diagonal, not nλ." in found["tests"][1]["output"]
    assert "renamed.py, line 1: ZeroDivisionError" in found["output"]
    assert all(found["extra_data"]["protections"].values())


@pytest.mark.parametrize(("name", "solution"), [("reads", "."), ("stale", ".."), ("peeks", "..")])
def test_the_courses_files_give_the_marks_that_grade_gives(root, tmp_path, name, solution):
    text = ASSIGNMENT.replace("solution.py", f"{solution}/solution.py")
    folder = write(tmp_path / "week 3", {**COURSE, "a.toml": text})
    write(folder / solution, COURSE)
    archive = zipfile.ZipFile(io.BytesIO(build_zip(load_assignment(folder / "a.toml"), seed=0)))
    shutil.rmtree(root / "source/course")
    archive.extractall(root / "source")
    write(root, {"run_autograder": archive.read("run_autograder")})
    files, score = STUDENTS[name]
    assert run(root, files)["score"] == score


def test_hidden_results_hold_the_total_back_too(root):
    """By Gradescope's specification, only a test that is yet to be shown does that."""
    script = root / "run_autograder"
    script.write_text(script.read_text().replace("after_due_date", "hidden"))
    found = run(root, {"homework3.py": WORK})
    tests = [(test["max_score"], test.get("visibility", found["visibility"])) for test in found["tests"]]
    assert tests == [(3, "hidden"), (3, "hidden"), (2, "hidden"), (2, "hidden"), (0, "after_published")]
    assert found["score"] == 3


def test_an_upload_without_code_gets_no_score(root):
    found = run(root, {"report.pdf": b"%PDF"})
    assert "score" not in found
    assert [(test["name"], test["score"], test["max_score"]) for test in found["tests"]] == [("Could not grade", 0, 0)]
    assert "no Python code in report.pdf" in found["output"]


@pytest.mark.skipif(os.geteuid() != 0, reason="Gradescope runs as root, and this protection needs it")
@pytest.mark.parametrize("lacking", [("landlock", "namespaces"), ("landlock", "namespaces", "seccomp")], ids="+".join)
def test_results_and_reference_are_safe_on_a_bare_host(root, lacking):
    private = ("source/course/solution.py", "source/lib/mercer/kernels/gram.py", "source/cases.json")
    attempts = [f"open({str(root / name)!r}).read()" for name in private]
    attempts += [f"open({str(root / name)!r}, 'w')" for name in ("results/results.json", "run_autograder", "venv/x")]
    attempts += [f"os.rename({str(root / 'results')!r}, {str(root / 'moved')!r})", "os.kill(os.getppid(), 0)"]
    found = run(root, {"homework3.py": "\n".join(["import os", *attempts, WORK])}, without(*lacking))
    assert found["output"].count("PermissionError") == len(attempts)
    assert found["score"] == 3
    held = found["extra_data"]["protections"]
    assert (held["private files"], held["other files"], held["network"]) == (True, False, "seccomp" not in lacking)
