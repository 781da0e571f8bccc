"""Read one student's files, and choose those to load. Their code is only searched here, never parsed or run."""

import contextlib
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from mercer.errors import InputError
from mercer.grading.intake.layouts import CODE_SUFFIX, SYSTEMS, Submission, Upload
from mercer.grading.intake.members import MB, STUDENT_ARCHIVE, Member, list_archive
from mercer.grading.salvage.cells import Unreadable, is_notebook, read_cells

MAX_BYTES = 128 * MB
MAX_FILES = 500
MAX_SOURCE_CHARACTERS = 2 * MB  # of code in one file, a notebook's outputs aside
MAX_NESTING = 2  # of zips within a student's files

_DEFINITION = re.compile(r"^[ \t]*(?:def|class)[ \t]+(\w+)|^(\w+)[ \t]*=", re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., ]+))", re.MULTILINE)


@dataclass(frozen=True)
class Contents:
    files: dict[str, bytes]  # by relative path
    entries: tuple[str, ...]  # the files to load, in order
    source: str  # all of the code, as text
    notes: tuple[str, ...]

    @property
    def imports(self) -> set[str]:
        return packages_imported(self.source)

    @property
    def functions(self) -> set[str]:
        """The name of every `def`, wherever it stands."""
        return {function for function, _ in _DEFINITION.findall(self.source) if function}


@dataclass(frozen=True)
class _Candidate:
    path: str
    upload: Upload
    text: str
    defines: frozenset[str]

    @cached_property
    def written(self) -> frozenset[str]:
        """What it defines, less the functions that are still as in the starter file."""
        parts = re.split(r"\n(?=\S)", self.text)
        stubs = {part for part in parts if part.startswith("def") and "\n    raise NotImplementedError" in part}
        return _defined("\n".join(part for part in parts if part not in stubs), self.defines)


def packages_imported(source: str) -> set[str]:
    names = (
        name.split()[0]
        for one, several in _IMPORT.findall(source)
        for name in (one or several).split(",")
        if name.strip()
    )
    return {name.partition(".")[0] for name in names} - {""}


def functions_in(member: Member, wanted: Collection[str]) -> frozenset[str]:
    with contextlib.suppress(InputError):
        if CODE_SUFFIX.search(member.path.name) and not member.is_folder:
            return _defined(code_in(member.path.name, member.read()), wanted)
    return frozenset()


