"""A private copy of the file system, in which a file is copied only when it is needed.

Each path has a twin under the mirror's root. Until it is filled, a twin is a stand-in: a file that holds the path of
its source, or a folder with a note that does. So a stand-in can be moved, removed or overwritten like the real thing.
"""

import os
import shutil
import tempfile
from pathlib import Path

_ROOT = "mercer-mirror-"
_NOTE = ".mercer-stand-in"
_HEADER = b"\0Mercer has not yet copied "


def original(path: Path) -> Path:
    """The path that this one is the twin of, in whichever mirror. Any other path is its own original."""
    for position, part in reversed(list(enumerate(path.parts[:-1]))):
        if part.startswith(_ROOT):
            anchor, *rest = path.parts[position + 1 :]
            return Path(bytes.fromhex(anchor).decode(), *rest)
    return path


class Mirror:
    def __init__(self, parent: Path) -> None:
        self.root = Path(tempfile.mkdtemp(prefix=_ROOT, dir=parent))

    def holds(self, path: Path) -> bool:
        return os.path.normpath(path).startswith(f"{self.root}{os.sep}")

    def twin(self, path: Path) -> Path:
        """Of an absolute path. The twins of neighbours are neighbours, so `../data` leads where it did."""
        if self.holds(path):
            return path
        real = original(path).resolve()
        return Path(self.root, real.anchor.encode().hex(), *real.parts[1:])

    def reach(self, twin: Path) -> None:
        """Make the stand-ins on the way to `twin`, and its own, wherever there is something to stand for."""
        if os.path.lexists(twin):
            return
        self.reach(twin.parent)
        if twin.parent == self.root:
            _stand_in(twin, original(twin))
        elif source := source_of(twin.parent):
            _stand_in(twin, source / twin.name)

    def is_untouched(self, twin: Path) -> bool:
        """Whether nothing has been made or removed at this path."""
        nearest = next(path for path in (twin, *twin.parents) if os.path.lexists(path))
        return nearest == self.root or (nearest != twin and source_of(nearest) == original(nearest))


def source_of(twin: Path) -> Path | None:
    """What it stands in for, unless it is filled."""
    note = twin / _NOTE if twin.is_dir() else twin
    if not note.is_file():
        return None
    with note.open("rb") as file:
        return Path(os.fsdecode(file.read())) if file.read(len(_HEADER)) == _HEADER else None


def fill(twin: Path) -> None:
    """Give a file its contents, or a folder a stand-in for each thing in it."""
    if (source := source_of(twin)) is None:
        return
    if twin.is_dir():
        for each in source.iterdir():
            _stand_in(twin / each.name, each)
        (twin / _NOTE).unlink()
    else:
        shutil.copyfile(source, twin)


def let_go(twin: Path) -> None:
    """Before it is removed or moved: while its folder is a stand-in, it would come back."""
    source = source_of(twin.parent)
    if source and (source / twin.name).exists():
        fill(twin.parent)


def _stand_in(twin: Path, source: Path) -> None:
    if os.path.lexists(twin):
        return
    if os.path.isdir(source):  # noqa: PTH112, which is false where pathlib raises for lack of permission
        twin.mkdir()
        (twin / _NOTE).write_bytes(_HEADER + os.fsencode(source))
    elif os.path.isfile(source):  # noqa: PTH113
        twin.write_bytes(_HEADER + os.fsencode(source))
