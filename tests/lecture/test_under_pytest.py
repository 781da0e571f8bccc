"""Under pytest the properties are Hypothesis tests, and its settings work as its users expect."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from mercer.properties.catalogue import EXTRAS, everything, lecture
from mercer.properties.model import EXAMPLES
from mercer.properties.runners.cases import drawn_cases
from mercer.runtime.plain_data import encode_case

ROOT = Path(__file__).parents[2]
# No corner has these sizes, so only a generated case shows this.
FIVE_ROWS = "def linear_kernel(X, Z):\n    return X @ Z.T + (len(X) == 5 and len(Z) < 3)\n"


def run_pytest(folder, *options):
    """From `folder`, where Hypothesis then keeps its database."""
    environment = os.environ | {"PYTHONPATH": str(folder)}
    command = [sys.executable, "-m", "pytest", str(ROOT / "properties"), "-q", "-p", "no:cacheprovider", *options]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8").stdout


def test_every_property_is_collected_as_a_hypothesis_test_with_the_claims_first(tmp_path):
    ids = re.findall(r"(\w+)\.py::(\S+)", run_pytest(tmp_path, "-m", "hypothesis", "--collect-only"))
    assert sorted(name for _, name in ids) == sorted(prop.name for prop in everything(EXTRAS))
    assert ids[0][0] == "claim1_features"
    assert {name.partition(".")[0] for file, name in ids if "representer" in file} == {"claim3"}


def test_statistics_show_a_hundred_examples_in_the_hard_regions(tmp_path):
    chosen = "claim3 or dof_falls or spans_top"
    output = run_pytest(tmp_path, "-k", chosen, "--seed", "0", "--hypothesis-show-statistics")
    assert output.count("settings.max_examples=100") == 7
    assert "7 passed" in output
    for region in ("rank-deficient K", "n < D", "n > D", "tied eigenvalues", "repeated points"):
        assert f"%, {region}\n" in output


def test_a_profile_sets_the_number_of_examples(tmp_path):
    (tmp_path / "mine.py").write_text("import hypothesis\nhypothesis.settings.register_profile('few', max_examples=7)")
    options = "-p", "mine", "--hypothesis-profile", "few", "--hypothesis-show-statistics"
    assert "settings.max_examples=7" in run_pytest(tmp_path, "-k", "every_step", *options)


def test_a_generated_failure_is_shrunk_reported_and_replayed_from_the_database(tmp_path):
    (tmp_path / "theirs.py").write_text(FIVE_ROWS)
    (tmp_path / "mine.py").write_text(
        "import hypothesis\n"
        "hypothesis.settings.load_profile('default')\n"  # on a CI server Hypothesis starts without a database
        "hypothesis.settings.register_profile('long', max_examples=2000)\n"  # misses with a chance below 1e-9
        "hypothesis.settings.register_profile('replay', phases=['reuse'])\n"
    )
    options = "--impl", "theirs.py", "-p", "mine", "--hypothesis-profile"
    found = run_pytest(tmp_path, "-k", "linear_kernel.values", *options, "long")
    assert "linear_kernel returned 1 at [0, 0], not 0" in found
    assert "linear_kernel_values(" in found  # Hypothesis's own report
    replayed = run_pytest(tmp_path, "-k", "linear_kernel.values or linear_is_semidefinite", *options, "replay")
    assert re.findall(r"FAILED \S+::(\S+)", replayed) == ["linear_kernel.values"]
    assert "1 skipped" in replayed  # the other has a database key of its own, and so nothing to replay


@pytest.mark.parametrize("prop", [prop for prop in lecture() if not prop.is_witness], ids=lambda prop: prop.name)
def test_verify_and_grade_draw_25_different_cases(prop):
    assert len({repr(encode_case(case)) for case in drawn_cases(prop, seed=2)}) >= EXAMPLES >= 25


def test_a_seed_gives_the_same_cases_whatever_is_imported(tmp_path):
    (tmp_path / "theirs.py").write_text("NUMBERS = [123, 456, 789, b'twelve bytes']")
    script = "from hypothesis import strategies as st; from mercer.runtime.hypothesis_driver import sample; {}"
    script += "; print(sample(st.integers(0, 1000), examples=200, seed=0))"
    commands = ([sys.executable, "-c", script.format(statement)] for statement in ("pass", "import theirs"))
    plain, with_theirs = (subprocess.check_output(command, cwd=tmp_path) for command in commands)
    assert plain == with_theirs
