"""The whole lecture, on a class composed from the corpus of right and wrong functions."""

import csv
import subprocess
import sys

import pytest

from benchmarks.classroom.measure import compose
from mercer.grading.assignment import load_assignment
from mercer.grading.store import Store
from tests.grading.course import EXAMPLES, grade, needs_sandbox, write

pytestmark = needs_sandbox

# Answers of absurd shapes and sizes, from every function at once.
ODD = {
    "scalar": "1.0",
    "empty": "np.zeros((0, 0))",
    "column": "np.full((3000, 1), 1e308)",
    "cube": "np.zeros((2, 2, 2))",
    "argument": "arguments[0]",
    "text": "'<b>'",
}


def test_every_fault_is_caught_and_every_right_function_keeps_its_points(tmp_path):
    answers = compose(tmp_path / "class", 20)
    names = load_assignment().request.wanted
    for label, value in ODD.items():
        source = "".join(f"def {name}(*arguments): return {value}\n" for name in names)
        write(tmp_path / "class", {f"{label}.py": f"import numpy as np\n{source}"})
    for example in (EXAMPLES / "class").rglob("*.*y*"):
        write(tmp_path / "class", {example.relative_to(EXAMPLES / "class"): example.read_bytes()})
    report, students = grade(tmp_path, assignment="")

    for name, plan in answers.items():
        passed = {function: entry["status"] == "passed" for function, entry in students[name]["functions"].items()}
        assert passed == {function: answer.is_right for function, answer in plan.items()}, name
        for claim in load_assignment().claims:
            if all(map(passed.get, claim.needs)):
                assert students[name]["claims"][claim.name]["status"] == "passed", (name, claim.name)
    assert {label: students[label]["score"] for label in ODD} == dict.fromkeys(ODD, 0)
    check_example_class(students)
    check_tables(tmp_path / "out", report, students)
    check_snippet(tmp_path)


def check_example_class(students):
    def lost(name):
        entries = students[name]["functions"].items()
        return {function: entry["status"] for function, entry in entries if entry["status"] != "passed"}

    assert students["student-01"]["score"] == 23
    assert lost("student-02").keys() == {"linear_kernel", "rbf_kernel", "pca_fit"}
    assert lost("student-04") == {"laplacian_kernel": "edge_only"}
    assert lost("student-05") == {"kernel_lms": "broken", "pca_decode": "missing"}
    assert students["student-05"]["claims"]["claim 3"]["status"] == "blocked"
    assert students["student-03"]["functions"]["rbf_kernel"]["hint"] == "You divide by σ², not 2σ²."
    # That claim compares the kernel with the Taylor map, which is right and must not be blamed.
    assert students["student-03"]["claims"]["claim 2"]["message"].startswith("rbf_kernel ")


def check_tables(out, report, students):
    with (out / "grades.csv").open(encoding="utf-8-sig") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    for name, student in students.items():
        entries = student["functions"] | student["claims"]
        assert float(rows[name]["score"]) == student["score"] == sum(entry["points"] for entry in entries.values())
        assert {item: float(rows[name][item]) for item in entries} == {
            item: entries[item]["points"] for item in entries
        }
    hint = "You divide by σ², not 2σ²."
    counted = next(mistake.students for mistake in report.mistakes if mistake.description == hint)
    assert counted == sum(student["functions"]["rbf_kernel"].get("hint") == hint for student in students.values()) >= 3


def check_snippet(folder):
    store = Store(folder / "out")
    markings = filter(None, (store.recall(path.stem) for path in store.state.glob("*.json")))
    marking = next(each.marking for each in markings if each.marking.files == ("student-02.py",))
    example = marking.marks["rbf_kernel"].example
    assert sum(text.count(",") for _, text in example.arguments) == 0  # one number each
    printed = subprocess.check_output([sys.executable, "-c", example.snippet], cwd=folder / "class", text=True)
    assert float(printed.strip("[]\n")) == pytest.approx(float(example.actual.strip("[]")), rel=1e-5)
    assert example.actual != example.expected
