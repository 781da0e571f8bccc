"""Tell from a file's place and name whose it is, in each course system's download.

Gradescope's list of submitters also holds every attempt's results, 100 kB a student, so it is read as a stream.
"""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from mercer.errors import InputError
from mercer.grading.intake.members import Member

_NAME = re.compile(
    r"(?P<name>.*?)_??(?P<late>(?:LATE|late)_)?(?P<anon>anon_)?(?<![^_])"
    r"(?P<user>[1-9]\d*|(?<=anon_)[A-Za-z0-9]+)_(?:(?P<upload>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
)
_THIRD_NUMBER = re.compile(r"([1-9]\d*)_(.+)|(?:text|link)\.html")
_REPEATED = re.compile(r"(-\d{1,2}|-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})+(?=(\.\w+)+$)")
_FIRST_ID = 100  # below this, a number is likelier to count teams or exercises than to be one of Canvas's IDs

CODE_SUFFIX = re.compile(r"\.(py|ipynb)(\.(py|ipynb|txt|json))*$", re.IGNORECASE)

_MOODLE = re.compile(  # those in no team share one submission, which has no number
    r"(?P<owner>(?P<name>.*?)(?:_(?P<user>\d+))?)_assignsubmission_[a-z]+_?(?P<file>.*)"
)
_BLACKBOARD = re.compile(r"(?P<owner>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)")
GRADESCOPE_METADATA = PurePosixPath("submission_metadata.yml")


@dataclass(frozen=True)
class CanvasName:
    name: str
    late: bool
    user: str
    upload: int  # the attachment's number; 0 for a typed answer or a link
    file: str


def original_name(file: str) -> str:
    """Without what Canvas adds to a name that the student has used before. It may have been the student's own."""
    return _REPEATED.sub("", file) or file


def read_names(names: Sequence[str]) -> dict[str, CanvasName]:
    """Those that fit. In team_1_101_9001_a.py the 1 is a group's, but in ann_101_9001_3_a.py the 3 is the file's."""
    readings = {name: _readings(found) for name in names if (found := _NAME.fullmatch(name))}
    certain = [only for only, *others in readings.values() if not others and only.user.isdigit() and only.upload]
    usual = [statistics.median(sizes) for sizes in zip(*map(_sizes, certain), strict=True)]

    def oddness(reading: CanvasName) -> float:
        """One class's IDs are of much the same size."""
        if not usual:
            return sum(0 < number < _FIRST_ID for number in (int(reading.user), reading.upload))
        return sum(abs(size - typical) for size, typical in zip(_sizes(reading), usual, strict=False))

    return {name: min(each, key=oddness) if each[1:] else each[0] for name, each in readings.items()}


def _readings(found: re.Match[str]) -> list[CanvasName]:
    name = found["name"] or (found["anon"] or "").rstrip("_")
    upload = int(found["upload"] or 0)
    first = CanvasName(name, bool(found["late"]), found["user"], upload, found["file"] or "text.html")
    if not upload or found["late"] or found["anon"] or not (third := _THIRD_NUMBER.fullmatch(first.file)):
        return [first]
    shifted = {"name": f"{name}_{first.user}", "user": str(upload), "file": third[2] or "text.html"}
    return [first, CanvasName(late=False, upload=int(third[1] or 0), **shifted)]


def _sizes(reading: CanvasName) -> list[float]:
    return [math.log(number) for number in (int(reading.user), reading.upload) if number]


def read_submitters(metadata: Member) -> dict[str, list[dict[str, object]]]:
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # it builds only text, so an ID keeps its leading zeros
    try:
        with metadata.open() as file:
            records = yaml.load(yaml.emit(_without_results(yaml.parse(file, loader))), loader) or {}
        return {folder: list(map(dict, record.get(":submitters") or ())) for folder, record in records.items()}
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{metadata.path} is not Gradescope's list of submitters: {error}") from None


