"""Start-up, and the commands that run the lecture."""

from pathlib import Path

import pytest

from benchmarks.classroom import corpus

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("command", [["mercer", "--help"], ["python", "-c", "import numpy"]], ids=" ".join)
def test_start_up(measure_command, command):
    measure_command(command, group="start-up", rounds=10)


@pytest.mark.parametrize("kind", ["reference", "right", "wrong"])
def test_verify(measure_command, tmp_path, kind):
    file = tmp_path / "kernels.py"
    if kind != "reference":
        file.write_text("\n".join([corpus.HEADER, *(options[0][1] for options in corpus.variants(kind).values())]))
    measure_command(["mercer", "verify", *[file] * file.exists()], group="verify")


def test_pytest_properties(measure_command):
    measure_command(["pytest", "properties"], group="verify", rounds=1, cwd=ROOT)


@pytest.mark.parametrize("plots", [False, True])
def test_demo(measure_command, tmp_path, plots):
    measure_command(["mercer", "demo", *["--plot", tmp_path] * plots], group="demo")
