"""Grading, as whole processes. benchmarks/classroom/measure.py scores the marks, and counts CPU time."""

import itertools
from pathlib import Path

import pytest

from benchmarks.classroom.measure import compose

EXAMPLES = Path(__file__).parents[1] / "examples"


def fresh_folders(parent):
    return (parent / f"out{number}" for number in itertools.count())


@pytest.mark.parametrize("students", [20, 200])
def test_grade(measure_command, tmp_path, students):
    compose(tmp_path / "class", students)
    outs = fresh_folders(tmp_path)
    measure_command(
        lambda: ["mercer", "grade", "class", "--out", next(outs)],
        group=f"a class of {students}",
        rounds=1,
        cwd=tmp_path,
    )


def test_pytest_for_each_submission(measure_command, tmp_path):
    """On every core, as Mercer is. Its cost is the same for each student, so a larger class adds nothing."""
    compose(tmp_path / "class", 20)
    script = "from benchmarks.classroom.measure import Path, run_baselines; run_baselines(Path('class'))"
    environment = {"PYTHONPATH": str(EXAMPLES.parent)}
    measure_command(["python", "-c", script], group="a class of 20", rounds=1, cwd=tmp_path, env=environment)


def test_regrade_unchanged(measure_command, tmp_path):
    """The first round grades; the best one finds nothing new."""
    compose(tmp_path / "class", 20)
    measure_command(
        ["mercer", "grade", "class", "--out", "out"], group="a class of 20, unchanged", rounds=2, cwd=tmp_path
    )


def test_grade_example(measure_command, tmp_path):
    outs = fresh_folders(tmp_path)
    measure_command(
        lambda: ["mercer", "grade", EXAMPLES / "class", "--out", next(outs)], group="the example class", rounds=2
    )


def test_gradescope(measure_command, tmp_path):
    measure_command(["mercer", "gradescope"], group="mercer gradescope", rounds=2, cwd=tmp_path)


def test_init(measure_command, tmp_path):
    outs = fresh_folders(tmp_path)
    measure_command(lambda: ["mercer", "init", next(outs)], group="mercer init")
