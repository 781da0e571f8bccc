"""Fill in the sheet that the instructor exported: Canvas's gradebook, or Moodle's offline grading worksheet."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.export.tables import number
from mercer.grading.results import Row
from mercer.grading.sheets import Sheet, plain, readings

Column = Mapping[int, str]  # the cell in each line

_MAX_WORDS = 10  # of a name
_SHORTEST_PART = 3  # letters that may stand for a whole name: a team called B is not Student B

_NUMBER = re.compile(r"\d+([.,]\d+)?")
_GRADE_OR_BLANK = re.compile(r"[-+]?[\d.,]*%?")  # anything else, such as EX for excused, is the instructor's word
_CANVAS_ASSIGNMENT = re.compile(r"(.*?)\s*\(\d+\)")
_PARTICIPANT = re.compile(r"(?P<label>[^\d@]+?)(?P<id>\d+)")  # "Participant 12", in any language
_CANVAS_NAMES = ("student", "lastname", "firstname")
_CANVAS_LOGINS = ("id", "sis user id", "sis login id", "integration id")
_CANVAS_ROSTER = ("canvas_user_id", "group_name")


class NoMatch(Exception):
    """The message follows the student's ID."""


@dataclass(frozen=True)
class Register:
    """Who is who in a sheet."""

    system: str
    ids: Mapping[str, Sequence[int]]  # the lines on which each of the system's IDs stands
    logins: Mapping[str, Sequence[int]]  # for submissions named after a login, an address or a student number
    names: Column
    teams: Sequence[Column] = ()  # the columns that may name each student's team
    knows_teams: bool = False  # its heading says so, where a translated one cannot
    anonymous: str = ""  # what the download calls everyone when marking is anonymous

    def lines_of(self, row: Row) -> Sequence[int]:
        """One line, or one for each member of a team."""
        # Never by another system's number, which may be someone else's.
        own = self.ids.get(row.system_id, ()) if row.system == self.system else self.logins.get(row.id.casefold(), ())
        is_anonymous = squashed(row.name) == squashed(self.anonymous)
        is_numbered = (row.system == self.system or row.id.isdigit()) and not is_anonymous
        agreeing = [line for line in own if not is_numbered or _names_agree(row.name, self.names[line])]
        # Moodle numbers teams and participants apart, so a team's number is usually also some student's.
        if (self.knows_teams or not agreeing) and (team := self._members(row.name or row.id)):
            if row.system == "canvas" and own and set(own).isdisjoint(team):  # a group's files bear a member's number
                raise NoMatch(
                    f"was handed in by {self.names[own[0]]}, who is not in that group: is it the right roster?"
                )
            return team
        if len(own) > 1:
            raise NoMatch("matches several lines")
        if own and not agreeing:
            advice = " Then pass --groups" if self.system == "canvas" and not self.knows_teams else ""
            raise NoMatch(f"has the number of {self.names[own[0]]}, but another name: is it a group's?{advice}")
        if not own:
            raise NoMatch("is not in the sheet")
        return own

    def _members(self, team: str) -> list[int]:
        key = squashed(team)
        alike = [(line, cell) for each in self.teams for line, cell in each.items() if key and squashed(cell) == key]
        if len({cell for _, cell in alike}) > 1 and not (alike := [each for each in alike if each[1] == team]):
            raise NoMatch("matches several teams")
        return sorted({line for line, _ in alike})


def index(columns: Sequence[Column]) -> dict[str, list[int]]:
    """The lines on which each value stands. An address also stands for its login."""
    lines: dict[str, set[int]] = defaultdict(set)
    for column in columns:
        for line, cell in column.items():
            for key in {cell, cell.partition("@")[0]} - {""}:
                lines[key.casefold()].add(line)
    return {key: sorted(found) for key, found in lines.items()}


def _names_agree(first: str, second: str) -> bool:
    """Whether one is made of the other's words, in any order: downloads drop spaces and put the surname first."""
    one, other = _words(first), _words(second)
    if 0 < min(len("".join(one)), len("".join(other))) < _SHORTEST_PART:
        return sorted("".join(one)) == sorted("".join(other))
    return _is_made_of("".join(one), other[:_MAX_WORDS]) or _is_made_of("".join(other), one[:_MAX_WORDS])


