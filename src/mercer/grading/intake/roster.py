"""Turn the path that the instructor gave into a list of students. Every file is assigned or reported."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from mercer.errors import InputError
from mercer.grading.intake.contents import functions_in
from mercer.grading.intake.layouts import (
    CODE_SUFFIX,
    GRADESCOPE_METADATA,
    SYSTEMS,
    Submission,
    Upload,
    may_hold_code,
    original_name,
    without_top,
)
from mercer.grading.intake.members import CLASS_ARCHIVE, STATE_FOLDER, Member, list_archive, list_file, list_folder

LAYOUTS = ("auto", "one", "plain", *SYSTEMS)

_HOUSEKEEPING = re.compile(
    r"(readme|license|requirements|makefile)(\.(txt|rst))?|__init__\.py|public-cases\.json"
    r"|.*\.(md|csv|toml|ya?ml|cfg|ini|xlsx|np[yz]|pyc)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Roster:
    source: Path
    submissions: tuple[Submission, ...]
    layout: str
    ignored: tuple[str, ...] = ()  # files that are nobody's submission

    @cached_property
    def ids(self) -> frozenset[str]:
        return frozenset(submission.id for submission in self.submissions)


def read_roster(path: Path, wanted: Collection[str], layout: str = "auto", skip: Collection[Path] = ()) -> Roster:
    """`wanted` names the assignment's functions; `skip` are the instructor's own files."""
    if layout not in LAYOUTS:
        raise InputError(f"there is no layout {layout!r}; choose from {', '.join(LAYOUTS)}")
    members = _list(path, {each.resolve() for each in skip})
    if layout == "one":
        return Roster(path, (Submission(_stem(list_file(path.resolve())), tuple(map(Upload, members))),), layout)
    systems = [system for system in SYSTEMS if layout in (system, "auto")]
    members = _unwrapped(members, wanted)
    system, submissions, rest = _recognised(members, systems, insist=layout in SYSTEMS)
    if layout == "auto" and system == "canvas":
        _require_one_answer_each(path, submissions, wanted)
    ignored = [each for each in rest if len(each.path.parts) == 1 and _is_housekeeping(each)]
    submissions += _plain([each for each in rest if len(each.path.parts) > 1 or not _is_housekeeping(each)])
    if not submissions:
        raise InputError(f"{path} holds no submissions")
    return Roster(path, _with_unique_ids(submissions), system, tuple(str(each.path) for each in ignored))


def results_entry(path: Path, out: Path) -> Path:
    """What to skip in the class's folder for the results' sake. It must hold nobody's work."""
    folder, results = path.resolve(), out.resolve()
    if not results.is_relative_to(folder):
        return results
    entry = folder.joinpath(*results.relative_to(folder).parts[:1])
    files = [each for each in list_folder(entry, ()) if not each.is_folder] if entry.is_dir() else []
    is_in_use = (results / STATE_FOLDER).is_dir()  # then the instructor may keep notes there
    work = [each for each in files if may_hold_code(each.path.name) or not (is_in_use or _is_housekeeping(each))]
    if entry == folder or work:
        raise InputError(f"--out must be a folder of its own, but {entry} holds submitted work: choose another")
    return entry


def _list(path: Path, skip: Collection[Path]) -> list[Member]:
    if path.is_dir():
        return list(list_folder(path.resolve(), skip))
    if not path.is_file():
        raise InputError(f"{path} is not a file or a folder" if path.exists() else f"{path} does not exist")
    if path.suffix.lower() == ".zip":
        return list_archive(path.resolve(), str(path), CLASS_ARCHIVE)
    if re.search(r"\.(tar|t?gz|bz2|xz|7z|rar)$", path.name):
        raise InputError(f"{path} is an archive, but not a zip: unpack it, and give the folder")
    return [list_file(path.absolute())]


def _recognised(
    members: Sequence[Member], systems: Sequence[str], *, insist: bool = False
) -> tuple[str, list[Submission], list[Member]]:
    """The system whose pattern fits most of the names: one student's odd file name must not decide it."""
    for system in systems:
        submissions, rest = SYSTEMS[system](members)
        others = {each.path.parts[0] for each in rest if not _is_housekeeping(each)}
        if submissions and (insist or len(submissions) > len(others)):
            return system, submissions, rest
    if insist:
        raise InputError(f"no file is named as in a download from {systems[0].title()}")
    return "plain", [], list(members)