def _without_results(events: Iterator[Any]) -> Iterator[Any]:
    """YAML's events, with only the key :submitters left in each submission's record."""
    import yaml

    steps = {yaml.MappingStartEvent: 1, yaml.SequenceStartEvent: 1, yaml.MappingEndEvent: -1, yaml.SequenceEndEvent: -1}
    depth, is_key, is_kept = 0, True, True
    for event in events:
        before = depth
        depth = depth + steps.get(type(event), 0)
        if before < 2 or depth < 2:
            is_key = is_kept = True
        elif depth == 2:  # a key, or the end of its value
            is_kept = getattr(event, "value", None) == ":submitters" if is_key else is_kept
            is_key = not is_key
        if is_kept:
            yield event


@dataclass(frozen=True, slots=True)
class Upload:
    member: Member  # its path is now the student's own name for it
    order: int = 0  # later uploads have higher numbers
    alias: str = ""  # a second name by which the student's code may know it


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
    names = read_names([member.path.parts[0] for member in members])
    students: dict[str, list[tuple[CanvasName, Member]]] = defaultdict(list)
    for member in members:
        if found := names.get(member.path.parts[0]):
            students[found.user].append((found, member))
    submissions = []
    for user, files in students.items():
        numbers = [found.upload for found, member in files if found.upload and len(member.path.parts) == 1]
        if len({found.name for found, _ in files}) > 1 or len(set(numbers)) < len(numbers):
            return [], list(members)  # Canvas gives neither two names nor two files one number: these are plain names
        name = files[0][0].name
        late = any(found.late for found, _ in files)
        submissions.append(Submission(f"{name}_{user}".lstrip("_"), _one_attempt(files), name, "canvas", user, late))
    return submissions, [member for member in members if member.path.parts[0] not in names]


def _one_attempt(files: Sequence[tuple[CanvasName, Member]]) -> tuple[Upload, ...]:
    """They all came together. The -1 in a name may be Canvas's or the student's, so both names serve."""
    sharing = Counter(original_name(file) for file in {found.file for found, _ in files})
    uploads = []
    for found, member in sorted(files, key=lambda pair: -pair[0].upload):
        original = original_name(found.file)
        name, alias = (original, found.file) if sharing[original] == 1 else (found.file, original)
        uploads.append(Upload(_renamed(member, name), found.upload, alias if len(member.path.parts) == 1 else ""))
    return tuple(uploads)


def moodle(members: Sequence[Member]) -> Found:
    """A team's files are named after the team and its own number."""
    students, rest = _group(members, _MOODLE, "owner")
    submissions = []
    for owner, files in students.items():
        uploads = tuple(Upload(_renamed(member, found["file"])) for found, member in files)
        submissions.append(Submission(owner, uploads, files[0][0]["name"], "moodle", files[0][0]["user"] or ""))
    return submissions, rest


def blackboard(members: Sequence[Member]) -> Found:
    students, rest = _group(members, _BLACKBOARD, "owner")
    prefix = _assignment_prefix(list(students))
    submissions = []
    for owner, files in students.items():
        attempts = sorted({found["time"] for found, _ in files})
        with_code = [found["time"] for found, _ in files if may_hold_code(found["file"] or "")]
        chosen = max(with_code or attempts)
        latest = [(found["file"], member) for found, member in files if found["time"] == chosen]
        uploads = tuple(Upload(_renamed(member, file)) for file, member in latest if file)
        name, login = next((_on_receipt(member) for file, member in latest if not file), ("", ""))
        note = f"{len(attempts)} attempts; graded the last that holds code, of {chosen}"
        notes = (note,) if len(attempts) > 1 else ()
        user = login if owner.endswith(f"_{login}") else owner.removeprefix(prefix)
        submissions.append(Submission(user, uploads, name, "blackboard", user, notes=notes))
    return submissions, rest


def gradescope(members: Sequence[Member]) -> Found:
    metadata = next((member for member in members if member.path == GRADESCOPE_METADATA), None)
    if metadata is None:
        return [], list(members)
    folders, rest = _group([each for each in members if each is not metadata], re.compile(r"submission_\d+"), 0)
    submitters = read_submitters(metadata)
    submissions = []
    for folder in sorted(folders.keys() | submitters.keys()):
        uploads = tuple(Upload(_renamed(member, "")) for _, member in folders.get(folder, ()))
        group = submitters.get(folder) or [{}]
        notes = (f"{folder} was handed in by a group of {len(group)}",) if len(group) > 1 else ()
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


def may_hold_code(name: str) -> bool:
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
