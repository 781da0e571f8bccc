"""The one-line assertion and the parametrisation, in real pytest runs."""

import importlib.metadata
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.check_corpus import rbf
from mercer import InputError, assert_valid_kernel, parametrize_with_checks
from mercer.checks.catalogue import CHECKS

QUICK = {"budget": 0.03, "examples": 5}
SIGMOID = "tanh(dot(x, z) - 1)"
SUITE = """
import numpy as np
import mercer

KERNELS = {
    "linear": "dot(x, z)",
    "known": "tanh(dot(x, z) - 1)",
    "mended": "dot(x, z)^2",
    "skewed": lambda X, Z: X @ (Z + 1).T,
}

def expected(kernel):
    return {"semidefinite": "k(0, 0) < 0"} if kernel in (KERNELS["known"], KERNELS["mended"]) else None

@mercer.parametrize_with_checks(
    KERNELS, expected_failures=expected, checks=["symmetric", "semidefinite", "diag"], budget=0.03
)
def test_kernel(kernel, check):
    check(kernel)

@mercer.parametrize_with_checks([lambda X, Z: np.full((len(X), len(Z)), np.nan)], checks=["symmetric"])
def test_unchosen(kernel, check):
    check(kernel)
"""


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)


def test_the_assertion_shows_the_failure():
    assert_valid_kernel(rbf, **QUICK)
    with pytest.raises(AssertionError, match=r"(?s)not positive semidefinite.*Reproduce with"):
        assert_valid_kernel(SIGMOID, **QUICK)


def test_an_expected_failure_excuses_that_check_alone_and_must_happen():
    assert_valid_kernel(SIGMOID, expected_failures={"semidefinite": "known"}, **QUICK)
    with pytest.raises(AssertionError, match="not positive semidefinite"):
        assert_valid_kernel(SIGMOID, expected_failures={"finite": "known"}, **QUICK)
    with pytest.raises(AssertionError, match=r"expected to fail, but did not: finite \(known\)"):
        assert_valid_kernel(rbf, expected_failures={"finite": "known"}, **QUICK)


@pytest.mark.parametrize(
    ("kernels", "options", "message"),
    [
        (rbf, {}, "must be a list"),
        ([], {}, "nothing would be checked"),
        ([rbf], {"dims": 2}, "no option 'dims'"),
        ([rbf], {"expected_failures": ["finite"]}, "must give a reason"),
        ([rbf], {"expected_failures": {"finite": " "}}, "must give a reason"),
        ([rbf], {"expected_failures": {"psd": "known"}}, "no check 'psd'"),
    ],
)
def test_mistakes_show_at_collection(kernels, options, message):
    with pytest.raises(InputError, match=message):
        parametrize_with_checks(kernels, **options)


def test_collection_does_not_call_the_kernel():
    calls = []
    parametrize_with_checks([lambda X, Z: calls.append(X)])
    assert calls == []


@pytest.mark.parametrize("workers", ["0", "2"])
def test_one_test_for_each_kernel_and_check(tmp_path, workers):
    (tmp_path / "test_mine.py").write_text(SUITE)
    output = run_pytest(tmp_path, "-v", "-rx", "-W", "error", "-n", workers).stdout
    lines = [line for line in output.splitlines() if "%]" in line]
    outcomes = {re.search(r"\[([^][]+-\w+)\]", line)[1]: re.search("[A-Z]{5,}", line)[0] for line in lines}
    assert outcomes == {
        **{f"{name}-symmetric": "PASSED" for name in ("linear", "known", "mended")},
        **{f"{name}-diag": "SKIPPED" for name in ("linear", "known", "mended", "skewed")},
        "linear-semidefinite": "PASSED",
        "known-semidefinite": "XFAIL",
        "mended-semidefinite": "FAILED",
        "skewed-symmetric": "FAILED",
        "skewed-semidefinite": "SKIPPED",
        "<lambda>-symmetric": "FAILED",
    }
    assert "k(0, 0) < 0" in output
    assert "checking.py" not in output  # Mercer's own frames are hidden


def test_other_pytest_runs_load_nothing_of_mercer(tmp_path):
    assert not importlib.metadata.distribution("mercer").entry_points.select(group="pytest11")
    check = "import sys\ndef test(): assert not {'mercer', 'numpy', 'hypothesis'} & sys.modules.keys()"
    (tmp_path / "test_other.py").write_text(check)
    result = run_pytest(tmp_path)
    assert result.returncode == 0, result.stdout


def test_a_check_imports_no_kernel_library():
    script = (
        "import sys, mercer; assert mercer.check_kernel('exp(-r)', budget=0.01, examples=1);"
        "assert not {'sklearn', 'torch', 'jax', 'george', 'pytest'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_example_project_fails_once_its_kernel_is_spoiled(tmp_path):
    project = shutil.copytree(Path(__file__).parents[2] / "examples/ci", tmp_path / "ci")
    source = project / "cauchy.py"
    source.write_text(source.read_text(encoding="utf-8").replace("2 * D", "D"), encoding="utf-8")
    result = run_pytest(project, "test_cauchy.py")
    assert result.returncode == 1
    assert "the gradient disagrees with finite differences" in result.stdout


def test_the_manual_lists_every_check():
    page = (Path(__file__).parents[2] / "docs/ci.md").read_text(encoding="utf-8")
    table = page.partition("## The checks")[2].partition("## Options")[0]
    named = [
        name for cell in re.findall(r"^\| (`.*?) \|", table, flags=re.MULTILINE) for name in re.findall(r"\w+", cell)
    ]
    assert sorted(named) == sorted(check.name for check in CHECKS)


def test_an_unsupported_kernel_gives_one_clear_result(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import mercer\n"
        "def ambiguous(X, Z): return (X * Z).sum()\n"
        "@mercer.parametrize_with_checks([object(), ambiguous])\n"
        "def test_kernel(kernel, check): check(kernel)\n"
    )
    output = run_pytest(tmp_path, "-q").stdout
    assert "2 failed, 13 skipped" in output
    assert "[object-unsupported]" in output
    assert "Mercer cannot check this kernel: the calling style of ambiguous" in output
    assert "InputError" not in output  # no traceback


@pytest.mark.skipif(sys.platform == "win32", reason="the workflow runs in bash")
@pytest.mark.parametrize("folder", ["./vendor/mercer", "mercer"])
def test_the_example_workflow_needs_no_variables_and_ignores_a_vendored_folder(tmp_path, folder):
    project = shutil.copytree(Path(__file__).parents[2] / "examples/ci", tmp_path / "ci")
    text = (project / ".github/workflows/kernels.yml").read_text(encoding="utf-8")
    assert "${{" not in text  # a fork's pull request gets neither variables nor secrets
    (project / folder).mkdir(parents=True)
    (project / folder / "conftest.py").write_text("raise SystemExit('the vendored tests were collected')")
    # The steps as they are written, except that pip only says what it was asked for.
    python = f'python() {{ if [ "$2" = pip ]; then echo "$@"; else {shlex.quote(sys.executable)} "$@"; fi; }}'
    steps = re.findall(r"run: \|?(.*(?:\n {10}.*)*)", text)
    script = "\n".join([python, f"MERCER_SOURCE={folder}", *steps])
    result = subprocess.run(["bash", "-ec", script], cwd=project, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout
    assert f"scikit-learn {(project / folder).resolve()}\n" in result.stdout
    assert "1 passed" in result.stdout
