"""Every way of installing gives the whole product under one name, and it works from another folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = {"src/mercer": "mercer", "kernels": "mercer/kernels", "properties": "mercer/properties"}
LINKS = [Path("src/mercer/kernels"), Path("src/mercer/properties")]


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True)


def built(kind, source):
    run(sys.executable, "-c", f"from setuptools import build_meta; build_meta.build_{kind}('dist')", cwd=source)
    return next(source.glob("dist/*"))


def repository(source):
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "All", cwd=source)
    return f"git+{source.as_uri()}"


def without_links(source):
    """Git on Windows checks a link out as a text file that holds its target."""
    for link in (source / link for link in LINKS):
        link.unlink()
        link.write_text(f"../../{link.name}")
    return source


WAYS = {
    "wheel": lambda source: built("wheel", source),
    "sdist": lambda source: built("sdist", source),
    "git URL": repository,
    "checkout without links": without_links,
}


@pytest.fixture(scope="module", params=WAYS)
def installed(request, tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", target, WAYS[request.param](source), cwd=target)
    return target


def files_in(folder):
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)  # it follows no link
    return [path.relative_to(folder) for path in files if path.suffix != ".pyc"]


def test_it_holds_every_file_and_no_bare_name(installed):
    wanted = {
        Path(package, file)
        for folder, package in FOLDERS.items()
        for file in files_in(ROOT / folder)
        if folder / file not in LINKS
    }
    assert {file for file in files_in(installed) if ".dist-info" not in str(file) and file.parts[0] != "bin"} == wanted


def test_it_judges_a_users_own_kernels_file(installed, tmp_path):
    (tmp_path / "kernels.py").write_text("def linear_kernel(X, Z):\n    return X @ Z.T + 1\n")
    program = f"from mercer.cli import main; assert main.__file__.startswith({str(installed)!r}); main.main()"
    command = [sys.executable, "-c", program, "verify", "kernels.py", "--only", "linear_kernel", "--json"]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(installed)}, capture_output=True)
    assert json.loads(result.stdout)["functions"]["linear_kernel"] == "failed"


def test_help_loads_no_heavy_library():
    program = "import sys, mercer.cli.main; print(*{'numpy', 'hypothesis', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []


def test_output_survives_a_pipe_without_greek_letters():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "σ" in subprocess.check_output([sys.executable, "-m", "mercer", "demo"], env=environment).decode()
