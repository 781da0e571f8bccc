"""A course and a results folder as version 0.2.0 left them, graded with seed 1 and adjusted, still open whole."""

import json
import shutil
from pathlib import Path

import hypothesis
import pytest

from mercer.api.verifying import verify
from mercer.grading.added.public import read_public
from mercer.grading.assignment import load_assignment
from mercer.grading.public import staleness
from mercer.grading.suite import prepare_suite
from mercer.runtime.plain_data import decode_case
from tests.grading.course import mercer, needs_sandbox, results


@pytest.fixture
def course(tmp_path):
    shutil.copytree(Path(__file__).with_name("second_release"), tmp_path, dirs_exist_ok=True)
    shutil.unpack_archive(tmp_path / "out.zip", tmp_path / "out")
    return tmp_path


def stored_cases(course):
    stored = json.loads((course / "out/cases.json").read_bytes())
    assert stored["version"] == 2
    return list(map(decode_case, stored["cases"]["weighted_sum.values"]))


def graded_cases(course):
    suite = prepare_suite(load_assignment(course / "assignment.toml"), 1, course / "out/cases.json")
    return [step.case for step in suite.steps["weighted_sum"]]


def test_its_cases_are_used_as_they_are_if_none_was_published(course):
    (course / "public-cases.json").unlink()
    stored = stored_cases(course)
    assert graded_cases(course) == stored
    assert len(stored) == 118


DRAWS_ALIKE = pytest.mark.skipif(
    hypothesis.__version_info__[:2] != (6, 179), reason="only the Hypothesis that drew a moved file can draw it again"
)


@pytest.mark.parametrize("is_moved", [False, pytest.param(True, marks=DRAWS_ALIKE)])
def test_its_public_cases_are_no_longer_graded(course, is_moved):
    public = read_public(course, "weighted_sum", "values").cases
    assert sum(case in public for case in stored_cases(course)) >= 30
    if is_moved:
        (course / "public-cases.json").unlink()
        (course / "out/cases.json").unlink()
    graded = graded_cases(course)
    assert len(graded) >= 100
    assert [case for case in graded if case in public] == []


def test_students_check_their_work_on_all_its_public_cases(course):
    assert not staleness(load_assignment(course / "assignment.toml"))
    (course / "solution.py").unlink()
    saved = json.loads((course / "public-cases.json").read_bytes())["functions"]["weighted_sum"]["cases"]
    (checked,) = load_assignment(course / "assignment.toml").properties
    assert all(decode_case(case["arguments"]) in checked.corners() for case in saved)
    assert [verify(course / f"class/{name}.py", course / "assignment.toml").score for name in ("ann", "zoe")] == [2, 0]


@needs_sandbox
def test_its_results_folder_is_graded_into_with_its_adjustments(course):
    before = {name: (course / "out" / name).read_bytes() for name in ("grades.csv", "adjustments.csv")}
    old = results(course / "out")
    run = mercer("grade", "class", "--assignment", "assignment.toml", "--out", "out", "--seed", 1, cwd=course)
    assert run.returncode == 0, run.stderr
    assert {name: (course / "out" / name).read_bytes() for name in before} == before
    new = results(course / "out")
    assert old.keys() <= new.keys()
    assert new["students"]["ann"] == old["students"]["ann"]
    assert new["students"]["zoe"]["adjustments"] == [{"points": 0.5, "reason": "Right sum, wrong weight"}]
