"""Mercer's version and files. In a checkout, `kernels/` and `properties/` lie outside the package's folder."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path

VERSION = "0.3.0"
_PARTS = ("mercer", "mercer/kernels", "mercer/properties")


def package_folders() -> dict[str, Path]:
    """The real folder of each part, by its path in a wheel."""
    specs = {path: importlib.util.find_spec(path.replace("/", ".")) for path in _PARTS}
    return {path: Path(spec.origin).resolve().parent for path, spec in specs.items() if spec and spec.origin}


def own_files() -> Iterator[tuple[str, Path]]:
    """Every file, with its path in a wheel."""
    for package, folder in package_folders().items():
        for file in sorted(folder.rglob("*")):
            parts = file.relative_to(folder).parts
            if file.is_file() and "__pycache__" not in parts and f"{package}/{parts[0]}" not in _PARTS:
                yield "/".join([package, *parts]), file
