"""Fill in the sheet that the instructor exported: Canvas's gradebook, or Moodle's offline grading worksheet."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mercer.errors import InputError
from mercer.grading.export.tables import as_text
from mercer.grading.results import Row
from mercer.writing import writing

MAX_BYTES = 64 << 20

_NUMBER = re.compile(r"\d+([.,]\d+)?")
_CANVAS_ASSIGNMENT = re.compile(r"(.*?)\s*\(\d+\)")
_PARTICIPANT = re.compile(r"[^\d@]+?(\d+)")  # "Participant 12", in any language
_CANVAS_LOGINS = ("id", "sis user id", "sis login id", "integration id")


@dataclass(frozen=True)
class Gradebook:
    system: str
    cells: tuple[tuple[str, ...], ...]
    delimiter: str
    encoding: str
    column: int  # where the grade goes
    maximum: str  # what the sheet marks out of, as written there; empty if it does not say
    by_system_id: Mapping[str, Sequence[int]]  # the lines on which each ID stands
    by_login: Mapping[str, Sequence[int]]  # for submissions named after a login, an address or a student number

    @property
    def heading(self) -> str:
        return self.cells[0][self.column]

    def fill(self, rows: Sequence[Row], max_score: float, path: Path) -> list[str]:
        """Write a copy with the scores on the sheet's own scale. Returns why any student's score is not in it."""
        cells = [list(line) for line in self.cells]
        places = [self._lines_of(row) for row in rows]
        claims = Counter(line for lines in places for line in lines)
        scale = float(self.maximum.replace(",", ".")) / max_score if self.maximum else 1.0
        left_out = []
        for row, lines in zip(rows, places, strict=True):
            if row.score is None:
                left_out.append(f"{row.id} could not be graded")
            elif len(lines) != 1 or claims[lines[0]] > 1:
                left_out.append(f"{row.id} {'matches a line ambiguously' if lines else 'is not in the sheet'}")
            else:
                line, grade = cells[lines[0]], f"{row.score * scale:.2f}"
                line += [""] * (self.column + 1 - len(line))
                line[self.column] = grade.replace(".", ",") if "," in self.maximum else grade
        with writing(path) as file:
            file.write("\ufeff" * (self.encoding == "utf-8-sig"))
            csv.writer(file, delimiter=self.delimiter).writerows([as_text(cell) for cell in line] for line in cells)
        return left_out

    def _lines_of(self, row: Row) -> Sequence[int]:
        if row.system == self.system:
            return self.by_system_id.get(row.system_id, ())
        return self.by_login.get(row.id.casefold(), ())  # never another system's number, which may be someone else's


def read_gradebook(path: Path, column: str | None, title: str) -> Gradebook:
    """`column` takes the grade; without it, Canvas needs an assignment called `title`, or a lone empty one."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB")
    data = path.read_bytes()
    encoding = "utf-8-sig" if data.startswith(b"\xef\xbb\xbf") else "utf-8"
    try:
        text = data.decode(encoding)
        tables = {each: list(csv.reader(io.StringIO(text, newline=""), delimiter=each)) for each in ",;\t"}
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not CSV in UTF-8 ({error}): export it again, or save it as CSV UTF-8") from None
    for delimiter, table in tables.items():
        for top, header in enumerate(table[:20]):
            sheet = _Sheet(path, [line for line in table[top:] if any(map(str.strip, line))], delimiter, encoding)
            if {"student", "id"} <= set(map(_plain, header)):
                return sheet.as_canvas(column, title)
            if len(header) > 3 and all(map(str.strip, header[:4])) and sheet.lists_participants():
                return sheet.as_moodle(column)
    raise InputError(
        f"{path} is neither a Canvas gradebook (with the columns Student and ID) nor Moodle's offline grading "
        "worksheet (whose first column reads Participant 1, Participant 2, …)"
    )