def _is_made_of(text: str, words: list[str]) -> bool:
    starts = {word: index for index, word in enumerate(words) if text.startswith(word)}
    return not text or any(_is_made_of(text[len(word) :], words[:i] + words[i + 1 :]) for word, i in starts.items())


def _words(name: str) -> list[str]:
    """Without case, accents or punctuation. Moodle leaves "amp;" of an ampersand in a file's name."""
    letters = (each for each in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(each))
    return re.findall(r"[^\W_]+", "".join(letters).replace("amp;", ""))


@cache
def squashed(name: str) -> str:
    return "".join(_words(name))


@dataclass(frozen=True)
class Filled:
    text: str
    count: int  # of the cells that took a grade
    left_out: tuple[str, ...]  # why any score is not in it


@dataclass(frozen=True)
class Gradebook:
    sheet: Sheet
    register: Register
    column: int  # where the grade goes
    maximum: str  # what the sheet marks out of, as written there; empty if it does not say
    locked: Collection[int] = ()  # lines whose grade the system will not change

    @property
    def heading(self) -> str:
        return self.sheet.cells[self.sheet.top][self.column]

    def fill(self, rows: Sequence[Row], max_score: float) -> Filled:
        """A copy with the scores on the sheet's own scale, in which nothing else differs."""
        places = [self._place(row) for row in rows]
        claims = Counter(line for lines, _ in places for line in lines)
        grades = {}
        left_out = []
        for row, (lines, obstacle) in zip(rows, places, strict=True):
            if row.score is None:
                left_out.append(f"{row.id} could not be graded")
                continue
            if any(claims[line] > 1 for line in lines):
                lines = ()
                obstacle = "matches the same line as another submission"
            grade = self._grade(row.score, max_score)
            if obstacle:
                left_out.append(f"{row.id} ({grade}) {obstacle}")
            for line in lines:
                if reason := self._reason_to_keep(line):
                    left_out.append(f"{row.id} ({grade}): the cell of {self.register.names[line]} {reason}")
                else:
                    grades[line] = grade
        return Filled(self.sheet.with_cells(self.column, grades), len(grades), tuple(left_out))

    def _place(self, row: Row) -> tuple[Sequence[int], str]:
        try:
            return self.register.lines_of(row), ""
        except NoMatch as obstacle:
            return (), str(obstacle)

    def _reason_to_keep(self, line: int) -> str:
        if line in self.locked:
            return "is locked"
        cell = self.sheet.cell(line, self.column)
        return "" if _GRADE_OR_BLANK.fullmatch(cell) else f"says {cell}"

    def _grade(self, score: float, max_score: float) -> str:
        if self.register.system == "moodle":  # which rejects a grade above the maximum
            score = min(score, max_score)
        grade = f"{score * float(self.maximum.replace(',', '.') or number(max_score)) / max_score:.2f}"
        return grade.replace(".", ",") if "," in self.maximum else grade


def read_gradebook(path: Path, column: str | None, title: str, groups: Path | None = None) -> Gradebook:
    """`column` takes the grade; without it, Canvas needs an assignment called `title`, or a lone empty one.

    `groups` is Canvas's roster of a group set, since its gradebook lists no groups.
    """
    for sheet in readings(path):
        headings = sheet.headings
        if "id" in headings and not set(headings).isdisjoint(_CANVAS_NAMES):
            return _checked(_canvas(sheet, column, title, _groups(groups) if groups else {}))
        if len(headings) > 3 and all(headings[:4]) and _lists_participants(sheet):
            if groups:
                raise InputError(f"--groups is for Canvas, and {path} is Moodle's worksheet, which lists its own")
            return _checked(_moodle(sheet, column))
    raise InputError(
        f"{path} is neither a Canvas gradebook (with the columns Student and ID) nor Moodle's offline grading "
        "worksheet (whose identifiers read Participant 1, Participant 2, …)"
    )


def _lists_participants(sheet: Sheet) -> bool:
    labels = [plain(found["label"]) for found in _participants(sheet).values()]
    is_header = not _PARTICIPANT.fullmatch(sheet.headings[0])
    return is_header and len(set(labels)) == 1 and 2 * len(labels) >= len(sheet.rows)


def _participants(sheet: Sheet) -> dict[int, re.Match[str]]:
    cells = sheet.column(sheet.headings.index("identifier") if "identifier" in sheet.headings else 0)
    return {line: found for line, cell in cells.items() if (found := _PARTICIPANT.fullmatch(cell))}


