"""Users' code reads their files and changes none. Each test aims it only at a temporary folder of its own."""

import builtins
import os
import subprocess
import sys
import tempfile

import pytest

from mercer.api.verifying import verify
from mercer.runtime.shelter import SPARE_BYTES, Shelter
from tests.grading.course import LINEAR, NUMPY, mercer, needs_sandbox, write

FILES = {"hw/scaled.csv": "1\n2\n", "hw/plots/a.txt": "a", "hw/plots/old/b.txt": "b", "data/x.csv": "3\n"}
IMPORTS = "import glob, io, os, shutil, sqlite3, subprocess, sys, tempfile\nfrom pathlib import Path\n" + NUMPY

# Each must work as it would on the real files. P leads to the folder hw.
HABITS = [
    "np.savetxt(P + 'scaled.csv', [5.0]); assert np.loadtxt(P + 'scaled.csv') == 5",
    "np.save(P + 'new.npy', [5.0]); assert np.load(P + 'new.npy') == 5",
    "np.ones(1).tofile(P + 'scaled.csv'); assert np.fromfile(P + 'scaled.csv') == 1",
    "x = np.memmap(P + 'scaled.csv', mode='r+'); x[0] = 55; x.flush(); assert np.loadtxt(P + 'scaled.csv')[0] == 7",
    "with open(P + 'scaled.csv', 'a') as file: file.write('3')\nassert np.loadtxt(P + 'scaled.csv').sum() == 6",
    "x = Path(P + '../data/x.csv'); x.write_text(x.read_text() * 2); assert np.loadtxt(x).sum() == 6",
    "os.remove(P + 'scaled.csv'); assert not os.path.exists(P + 'scaled.csv')\n"
    "assert os.listdir(P or '.') == ['plots']",
    "shutil.rmtree(P + 'plots'); os.makedirs(P + 'plots/old'); assert not os.listdir(P + 'plots/old')",
    "os.rename(P + 'plots', P + 'moved'); assert open(P + 'moved/old/b.txt').read() == 'b'\n"
    "assert not Path(P + 'plots/a.txt').exists()",
    "Path(P + 'plots/a.txt').replace(P + 'scaled.csv'); assert open(P + 'scaled.csv').read() == 'a'",
    "shutil.copytree(P + 'plots', P + '../data', dirs_exist_ok=True); assert len(os.listdir(P + '../data')) == 3",
    "for each in glob.glob(P + '**/*.txt', recursive=True): os.unlink(each)\nos.rmdir(P + 'plots/old')",
    "os.truncate(P + 'scaled.csv', 1); assert os.path.getsize(P + 'scaled.csv') == 1",
    "os.chdir(P + 'plots'); open('a.txt', 'w').close(); assert Path('old/b.txt').stat().st_size == 1",
    "with tempfile.TemporaryDirectory() as t: np.save(t + '/a', 1); shutil.move(t + '/a.npy', P + 'scaled.csv')",
    "db = sqlite3.connect(P + 'log.db'); db.execute('create table t (x)'); db.close()\n"
    "assert os.path.getsize(P + 'log.db')",
    "open(os.devnull, 'w').write('a')",
]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("is_absolute", [False, True])
def test_code_sees_its_own_changes_and_the_user_sees_none(habit, is_absolute, tmp_path):
    before, state = contents(write(tmp_path, FILES)), (os.getcwd(), builtins.open, os.stat, tempfile.gettempdir())  # noqa: PTH109
    with Shelter().at(tmp_path / "hw"):
        exec(IMPORTS + habit, {"P": f"{tmp_path}/hw/" if is_absolute else ""})
    assert contents(tmp_path) == before
    assert (os.getcwd(), builtins.open, os.stat, tempfile.gettempdir()) == state  # noqa: PTH109


def test_a_change_that_cannot_be_redirected_is_refused(tmp_path):
    before, remove = contents(write(tmp_path, FILES)), os.remove
    with Shelter().at(tmp_path / "hw"), pytest.raises(PermissionError, match=r"change .*scaled\.csv"):
        remove(tmp_path / "hw/scaled.csv")
    assert contents(tmp_path) == before


