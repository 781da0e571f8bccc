"""Whose files are whose, in folders and in each course system's download."""

import io
import os
import re
import unicodedata
import zipfile

import pytest

from mercer.errors import InputError
from mercer.grading.intake import members
from mercer.grading.intake.contents import read_contents
from mercer.grading.intake.roster import read_roster
from tests.grading.course import (
    DECODE,
    LINEAR,
    NUMPY,
    RIGHT,
    WANTED,
    WRONG,
    grade,
    needs_sandbox,
    notebook,
    write,
    zipped,
)

CLUTTER = {"__MACOSX/._x.py": b"\0\5", ".DS_Store": b"\0", ".ipynb_checkpoints/x-checkpoint.ipynb": notebook(WRONG)}
GRADESCOPE_LIST = """---
submission_11:
  :submitters:
  - :name: Student One
    :sid: '007'
  - :name: Student Two
    :email: two@example.org
submission_12:
  :submitters:
  - :name: Student Three
    :sid: '3'
"""


def zip_of(files):
    return zipped(io.BytesIO(), files).getvalue()


# For each download: its files, and the score that each student must get out of 3.
DOWNLOADS = {
    "plain": (
        {
            "script.py": RIGHT,
            "windows.py": b"\xef\xbb\xbf" + RIGHT.replace("\n", "\r\n").encode(),
            "legacy.py": ("# caf\xe9\n" + RIGHT).encode("cp1252"),
            "学生.py": "# 核\n" + WRONG,
            "book.ipynb": b"\xef\xbb\xbf" + notebook(NUMPY, LINEAR, DECODE).encode(),
            "renamed.py.txt": RIGHT,
            "misnamed.py": notebook(RIGHT),
            "siblings/hw.py": NUMPY + "from helpers import dot\n" + LINEAR.replace("np.dot", "dot") + DECODE,
            "siblings/helpers.py": "from numpy import dot\n",
            "siblings/.ipynb_checkpoints/kernels-checkpoint.py": WRONG,
            "split/part1.py": NUMPY + LINEAR,
            "split/src/part2.ipynb": notebook(NUMPY + DECODE),
            "starter/kernels.py": "def linear_kernel(X, Z):\n    raise NotImplementedError\n",
            "starter/my answers (1).py": RIGHT,
            "packed.zip": zip_of({"hw/kernels.py": RIGHT, **CLUTTER}),
            "report.pdf": b"%PDF-1.7",
            "vanished/.ipynb_checkpoints/kernels-checkpoint.py": RIGHT,
            **CLUTTER,
        },
        dict.fromkeys(["script", "windows", "legacy", "book", "renamed", "misnamed", "siblings", "split"], 3)
        | {"starter": 3, "packed": 3, "学生": 2, "report": None, "vanished": None},
    ),
    "canvas": (
        {
            "onestudent_101_9001_kernels.py": WRONG,
            "onestudent_101_9007_kernels-1.py": RIGHT,
            "twostudent_LATE_102_9002_hw_3_final.ipynb": notebook(WRONG),
            "onestudent_103_9003_kernels-2.py": NUMPY + "from util import *\n",
            "onestudent_103_9004_util-1.py": RIGHT,
            "parts_106_9008_part-1.py": NUMPY + LINEAR + "def pca_decode(C, D):\n    raise NotImplementedError\n",
            "parts_106_9009_part-2.py": NUMPY + DECODE + "def linear_kernel(X, Z):\n    raise NotImplementedError\n",
            "often_107_9010_kernels-7.py": "from helper import *\nopen('data-1.txt')\n" + LINEAR + DECODE,
            "often_107_9011_helper-3f2b8c1e-5a7d-4e90-b1c2-0d9e8f7a6b5c.py": NUMPY,
            "often_107_9012_data-1.txt": "",
            "team_1_108_9013_a.py": NUMPY + LINEAR,
            "team_1_108_9014_b.py": NUMPY + DECODE,
            "numbers_109_9015_20270102_hw.py": RIGHT,
            "студент_104_9005_ядра.py": RIGHT,
            "fivestudent_105_text.html": "<p>Sorry</p>",
            "LATE_anon_aB3xZ_9006_kernels.py": RIGHT,
            **CLUTTER,
        },
        {
            "onestudent_101": 3,
            "twostudent_102": 2,
            "onestudent_103": 3,
            "студент_104": 3,
            "fivestudent_105": None,
            "anon_aB3xZ": 3,
            **dict.fromkeys(["parts_106", "often_107", "team_1_108", "numbers_109"], 3),
        },
    ),
    "moodle": (
        {
            "Student One_71_assignsubmission_file_/kernels.py": RIGHT,
            "Student One_72_assignsubmission_file/kernels.py": WRONG,
            "Étudiant Trois_73_assignsubmission_file_my_kernels.py": RIGHT,
            "Étudiant Trois_73_assignsubmission_onlinetext_/onlinetext.html": "<p>Hello</p>",
            "Default group_assignsubmission_file/kernels.py": RIGHT,
            ". Four_74_assignsubmission_file_/work.zip": zip_of({"kernels.py": RIGHT}),
        },
        {"Student One_71": 3, "Student One_72": 2, "Étudiant Trois_73": 3, ". Four_74": 3, "Default group": 3},
    ),
    "blackboard": (
        {
            "HW_3_s_01_attempt_2026-03-01-10-00-00_kernels.py": WRONG,
            "HW_3_s_01_attempt_2026-03-02-09-00-00_kernels.py": RIGHT,
            "HW_3_s_01_attempt_2026-03-02-09-00-00.txt": "Name: Student One (s_01)\r\nAssignment: HW_3\r\n",
            "HW_3_s_02_attempt_2026-03-01-11-00-00_hw.ipynb": notebook(WRONG),
            "HW_3_s_02_attempt_2026-03-01-11-00-00.txt": "Name: Student Two (s_02)\r\n",
            "HW_3_s_02_attempt_2026-03-03-11-00-00_report.pdf": b"%PDF-1.7",
        },
        {"s_01": 3, "s_02": 2},
    ),
    "gradescope": (
        {
            "assignment_5_export/submission_metadata.yml": GRADESCOPE_LIST,
            "assignment_5_export/submission_11/kernels.py": RIGHT,
            "assignment_5_export/submission_12/kernels.py": WRONG,
        },
        {"007": 3, "two@example.org": 3, "3": 2},
    ),
}


