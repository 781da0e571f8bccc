"""Public cases are never graded, and those that no longer show what is graded are noticed."""

import json

import pytest

from mercer.errors import InputError
from mercer.grading.assignment import load_assignment
from mercer.grading.public import staleness
from mercer.grading.setting_up import write_starter
from mercer.grading.suite import prepare_suite
from mercer.runtime.plain_data import encode_case
from tests.grading.course import mercer, needs_sandbox, write

FILES = {
    "solution.py": "def total(x):\n    return x.sum()\n",
    "checks.py": """from hypothesis import strategies as st
from mercer.grading.inputs import normal
data = st.fixed_dictionaries({"x": normal(3)})
def doubled(code, x): return code.total(2 * x)
""",
    "assignment.toml": """solution = "solution.py"
functions = {}
custom.total = { inputs = "checks.py:data", scenario = "checks.py:doubled" }
""",
}


@pytest.fixture
def course(tmp_path):
    write_starter(write(tmp_path, FILES), force=False)
    return tmp_path


def edit(path, old, new):
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


@pytest.mark.parametrize(
    ("file", "old", "new", "is_stale"),
    [
        ("solution.py", "x.sum()", "sum(x[::-1])", False),
        ("checks.py", "data =", "\n# Three numbers.\ndata =", False),
        ("assignment.toml", "{ inputs", "{ points = 3, inputs", False),
        ("solution.py", "x.sum()", "x.mean()", True),
        ("checks.py", "normal(3)", "normal(4)", True),
        ("assignment.toml", "custom.total", "custom.other", True),
    ],
)
def test_only_a_change_that_students_would_notice_counts(course, file, old, new, is_stale):
    edit(course / file, old, new)
    assert bool(staleness(load_assignment(course / "assignment.toml"))) == is_stale


@needs_sandbox
def test_grade_says_so_until_they_are_renewed_beside_an_edited_starter(course):
    edit(course / "solution.py", "x.sum()", "x.mean()")
    edit(course / "kernels.py", "def total", "# Good luck.\ndef total")
    write(course, {"class/one.py": FILES["solution.py"]})
    said = mercer("grade", "class", "--assignment", "assignment.toml", "--out", "out", cwd=course).stdout
    assert "public-cases.json is out of date for total" in said
    with pytest.raises(InputError, match=r"Only public-cases\.json was renewed"):
        write_starter(course, force=True)
    assert not staleness(load_assignment(course / "assignment.toml"))


def test_a_students_copy_refuses_results_of_another_scenario(course):
    (course / "solution.py").unlink()
    edit(course / "checks.py", "2 * x", "3 * x")
    with pytest.raises(InputError, match="its scenario has changed"):
        load_assignment(course / "assignment.toml")


def public_cases(folder):
    functions = json.loads((folder / "public-cases.json").read_bytes())["functions"]
    return [case["arguments"] for case in functions["total"]["cases"]]


def graded_cases(folder, seed):
    suite = prepare_suite(load_assignment(folder / "assignment.toml"), seed, folder / "cases.json")
    return [json.loads(json.dumps(encode_case(step.case))) for step in suite.steps["total"]]


@pytest.mark.parametrize(
    ("strategy", "counts", "is_moved", "seeds"),
    [
        ("normal(3)", (30, 100), False, [0, 1, 2]),
        ("normal(3)", (30, 100), True, [1]),
        ("st.integers(1, 8).map(lambda n: np.full(2, float(n)))", (4, 4), False, [0]),
    ],
)
def test_no_seed_grades_a_public_case(tmp_path, strategy, counts, is_moved, seeds):
    checks = "import numpy as np\n" + FILES["checks.py"].replace("normal(3)", strategy)
    write_starter(write(tmp_path, {**FILES, "checks.py": checks}), force=False)
    public = public_cases(tmp_path)
    if is_moved:
        (tmp_path / "public-cases.json").unlink()
    for seed in seeds:
        graded = graded_cases(tmp_path, seed)
        assert (len(public) >= counts[0], len(graded) >= counts[1]) == (True, True)
        assert [case for case in graded if case in public] == []
