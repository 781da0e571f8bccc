"""Students' names and output stay text in pages, tables and the terminal, and no score is not a zero."""

import csv
import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from tests.grading.course import (
    RIGHT,
    TWO_FUNCTIONS,
    WRONG,
    linear_doing,
    mercer,
    needs_sandbox,
    results,
    write,
    zipped,
)

pytestmark = needs_sandbox

MARKUP = "<img src=x onerror=alert(1)><script>document.title=1"
FORMULA = "=HYPERLINK(1)"
ESCAPE = "[red]\x1b[2J"
SHEET = f"Student,ID,Section,Kernel methods (7)\n    Points Possible,,,30.00\n{FORMULA},2,A,\nNobody,9,A,4\n"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("views"), {"assignment.toml": TWO_FUNCTIONS, "sheet.csv": SHEET})
    files = {
        f"{MARKUP}_1_11_{MARKUP}.py": f"{MARKUP}\n" + linear_doing(f"raise ValueError({MARKUP!r})"),
        f"{FORMULA}_2_12_kernels.py": WRONG,
        f"{ESCAPE}_LATE_3_13_kernels.py": RIGHT,
        "学生_4_14_report.pdf": b"%PDF",
    }
    zipped(folder / "download.zip", files)
    options = ("--out", "out", "--assignment", "assignment.toml", "--gradebook", "sheet.csv")
    finished = mercer("grade", "download.zip", *options, cwd=folder)
    assert finished.returncode == 0, finished.stderr
    return folder / "out", finished.stdout, list(results(folder / "out")["students"].values())


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def read(path):
    return Page(path.read_text(encoding="utf-8"))


def test_pages_hold_text_and_need_nothing_else(run):
    out, _, students = run
    for path in (out / "index.html", *(out / student["feedback"] for student in students)):
        assert read(path).tags.isdisjoint({"script", "img", "link", "iframe"})
        assert all(link.startswith(("#", "feedback/")) for link in read(path).links)
        assert "\x1b" not in read(path).text
    assert f"ValueError: {MARKUP}" in read(out / students[0]["feedback"]).text


def test_feedback_teaches_without_naming_classmates(run):
    out, _, students = run
    text = read(out / students[1]["feedback"]).text
    for words in ("right only when X is Z", "smallest failing input", "Expected", "from kernels import linear_kernel"):
        assert words in text
    assert "学生" not in text
    assert "Expected" in read(out / students[0]["feedback"]).text  # though it raised


def test_could_not_grade_is_never_zero(run):
    out, terminal, students = run
    with (out / "grades.csv").open(encoding="utf-8-sig") as file:
        row = list(csv.DictReader(file))[3]
    assert [row[key] for key in ("id", "score", "linear_kernel", "status")] == ["学生_4", "", "", "could not grade"]
    assert (out / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert students[3]["score"] is None
    assert students[3]["functions"]["pca_decode"] == {"status": "not_graded", "points": None}
    assert "This is not a zero" in read(out / students[3]["feedback"]).text
    assert "学生_4: no Python code in report.pdf" in terminal
    assert "Mean 2.3" in terminal  # of 2, 2 and 3


def test_a_name_is_no_formula_and_drives_no_terminal(run):
    out, terminal, _ = run
    assert f"'{FORMULA}_2,'{FORMULA},2," in (out / "grades.csv").read_text(encoding="utf-8")
    assert f"\n{FORMULA},2,A,20.00" in (out / "gradebook.csv").read_text(encoding="utf-8")
    assert "\x1b" not in terminal
    assert r"[red]\x1b[2J_3" in terminal


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_shows_the_markup_as_text(run, tmp_path):
    out, _, students = run
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path}", "--dump-dom"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)  # Chromium will not start as root otherwise
    for path in (out / "index.html", out / students[0]["feedback"]):
        shown = subprocess.run(["chromium", *flags, path.as_uri()], capture_output=True, encoding="utf-8", check=True)
        page = Page(shown.stdout)
        assert MARKUP in page.text
        assert page.tags.isdisjoint({"script", "img"})
