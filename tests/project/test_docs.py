"""The manual's examples run, its links lead somewhere, and it lists what the product has."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mercer
from mercer import kernels
from mercer.cli.main import app
from mercer.properties.catalogue import EXTRAS, everything

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def run(arguments, folder):
    environment = os.environ | {"MPLBACKEND": "Agg"}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


def commands(block):
    """Each command of Mercer's or pytest's, with the lines shown under it."""
    for part in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE):
        line, *shown = part.split("\n")
        if re.match(r"(mercer|pytest)\b", line):
            yield line, [each for each in shown if each.strip(" …")]


def first_missing(shown, printed):
    """The lines shown must be printed in that order. An ellipsis stands for any text, and spacing is free."""
    remaining = iter(" ".join(line.split()) for line in printed.splitlines())
    for line in shown:
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("…"))
        if not any(re.fullmatch(pattern, each) for each in remaining):
            return line
    return None


@pytest.mark.parametrize(
    ("shown", "missing"),
    [(["INVALID: …", "3 points"], None), (["VALID: …"], "VALID: …"), (["3 points", "INVALID: k"], "INVALID: k")],
)
def test_a_flipped_verdict_would_be_noticed(shown, missing):
    assert first_missing(shown, "INVALID: k\n\n3  points") == missing


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for block in blocks(page, "console"):
        for line, shown in commands(block):
            result = run(["-m", *shlex.split(line, comments=True)], tmp_path)
            if "this system cannot isolate" in result.stderr:
                pytest.skip("isolated grading needs Linux with Landlock")
            printed = result.stdout + result.stderr
            assert shown, f"{line}: show some of its output, so that it can be compared"
            assert not (missing := first_missing(shown, printed)), f"{line}\ndid not print: {missing}\n{printed}"
            assert result.returncode in (0, 1, 3) or shown[0].startswith("mercer: "), f"{line}\n{printed}"
    (script := tmp_path / "page_examples.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    # As a test module, so that the tests which a page shows run too. Status 5 means that it shows none.
    if script.stat().st_size:
        result = run(["-m", "pytest", script.name], tmp_path)
        assert result.returncode in (0, 5), result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), flags=re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_claims_page_names_every_property():
    text = (ROOT / "docs/claims.md").read_text(encoding="utf-8")
    stated = (prop for prop in everything(EXTRAS) if prop.group.startswith("claim") or prop.group in EXTRAS)
    assert [prop.name for prop in stated if f"`{prop.name.split('.')[1]}`" not in text] == []


def test_the_reference_page_names_every_command_option_and_function():
    text = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    commands = app.commands
    options = {parameter.opts[0] for command in commands.values() for parameter in command.params}
    names = [*(f"mercer {name}" for name in commands), *(option for option in options if option.startswith("--"))]
    assert [name for name in (*names, *mercer.__all__, *kernels.__all__) if name not in text] == []
