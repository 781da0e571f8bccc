"""A fault outside a function costs only what it really breaks. One class is graded, in the real sandbox."""

import html
import textwrap

import pytest

from mercer.grading.assignment import load_assignment
from mercer.grading.unconfined import load_submission
from tests.grading.course import (
    DECODE,
    LINEAR,
    NUMPY,
    RIGHT,
    TWO_FUNCTIONS,
    grade,
    linear_doing,
    needs_sandbox,
    notebook,
    statuses,
    write,
)

pytestmark = needs_sandbox


def between(text):
    """With `text` on line 4, after one function and before the other."""
    return f"{NUMPY}{LINEAR}{text}\n{DECODE}"


PLOTS = """import matplotlib.pyplot as plt
figure, (left, right) = plt.subplots(1, 2)
left.plot(np.arange(3), label="k")
plt.savefig("plot.png"); plt.show()"""

SET_UP_LATE = """A, B = [], []
def fill(table): table.append(1)
def inner(): B.append(1)
def outer(): inner()
while True: pass
fill(A)
outer()
"""

# Both functions must pass. The page must show this text, or if None, no problem at all.
HARMLESS = {
    "syntax_error.py": (between("print 'hello'"), "line 4</h4>\n<pre>print 'hello'</pre>\n<p>SyntaxError: Missing"),
    "open_bracket.py": (between("x = np.array([1, 2"), "SyntaxError: '[' was never closed"),
    "open_string.py": (between('"""My notes'), "unterminated triple-quoted string"),
    "stray_indent.py": (NUMPY + "  x = 1\n" + LINEAR + DECODE, "IndentationError"),
    "conflict.py": (between("<<<<<<< HEAD\n=======\n>>>>>>> main"), "line 6"),
    "crash.py": (between("x = 1 / 0"), "line 4</h4>\n<pre>x = 1 / 0</pre>\n<p>ZeroDivisionError"),
    "absent_package.py": ("import absent, numpy as np\n" + LINEAR + DECODE, "No module named 'absent'"),
    "asks.py": (between("n = int(input('n? '))"), "input() has no keyboard"),
    "asks_for_ever.py": (between("while True:\n    try: input()\n    except: pass"), "Stopped early"),
    "exits.py": (between("import sys; sys.exit(3)"), "SystemExit: 3"),
    "quits.py": (between("quit()"), "SystemExit"),
    "hard_exit.py": (between("import os; os._exit(0)"), "SystemExit"),
    "segfault.py": (between("import ctypes\nctypes.string_at(0)"), "This statement crashed the Python process"),
    "interrupts.py": (between("raise KeyboardInterrupt"), "KeyboardInterrupt"),
    "slow_demo.py": (between("for i in range(10**12):\n    linear_kernel(np.eye(2), np.eye(2))"), "Stopped early"),
    "slow_compiled_demo.py": (between("total = sum(range(10**12))"), "This statement did not finish"),
    "huge_demo.py": (between("K = np.ones((10**5, 10**5))"), "MemoryError"),
    "sleeps.py": (between("import time; time.sleep(1000)"), None),
    "plots.py": (between(PLOTS), None),
    "guarded.py": (between("if __name__ == '__main__':\n    while True: pass"), None),
    "all_guarded.py": ("if __name__ == '__main__':\n" + textwrap.indent(RIGHT, "    "), None),
    "bars.py": (
        "from tqdm.auto import tqdm, trange\n" + linear_doing("X = [X[i] for i in tqdm(trange(len(X)))]"),
        None,
    ),
    "pylab.ipynb": (notebook("%pylab inline", LINEAR, DECODE.replace("np.", ""), "plt.show()"), None),
    "strict.py": (between("import warnings; warnings.simplefilter('error'); np.seterr(all='raise')"), None),
    "keeps_stdout.py": ("from sys import stdout\nstdout.reconfigure()\n" + linear_doing("stdout.write('σ')"), None),
    "reuses_name.py": (between("linear_kernel = linear_kernel(np.eye(2), np.eye(2))"), "your own was kept"),
    "compares.py": (between("from numpy import outer as linear_kernel"), "your own was kept"),
    "redefines.py": ("def linear_kernel(X, Z): pass\n" + RIGHT, None),
    "constant.py": (between("ONE = sum(1 for _ in range(10**6)) / 1e6").replace("(C, D.T)", "(C, D.T) * ONE"), None),
    "set_up_late.py": (SET_UP_LATE + linear_doing("A[0], B[0]"), "Stopped early"),
    "dataclass.py": (between("import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: 'int'"), None),
    "random.py": ("import random\nrandom.seed(1)\n" + RIGHT, None),
    "exported.py": (between("get_ipython().run_line_magic('matplotlib', 'inline')\n!pip install x"), None),
    "magics.ipynb": (
        notebook("%matplotlib inline\n!ls\n" + NUMPY, "%%time\n" + LINEAR, "%%bash\nls -l", "np.dot?", DECODE),
        None,
    ),
    "colab.ipynb": (notebook("from google.colab import drive\ndrive.mount('/content')", RIGHT, "display(1)"), None),
    "crashing_cell.ipynb": (notebook(NUMPY, "x = 1\nmissing()\n" + LINEAR, DECODE), "cell 2, line 2"),
}

