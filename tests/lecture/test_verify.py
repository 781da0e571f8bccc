"""`mercer verify` and `pytest properties --impl`, as a user runs them."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from benchmarks.classroom import corpus
from mercer.api.verifying import verify
from mercer.properties.runners.wording import reproduce

ROOT = Path(__file__).parents[2]
SOURCES = corpus.sources("right", "wrong")
LINEAR = "def linear_kernel(X, Z):\n    return X @ Z.T\n"


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, encoding="utf-8", check=False)


def mercer_verify(folder, code, *options):
    (folder / "kernels.py").write_text(f"{corpus.HEADER}\n{code}\n", encoding="utf-8")
    return python(folder, "-m", "mercer", "verify", "kernels.py", *options)


def test_a_right_file_passes_and_nothing_is_left_beside_it(tmp_path):
    (tmp_path / "helpers.py").write_text("import os\nos.write(1, b'noise')\nprint('more noise')\n")
    code = "\n".join(["import helpers", *(options[0][1] for options in corpus.variants("right").values())])
    run = mercer_verify(tmp_path, code, "--json")
    report = json.loads(run.stdout)
    assert (run.returncode, report["passed"], len(report["functions"]), len(report["claims"])) == (0, True, 16, 7)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["helpers.py", "kernels.py"]


def test_a_failure_shows_the_smallest_input_and_the_rest_still_run(tmp_path):
    run = mercer_verify(tmp_path, LINEAR + SOURCES["rbf_kernel__missing_two"])
    assert run.returncode == 1
    for part in ("FAILED rbf_kernel.values", "X = [[", "expected = [[0.923116]]", "actual = [[0.852144]]"):
        assert part in run.stdout
    assert "from kernels import rbf_kernel" in run.stdout
    assert "Likely mistake: You divide by σ², not 2σ²." in run.stdout
    assert next(line for line in run.stdout.splitlines() if "linear_kernel" in line).split()[-1] == "passed"


def test_a_missing_function_is_not_a_pass(tmp_path):
    talkative = "import sys\ndef linear_kernel(X, Z, log=sys.stdout):\n    print(X, file=log)\n    return X @ Z.T"
    run = mercer_verify(tmp_path, talkative, "--json")
    functions = json.loads(run.stdout)["functions"]
    assert (run.returncode, functions["linear_kernel"], functions["pca_fit"]) == (1, "passed", "not_implemented")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def f(:", "SyntaxError"),
        ("import no_such_module", "No module named 'no_such_module' (kernels.py, line 3)"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import os; os._exit(0)", "ended the Python process"),
        ("input()", "EOFError"),
        (r"raise ValueError('\x1b[2J')", r"\x1b[2J"),
    ],
)
def test_a_file_that_will_not_import_gets_the_cause(tmp_path, code, cause):
    run = mercer_verify(tmp_path, code)
    assert run.returncode == 2
    assert cause in run.stderr
    assert len(run.stderr.splitlines()) <= 3


def test_a_missing_file_is_named(tmp_path):
    run = python(tmp_path, "-m", "mercer", "verify", "absent.py")
    assert (run.returncode, run.stderr) == (2, "mercer: absent.py does not exist\n")


def test_a_loop_or_an_exit_costs_that_function_alone(tmp_path, monkeypatch):
    file = tmp_path / "kernels.py"
    file.write_text(f"import os, time\n{LINEAR}def sq_dists(X, Z): os._exit(0)\ndef pca_fit(X, l): time.sleep(999)\n")
    monkeypatch.setattr("mercer.grading.assignment.UNGRADED_SECONDS", 0.5)
    report = verify(file, only=["sq_dists", "linear_kernel", "pca_fit"])
    assert report.statuses == {"sq_dists": "crashed", "linear_kernel": "passed", "pca_fit": "timed_out"}
    assert report.score == 1


@pytest.mark.parametrize(
    "label",
    ["rbf_kernel__hidden_jitter", "rbf_kernel__cached_by_id", "pca_fit__centred", "kernel_lms__early_stopping"],
)
def test_the_snippet_reproduces_the_wrong_value(label, monkeypatch, tmp_path):
    function, load = label.split("__")[0], partial(corpus.define, SOURCES[label])
    (file := tmp_path / "work.py").write_text(f"{corpus.HEADER}\n{SOURCES[label]}")
    failure = verify(file, only=function).lines[0].flaw.failure
    printed = []
    monkeypatch.setitem(sys.modules, "theirs", type("Module", (), {function: staticmethod(load()[function])}))
    exec(reproduce(failure, "theirs.py"), {"print": lambda value: printed.append(value.tolist())})
    assert printed[failure.call] == failure.actual.tolist()


def test_pytest_checks_the_file_that_impl_names(tmp_path):
    (file := tmp_path / "kernels.py").write_text(f"{corpus.HEADER}\n{LINEAR}{SOURCES['sq_dists__rooted']}")
    chosen = "linear_kernel.values or sq_dists.values or pca_fit.values"
    run = python(ROOT, "-m", "pytest", "properties", "--impl", str(file), "-k", chosen, "-p", "no:cacheprovider")
    assert "2 failed, 1 passed" in run.stdout
    assert "not implemented: pca_fit" in run.stdout
    assert "Reproduce with" in run.stdout
