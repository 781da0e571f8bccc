"""Seven real assignments: each answer gets the mark that an instructor would give, however it is graded."""

import pytest

from mercer.grading.assignment import load_assignment
from mercer.grading.classroom import grade_class
from mercer.grading.intake.roster import read_roster
from tests.grading.course import needs_sandbox, results, write
from tests.grading.shapes import FOLDER, SHAPES, answers, points_due, points_on_gradescope, points_verified
from tests.grading.test_gradescope import public  # noqa: F401 - a fixture

pytestmark = needs_sandbox

MAX_LINES = 15


@pytest.fixture(scope="module", params=SHAPES)
def shape(request, tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("class"), answers(request.param))
    return request.param, load_assignment(FOLDER / request.param / "assignment.toml"), folder


def test_grade_gives_the_marks_that_are_due(shape, tmp_path):
    name, assignment, folder = shape
    grade_class(read_roster(folder, assignment.request.wanted), tmp_path, assignment, jobs=1)
    students = results(tmp_path)["students"]
    assert students.keys() >= {"right", "wrong", "edge"}
    for label, student in students.items():
        entries = student["functions"] | student["claims"]
        assert {item: entry["points"] for item, entry in entries.items()} == points_due(name, label, assignment), label
    for label, change in SHAPES[name][1].items():
        assert change.hint in " ".join(entry.get("hint", "") for entry in students[label]["functions"].values())


def test_verify_and_gradescope_agree_with_grade(shape, public):  # noqa: F811
    """On the answer that asks most of them. benchmarks/test_assignments.py tries every answer."""
    name, assignment, folder = shape
    label = "helper" if "helper" in SHAPES[name][1] else "edge"
    assert points_verified(assignment, folder / f"{label}.py") == points_due(name, label, assignment)
    assert points_on_gradescope(assignment, [folder / f"{label}.py"], public) == [points_due(name, label, assignment)]


@pytest.mark.parametrize("name", SHAPES)
def test_the_set_up_is_short(name):
    files = [path for path in (FOLDER / name / "assignment.toml", FOLDER / name / "checks.py") if path.exists()]
    assert sum(bool(line.strip()) for path in files for line in path.read_text().splitlines()) <= MAX_LINES