# Only linear_kernel is lost, with this status and these words.
COSTLY = {
    "no_colon.py": (RIGHT.replace("(X, Z):", "(X, Z)"), "broken", "expected ':' (no_colon.py, line 2)"),
    "bad_body.py": (RIGHT.replace("(X, Z.T)", "(X, Z.T"), "broken", "never closed (bad_body.py, line 3)"),
    "bad_cell.ipynb": (notebook(NUMPY, "def linear_kernel(X, Z):\nreturn 1", DECODE), "broken", "cell 2, line 1"),
    "bad_default.py": (RIGHT.replace("(X, Z):", "(X, Z, c=C):"), "broken", "NameError: name 'C' is not defined"),
    "bad_helper.py": ("def helper(:\n" + linear_doing("helper()"), "failed", "name 'helper' is not defined"),
    "asks_inside.py": (linear_doing("input()"), "failed", "no keyboard to read while the code is being checked"),
    "exits_inside.py": (linear_doing("exit(0)"), "failed", "SystemExit: 0 (exits_inside.py, line 3)"),
    "absent.py": (NUMPY + DECODE, "missing", "There is no function named linear_kernel in absent.py"),
    "misnamed.py": (RIGHT.replace("linear_kernel", "LinearKernel"), "missing", "There is no function named"),
    "stub.py": (linear_doing("raise NotImplementedError"), "missing", "not written yet"),
    "slow_constant.py": ("N = 0\nwhile True: M = N\ndel N\n" + linear_doing("M + N"), "failed", "'N' is not defined"),
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("salvage")
    files = {name: case[0] for name, case in (HARMLESS | COSTLY).items()}
    return folder, grade(folder, files, TWO_FUNCTIONS + "[limits]\nseconds = 0.6\n")[1]


def test_faults_at_the_top_level_cost_nothing_and_are_shown(graded):
    folder, students = graded
    for name, (_, shown) in HARMLESS.items():
        student = students[name.partition(".")[0]]
        assert statuses(student) == ("passed", "passed"), name
        page = html.unescape((folder / "out" / student["feedback"]).read_text(encoding="utf-8"))
        assert shown in page if shown else not student["problems"], (name, student["problems"])


def test_a_broken_function_costs_itself_alone(graded):
    for name, (_, status, words) in COSTLY.items():
        student = graded[1][name.partition(".")[0]]
        assert statuses(student) == (status, "passed"), name
        assert words in student["functions"]["linear_kernel"]["message"], name


def test_a_misspelt_name_is_pointed_out_to_student_and_instructor(graded):
    student = graded[1]["misnamed"]
    assert student["functions"]["linear_kernel"]["hint"].startswith("You define LinearKernel.")
    assert "another name" in student["notes"][0]
    assert "hint" not in graded[1]["absent"]["functions"]["linear_kernel"]


IMPORTS = {
    "import scipy.linalg; scipy.linalg.norm(X)": "passed",
    "import scipy; scipy.linalg.norm(X)": "passed",
    "from scipy import linalg; import json, numpy.linalg": "passed",
    "from scipy.linalg import norm": "passed",
    "import scipy.spatial": "failed",
    "from scipy import spatial": "failed",
    "import scipy.linalg; scipy.spatial": "failed",
    "import importlib": "failed",
    "__import__('scipy.spatial')": "failed",
}


def test_only_the_allowed_imports_work(tmp_path):
    files = {f"{number}.py": linear_doing(line) for number, line in enumerate(IMPORTS)}
    _, students = grade(tmp_path, files, 'allowed_imports = ["scipy.linalg"]\n' + TWO_FUNCTIONS)
    entries = [student["functions"]["linear_kernel"] for student in students.values()]
    assert dict(zip(IMPORTS, (entry["status"] for entry in entries), strict=True)) == IMPORTS
    assert all("does not allow" in entry["message"] for entry in entries if entry["status"] == "failed")


def test_packages_and_relative_imports_work(tmp_path):
    files = {
        "kernels.py": "from tools.dots import linear_kernel\nimport tools\npca_decode = tools.decode\n",
        "tools/__init__.py": "from .dots import linear_kernel as decode\n",
        "tools/dots.py": "oops(\n" + NUMPY + LINEAR,
    }
    loaded = load_submission(write(tmp_path, files) / "kernels.py", load_assignment().request)
    assert loaded.functions["linear_kernel"] is loaded.functions["pca_decode"]
    assert [problem.where for problem in loaded.problems] == ["dots.py, line 1"]
    assert not list(tmp_path.rglob("__pycache__"))
