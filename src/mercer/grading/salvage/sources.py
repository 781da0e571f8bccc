"""The files that a submission can import: its own, those that its notebook writes, and the course's."""

import contextlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from mercer.grading.salvage.cells import Cell, is_notebook, read_cells


@dataclass(frozen=True)
class Source:
    cells: list[Cell]
    location: Path  # its `__file__`
    is_notebook: bool = False
    is_course: bool = False


class Sources:
    def __init__(
        self, folder: Path, entries: Collection[Path], course: Mapping[str, bytes], course_folder: Path | None
    ) -> None:
        """`folder` holds the main file, and `course_folder` the course's files, unless `lay_out` puts them there."""
        self._folder = folder
        self._course = {folder / name: data for name, data in course.items() if folder / name not in entries}
        differing = [path for path, data in self._course.items() if not path.is_file() or path.read_bytes() != data]
        self._own_copies = {path: path.read_bytes() for path in differing if path.suffix == ".py" and path.is_file()}
        self._created: set[Path] = set()
        self.written: dict[Path, list[Cell]] = {}  # kept in memory, so that a student's own check changes no file
        self.home = course_folder if differing and course_folder else folder  # the working folder for the code

    def lay_out(self) -> None:
        """Put the course's files beside the main file, over any of the student's. Only for a scratch folder."""
        for path, data in self._course.items():
            with contextlib.suppress(OSError):  # a folder of the student's has that name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)

    def find(self, folder: Path, name: str) -> Path | None:
        """The module or package of this name."""
        if self.exists(file := folder / f"{name}.py"):
            return file
        package = folder / name
        in_memory = any(package in path.parents and path.suffix == ".py" for path in (*self.written, *self._course))
        return package if in_memory or (package.is_dir() and any(package.rglob("*.py"))) else None

    def exists(self, path: Path) -> bool:
        return path in self.written or path in self._course or path.is_file()

    def read(self, path: Path) -> list[Source]:
        """What to run, in order. The course's module goes over the student's copy, which keeps only what it adds."""
        if path in self.written:
            own = [Source(self.written[path], path)]
        elif path in self._course and path not in self._own_copies:
            own = []
        else:
            data = self._own_copies[path] if path in self._own_copies else path.read_bytes()
            own = [Source(read_cells(path.name, data), path, is_notebook(data))]
        if path not in self._course:
            return own
        location = self.home / path.relative_to(self._folder)
        return [*own, Source(read_cells(path.name, self._course[path]), location, is_course=True)]

    def write(self, cell: Cell) -> Path:
        """Do what %%writefile does, but never to a file that was there before."""
        path = self._folder / cell.writes
        if path.suffix == ".py":
            earlier = [each for source in self.read(path)[:1] for each in source.cells] if self._extends(cell) else []
            self.written[path] = [*earlier, Cell(cell.label, cell.text)]
        elif path in self._created or not self.exists(path):
            with contextlib.suppress(OSError), path.open("a" if cell.appends else "w", encoding="utf-8") as file:
                file.write(cell.text.lstrip("\n").removesuffix("\n") + "\n")
                self._created.add(path)
        return path

    def _extends(self, cell: Cell) -> bool:
        return cell.appends and self.exists(self._folder / cell.writes)