def roster_of(path, **options):
    return {submission.id: submission for submission in read_roster(path, WANTED, **options).submissions}


@needs_sandbox
@pytest.mark.parametrize("layout", DOWNLOADS)
def test_an_untouched_download_gives_each_student_their_own_score(layout, tmp_path):
    files, scores = DOWNLOADS[layout]
    zipped(tmp_path / "download.zip", files)
    report, students = grade(tmp_path, source="download.zip")
    assert report.layout == layout
    assert {name: student["score"] for name, student in students.items()} == scores
    assert all(student["notes"] for student in students.values() if student["score"] is None)


@pytest.mark.parametrize("layout", DOWNLOADS)
def test_unpacking_a_download_or_wrapping_it_in_a_folder_changes_nothing(layout, tmp_path):
    files, scores = DOWNLOADS[layout]
    wrapped = {f"week 3/{name}": content for name, content in files.items()}
    for path in (write(tmp_path / "a", files), write(tmp_path / "b", wrapped), zipped(tmp_path / "c.zip", wrapped)):
        assert roster_of(path).keys() == scores.keys()


def test_canvas_groups_that_all_end_in_a_number(tmp_path):
    names = ["team_1_101_9001_a.py", "team_1_101_9003_2_b.py", "team_2_102_9002_a.py", "team_3_103_text.html"]
    found = roster_of(write(tmp_path, dict.fromkeys(names, "")))
    assert {each.name: each.system_id for each in found.values()} == {"team_1": "101", "team_2": "102", "team_3": "103"}
    assert [str(each.member.path) for each in found["team_1_101"].uploads] == ["2_b.py", "a.py"]


