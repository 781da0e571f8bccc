"""Load one's own file as the grader would, but in this process and on any system."""

from pathlib import Path

from mercer.grading.salvage.cells import Unreadable
from mercer.grading.salvage.loader import Loaded, Request, load
from mercer.kernels.errors import InputError


def load_submission(path: Path, request: Request) -> Loaded:
    """Run the script or notebook afresh, with no isolation. It may import its neighbours."""
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a Python file" if path.is_dir() else f"{path} does not exist")
    try:
        return load(path.resolve().parent, [path.resolve()], request)
    except Unreadable as error:
        raise InputError(str(error)) from None