class _Sheet:
    def __init__(self, path: Path, lines: list[list[str]], delimiter: str, encoding: str) -> None:
        self._path, self._lines, self._delimiter, self._encoding = path, lines, delimiter, encoding
        self._header = [_plain(cell) for cell in lines[0]] if lines else []

    def lists_participants(self) -> bool:
        labels = [re.sub(r"\d+$", "", cell) for cell in self._values(0).values() if _PARTICIPANT.fullmatch(cell)]
        return len(set(labels)) == 1 and 2 * len(labels) >= len(self._lines) - 1 and not self._header[0][-1].isdigit()

    def as_canvas(self, name: str | None, title: str) -> Gradebook:
        titles = {i: found[1] for i, cell in enumerate(self._header) if (found := _CANVAS_ASSIGNMENT.fullmatch(cell))}
        wanted = _plain(name or title)
        columns = [i for i, cell in enumerate(self._header) if wanted in (cell, titles.get(i))]
        names = self._values(self._header.index("student"))
        points = next((line for line, cell in names.items() if _plain(cell) == "points possible"), 0)
        ids = {line: cell.removesuffix(".0") for line, cell in self._values(self._header.index("id")).items() if cell}
        # A lone assignment of another name may be the wrong one, so its grades are never replaced unasked.
        if not columns and not name and len(titles) == 1 and not any(map(self._values(*titles).get, ids)):
            columns = list(titles)
        if len(columns) != 1:
            choices = "; ".join(self._lines[0][i] for i in titles) or "none"
            raise InputError(f"name the column of {self._path} to fill with --column. Its assignments: {choices}")
        logins = [self._values(i) for i, cell in enumerate(self._header) if cell in _CANVAS_LOGINS]
        return self._gradebook("canvas", columns[0], self._values(columns[0]).get(points, ""), ids, logins)

    def as_moodle(self, name: str | None) -> Gradebook:
        ids = {line: found[1] for line, cell in self._values(0).items() if (found := _PARTICIPANT.fullmatch(cell))}
        columns = [{line: cells.get(line, "") for line in ids} for cells in map(self._values, range(len(self._header)))]
        # The headers are translated, but the maximum is always the last column that repeats one number.
        repeats = {i: set(column.values()) for i, column in enumerate(columns)}
        maxima = {i: cell for i, cells in repeats.items() if len(cells) == 1 and _NUMBER.fullmatch(cell := min(cells))}
        if not maxima:
            raise InputError(f"{self._path} has no column with one maximum grade: Mercer cannot fill in a scale")
        wanted, last = _plain(name or "grade"), max(maxima)
        if name and wanted not in self._header:
            raise InputError(f"{self._path} has no column {name}. Its columns: {'; '.join(self._lines[0])}")
        column = self._header.index(wanted) if wanted in self._header else last - 1
        last = self._header.index("maximum grade") if "maximum grade" in self._header else last
        return self._gradebook("moodle", column, columns[last][min(ids)], ids, columns[1 : min(column, last)])

    def _values(self, column: int) -> dict[int, str]:
        return {n: line[column].strip() for n, line in enumerate(self._lines) if n and column < len(line)}

    def _gradebook(
        self, system: str, column: int, maximum: str, ids: dict[int, str], logins: list[dict[int, str]]
    ) -> Gradebook:
        if maximum and (not _NUMBER.fullmatch(maximum) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", maximum)):
            raise InputError(f"{self._path}: {self._lines[0][column]} is marked out of {maximum!r}; write it as 100.00")
        if maximum and not float(maximum.replace(",", ".")):
            raise InputError(f"{self._path}: {self._lines[0][column]} is marked out of 0, so every grade would be 0")
        cells = tuple(map(tuple, self._lines))
        return Gradebook(system, cells, self._delimiter, self._encoding, column, maximum, _index([ids]), _index(logins))


def _index(columns: Sequence[dict[int, str]]) -> dict[str, list[int]]:
    lines: dict[str, set[int]] = defaultdict(set)
    for column in columns:
        for line, cell in column.items():
            for key in {cell, cell.partition("@")[0]} - {""}:
                lines[key.casefold()].add(line)
    return {key: sorted(found) for key, found in lines.items()}


def _plain(cell: str) -> str:
    return " ".join(cell.split()).casefold()
