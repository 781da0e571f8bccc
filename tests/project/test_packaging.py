"""The wheel holds the whole product under one name, and works from another folder."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = {"src/mercer": "mercer", "kernels": "mercer/kernels", "properties": "mercer/properties"}


@pytest.fixture(scope="module")
def unpacked_wheel(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(target)
    return target


def files_in(folder):
    return [path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]


def test_the_wheel_holds_every_file_and_no_bare_name(unpacked_wheel):
    wanted = {Path(package, file) for folder, package in FOLDERS.items() for file in files_in(ROOT / folder)}
    assert {file for file in files_in(unpacked_wheel) if ".dist-info" not in str(file)} == wanted


def test_it_judges_a_users_own_kernels_file(unpacked_wheel, tmp_path):
    (tmp_path / "kernels.py").write_text("def linear_kernel(X, Z):\n    return X @ Z.T + 1\n")
    program = f"from mercer.cli import main; assert main.__file__.startswith({str(unpacked_wheel)!r}); main.main()"
    command = [sys.executable, "-c", program, "verify", "kernels.py", "--json"]
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(unpacked_wheel)}, capture_output=True
    )
    assert json.loads(run.stdout)["functions"]["linear_kernel"] == "failed"


def test_help_loads_no_heavy_library():
    program = "import sys, mercer.cli.main; print(*{'numpy', 'hypothesis', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []


def test_output_survives_a_pipe_without_greek_letters():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "σ" in subprocess.check_output([sys.executable, "-m", "mercer", "demo"], env=environment).decode()
