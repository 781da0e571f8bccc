"""Tell from a file's place and name whose it is, in each course system's download."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from mercer.errors import InputError
from mercer.grading.intake.members import Member

CODE_SUFFIX = re.compile(r"\.(py|ipynb)(\.(py|ipynb|txt|json))*$", re.IGNORECASE)

_CANVAS = re.compile(
    r"(?P<name>.*?)_??(?P<late>(?:LATE|late)_)?(?P<anon>anon_)?(?<![^_])"
    r"(?P<user>[1-9]\d*|(?<=anon_)[A-Za-z0-9]+)_(?:(?P<upload>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
)
_CANVAS_COPY = re.compile(r"(-\d{1,2})+(?=\.\w+$)")
_MOODLE = re.compile(r"(?P<name>.*?)_(?P<user>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
_BLACKBOARD = re.compile(r"(?P<owner>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)")
_GRADESCOPE_METADATA = PurePosixPath("submission_metadata.yml")


@dataclass(frozen=True, slots=True)
class Upload:
    member: Member  # its path is now the student's own name for it
    order: int = 0  # later uploads have higher numbers
    superseded: bool = False  # by a later upload of the same name


@dataclass(frozen=True)
class Submission:
    id: str
    uploads: tuple[Upload, ...]
    name: str = ""
    system: str = ""  # the course system that it came from
    system_id: str = ""  # what that system's gradebook calls the student
    late: bool = False
    notes: tuple[str, ...] = ()


Found = tuple[list[Submission], list[Member]]  # the students, and the members that the layout does not explain


def canvas(members: Sequence[Member]) -> Found:
    students, rest = _group(members, _CANVAS, "user")
    submissions = []
    for user, files in students.items():
        if len({found["name"] for found, _ in files}) > 1:
            return [], list(members)  # plain names, such as alice_2024_1_hw.py and bob_2024_2_hw.py
        uploads: list[Upload] = []
        for found, member in sorted(files, key=lambda pair: -int(pair[0]["upload"] or 0)):
            order = int(found["upload"] or 0)
            if order and any(upload.order == order for upload in uploads) and len(member.path.parts) == 1:
                return [], list(members)  # Canvas never gives two files one number; these are plain names
            original = _renamed(member, _CANVAS_COPY.sub("", found["file"] or "text.html"))
            superseded = any(upload.member.path == original.path for upload in uploads)
            uploads.append(Upload(original, order, superseded))
        name = files[0][0]["name"] or (files[0][0]["anon"] or "").rstrip("_")
        late = any(found["late"] for found, _ in files)
        submissions.append(Submission(f"{name}_{user}".lstrip("_"), tuple(uploads), name, "canvas", user, late))
    return submissions, rest


def moodle(members: Sequence[Member]) -> Found:
    students, rest = _group(members, _MOODLE, "user")
    submissions = []
    for user, files in students.items():
        uploads = tuple(Upload(_renamed(member, found["file"])) for found, member in files)
        name = files[0][0]["name"]
        submissions.append(Submission(f"{name}_{user}", uploads, name, "moodle", user))
    return submissions, rest


def blackboard(members: Sequence[Member]) -> Found:
    students, rest = _group(members, _BLACKBOARD, "owner")
    prefix = _assignment_prefix(list(students))
    submissions = []
    for owner, files in students.items():
        attempts = sorted({found["time"] for found, _ in files})
        with_code = [found["time"] for found, _ in files if _may_hold_code(found["file"] or "")]
        chosen = max(with_code or attempts)
        latest = [(found["file"], member) for found, member in files if found["time"] == chosen]
        uploads = tuple(Upload(_renamed(member, file)) for file, member in latest if file)
        name, login = next((_on_receipt(member) for file, member in latest if not file), ("", ""))
        notes = (f"{len(attempts)} attempts; graded the last that holds code, of {chosen}",) * (len(attempts) > 1)
        user = login if owner.endswith(f"_{login}") else owner.removeprefix(prefix)
        submissions.append(Submission(user, uploads, name, "blackboard", user, notes=notes))
    return submissions, rest


def gradescope(members: Sequence[Member]) -> Found:
    metadata = next((member for member in members if member.path == _GRADESCOPE_METADATA), None)
    if metadata is None:
        return [], list(members)
    folders, rest = _group([each for each in members if each is not metadata], re.compile(r"submission_\d+"), 0)
    submitters = dict(_submitters(metadata))
    submissions = []
    for folder in sorted(folders.keys() | submitters.keys()):
        uploads = tuple(Upload(_renamed(member, "")) for _, member in folders.get(folder, ()))
        group = submitters.get(folder) or [{}]
        notes = (f"{folder} was handed in by a group of {len(group)}",) * (len(group) > 1)
        for person in group:
            user = str(person.get(":sid") or person.get(":email") or folder)
            submissions.append(
                Submission(user, uploads, str(person.get(":name", "")), "gradescope", user, False, notes)
            )
    return submissions, rest


SYSTEMS: dict[str, Callable[[Sequence[Member]], Found]] = {
    layout.__name__: layout for layout in (gradescope, moodle, blackboard, canvas)
}


def without_top(member: Member) -> Member:
    return _renamed(member, "")


def _group(
    members: Sequence[Member], pattern: re.Pattern[str], key: str | int
) -> tuple[dict[str, list[tuple[re.Match[str], Member]]], list[Member]]:
    groups: dict[str, list[tuple[re.Match[str], Member]]] = defaultdict(list)
    rest = []
    for member in members:
        if found := pattern.fullmatch(member.path.parts[0]):
            groups[found[key]].append((found, member))
        else:
            rest.append(member)
    return groups, rest


def _renamed(member: Member, top: str) -> Member:
    """With the first part of its path replaced. What follows a system's prefix is the student's own choice."""
    return replace(member, path=PurePosixPath("_" if top == ".." else top, *member.path.parts[1:]))


def _may_hold_code(name: str) -> bool:
    return bool(CODE_SUFFIX.search(name)) or name.lower().endswith(".zip")


def _assignment_prefix(owners: Sequence[str]) -> str:
    """Both the assignment's name and a user's may hold underscores, so take what all owners share."""
    prefix = owners[0].rpartition("_")[0] + "_" if owners else ""
    while prefix and not all(owner.startswith(prefix) for owner in owners):
        prefix = "".join(prefix[:-1].rpartition("_")[:2])
    return prefix


def _on_receipt(receipt: Member) -> tuple[str, str]:
    """Its first line reads "Name: Full Name (login)", in any language."""
    try:
        found = re.match(r"\S+: (.*) \((.+)\)", receipt.read()[:500].decode("utf-8-sig", errors="replace"))
    except InputError:  # the grade does not depend on it
        found = None
    return (found[1], found[2]) if found else ("", "")


def _submitters(metadata: Member) -> Iterator[tuple[str, list[dict[str, object]]]]:
    import yaml

    try:  # the base loader builds only strings, lists and mappings, so an ID keeps its leading zeros
        records = yaml.load(metadata.read(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        for folder, record in (records or {}).items():
            yield folder, [dict(person) for person in record.get(":submitters") or ()]
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{metadata.path} is not Gradescope's list of submitters: {error}") from None