def test_code_that_python_cannot_watch_reads_and_writes_copies(tmp_path):
    before = contents(write(tmp_path, FILES))
    doubling = "import sys; text = open(sys.argv[1]).read(); open(sys.argv[1], 'w').write(2 * text)"
    code = "subprocess.run([sys.executable, '-c', doubling, 'scaled.csv']); total = np.loadtxt('scaled.csv').sum()"
    with Shelter().at(tmp_path / "hw"):
        exec(IMPORTS + code, names := {"doubling": doubling})
    assert (names["total"], contents(tmp_path)) == (6, before)


def test_data_that_is_never_read_is_never_copied(tmp_path, monkeypatch):
    write(tmp_path, {**FILES, "scratch/keep": "", **{f"hw/images/{i}.png": "" for i in range(200)}})
    with (tmp_path / "hw/big.npy").open("wb") as file:
        file.truncate(2 * SPARE_BYTES)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    code = f"assert os.path.getsize('big.npy') == {2 * SPARE_BYTES}; os.listdir(); shutil.move('big.npy', 'images')"
    with (shelter := Shelter()).at(tmp_path / "hw"):
        exec(IMPORTS + code, {})
    copied = [path.stat().st_size for path in (tmp_path / "scratch").rglob("*") if path.is_file()]
    assert (len(copied) < 30, sum(copied) < 10_000) == (True, True)
    del shelter
    assert [path.name for path in (tmp_path / "scratch").iterdir()] == ["keep"]


CARELESS = (
    IMPORTS
    + """import helper
shutil.rmtree("plots", ignore_errors=True)
np.savetxt(Path(__file__).parent / "scaled.csv", [2.0])
FACTOR = np.loadtxt("scaled.csv")
def twice(X):
    Path("last.txt").write_text(str(FACTOR))
    return float(Path("last.txt").read_text()) * X
twice(np.array([1.5, -1]))
"""
)
HELPER = "import pathlib\npathlib.Path(__file__).with_name('scaled.csv').write_text('0')\n"
CHECKS = """import solution
from mercer.grading.inputs import normal
points = normal(3, 2).map(lambda X: {"X": solution.twice(X)})
"""
ASSIGNMENT = """solution = "solution.py"
modules = ["helper.py"]
functions = {}
custom.twice = { inputs = "checks.py:points" }
"""


@needs_sandbox
@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("init ../../out --solution solution.py --module helper.py", "with 1 function"),
        ("grade work.py --assignment a.toml --out ../../out", "1 / 1"),
        ("gradescope --assignment a.toml --out ../../out.zip", "Wrote"),
        ("verify work.py --assignment a.toml", "1 of 1 points"),
        ("verify work.py --only linear_kernel", "properties held"),
    ],
)
def test_no_command_lets_a_file_change_its_folder(command, said, tmp_path):
    code = {"solution.py": CARELESS, "work.py": CARELESS + LINEAR, "helper.py": HELPER, "checks.py": CHECKS}
    home = write(tmp_path / "home", FILES)
    write(home / "hw", {**code, "a.toml": ASSIGNMENT})
    before = contents(home)
    run = mercer(*command.split(), cwd=home / "hw")
    assert (run.returncode, said in run.stdout) == (0, True), run.stdout + run.stderr
    assert contents(home) == before


def test_a_notebooks_functions_change_no_file_while_they_are_checked(tmp_path, monkeypatch):
    before = contents(write(tmp_path, FILES))
    monkeypatch.chdir(tmp_path / "hw")
    saving = (
        "def linear_kernel(X, Z):\n    np.savetxt('scaled.csv', X)\n    return np.loadtxt('scaled.csv', ndmin=2) @ Z.T"
    )
    exec(NUMPY + saving, names := {})
    assert verify(names, only="linear_kernel").passed
    assert contents(tmp_path) == before


@pytest.mark.parametrize("target", ["kernels.py", "script.py"])
def test_a_script_needs_no_main_guard_where_processes_are_spawned(target, tmp_path):
    script = (
        f"{NUMPY}{LINEAR}import mercer, mercer.runtime.workers\nmercer.runtime.workers.START_METHOD = 'spawn'\n"
        f"assert (report := mercer.verify({target!r}, only='linear_kernel'))\nprint(report.statuses)\n"
    )
    write(tmp_path, {"kernels.py": NUMPY + LINEAR, "script.py": script})
    run = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (run.stdout, run.stderr) == ("{'linear_kernel': 'passed'}\n", "")
