"""A check that could not do its work has not passed."""

import json
import math
import subprocess
import sys
import threading

import numpy as np
import pytest

from benchmarks.check_corpus import rbf
from mercer import assert_valid_kernel, check_kernel
from mercer.checks import pacing, settings


def statuses(report):
    return {result.check: result.status for result in report.verdicts}


def test_a_plain_loop_passes_and_its_invalid_twin_fails():
    def tent(x, z, power):
        return max(0.0, 1 - math.dist(x, z)) ** power

    assert check_kernel(tent, parameters={"power": 2}, checks=["semidefinite"]).passed
    assert check_kernel(tent, parameters={"power": 1}, checks=["semidefinite"]).failures


def test_a_starved_search_is_inconclusive(monkeypatch):
    monkeypatch.setattr(pacing, "_LONGEST", 0.0)
    report = check_kernel(rbf, checks=["symmetric", "semidefinite"])
    assert statuses(report) == {"symmetric": "passed", "semidefinite": "inconclusive"}
    assert (report.passed, report.failures) == (False, [])
    with pytest.raises(AssertionError, match="INCONCLUSIVE"):
        assert_valid_kernel(rbf, checks=["semidefinite"])
    assert check_kernel(rbf, checks=["semidefinite"], budget=0.05).passed  # as the note advises
    assert check_kernel(rbf, checks=["semidefinite"], budget=1e-9)["semidefinite"].status == "inconclusive"


@pytest.mark.parametrize(
    "hangs",
    [lambda X: True, lambda X: len(X) > 1000, lambda X: not X.any()],
    ids=["always", "on large sets", "at the origin"],
)
def test_a_kernel_that_hangs_is_inconclusive(monkeypatch, hangs):
    monkeypatch.setattr(settings, "_LEAST_PATIENCE", 1.0)

    def kernel(X, Z):
        if hangs(X):
            threading.Event().wait()
        return rbf(X, Z)

    report = check_kernel(kernel, budget=0.05, examples=3)
    assert (report.passed, report.failures, report["semidefinite"].status) == (False, [], "inconclusive")
    assert any("had not returned" in result.note for result in report.verdicts)


KERNELS = """
import os, sys
import numpy as np

def exits(X, Z): sys.exit()
def dies(X, Z): os._exit(0)
def prints(X, Z): os.write(1, b"from compiled code")
def unknown(X, Z): return np.full((len(X), len(Z)), np.nan)
"""


@pytest.mark.parametrize(
    ("arguments", "status", "result"),
    [
        (["k.py:exits"], 1, "failed"),
        pytest.param(
            ["k.py:dies"], 1, "failed", marks=pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
        ),
        pytest.param(
            ["k.py:prints"], 1, "failed", marks=pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
        ),
        (["exp(-r)", "--reference", "k.py:unknown", "--only", "reference"], 3, "inconclusive"),
    ],
)
def test_the_command_never_exits_with_0_unfinished(tmp_path, arguments, status, result):
    (tmp_path / "k.py").write_text(KERNELS)
    command = [sys.executable, "-m", "mercer", "check", *arguments, "--json"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    report = json.loads(run.stdout)
    assert (run.returncode, report["passed"], report["checks"][0]["status"]) == (status, False, result)


def test_a_budget_that_allows_a_handful_of_sets_is_inconclusive():
    report = check_kernel(lambda X, Z: np.exp(X @ Z.T), checks=["semidefinite"], budget=0.002)
    assert report["semidefinite"].status == "inconclusive"


def test_a_formula_with_a_proof_needs_no_search():
    result = check_kernel("exp(-r)", checks=["semidefinite"], budget=0.002)["semidefinite"]
    assert result.status == "passed"
    assert "proved" in result.note


def test_half_of_a_pairwise_matrix_is_enough_to_refute(monkeypatch):
    monkeypatch.setattr(pacing, "_BOTH_WAYS", 0)
    report = check_kernel(lambda x, z: max(0, 1 - math.dist(x, z) ** 2), checks=["semidefinite"], budget=0.04)
    assert [failure.kind for failure in report.failures] == ["invalid"]
    assert check_kernel(lambda x, z: math.exp(-math.dist(x, z)), checks=["semidefinite"], budget=0.02).passed