def read_contents(submission: Submission, wanted: Collection[str], expected_name: str) -> Contents:
    """Raises `InputError` if there is no code to grade."""
    notes: list[str] = []
    uploads = [each for each in _unpacked(submission.uploads, notes) if not each.member.is_folder]
    uploads.sort(key=lambda each: (not CODE_SUFFIX.search(each.member.path.name), len(each.member.path.parts)))
    files: dict[str, bytes] = {}
    aliases: dict[str, bytes] = {}
    candidates: list[_Candidate] = []
    room = MAX_BYTES
    for position, upload in enumerate(uploads):
        if position == MAX_FILES or (room < upload.member.size <= MAX_BYTES // 2):
            notes.append(f"{len(uploads) - position} files left out: over {MAX_FILES} files or {MAX_BYTES // MB} MB")
            break
        try:
            path = _free_path(upload.member.path, files)
            data = upload.member.read()
            files[path] = data
            room -= len(data)
            aliases.setdefault(upload.alias or path, data)
            candidates += _as_candidate(path, upload, data, wanted, desperate=not any(c.defines for c in candidates))
        except InputError as error:
            notes.append(str(error))
    # With a file unread, finding none of the functions in the others is no reason for a zero.
    if not candidates or (notes and not any(each.defines for each in candidates)):
        names = ", ".join(str(each.member.path) for each in uploads[:5])
        raise InputError("; ".join(notes[:5]) or (f"no Python code in {names}" if names else "no files were handed in"))
    files |= {
        alias: data
        for alias, data in aliases.items()
        if alias not in files and _free_path(PurePosixPath(alias), files) == alias
    }
    entries = _choose(candidates, expected_name, notes)
    return Contents(files, entries, "\n".join(each.text for each in candidates), tuple(notes[:20]))


def _unpacked(uploads: Sequence[Upload], notes: list[str]) -> list[Upload]:
    """With each zip replaced by its entries. Zips within zips share one allowance."""
    unpacked: list[Upload] = []
    limit = STUDENT_ARCHIVE
    pending = [(upload, 0) for upload in uploads]
    for upload, depth in pending:
        member = upload.member
        if member.path.suffix.lower() != ".zip" or member.is_folder or depth == MAX_NESTING:
            unpacked.append(upload)
            continue
        try:
            entries = list_archive(member.read(), str(member.path), limit)
            limit = replace(limit, entries=limit.entries - len(entries), size=limit.size - sum(e.size for e in entries))
            if any(len(layout(entries)[0]) > 1 for layout in SYSTEMS.values()):
                raise InputError(f"{member.path} holds a whole class: give that zip to `mercer grade` itself")
        except InputError as error:
            notes.append(str(error))
            continue
        folder = member.path.parent
        pending += [(Upload(replace(each, path=folder / each.path), upload.order), depth + 1) for each in entries]
    return unpacked


def _free_path(path: PurePosixPath, taken: Collection[str]) -> str:
    """A name that the scratch folder can hold beside the others."""
    if len(str(path)) > 1000 or any(len(part.encode()) > 240 for part in path.parts):
        path = PurePosixPath(path.name[-50:])
    if any(str(parent) in taken for parent in path.parents):
        path = PurePosixPath(path.name)
    name = str(path)
    copy = 1
    while name in taken or any(other.startswith(f"{name}/") for other in taken):
        copy += 1
        name = str(path.with_name(f"{path.stem} ({copy}){path.suffix}"))
    return name


def _as_candidate(
    path: str, upload: Upload, data: bytes, wanted: Collection[str], *, desperate: bool
) -> Iterator[_Candidate]:
    """A file with another ending counts only if it defines the functions and no `.py` or notebook does."""
    if CODE_SUFFIX.search(path):
        text = code_in(PurePosixPath(path).name, data)
        if path.lower().endswith(".ipynb") and not is_notebook(data) and not _DEFINITION.search(text):
            raise InputError(f"{path} is neither a notebook nor a script: it may be a failed download")
        yield _Candidate(path, upload, text, _defined(text, wanted))
    elif desperate and PurePosixPath(path).suffix.lower() not in (".html", ".md", ".tex"):
        with contextlib.suppress(InputError):
            if defines := _defined(text := code_in(path, data), wanted):
                yield _Candidate(path, upload, text, defines)


def code_in(name: str, data: bytes) -> str:
    try:
        text = "\n".join(code for cell in read_cells(name, data) for code in cell.code())
    except Unreadable as error:
        raise InputError(str(error)) from None
    if len(text) > MAX_SOURCE_CHARACTERS:
        raise InputError(f"{name} is refused: it holds more than {MAX_SOURCE_CHARACTERS // MB} MB of code")
    return text


def _defined(text: str, wanted: Collection[str]) -> frozenset[str]:
    return frozenset(function or variable for function, variable in _DEFINITION.findall(text)).intersection(wanted)


def _choose(candidates: Sequence[_Candidate], expected_name: str, notes: list[str]) -> tuple[str, ...]:
    """The main file first: the latest of the substantial ones. Then any that add functions which it lacks."""
    most = max(len(each.written) for each in candidates)

    def merit(each: _Candidate) -> tuple[object, ...]:
        path = PurePosixPath(each.path)
        has_name = path.stem.casefold() == PurePosixPath(expected_name).stem.casefold()
        count = len(each.written)
        return 2 * count >= most, each.upload.order, has_name, count, len(each.defines), -len(path.parts)

    main, *others = sorted(candidates, key=merit, reverse=True)
    entries = [main.path]
    covered = set(main.written)
    for other in others:
        if repeated := other.written & covered:
            notes.append(f"{other.path} also defines {min(repeated)}; {main.path} comes first")
        if other.written - covered:
            entries.append(other.path)
            covered |= other.written
    return tuple(entries)
