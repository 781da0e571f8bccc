"""Load one's own file as the grader would, but in this process and on any system."""

from pathlib import Path

from mercer.errors import InputError
from mercer.grading.salvage.cells import Cell, Unreadable, read_cells
from mercer.grading.salvage.loader import Loaded, Request, load
from mercer.runtime.loading import require_file
from mercer.runtime.shelter import sheltered


def load_submission(path: Path, request: Request, course_folder: Path | None = None) -> Loaded:
    """Run the script or notebook afresh, in the present shelter. It may import its neighbours and the course's."""
    file = sheltered(path)
    try:
        return load(file.parent, [file], request, course_folder=course_folder and sheltered(course_folder))
    except Unreadable as error:
        raise InputError(str(error)) from None


def cells_of(path: Path) -> list[Cell]:
    require_file(path, "a script or a notebook")
    try:
        return read_cells(path.name, path.read_bytes())
    except Unreadable as error:
        raise InputError(str(error)) from None


def source_of(path: Path) -> str:
    return "\n".join(code for cell in cells_of(path) for code in cell.code())