def test_gradescopes_list_may_be_larger_than_any_students_file(tmp_path):
    history = "  :history:\n  - :submitters:\n    - :sid: '9'\n    :results: {tests: [[1], {a: b}]}\n  :output: "
    listing = GRADESCOPE_LIST.replace("submission_12:\n", f"submission_12:\n{history}{'x' * 65 * members.MB}\n")
    files = {"submission_metadata.yml": listing, "submission_11/a.py": RIGHT, "submission_12/a.py": RIGHT}
    assert roster_of(write(tmp_path, files)).keys() == {"007", "two@example.org", "3"}


def test_late_marks_and_names_are_kept(tmp_path):
    canvas = roster_of(zipped(tmp_path / "canvas.zip", DOWNLOADS["canvas"][0]))
    assert {name for name, submission in canvas.items() if submission.late} == {"twostudent_102", "anon_aB3xZ"}
    blackboard = roster_of(zipped(tmp_path / "blackboard.zip", DOWNLOADS["blackboard"][0]))["s_01"]
    assert blackboard.name == "Student One"
    assert "2 attempts" in blackboard.notes[0]


@pytest.mark.parametrize("name", ["one.py", "one.ipynb"])
def test_a_single_file_is_one_student(name, tmp_path):
    assert list(roster_of(write(tmp_path, {name: RIGHT}) / name)) == ["one"]


def test_a_lone_folder_with_a_helper_is_one_student(tmp_path):
    assert list(roster_of(write(tmp_path, {"one/kernels.py": RIGHT, "one/util.py": NUMPY}))) == ["one"]
    assert list(roster_of(tmp_path / "one", layout="one")) == ["one"]


def test_two_submissions_with_one_name_are_both_listed(tmp_path):
    found = roster_of(write(tmp_path, {"one.py": RIGHT, "one.ipynb": notebook(WRONG), "one/kernels.py": RIGHT}))
    assert list(found) == ["one", "one (2)", "one (3)"]
    assert all("3 submissions are named one" in submission.notes[0] for submission in found.values())


@pytest.mark.parametrize("pattern", ["{name}_2024_{number}_hw.py", "hw_{number}_1_{name}.py", "hw_3_1_{name}.py"])
def test_plain_names_that_resemble_canvas_merge_nobody(pattern, tmp_path):
    files = {pattern.format(name=name, number=number): RIGHT for number, name in enumerate("abc", start=1)}
    assert len(roster_of(write(tmp_path, files))) == 3


def test_names_that_would_merge_the_class_need_a_layout(tmp_path):
    write(tmp_path, {f"hw_3_100{number}_{name}.py": RIGHT for number, name in enumerate("abc")})
    with pytest.raises(InputError, match="--layout plain"):
        roster_of(tmp_path)
    assert len(roster_of(tmp_path, layout="plain")) == 3


def test_a_stray_file_in_a_download_is_graded_or_reported(tmp_path):
    files = {**DOWNLOADS["canvas"][0], "by-email.py": RIGHT, "README.md": "", "marks.csv": ""}
    roster = read_roster(write(tmp_path, files), WANTED)
    assert "by-email" in {submission.id for submission in roster.submissions}
    assert roster.ignored == ("README.md", "marks.csv")


def test_work_beside_a_virtual_environment_or_old_results_is_found(tmp_path):
    environment = {"pyvenv.cfg": "", "bin/activate_this.py": WRONG}
    old_results = {".mercer/lock": "", "results.json": "{}"}
    for name, extras in {"one": environment, "two": old_results}.items():
        write(tmp_path / name, {"kernels.py": RIGHT, **extras})
        write(tmp_path / f"tool-{name}", extras)
    found = roster_of(tmp_path)
    assert {name: [str(each.member.path) for each in found[name].uploads][1:] for name in found} == {
        "one": ["kernels.py"],
        "two": ["kernels.py"],
    }


