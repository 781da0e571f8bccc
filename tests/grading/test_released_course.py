"""Assignment files and cases that the first release stored still open, whole."""

import json
import shutil
from pathlib import Path

from mercer.grading.assignment import load_assignment
from mercer.grading.suite import prepare_suite
from mercer.runtime.plain_data import encode_case

STORED = Path(__file__).with_name("released_course")


def test_the_file_that_init_wrote_is_the_lecture():
    stored, lecture = load_assignment(STORED / "lecture.toml"), load_assignment()
    assert [(item.name, item.points) for item in stored.items] == [(item.name, item.points) for item in lecture.items]


def test_stored_cases_are_used_as_they_are(tmp_path):
    path = Path(shutil.copy(STORED / "cases.json", tmp_path))
    suite = prepare_suite(load_assignment(STORED / "assignment.toml"), 0, path)
    assert path.read_bytes() == (STORED / "cases.json").read_bytes()
    stored, used = json.loads(path.read_bytes()), {}
    for step in (step for steps in suite.steps.values() for step in steps):
        used.setdefault(step.prop.name, []).append(encode_case(step.case))
    assert (stored["version"], used) == (1, stored["cases"])
    # Its keys, v and w, are not the solution's parameters, so they still go in their order.
    assert [type(each) for each in suite.steps["weighted_sum"][0].experiment.calls[0].args] == [list, float]
