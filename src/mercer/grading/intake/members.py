"""List and read the files of a folder or a zip. Nothing is extracted, and no link is followed."""

import contextlib
import io
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO

from mercer.errors import InputError

MB = 1 << 20
MAX_FILE_BYTES = 64 * MB
STATE_FOLDER = ".mercer"  # marks a results folder
OUTPUTS = ("results.json", "grades.csv", "gradebook.csv", "index.html", "cases.json", "feedback")
ADJUSTMENTS = "adjustments.csv"  # in a results folder too, but the instructor's

# A lone dot stands for a missing first name, and so may begin a student's folder.
_CLUTTER = re.compile(r"\.(?![ ,]).*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|site-packages|node_modules|.*~")
_ENVIRONMENT = (
    "pyvenv.cfg",
    "CACHEDIR.TAG",
    "bin",
    "etc",
    "include",
    "Include",
    "lib",
    "Lib",
    "lib64",
    "Scripts",
    "share",
)
_UTF8_NAME = 0x800
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True)
class ArchiveLimit:
    entries: int
    size: int  # unpacked


CLASS_ARCHIVE = ArchiveLimit(entries=200_000, size=4096 * MB)
STUDENT_ARCHIVE = ArchiveLimit(entries=50_000, size=512 * MB)


@dataclass(frozen=True, slots=True)
class Member:
    path: PurePosixPath  # where it stands in the listing
    source: Path | bytes  # the file itself, or the zip that holds it
    entry: int | None = None  # its position in that zip
    size: int = 0
    is_folder: bool = False
    is_special: bool = False  # a link, a pipe or a device

    def read(self) -> bytes:
        if self.size > MAX_FILE_BYTES and not self.is_special:
            raise InputError(f"{self.path} is refused: it is larger than {MAX_FILE_BYTES // MB} MB")
        with self.open() as file:
            return file.read(self.size + 1)

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.is_special:
            raise InputError(f"{self.path} is a link or a special file, which is never followed")
        try:
            if self.entry is None:
                with self.source.open("rb") if isinstance(self.source, Path) else io.BytesIO(self.source) as file:
                    yield file
                return
            archive = _open(self.source, os.getpid())
            info = archive.infolist()[self.entry]
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack without bound
                raise NotImplementedError("it is packed with a method other than deflate")
            if info.flag_bits & 1:
                raise NotImplementedError("it needs a password")
            with archive.open(info) as entry:
                yield entry
        except _ZIP_ERRORS as error:
            raise InputError(f"{self.path} cannot be read: {error}") from None


def list_file(path: Path) -> Member:
    return Member(_tidy(path.name), path, size=path.stat().st_size)


def list_folder(folder: Path, skip: Collection[Path], inside: str = "") -> Iterator[Member]:
    """Everything beneath `folder`, but for clutter, virtual environments, earlier results and the `skip` paths."""
    for path in _own_entries(folder):
        if path in skip:
            continue
        name = f"{inside}{path.name}"
        details = path.lstat()
        if not stat.S_ISDIR(details.st_mode) or not os.access(path, os.R_OK | os.X_OK):
            yield Member(_tidy(name), path, size=details.st_size, is_special=not stat.S_ISREG(details.st_mode))
        elif _own_entries(path) or not _generated(path):
            yield Member(_tidy(name), path, is_folder=True)
            yield from list_folder(path, skip, f"{name}/")


def _own_entries(folder: Path) -> list[Path]:
    generated = _generated(folder)
    return [path for path in sorted(folder.iterdir()) if not (_CLUTTER.fullmatch(path.name) or path.name in generated)]


def _generated(folder: Path) -> tuple[str, ...]:
    """What a tool has put there. A student's own work may lie beside it."""
    names: tuple[str, ...] = ()
    if (folder / STATE_FOLDER).exists():
        names += (*OUTPUTS, ADJUSTMENTS)
    if (folder / "pyvenv.cfg").exists():
        names += _ENVIRONMENT
    return names


def list_archive(source: Path | bytes, name: str, limit: ArchiveLimit) -> list[Member]:
    """The zip's entries, but for clutter. One that escapes its folder or passes the limit is refused whole."""
    _open.cache_clear()  # the file may have been replaced
    try:
        entries = _open(source, os.getpid()).infolist()
    except _ZIP_ERRORS as error:
        raise InputError(f"{name} cannot be read as a zip: {error}") from None
    if len(entries) > limit.entries:
        raise InputError(f"{name} is refused: it has more than {limit.entries:,} entries")
    if sum(info.file_size for info in entries) > limit.size:
        largest = max(entries, key=lambda info: info.file_size).filename
        raise InputError(f"{name} is refused: it unpacks to more than {limit.size // MB:,} MB (largest: {largest})")
    members = []
    folders: set[PurePosixPath] = set()
    for index, info in enumerate(entries):
        text = _entry_name(info)
        path = _tidy(text)
        if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", text):
            raise InputError(f"{name} is refused: its entry {text} would escape the folder")
        if (own := tuple(takewhile(lambda part: not _CLUTTER.fullmatch(part), path.parts))) != path.parts:
            folders.add(PurePosixPath(*own))  # a zip need not list folders, and a student's may hold only clutter
        elif own:
            is_link = stat.S_ISLNK(info.external_attr >> 16)
            members.append(Member(path, source, index, info.file_size, text.endswith("/"), is_link))
    members += [Member(folder, source, -1, is_folder=True) for folder in sorted(folders) if folder.parts]
    return members


@lru_cache(maxsize=2)  # the class's zip, whose index is read once, and one student's
def _open(source: Path | bytes, process: int) -> zipfile.ZipFile:
    """Forked workers must not share a file position, hence `process`."""
    return zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)


def _entry_name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_NAME:  # macOS and `zip` write UTF-8 without saying so
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _tidy(name: str) -> PurePosixPath:
    """One spelling for each name, and one that can be written as UTF-8."""
    return PurePosixPath(unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode()))
