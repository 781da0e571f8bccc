"""Regrading, resuming and running on several cores."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from click.testing import CliRunner

from mercer.cli.main import app
from mercer.errors import InputError
from mercer.grading import isolation
from mercer.grading.store import Store, page_names
from mercer.writing import writing
from tests.grading.course import (
    RIGHT,
    TWO_FUNCTIONS,
    WRONG,
    grade,
    linear_doing,
    needs_sandbox,
    results,
    write,
)

pytestmark = needs_sandbox

CLASS = {
    "right.py": RIGHT,
    "wrong.py": WRONG,
    "noisy.py": linear_doing("return X @ Z.T + np.random.default_rng().normal() + np.random.rand()"),
    "literals.py": "SPECIAL = [0.123456, 77.5, 41]\n" + RIGHT,
}
COMMAND = ("grade", "class", "--out", "out", "--assignment", "course/assignment.toml")


def outputs(out):
    files = [path for path in out.rglob("*") if path.is_file() and ".mercer" not in path.parts]
    return {path.relative_to(out): path.read_bytes() for path in files}


def test_one_core_or_two_write_the_same_files_to_the_byte(tmp_path):
    for jobs in (1, 2):
        grade(tmp_path / str(jobs), CLASS, jobs=jobs)
    assert outputs(tmp_path / "1/out") == outputs(tmp_path / "2/out")


def test_only_what_changed_is_graded_again(tmp_path, monkeypatch):
    grade(tmp_path, CLASS)
    before = outputs(tmp_path / "out")
    with monkeypatch.context() as patch:
        patch.setattr("mercer.grading.suite.cases_for", None)  # the saved cases serve
        assert grade(tmp_path)[0].reused == 4
        assert outputs(tmp_path / "out") == before

        (tmp_path / "class/noisy.py").unlink()
        report, students = grade(tmp_path, {"wrong.py": RIGHT})
        assert (report.reused, report.dropped, students["wrong"]["score"]) == (2, ("noisy",), 3)
        assert not (tmp_path / "out/feedback/noisy.html").exists()

        report, students = grade(tmp_path, assignment=TWO_FUNCTIONS.replace("= 2", "= 0.5"))
        assert (report.reused, students["right"]["score"]) == (3, 1.5)
    assert grade(tmp_path, seed=1)[0].reused == 0
    assert (tmp_path / "out/cases.json").read_bytes() not in before.values()


def test_installing_a_package_regrades_those_who_import_it(tmp_path, monkeypatch):
    files = {"right.py": RIGHT, "needy.py": linear_doing("import newcomer")}
    assert "imports newcomer, which is neither handed in nor installed" in grade(tmp_path, files)[1]["needy"]["notes"]
    packages = write(tmp_path / "site-packages", {"newcomer.py": ""})
    monkeypatch.syspath_prepend(packages)
    monkeypatch.setenv("PYTHONPATH", str(packages))
    report, students = grade(tmp_path)
    assert (report.reused, students["needy"]["score"]) == (1, 3)


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_and_resumes(ending, tmp_path):
    patient = TWO_FUNCTIONS + "[limits]\nseconds = 600\n"
    write(tmp_path, {"course/assignment.toml": patient, "scratch/.keep": ""})
    write(tmp_path / "class", {"a.py": RIGHT, "b.py": WRONG, "c.py": linear_doing("import time; time.sleep(600)")})
    command = [sys.executable, "-m", "mercer", *COMMAND, "--jobs", "2"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path / "scratch")},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    ) as run:
        try:
            wait_until(lambda: len(list(tmp_path.glob("out/feedback/*.html"))) == 2)
            started = psutil.Process(run.pid).children(recursive=True)
            with pytest.raises(InputError, match="another run"), Store(tmp_path / "out").opened():
                pass
        finally:
            run.send_signal(ending)
        assert (b"again to resume" in run.stderr.read()) == (ending == signal.SIGINT)
    wait_until(lambda: not any(map(is_alive, started)))
    assert not (tmp_path / "out/results.json").exists()
    assert not list(tmp_path.glob("scratch/mercer-*"))
    report, students = grade(tmp_path, {"c.py": RIGHT}, patient)
    assert (report.reused, [student["score"] for student in students.values()]) == (2, [3, 2, 3])


def test_time_spent_waiting_for_a_core_is_not_charged(tmp_path):
    """The submission yields a core to busy rivals, so that far more than its limit passes on the clock."""
    core = {min(os.sched_getaffinity(0))}
    work = "import time\ndone = []\n" + linear_doing(
        "start = time.process_time()\nwhile not done and time.process_time() < start + 0.1: pass\ndone.append(1)"
    )
    write(tmp_path, {"class/one.py": work})
    original = isolation.Marker.mark

    def mark_beside_rivals(marker):
        servers = psutil.Process().children()
        rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True) for _ in range(8)]
        try:
            for process in (*servers, *rivals):
                os.sched_setaffinity(process.pid, core)
            return original(marker)
        finally:
            for rival in rivals:
                rival.kill()
                rival.wait()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(isolation.Marker, "mark", mark_beside_rivals)
        assert grade(tmp_path, assignment=TWO_FUNCTIONS + "[limits]\nseconds = 0.5\n")[1]["one"]["score"] == 3


def test_a_fault_in_the_grader_is_no_zero_and_spares_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr("mercer.grading.flaws.likely_mistake", lambda *arguments: 1 / 0)
    students = grade(tmp_path, {"right.py": RIGHT, "wrong.py": WRONG})[1]
    assert (students["right"]["score"], students["wrong"]["score"]) == (3, None)
    assert "ZeroDivisionError" in students["wrong"]["notes"][0]


def test_a_folder_with_other_grades_is_not_overwritten(tmp_path):
    write(tmp_path, {"out/grades.csv": "the midterm"})
    with pytest.raises(InputError, match="that Mercer did not write"):
        grade(tmp_path, CLASS)
    assert (tmp_path / "out/grades.csv").read_text() == "the midterm"


def test_results_inside_the_class_folder_are_not_a_student(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"one.py": RIGHT, "assignment.toml": TWO_FUNCTIONS}))
    for _ in range(2):
        assert CliRunner().invoke(app, ["grade", ".", "--out", "out", "--assignment", "assignment.toml"]).exit_code == 0
        assert list(results(tmp_path / "out")["students"]) == ["one"]


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    path = write(tmp_path, {"file": "old"}) / "file"

    def fail_midway():
        with writing(path) as file:
            file.write("new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_pages_have_distinct_safe_names():
    names = page_names(["ab", "AB", "a b", "a/b", "../x", "", "学生", "x" * 300, "x" * 301])
    assert len({name.casefold() for name in names}) == 9
    assert all(name.count("/") == 1 and len(name) < 80 for name in names)