def test_names_zipped_on_a_mac_are_read_as_typed(tmp_path):
    raw = unicodedata.normalize("NFD", "étudiant.py").encode()
    stand_in = b"x" * len(raw)
    (tmp_path / "mac.zip").write_bytes(zip_of({stand_in.decode(): RIGHT}).replace(stand_in, raw))  # with no UTF-8 flag
    assert list(roster_of(tmp_path / "mac.zip")) == ["étudiant"]


@pytest.mark.parametrize("entry", ["../out.py", "/tmp/out.py", "a/../../out.py", "..\\out.py", "C:\\out.py"])
def test_an_archive_that_escapes_is_refused_by_name(entry, tmp_path):
    with pytest.raises(InputError, match=r"bad\.zip is refused: its entry .*out\.py would escape"):
        roster_of(zipped(tmp_path / "bad.zip", {"one.py": RIGHT, entry: RIGHT}))
    found = roster_of(zipped(tmp_path / "class.zip", {"one.py": RIGHT, "two.zip": zip_of({entry: RIGHT})}))
    with pytest.raises(InputError, match=r"two\.zip is refused"):
        read_contents(found["two"], WANTED, "kernels.py")
    assert read_contents(found["one"], WANTED, "kernels.py").entries == ("one.py",)


def declaring(path, size, count=1):
    """A zip whose index says that each entry has this size."""
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(count):
            archive.writestr(f"big{number}.py", RIGHT)
            archive.infolist()[-1].file_size = size
    return path


def test_an_archive_past_the_stated_size_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"class\.zip is refused: it unpacks to more than 4,096 MB \(largest: big0"):
        roster_of(declaring(tmp_path / "class.zip", 2000 * members.MB, count=3))
    declaring(write(tmp_path / "class", {"one.py": RIGHT}) / "two.zip", 513 * members.MB)
    with pytest.raises(InputError, match=r"two\.zip is refused: it unpacks to more than 512 MB"):
        read_contents(roster_of(tmp_path / "class")["two"], WANTED, "kernels.py")
    with pytest.raises(InputError, match=r"big0\.py is refused: it is larger than 64 MB"):
        read_contents(roster_of(declaring(tmp_path / "one.zip", 65 * members.MB))["big0"], WANTED, "kernels.py")


def test_a_link_is_never_followed(tmp_path):
    write(tmp_path, {"solution.py": RIGHT, "class/one/notes.txt": ""})
    (tmp_path / "class/one/kernels.py").symlink_to(tmp_path / "solution.py")
    os.mkfifo(tmp_path / "class/two.py")
    for submission in roster_of(tmp_path / "class").values():
        with pytest.raises(InputError, match="is a link or a special file"):
            read_contents(submission, WANTED, "kernels.py")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("one.py", RIGHT.encode("utf-16"), "UTF-16"),
        ("one.ipynb", notebook(RIGHT)[:-30], "damaged notebook"),
        ("one.ipynb", '{"metadata": {}, "worksheets": []}', "format 4"),
        ("one.ipynb", "<html>Sign in</html>", "failed download"),
        ("one.zip", b"PK not really", "cannot be read as a zip"),
        ("one.docx", b"PK\0\0\0\0", "no Python code in one.docx"),
    ],
)
def test_an_unreadable_submission_names_its_cause(name, content, cause, tmp_path):
    with pytest.raises(InputError, match=re.escape(cause)):
        read_contents(roster_of(write(tmp_path, {name: content}))["one"], WANTED, "kernels.py")


@pytest.mark.parametrize(("name", "cause"), [("absent", "does not exist"), ("", "holds no"), (".a.tgz", "not a zip")])
def test_a_path_with_no_class_is_refused(name, cause, tmp_path):
    write(tmp_path, {".a.tgz": b""})
    with pytest.raises(InputError, match=cause):
        roster_of(tmp_path / name)
