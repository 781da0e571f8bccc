"""Load one's own file as the grader would, but in this process and on any system."""

from pathlib import Path

from mercer.errors import InputError
from mercer.grading.salvage.cells import Unreadable
from mercer.grading.salvage.loader import Loaded, Request, load
from mercer.runtime.loading import require_file


def load_submission(path: Path, request: Request) -> Loaded:
    """Run the script or notebook afresh, with no isolation. It may import its neighbours."""
    require_file(path)
    try:
        return load(path.resolve().parent, [path.resolve()], request)
    except Unreadable as error:
        raise InputError(str(error)) from None
