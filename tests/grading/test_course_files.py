"""The course's own code and data, and its solution, in `grade`, `verify` and the Gradescope bundle."""

import io
import zipfile

import pytest

from mercer.errors import InputError
from mercer.grading.assignment import load_assignment
from mercer.grading.export.bundle import build_zip
from tests.grading.course import RIGHT, TWO_FUNCTIONS, WRONG, grade, mercer, needs_sandbox, write

pytestmark = needs_sandbox

ASSIGNMENT = """modules = ["utils.py", "data"]
allowed_imports = []
[functions]
[custom.scaled]
solution = "solution.py:answer"
inputs = "checks.py:inputs"
"""
COURSE = {
    "utils.py": "import pathlib, psutil\n"
    "FACTOR = float((pathlib.Path(__file__).parent / 'data/factor.txt').read_text())\n",
    "data/factor.txt": "3",
    "checks.py": "from hypothesis import strategies as st\ninputs = st.fixed_dictionaries({'x': st.floats(1, 2)})\n",
    "solution.py": "import utils\ndef answer(x):\n    return utils.FACTOR * x\n",
}
USES_UTILS = "import utils\ndef scaled(x):\n    return utils.FACTOR * x\n"
STUDENTS = {  # each one's files, and their score
    "imports": ({"kernels.py": USES_UTILS}, 1),
    "reads": ({"kernels.py": "def scaled(x):\n    return float(open('data/factor.txt').read()) * x\n"}, 1),
    "stale": ({"kernels.py": USES_UTILS, "utils.py": "FACTOR = 2", "data/factor.txt": "2"}, 1),
    "adds": ({"kernels.py": USES_UTILS.replace("FACTOR * x", "mine(x)"), "utils.py": "mine = lambda x: FACTOR * x"}, 1),
    "smuggles": (
        {"kernels.py": USES_UTILS.replace("FACTOR", "N"), "utils.py": "from psutil import Error\nN = Error and 3"},
        0,
    ),
    "peeks": ({"kernels.py": "from solution import answer as scaled\n"}, 0),
    "wrong": ({"kernels.py": USES_UTILS.replace("*", "+")}, 0),
}


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "course", {**COURSE, "assignment.toml": ASSIGNMENT})
    for name, (files, _) in STUDENTS.items():
        write(tmp_path / "class" / name, files)
    return tmp_path


def test_every_submission_gets_the_courses_files_and_not_its_solution(folder):
    students = grade(folder, assignment=ASSIGNMENT)[1]
    assert {name: each["score"] for name, each in students.items()} == {n: each[1] for n, each in STUDENTS.items()}
    assert "hands in a changed utils.py, and the course's own came first" in students["smuggles"]["notes"]
    write(folder / "course", {"data/factor.txt": "3.0"})
    assert grade(folder, assignment=ASSIGNMENT)[0].reused == 0


@pytest.mark.parametrize("name", ["reads", "stale", "wrong"])
def test_verify_agrees_and_leaves_the_students_files_alone(folder, name):
    files, score = STUDENTS[name]
    own = folder / "class" / name
    run = mercer("verify", own / "kernels.py", "--assignment", "course/assignment.toml", cwd=folder)
    assert run.returncode == 1 - score, run.stdout + run.stderr
    assert {path.relative_to(own).as_posix(): path.read_text() for path in own.rglob("*.*")} == files


def test_the_bundle_carries_them_and_installs_what_they_import(folder):
    archive = zipfile.ZipFile(io.BytesIO(build_zip(load_assignment(folder / "course/assignment.toml"), 0)))
    assert {f"course/{name}" for name in COURSE} <= set(archive.namelist())
    assert "psutil" in archive.read("requirements.txt").decode().split("\n")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("solution.py", "must be kept from students"),
        ("old", "old/copy.py, and solution.py must be kept"),
        (".", "beside the assignment file or beneath it"),
        ("../class", "beside the assignment file or beneath it"),
        ("utils", "write utils.py"),
    ],
)
def test_what_must_not_be_handed_out_is_refused(folder, entry, cause):
    files = {"assignment.toml": ASSIGNMENT.replace("data", entry), "old/copy.py": COURSE["solution.py"]}
    with pytest.raises(InputError, match=cause):
        load_assignment(write(folder / "course", files) / "assignment.toml")


@pytest.mark.parametrize(
    ("solution", "cause"),
    [
        (WRONG, "linear_kernel: .*you use X in place of Z"),
        (RIGHT.replace("pca_decode", "decode"), "There is no function named pca_decode"),
        ("from scipy.linalg import norm\n" + RIGHT.replace("(C, D.T)", "(C, D.T) * norm(1)"), "does not allow scipy"),
    ],
)
def test_a_solution_short_of_full_marks_stops_grading_and_the_bundle(tmp_path, solution, cause):
    write(tmp_path, {"course/solution.py": solution})
    with pytest.raises(InputError, match=f"(?s)solution.py does not earn full marks.*{cause}"):
        grade(tmp_path, {"one.py": RIGHT}, f'solution = "solution.py"\nallowed_imports = []\n{TWO_FUNCTIONS}')
    assert not list(tmp_path.glob("out/feedback/*"))
    with pytest.raises(InputError, match=cause):
        build_zip(load_assignment(tmp_path / "course/assignment.toml"), 0)


def test_a_solution_of_added_functions_need_not_hold_the_lectures(folder):
    students = grade(folder, assignment=ASSIGNMENT.replace("[functions]", "[functions]\nlinear_kernel = 1"))[1]
    assert students["imports"]["functions"]["scaled"]["status"] == "passed"


def test_a_solution_may_build_on_the_reference(tmp_path):
    write(tmp_path, {"course/solution.py": "from mercer.kernels import linear_kernel, pca_decode\n"})
    assert grade(tmp_path, {"one.py": RIGHT}, f'solution = "solution.py"\n{TWO_FUNCTIONS}')[1]["one"]["score"] == 3
