"""A small course, and ways to hand work in and have it graded."""

import json
import os
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import pytest

from mercer.grading.assignment import load_assignment
from mercer.grading.classroom import grade_class
from mercer.grading.intake.roster import read_roster

EXAMPLES = Path(__file__).parents[2] / "examples"
WANTED = ("linear_kernel", "pca_decode")
TWO_FUNCTIONS = "[functions]\nlinear_kernel = 1\npca_decode = 2\n[claims]\n"

NUMPY = "import numpy as np\n"
LINEAR = "def linear_kernel(X, Z):\n    return np.dot(X, Z.T)\n"
DECODE = "def pca_decode(C, D):\n    return np.dot(C, D.T)\n"
RIGHT = NUMPY + LINEAR + DECODE
WRONG = RIGHT.replace("Z.T", "X.T")


def _has_landlock():
    try:
        import py_landlock

        return py_landlock.get_abi_version() > 0
    except Exception:
        return False


needs_sandbox = pytest.mark.skipif(not _has_landlock(), reason="this system cannot isolate code")


def linear_doing(body):
    """A right submission whose linear_kernel first runs `body`."""
    return RIGHT.replace("(X, Z):\n", f"(X, Z):\n{textwrap.indent(body, '    ')}\n")


def notebook(*cells):
    code = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": cell.splitlines(True)} for cell in cells]
    return json.dumps({"cells": code, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def grade(folder, files=None, assignment=TWO_FUNCTIONS, source="class", **options):
    """Grade `folder / source` into `folder / "out"`. Returns the report, and the students of results.json."""
    write(folder / source, files or {})
    rules = load_assignment(write(folder, {"course/assignment.toml": assignment}) / "course/assignment.toml")
    roster = read_roster(folder / source, rules.request.wanted)
    report = grade_class(roster, folder / "out", rules, **{"jobs": 1, **options})
    return report, results(folder / "out")["students"]


def results(out):
    return json.loads((out / "results.json").read_bytes())


def statuses(student):
    return tuple(entry["status"] for entry in student["functions"].values())


def mercer(*arguments, cwd, prefix=(), env=None):
    command = [*prefix, sys.executable, "-m", "mercer", *map(str, arguments)]
    environment = {**os.environ, **(env or {})}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8", check=False)


def without(*features):
    """A command prefix under which the kernel answers as one built without these features does."""
    return [sys.executable, str(Path(__file__).with_name("bare_host.py")), ",".join(features)]
