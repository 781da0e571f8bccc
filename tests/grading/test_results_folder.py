"""The results folder over several runs: nothing of the instructor's is lost, and nothing stale is left."""

import csv
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from mercer.cli.main import app
from mercer.errors import InputError
from tests.grading.course import RIGHT, needs_sandbox, results, write

pytestmark = needs_sandbox

SHEET = ("--gradebook", "sheet.csv")


@pytest.fixture
def out(tmp_path, monkeypatch):
    """As version 0.1.0 left it, with ann at 2 points and zoe at 0, beside the class and the assignment."""
    shutil.copytree(Path(__file__).with_name("released"), tmp_path, dirs_exist_ok=True)
    shutil.unpack_archive(tmp_path / "out.zip", tmp_path / "out")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "out"


def run(*options, out="out"):
    command = ["grade", "class", "--out", out, "--assignment", "assignment.toml", "--jobs", "1", *options]
    return CliRunner().invoke(app, command, catch_exceptions=False).output


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_a_folder_of_the_first_release_is_graded_into_and_nothing_is_lost(out):
    before = {name: (out / name).read_bytes() for name in ("results.json", "gradebook.csv", "feedback/zoe.html")}
    old = results(out)
    assert "an earlier version" in run(*SHEET)
    new = results(out)
    assert {name: each["score"] for name, each in new["students"].items()} == {"ann": 2, "zoe": 0}
    assert new["version"] == old["version"]
    assert old.keys() <= new.keys()
    assert old["students"]["zoe"].keys() <= new["students"]["zoe"].keys()
    assert {name: (out / ".mercer/0.1.0" / name).read_bytes() for name in before} == before
    assert "an earlier version" not in run(*SHEET)


def test_grades_edited_under_the_first_release_are_kept(out):
    edited = (out / "grades.csv").read_bytes().replace(b"zoe,,0", b"zoe,,1")
    (out / "grades.csv").write_bytes(edited)
    for _ in range(2):
        with pytest.raises(InputError, match=r"grades\.csv has been edited"):
            run()
    assert (out / "grades.csv").read_bytes() == edited


def test_an_edited_file_stops_the_run_until_it_is_moved(out):
    run(*SHEET)
    for name in ("grades.csv", "gradebook.csv", "results.json", "index.html", "feedback/ann.html"):
        (out / name).write_bytes(edited := (out / name).read_bytes() + b"mine")
        with pytest.raises(InputError, match=f"{name} has been edited"):
            run(*SHEET)
        assert (out / name).rename("moved").read_bytes() == edited
    write(out, {".thesis.partial": "mine", "feedback/.1.partial": "mine"})
    assert "Filled in 1 grades" in run(*SHEET)
    assert len(list(out.rglob(".*.partial"))) == 2


def test_a_regrade_leaves_no_gradebook_with_earlier_marks(out):
    run(*SHEET)
    assert "Pass --gradebook to fill it in again" in run()
    assert not (out / "gradebook.csv").exists()


@pytest.mark.parametrize("inside", ["class", "class/bob", "class/bob/results"])
def test_the_results_may_not_go_among_a_students_files(out, inside):
    write(Path(), {"class/bob/kernels.py": RIGHT})
    with pytest.raises(InputError, match="holds submitted work"):
        run(out=inside)


def test_the_results_may_lie_deeper_in_the_class_folder(out):
    for _ in range(2):
        run(out="class/marks/week 3")
        assert list(results(Path("class/marks/week 3"))["students"]) == ["ann", "zoe"]


def test_adjustments_are_applied_on_every_run_and_shown(out):
    write(Path(), {"class/paper.pdf": "%PDF", "class/empty.pdf": "%PDF"})
    lines = ["Ann,-0.5,<b>late</b>", 'zoe,+1,"=sign, only"', "zoe,0.25,neat", "paper,set 1.5,on paper", "empty,1,bonus"]
    write(out, {"adjustments.csv": "\n".join(["student,points,reason", *lines])})
    for _ in range(2):
        assert "ann: -0.5, <b>late</b>" in run(*SHEET)
        assert [(each["score"], each["adjustment"], each["reason"]) for each in table(out / "grades.csv")] == [
            ("1.5", "-0.5", "<b>late</b>"),
            ("", "", ""),
            ("1.5", "1.5", "on paper"),
            ("1.25", "1.25", "'=sign, only; neat"),
        ]
    assert table(out / "gradebook.csv")[1]["Homework 3 (7)"] == "7.50"
    assert "&lt;b&gt;late" in (out / "feedback/ann.html").read_text("utf-8")
    assert results(out)["students"]["paper"]["adjustments"] == [{"points": 1.5, "reason": "on paper"}]


def test_adjustments_as_a_spreadsheet_saves_them(out):
    write(out, {"adjustments.csv": "\ufeffWeek 3;;\r\nReason;Student;Points\r\nlate;ann;−2,5\r\n;;\r\n"})
    run()
    assert results(out)["students"]["ann"]["score"] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("anne,1,typo", "row 2: no submission is from 'anne'. Did you mean ann?"),
        (",1,nobody", "no submission is from ''"),
        ("ann,one,word", "write the points as"),
        ("ann,1,", "gives no reason"),
        ("ann,1,5,a decimal comma", "more cells than the header"),
    ],
)
def test_an_adjustment_that_cannot_be_applied_stops_the_run(out, line, cause):
    write(out, {"adjustments.csv": f"student,points,reason\n{line}\n"})
    with pytest.raises(InputError, match=cause):
        run()
