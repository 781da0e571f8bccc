"""What the instructor is told about the class as a whole, and about copies of the reference."""

import inspect
import re
from pathlib import Path

import pytest

from mercer import kernels
from mercer.grading.assignment import load_assignment
from mercer.grading.remarks import copied_functions
from mercer.kernels import distances
from mercer.views import grades, text
from tests.grading.course import DECODE, EXAMPLES, NUMPY, RIGHT, WRONG, grade, linear_doing, needs_sandbox


@pytest.mark.parametrize("name", [item.name for item in load_assignment().functions])
def test_a_copy_is_noticed_under_other_names_and_without_its_comments(name):
    source = re.sub(r'""".*?"""|#[^\n]*', "", inspect.getsource(getattr(kernels, name)), flags=re.DOTALL)
    assert name in copied_functions(
        re.sub(r'(?<![."])\b([A-Z])\b', r"my_\1", source).replace(f"def {name}", "def mine")
    )


@pytest.mark.parametrize("function", [kernels.poly_kernel, kernels.pca_fit, distances.radial])
def test_a_copy_is_noticed_without_its_checks_on_arguments(function):
    lines = [line for line in inspect.getsource(function).splitlines() if " = arguments." not in line]
    assert function.__name__ in copied_functions("\n".join(lines))


def test_nobodys_own_work_is_taken_for_a_copy():
    corpus = Path(__file__).parents[2] / "benchmarks" / "classroom"
    files = [*corpus.glob("*right.py"), *corpus.glob("*wrong.py"), *(EXAMPLES / "class").rglob("*.py")]
    assert len(files) > 4
    assert copied_functions("\n".join(file.read_text("utf-8") for file in files)) == []


@needs_sandbox
def test_a_copy_keeps_its_marks_and_only_the_instructor_is_told(tmp_path):
    student = grade(tmp_path, {"one.py": RIGHT + inspect.getsource(kernels.poly_kernel)})[1]["one"]
    assert (student["score"], student["notes"]) == (3, ["poly_kernel may be copied from mercer.kernels"])
    assert "copied" in (tmp_path / "out/index.html").read_text("utf-8")
    assert "copied" not in (tmp_path / "out/feedback/one.html").read_text("utf-8")


@needs_sandbox
def test_a_failure_that_most_share_is_said_first(tmp_path, capsys):
    three = RIGHT.replace("(X, Z):", "(X, Z, scale):")
    report = grade(tmp_path, {"a.py": three, "b.py": "\n" + three, "c.py": three, "d.py": WRONG, "e.py": RIGHT})[0]
    assert [(each.item, each.students) for each in report.widespread] == [("linear_kernel", 3)]
    text.show(grades.report(report, load_assignment(tmp_path / "course/assignment.toml"), tmp_path))
    assert capsys.readouterr().out.startswith("Most of the class fails in the same way")
    page = (tmp_path / "out/index.html").read_text("utf-8")
    assert "same way" in page.partition("<h2>Scores")[0]


@needs_sandbox
def test_mistakes_go_by_count_and_unwritten_functions_are_none(tmp_path):
    stub, odd = linear_doing("raise NotImplementedError"), linear_doing("return np.sin(X @ Z.T) + 1")
    files = {"a.py": odd, "b.py": odd, "c.py": WRONG, "d.py": NUMPY + DECODE, **{f"{n}.py": stub for n in range(5)}}
    report = grade(tmp_path, files)[0]
    assert [each.students for each in report.mistakes] == [2, 1]
    assert report.widespread == ()
