"""The seven example assignments: every answer through every way of grading, and the time that a scenario takes."""

import itertools
import shutil

import pytest

from mercer.grading.assignment import load_assignment
from tests.grading.course import write
from tests.grading.shapes import FOLDER, SHAPES, answers, points_due, points_on_gradescope, points_verified
from tests.grading.test_gradescope import public  # noqa: F401 - a fixture


@pytest.mark.parametrize("name", SHAPES)
def test_every_answer_gets_the_same_marks_everywhere(name, tmp_path, public):  # noqa: F811
    assignment = load_assignment(FOLDER / name / "assignment.toml")
    paths = sorted(write(tmp_path, answers(name)).iterdir())
    due = [points_due(name, path.stem, assignment) for path in paths]
    assert [points_verified(assignment, path) for path in paths] == due
    assert points_on_gradescope(assignment, paths, public) == due


@pytest.mark.parametrize(("students", "points"), [(20, 20), (200, 20), (20, 200)])
def test_a_scenario(measure_command, tmp_path, students, points):
    """Each student's noise differs in its last digits, so that no two return the same numbers."""
    course = shutil.copytree(FOLDER / "gaussian-process", tmp_path / "course")
    checks = (course / "checks.py").read_text().replace("import magnitudes", "import sizes, magnitudes")
    sizes = f"point_pairs(st.integers(1, {points}), sizes({points}))"
    write(course, {"checks.py": checks.replace("point_pairs()", sizes)})
    for number, code in zip(range(students), itertools.cycle(answers("gaussian-process").values())):
        write(tmp_path / "class", {f"s{number}.py": code.replace("0.1 *", f"(0.1 + {number}e-16) *")})
    outs = (f"out{number}" for number in itertools.count())
    measure_command(
        lambda: ["mercer", "grade", "class", "--assignment", "course/assignment.toml", "--out", next(outs)],
        group="a scenario with a class",
        rounds=1,
        cwd=tmp_path,
    )
