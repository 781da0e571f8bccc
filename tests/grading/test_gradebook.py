"""Filling in the sheet that the instructor exported."""

import csv
import io

import pytest

from mercer.errors import InputError
from mercer.grading.export.gradebook import read_gradebook
from mercer.grading.results import Row

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (11),Homework 3 (12),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,40.00,(read only)
"One, Student",101,007,one@example.org,A,4.00,,80
"Två, Student",102,008,two@example.org,A,EX,12.00,
"Three, Student",103,009,three@example.org,A,,30.00,
"""
MOODLE = """Identifier,Full name,Email address,Status,Grade,Maximum grade,Grade can be changed,Last modified (grade)
Participant 71,Student One,one@example.org,Submitted,,100.00,Yes,-
Participant 72,Student Two,two@example.org,No submission,,100.00,Yes,-
"""
GERMAN = """ID;Vollständiger Name;E-Mail-Adresse;Status;Bewertung;Bestwertung;Bewertung kann geändert werden
Teilnehmer/in71;Student One;one@example.org;Abgegeben;;10,00;Ja
Teilnehmer/in72;Student Two;two@example.org;Abgegeben;;10,00;Ja
"""


def student(name, score, system="", system_id="", full_name=""):
    return Row(name, full_name, system, system_id, False, score, (), (), "")


def fill(folder, sheet, rows, column=None, title="Homework 3"):
    """The cells that changed, by line and column, and the reasons for leaving students out."""
    (folder / "sheet.csv").write_bytes(sheet.encode() if isinstance(sheet, str) else sheet)
    book = read_gradebook(folder / "sheet.csv", column, title)
    filled = book.fill(rows, 20)
    before, after = (
        [line for line in csv.reader(io.StringIO(text), delimiter=book.sheet.delimiter) if len(line) > 1]
        for text in (sheet, filled.text)
    )
    pairs = enumerate(zip(before, after, strict=True))
    changed = {(n, i): cell for n, (old, new) in pairs for i, cell in enumerate(new) if cell != old[i]}
    return changed, list(filled.left_out)


def resaved(text, delimiter):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(csv.reader(io.StringIO(text)))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "sheet",
    [CANVAS, "\ufeff" + CANVAS, resaved(CANVAS, ";"), resaved(CANVAS, "\t"), f"Autumn term\n\n{CANVAS}\n,,,,,,,\n"],
    ids=["as exported", "BOM", "semicolons", "tabs", "title and empty rows"],
)
def test_canvas_gets_scaled_scores_and_nothing_else_changes(sheet, tmp_path):
    rows = [student("a", 15, "canvas", "101"), student("b", 0, "canvas", "102"), student("c", None, "canvas", "103")]
    changed, left_out = fill(tmp_path, sheet, [*rows, student("d", 1, "canvas", "104")])
    assert changed == {(3, 6): "30.00", (4, 6): "0.00"}
    assert left_out == ["c could not be graded", "d (2.00) is not in the sheet"]


def test_plain_files_match_a_login_or_a_student_number(tmp_path):
    changed, _ = fill(tmp_path, CANVAS, [student("One", 20), student("009", 10)], column="quiz")
    assert changed == {(3, 5): "5.00", (5, 5): "2.50"}


def test_a_lone_assignment_of_another_name_is_filled_only_while_empty(tmp_path):
    sheet, rows = "Student,ID,Section,Quiz (11)\nOne,101.0,A,\n", [student("a", 15, "canvas", "101")]
    assert fill(tmp_path, sheet, rows) == ({(1, 3): "15.00"}, [])
    with pytest.raises(InputError, match="--column"):
        fill(tmp_path, sheet + "Two,102,A,4\n", rows)


def test_a_doubtful_match_is_left_empty(tmp_path):
    changed, left_out = fill(
        tmp_path, CANVAS, [student("one", 20), student("007", 5), student("x", 1, "moodle", "102")]
    )
    assert not changed
    assert len(left_out) == 3


@pytest.mark.parametrize(("sheet", "grade"), [(MOODLE, "75.00"), (GERMAN, "7,50")])
def test_moodle_is_filled_in_any_language(sheet, grade, tmp_path):
    assert fill(tmp_path, sheet, [student("a", 15, "moodle", "72")]) == ({(2, 4): grade}, [])


@pytest.mark.parametrize(
    ("sheet", "column", "cause"),
    [
        (CANVAS.replace("Homework 3", "Other"), None, r"--column. Its assignments: Quiz \(11\); Other \(12\)"),
        (CANVAS, "Final", "--column"),
        (CANVAS.encode("cp1252"), None, "save it as CSV UTF-8"),
        (CANVAS.replace("40.00", "0.00"), None, "out of 0"),
        (CANVAS.replace("40.00", '"1,000"'), None, "write it as 100.00"),
        (MOODLE, "Marks", "has no column Marks"),
        ("name,score\none,1\n", None, "neither a Canvas gradebook"),
        ("", None, "neither a Canvas gradebook"),
    ],
)
def test_a_sheet_that_cannot_be_filled_names_the_cause(sheet, column, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        fill(tmp_path, sheet, [], column)


def test_every_byte_but_the_grades_is_kept(tmp_path):
    sheet = (
        "\ufeffStudent,ID,Notes,HW (77),More\r\n    Points Possible,,,10.00,\r\n\r\n"
        '"A, Student",101,"+2 days, ""ill""\n=late",{},- tidy\r\n"B, Student","102",@home,"{}",\n'
        "C Student,103,,EX,\r\nD Student,104{}"
    )
    (tmp_path / "sheet.csv").write_bytes(sheet.format("1.00", "", "").encode())
    rows = [student(name, 10, "canvas", str(101 + n), f"{name}student") for n, name in enumerate("abcd")]
    filled = read_gradebook(tmp_path / "sheet.csv", "HW", "").fill(rows, 20)
    assert filled.text == sheet.format("5.00", "5.00", ",,5.00")
    assert filled.left_out == ("c (5.00): the cell of C Student says EX",)


def test_canvas_names_may_be_split(tmp_path):
    sheet = "LastName,FirstName,ID,Section,HW (77)\n    Points Possible,,,,10.00\nO'Två,Ann-Li,101,S,\n"
    assert fill(tmp_path, sheet, [student("a", 15, "canvas", "101", "otvåannli")]) == ({(2, 4): "7.50"}, [])


@pytest.mark.parametrize(
    ("sheet", "row"),
    [
        (CANVAS, student("a", 1, "canvas", "101", "tvåstudent")),
        (CANVAS, student("a", 1, "canvas", "101", "anon")),
        (CANVAS, student("007", 1, "gradescope", "007", "Student Three")),
        (MOODLE, student("a", 1, "moodle", "71", "Student Two")),
        (MOODLE.replace("Student One", "Student B"), student("a", 1, "moodle", "71", "B")),
        (GERMAN, student("a", 1, "moodle", "71", "Rotes Team")),
    ],
)
def test_a_number_with_another_name_is_no_match(sheet, row, tmp_path):
    changed, (reason,) = fill(tmp_path, sheet, [row])
    assert not changed
    assert "but another name" in reason


TEAMS = """Participant 11,Student A,Submitted,Blue_team,,10.00,Yes
Participant 12,Student B,Submitted,Blue_team,,10.00,Yes
Participant 13,Student C,Submitted,R&D: 1/2,,10.00,Yes
Participant 14,Student D,Submitted,Default group,,10.00,Yes
Participant 15,Student E,No submission,Idle,,10.00,Yes
"""


@pytest.mark.parametrize(
    "header",
    [
        "Identifier,Full name,Status,Group,Grade,Maximum grade,Grade can be changed",
        "Identifiant,Nom complet,Statut,Groupe,Note,Note maximale,La note peut être modifiée",
    ],
)
def test_every_member_of_a_moodle_team_gets_its_grade(header, tmp_path):
    teams = {"Blue team": (20, "13"), "Ramp;D 12": (10, "12"), "Default group": (2, ""), "Gone": (4, "15")}
    rows = [student(name, score, "moodle", number, name) for name, (score, number) in teams.items()]
    changed, left_out = fill(tmp_path, f"{header}\n{TEAMS}", rows)
    assert changed == {(1, 4): "10.00", (2, 4): "10.00", (3, 4): "5.00", (4, 4): "1.00"}
    assert [reason.split()[0] for reason in left_out] == ["Gone"]


def test_moodle_with_anonymous_marking_a_locked_grade_and_a_bonus(tmp_path):
    sheet = "Identifier,Status,Grade,Maximum grade,Grade can be changed\n"
    sheet += "Participant 1,Submitted,,10.00,Yes\nParticipant 2,Submitted,3.00,10.00,No\n"
    changed, left_out = fill(tmp_path, sheet, [student(n, 22, "moodle", n, "Participant") for n in "12"])
    assert changed == {(1, 2): "10.00"}
    assert "is locked" in left_out[0]


ROSTER = """name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id
"One, Student",101,007,one@example.org,A,Team 1: Red,5,
"Två, Student",102,008,two@example.org,A,,,
"Three, Student",103,009,three@example.org,A,Team 1: Red,5,
"""


def test_a_canvas_group_is_filled_in_by_its_roster(tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text(CANVAS, encoding="utf-8")
    (roster := tmp_path / "groups.csv").write_text(ROSTER, encoding="utf-8")

    def grades(submitter, groups):
        rows = [student("a", 5, "canvas", submitter, "team1red"), student("b", 1, "canvas", "102", "tvastudent")]
        filled = read_gradebook(sheet, None, "Homework 3", groups).fill(rows[: 1 + (submitter != "102")], 20)
        return [line[6] for line in csv.reader(io.StringIO(filled.text))][3:], "".join(filled.left_out)

    assert grades("103", roster) == (["10.00", "2.00", "10.00"], "")
    assert grades("103", None)[0] == ["", "2.00", "30.00"]
    assert "--groups" in grades("103", None)[1]
    assert grades("102", roster)[0] == ["", "12.00", "30.00"]
    assert "who is not in that group" in grades("102", roster)[1]
    with pytest.raises(InputError, match="canvas_user_id and group_name"):
        grades("103", sheet)