def _require_one_answer_each(path: Path, submissions: Sequence[Submission], wanted: Collection[str]) -> None:
    """Plain names such as hw_3_1001_alice.py fit Canvas's pattern, and would merge a class into one student."""
    latest = [
        list({original_name(str(u.member.path)): u.member for u in each.uploads}.values()) for each in submissions
    ]
    usual = 1 if len(submissions) == 1 else 2  # a script and a notebook
    several = (members for members in latest if len(members) > usual)
    crowded = [members for members in several if sum(bool(functions_in(each, wanted)) for each in members) > usual]
    if 2 * sum(_holds_rival_answers(members, wanted) for members in crowded) > len(submissions):
        raise InputError(
            f"the names in {path} look like Canvas's, but then most students have several answers. Pass --layout "
            "canvas if it is Canvas's download, or --layout plain if each file is one student"
        )


def _unwrapped(members: list[Member], wanted: Collection[str]) -> list[Member]:
    """Step into a lone folder that holds the class, as zipping a folder makes, but not into a lone student's."""
    inside = members
    while len({each.path.parts[0] for each in inside if not _is_housekeeping(each)}) == 1:
        inside = [without_top(each) for each in inside if len(each.path.parts) > 1]
        is_export = any(each.path == GRADESCOPE_METADATA for each in inside)  # which is slow to read twice
        if is_export or _recognised(inside, list(SYSTEMS))[1] or _holds_rival_answers(inside, wanted):
            return inside + [each for each in members if len(each.path.parts) == 1 and _is_housekeeping(each)]
    return members


def _holds_rival_answers(members: Sequence[Member], wanted: Collection[str]) -> bool:
    owners: dict[str, str] = {}
    for member in members:
        owner = _stem(replace(member, path=PurePosixPath(member.path.parts[0])))
        defined = wanted if member.path.suffix.lower() == ".zip" else functions_in(member, wanted)
        if any(owners.setdefault(function, owner) != owner for function in defined):
            return True
    return False


def _plain(members: Sequence[Member]) -> list[Submission]:
    """Each file and each folder at the top is one student."""
    folders: dict[str, list[Upload]] = defaultdict(list)
    submissions = []
    for member in members:
        if member.is_folder or len(member.path.parts) > 1:
            folders[member.path.parts[0]].append(Upload(without_top(member)))
        else:
            submissions.append(Submission(_stem(member), (Upload(member),)))
    return submissions + [Submission(folder, tuple(uploads)) for folder, uploads in folders.items()]


def _stem(member: Member) -> str:
    name = member.path.name
    if member.entry is None and isinstance(member.source, Path) and member.source.is_dir():
        return name
    return CODE_SUFFIX.sub("", name) if CODE_SUFFIX.search(name) else member.path.stem


def _is_housekeeping(member: Member) -> bool:
    return len(member.path.parts) == 1 and not member.is_folder and bool(_HOUSEKEEPING.fullmatch(member.path.name))


def _with_unique_ids(submissions: Sequence[Submission]) -> tuple[Submission, ...]:
    """Two submissions with one name may be two people, so both are graded. Code keeps the name before a report."""
    counts = Counter(each.id for each in submissions)
    taken = {each.id for each in submissions}
    seen: set[str] = set()
    unique = []
    for submission in sorted(submissions, key=lambda each: (each.id, not _has_code(each))):
        name, copy = submission.id, 1
        while submission.id in seen and name in taken:
            copy += 1
            name = f"{submission.id} ({copy})"
        seen.add(submission.id)
        taken.add(name)
        if counts[submission.id] > 1:
            note = f"{counts[submission.id]} submissions are named {submission.id}; each is graded on its own"
            submission = replace(submission, id=name, notes=(*submission.notes, note))
        unique.append(submission)
    return tuple(unique)


def _has_code(submission: Submission) -> bool:
    return any(CODE_SUFFIX.search(upload.member.path.name) for upload in submission.uploads)
