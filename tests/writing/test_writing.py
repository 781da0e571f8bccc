"""Mercer replaces its own unedited output, and nothing else."""

import ast
import io
import json
import shutil
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import tomli
from matplotlib.figure import Figure
from PIL import Image

from mercer.errors import InputError
from mercer.writing import check_output, is_replaceable, remove_partial_files, save_figure, write_output

RELEASED = Path(__file__).with_name("released")


def zipped(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(zipfile.ZipInfo(name), "text")
    return buffer.getvalue()


def picture(path):
    save_figure(Figure(figsize=(1, 1)), path)


FORMATS = {  # how each is written, and a reader from outside Mercer that accepts the result
    "a.json": (lambda path: write_output(path, '{"a": [1]}\n'), lambda path: json.loads(path.read_text())["a"] == [1]),
    "a.py": (lambda path: write_output(path, "x = 1\n"), lambda path: len(ast.parse(path.read_text()).body) == 1),
    "a.toml": (lambda path: write_output(path, "x = 1"), lambda path: tomli.loads(path.read_text()) == {"x": 1}),
    "a.zip": (lambda path: write_output(path, zipped("k")), lambda path: zipfile.ZipFile(path).read("k") == b"text"),
    "a.png": (picture, lambda path: Image.open(path).verify() is None),
    "a.jpg": (picture, lambda path: Image.open(path).load() is not None),
    "a.svg": (picture, lambda path: ElementTree.parse(path).getroot().tag.endswith("svg")),
    "a.pdf": (picture, lambda path: b"%%EOF" in path.read_bytes()[-100:]),
}


@pytest.mark.parametrize("name", FORMATS)
def test_own_output_is_valid_and_is_replaced_wherever_it_is_moved(tmp_path, name):
    write, is_valid = FORMATS[name]
    write(tmp_path / name)
    moved = (tmp_path / name).rename(tmp_path / f"moved-{name}")
    write(moved)
    assert is_valid(moved)
    assert list(tmp_path.iterdir()) == [moved]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "edit", [lambda data: b"mine", lambda data: data + b"# mine\n", lambda data: data[:3] + b"~" + data[4:]]
)
def test_an_edited_or_foreign_file_is_kept(tmp_path, name, edit):
    write, path = FORMATS[name][0], tmp_path / name
    write(path)
    path.write_bytes(edited := edit(path.read_bytes()))
    with pytest.raises(InputError, match="did not write it or it has been edited"):
        write(path)
    assert path.read_bytes() == edited


def test_a_table_is_known_by_the_ledger(tmp_path):
    path, ledger = tmp_path / "grades.csv", tmp_path / "ledger"
    write_output(path, "a,1\n", ledger)
    write_output(path, "a,2\n", ledger)
    assert path.read_text() == "a,2\n"
    path.write_text("a,3\n")
    assert not is_replaceable(path, ledger)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("certificate.json", '  "points"', '  "mine": 1,\n  "points"'),
        ("starter.txt", "    raise", "    # Hint\n    raise"),
    ],
)
def test_files_of_the_first_release_are_its_own_until_edited(tmp_path, name, before, after):
    path = Path(shutil.copy(RELEASED / name, tmp_path))
    assert is_replaceable(path)
    path.write_text(path.read_text("utf-8").replace(before, after, 1), "utf-8")
    assert not is_replaceable(path)


def test_a_zip_of_the_first_release_is_its_own_until_edited(tmp_path):
    (path := tmp_path / "a.zip").write_bytes(zipped("setup.sh", "lib/mercer-0.1.0.dist-info/METADATA"))
    assert is_replaceable(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("mine.py", "")
    assert not is_replaceable(path)


def test_a_link_is_judged_by_its_target_and_stays_a_link(tmp_path):
    (target := tmp_path / "target.json").write_text("{}")
    (link := tmp_path / "link.json").symlink_to(target)
    assert not is_replaceable(link)
    target.write_text("")
    write_output(link, '{"a": 1}')
    assert link.is_symlink()
    assert json.loads(target.read_text())["a"] == 1


def test_a_folder_or_a_missing_folder_is_refused_early(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        check_output(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        check_output(tmp_path / "absent" / "a.json")


def test_only_its_own_partial_files_are_removed(tmp_path):
    theirs = [".123.partial", ".thesis.partial"]
    for name in (*theirs, ".mercer-0123456789abcdef.partial"):
        (tmp_path / name).write_text("half")
    remove_partial_files(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == theirs