def _groups(path: Path) -> dict[str, str]:
    """By each student's ID."""
    for sheet in readings(path):
        if set(sheet.headings).issuperset(_CANVAS_ROSTER):
            users, groups = (sheet.column(sheet.headings.index(heading)) for heading in _CANVAS_ROSTER)
            return {users[line].removesuffix(".0"): groups[line] for line in users}
    raise InputError(f"{path} is not Canvas's roster of a group set, with the columns {' and '.join(_CANVAS_ROSTER)}")


def _canvas(sheet: Sheet, name: str | None, title: str, groups: Mapping[str, str]) -> Gradebook:
    headings = sheet.headings
    titles = {i: found[1] for i, cell in enumerate(headings) if (found := _CANVAS_ASSIGNMENT.fullmatch(cell))}
    columns = [i for i, cell in enumerate(headings) if plain(name or title) in (cell, titles.get(i))]
    parts = [i for i, cell in enumerate(headings) if cell in _CANVAS_NAMES]
    names = {line: " ".join(sheet.cell(line, i) for i in parts).strip() for line in sheet.rows}
    ids = {line: cell.removesuffix(".0") for line, cell in sheet.column(headings.index("id")).items() if cell}
    # A lone assignment of another name may be the wrong one, so its grades are never replaced unasked.
    if not columns and not name and len(titles) == 1:
        is_empty = not any(_NUMBER.fullmatch(sheet.cell(line, *titles)) for line in ids)
        columns = list(titles) if is_empty else []
    if len(columns) != 1:
        choices = "; ".join(sheet.cells[sheet.top][i] for i in titles) or "none"
        raise InputError(f"name the column of {sheet.path} to fill with --column. Its assignments: {choices}")
    maximum = next((sheet.cell(line, columns[0]) for line in names if plain(names[line]) == "points possible"), "")
    logins = [sheet.column(i) for i, cell in enumerate(headings) if cell in _CANVAS_LOGINS]
    teams = [{line: groups.get(user, "") for line, user in ids.items()}]
    return Gradebook(
        sheet, Register("canvas", index([ids]), index(logins), names, teams, bool(groups)), columns[0], maximum
    )


def _moodle(sheet: Sheet, name: str | None) -> Gradebook:
    headings = sheet.headings
    participants = _participants(sheet)
    ids = {line: found["id"] for line, found in participants.items()}
    columns = [{line: sheet.cell(line, i) for line in ids} for i in range(len(headings))]
    named = dict(zip(headings, columns, strict=True))
    # The headings are translated, but the maximum is always the last column that repeats one number.
    values = [set(column.values()) for column in columns]
    maxima = [i for i, cells in enumerate(values) if len(cells) == 1 and _NUMBER.fullmatch(min(cells))]
    if not maxima:
        raise InputError(f"{sheet.path} has no column with one maximum grade: Mercer cannot fill in a scale")
    wanted = plain(name or "grade")
    if name and wanted not in headings:
        raise InputError(f"{sheet.path} has no column {name}. Its columns: {'; '.join(sheet.cells[sheet.top])}")
    last = headings.index("maximum grade") if "maximum grade" in headings else maxima[-1]
    column = headings.index(wanted) if wanted in headings else last - 1
    details = columns[1 : min(column, last)]
    logins = index([*details, named.get("email address", {})])
    label = participants[min(ids)]["label"]
    names = named.get("full name", columns[1])
    if "group" in named:
        teams = [named["group"]]
    elif "identifier" in named:
        teams = []
    else:
        teams = details[1:]
    register = Register("moodle", index([ids]), logins, names, teams, "group" in named, label)
    locked = {line for line, cell in named.get("grade can be changed", {}).items() if plain(cell) == "no"}
    return Gradebook(sheet, register, column, columns[last][min(ids)], locked)


def _checked(book: Gradebook) -> Gradebook:
    place = f"{book.sheet.path}: {book.heading}"
    maximum = book.maximum
    if maximum and (not _NUMBER.fullmatch(maximum) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", maximum)):
        raise InputError(f"{place} is marked out of {maximum!r}; write it as 100.00")
    if maximum and not float(maximum.replace(",", ".")):
        raise InputError(f"{place} is marked out of 0, so every grade would be 0")
    return book
