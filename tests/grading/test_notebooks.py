"""Cells in IPython's syntax define what they define in IPython itself, in a notebook and in its exported script."""

import json
import os
import subprocess
import sys

import pytest

from mercer.grading.intake.contents import read_contents
from mercer.grading.intake.roster import read_roster
from mercer.grading.salvage.loader import Request, load
from tests.grading.course import notebook, write

F = "def f():\n    return 7\n"
NEIGHBOURS = {"my helper.py": "_seven = 7\n", "part-1.py": F, "shared.py": "m = n + 1\n", "lib.ipynb": notebook(F)}
NOTEBOOKS = {
    "python prompts": [">>> def f():\n...     return 7\n... \n>>> f()"],
    "indented prompts": ["    >>> n = 7\n    >>> def f():\n    ...     return n"],
    "ipython prompts": ["In [1]: def f():\n   ...:     return 7\n   ...:\n\nIn [2]: n = 1"],
    "prompted docstring": ['>>> def f():\n...     """One\n...     two"""\n...     return len(f.__doc__.split())'],
    "doctest": ['%env A=1\ndef f():\n    """\n    >>> f()\n    ... 3\n    """\n    return f.__doc__.split()'],
    "prompt then magic": ["In [3]: %time n = 7", "def f(): return n"],
    "indented cell": ["\n  def f():\n      return 7\n"],
    "written and imported": ["%%writefile tools.py\nN = 7\n", "import tools\ndef f(): return tools.N"],
    "quoted name": ['%%writefile "tools_2.py"\n' + F, "from tools_2 import f"],
    "appended": ["%%file t3.py\nN = 3", "%%writefile -a t3.py\ndef f(): return N + 4", "from t3 import *"],
    "written is not run": ["N = 7\ndef f(): return N", "%%writefile t4.py\nN = 0"],
    "written data": ["%%writefile d.txt\n3\n4\n", "def f(): return sum(map(int, lines))\nlines = list(open('d.txt'))"],
    "written then run": ["%%writefile 't 5.py'\n" + F, "%run 't 5.py'"],
    "written in a folder": [
        "!mkdir -p sub",
        "%%writefile sub/t6.py\n" + F,
        "import sys; sys.path.append('sub')\nfrom t6 import f",
    ],
    "written again": [
        "%%writefile t7.py\nN = 1",
        "import importlib\nt7 = importlib.import_module('t7')",
        "%%writefile t7.py\nN = 70",
        "importlib.reload(t7)\ndef f(): return t7.N",
    ],
    "run": ['%run "my helper.py"', "def f(): return _seven"],
    "run without ending": ["%run ./part-1"],
    "run sharing names": ["n = 6\n%run -i shared.py", "def f(): return m"],
    "timed cell": ["%%time\nn = 7\ndef f():\n    return n"],
    "stacked": ["%%capture out\n%%time\n" + F],
    "timed lines": ["%time a = 3\nb = %time a + 1\nc = {}\nc[0] = %time a % 2", "def f(): return a + b + c[0]"],
    "magic in a function": ["def f():\n    %time n = 1\n    !true\n    return 7"],
    "continued": ["!echo one \\\n  two \\\nthree\n%time n = 3 + \\\n  4\ndef f(): return n"],
    "quotes and brackets": ['!echo "it\'s ("\nn = 7\nfiles = !ls', "def f(): return n"],
    "remainder": ["%env B=2\ndef f():\n    return (17\n%10)"],
    "other cell magics": [F, "%%timeit -n1 -r1\ndef f(): return 0", "%%html\n<b>def f(): pass</b>"],
    "arguments": [
        "import argparse\np = argparse.ArgumentParser()\np.add_argument('--n', default=7)\na = p.parse_args()",
        "def f(): return a.n",
    ],
}
ORACLE = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell, found = InteractiveShell.instance(), {}
sys.path.insert(0, "")
for name, cells in json.load(sys.stdin).items():
    shell.reset()
    sys.argv = ["notebook"]
    for cell in cells:
        shell.run_cell(cell).raise_error()
    found[name] = shell.user_ns["f"](), "\\n\\n".join(map(shell.input_transformer_manager.transform_cell, cells))
json.dump(found, open("found.json", "w"))
"""


@pytest.fixture(scope="module")
def in_ipython(tmp_path_factory):
    """For each notebook, what f returns, and the script that exporting it gives."""
    folder = write(tmp_path_factory.mktemp("ipython"), NEIGHBOURS)
    settings = {"cwd": folder, "env": {"IPYTHONDIR": str(folder), "PATH": os.defpath}, "stdout": subprocess.DEVNULL}
    subprocess.run([sys.executable, "-c", ORACLE], input=json.dumps(NOTEBOOKS).encode(), check=True, **settings)
    return json.loads((folder / "found.json").read_text())


def loaded(folder, name, text):
    write(folder, {**NEIGHBOURS, name: text})
    return load(folder, [folder / name], Request(("f",)))


@pytest.fixture(autouse=True)
def _own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.mark.parametrize("name", NOTEBOOKS)
@pytest.mark.parametrize("file", ["work.ipynb", "work.py"])
def test_it_defines_what_ipython_defines(in_ipython, tmp_path, name, file):
    value, script = in_ipython[name]
    result = loaded(tmp_path, file, script if file == "work.py" else notebook(*NOTEBOOKS[name]))
    assert result.problems == ()
    assert result.functions["f"]() == value


@pytest.mark.parametrize("name", ["timed cell", "python prompts", "quoted name"])
def test_the_file_with_the_function_is_chosen(in_ipython, tmp_path, name):
    for file, text in (("work.ipynb", notebook(*NOTEBOOKS[name])), ("work.py", in_ipython[name][1])):
        student = read_roster(write(tmp_path / file, {file: text, "kernels.py": "x = 1"}), ["f"], "one").submissions[0]
        assert read_contents(student, ["f"], "kernels.py").entries == (file,)


def test_a_written_module_is_graded_though_never_imported_and_replaces_no_file(tmp_path):
    write(tmp_path, {"answers.py": "mine", "data.txt": "mine"})
    result = loaded(tmp_path, "work.ipynb", notebook("%%writefile answers.py\n" + F, "%%writefile data.txt\n1"))
    assert (result.functions["f"](), result.origins["f"].name) == (7, "work.ipynb")
    assert [(tmp_path / name).read_text() for name in ("answers.py", "data.txt")] == ["mine", "mine"]


def test_a_notebook_can_run_another(tmp_path):
    assert loaded(tmp_path, "work.ipynb", notebook("%run lib.ipynb")).functions["f"]() == 7


def test_a_cell_that_colab_comments_out_still_runs(tmp_path):
    script = "# Commented out IPython magic to ensure Python compatibility.\n# %%time\n# def f():\n# \n#     return 7\n"
    result = loaded(tmp_path, "work.py", script + "\n1 / 0\n")
    assert (result.functions["f"](), [each.where for each in result.problems]) == (7, ["work.py, line 7"])
