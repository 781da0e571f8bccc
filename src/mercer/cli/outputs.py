"""Options that name a file to write."""

from pathlib import Path

from mercer.errors import InputError
from mercer.writing import check_output

PICTURES = (".png", ".svg", ".pdf")


def check_file_option(option: str, path: Path | None, *suffixes: str) -> None:
    """Before the work, so that its result is not lost to a slip in a name."""
    if path is not None:
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{option} takes a file ending in {' or '.join(suffixes)}, not {path}")
        check_output(path)
