"""The assignment's `modules`: the course's own code and data, which every submission may use."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.intake.members import MAX_FILE_BYTES, MB, list_file, list_folder

MAX_FILES = 1000  # with the student's own, well inside what the scratch folder may hold


def read_course_files(folder: Path, names: Sequence[str], private: Collection[Path]) -> dict[str, bytes]:
    """Each file by its path from `folder`. None may be, or be a copy of, one of the `private` files."""
    secrets = {path.read_bytes(): path.name for path in private if path.is_file()}
    files: dict[str, bytes] = {}
    room = MAX_FILE_BYTES
    for name, path in _listed(folder, names):
        room -= path.stat().st_size
        if room < 0 or len(files) == MAX_FILES:
            raise InputError(f"`modules` holds more than {MAX_FILES:,} files or {MAX_FILE_BYTES // MB} MB")
        files[name] = data = path.read_bytes()
        if data.strip() and data in secrets:
            raise InputError(
                f"`modules` would let every submission read {name}, and {secrets[data]} must be kept from students: "
                "move what they need into another file"
            )
    return files


def _listed(folder: Path, names: Sequence[str]) -> Iterator[tuple[str, Path]]:
    for name in names:
        relative = Path(os.path.normpath(name))
        if relative.is_absolute() or relative.parts[:1] in ((), ("..",)):
            raise InputError(f"`modules` takes files and folders beside the assignment file or beneath it, not {name}")
        if not (path := folder / relative).exists():
            advice = f": write {name}.py" if Path(f"{path}.py").is_file() else ""
            raise InputError(f"`modules` names {name}, which does not exist{advice}")
        for member in list_folder(path, ()) if path.is_dir() else [list_file(path)]:
            inside = relative / member.path if path.is_dir() else relative
            if isinstance(member.source, Path) and member.source.is_file():
                yield inside.as_posix(), member.source
