"""Read a user's numbers from a .npy file, or from a table as spreadsheets, pandas and R save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import filterfalse, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mercer.domains import Array, Rows
from mercer.errors import InputError
from mercer.runtime.loading import require_file

MAX_MIB = {".npy": 4096, "text": 64}  # a table takes some twenty times its size while it is read
_HEAD = 200  # lines that show a long table's layout
_Columns = Sequence[str | int]
_Table = list[tuple[int, list[str]]]  # each row with its line number


def _notation(point: str, group: str) -> tuple[str, dict[int, int | None]]:
    """What a number looks like, and how to make it one that Python reads."""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)"
    pattern = rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?"
    return pattern, str.maketrans(point, ".", f"{group} '’")


_NUMBERS = {".": _notation(".", ","), ",": _notation(",", ".")}  # by decimal mark
_NOT_FINITE = "(?i:nan|-?inf)"
_MISSING = r"(?i:n/a|null)|NA|#N/A|#[A-Z/0]+[!?]"  # a number's place, never a heading or a comment
_is_number = re.compile("|".join([_NUMBERS["."][0], _NUMBERS[","][0], _NOT_FINITE, _MISSING])).fullmatch
_NUMERAL = re.compile(rf"(?<![#\d])\d|^{_NOT_FINITE}$")
_SUMMARY = re.compile(r"(?i)(?:grand |sub-?)?(?:totals?|sum|mean|average)\b")


def read_points(path: Path, columns: _Columns = ()) -> Rows:
    """One point for each row. `columns` chooses the coordinates, by their names or their positions from 1."""
    array = read_array(path, columns, finite=True)
    return rows_of(array, columns if path.suffix.lower() == ".npy" else ())


def read_array(path: Path, columns: _Columns = (), finite: bool = False) -> NDArray[Any]:
    """A .npy array is mapped whole, in its own dtype. Of a table, titles, labels and blanks are skipped."""
    require_file(path, "a data file")
    is_npy = path.suffix.lower() == ".npy"
    if path.stat().st_size > (limit := MAX_MIB[".npy" if is_npy else "text"]) << 20:
        raise InputError(f"{path} is over the limit of {limit:,} MiB; save it, or a sample of its rows, as .npy")
    try:
        if not is_npy:
            return _from_text(path.read_text(encoding="utf-8-sig", errors="replace"), columns, finite)
        with suppress(EOFError, ValueError):
            return np.asarray(np.lib.format.open_memmap(path, mode="r"))  # never unpickles
        raise InputError("not a .npy array of numbers")
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def rows_of(data: ArrayLike, columns: _Columns = ()) -> Rows:
    rows = Rows.of(data)
    return Rows.of(rows.data[:, _positions(columns, [""] * rows.dim)]) if columns else rows


def _positions(columns: _Columns, header: list[str]) -> list[int]:
    known = {str(at + 1): at for at in range(len(header))} | {name: at for at, name in enumerate(header) if name}
    for name in map(str, columns):
        if name not in known:
            names = "".join(f"{each}, " for each in header[:30] if each)
            raise InputError(f"there is no column {name!r}; choose from {names}1 to {len(header)}")
        if header.count(name) > 1:
            raise InputError(f"several columns are called {name!r}; choose by position")
    return [known[str(name)] for name in columns]


def _from_text(text: str, columns: _Columns, finite: bool) -> Array:
    if "\0" in text:
        raise InputError("this is not UTF-8 text; save it as CSV UTF-8, or as .npy")
    text = text.replace("−", "-").replace("\xa0", " ").replace("\u202f", " ")
    head = text.split("\n", _HEAD)[:_HEAD]
    delimiter = _delimiter([line for line in head if line.strip()])
    if len(head) == _HEAD:  # NumPy reads a long, full table of plain numbers ten times faster
        with suppress(InputError, ValueError, IndexError):
            lines, _, used = _layout("\n".join(head), delimiter, columns)
            plain = np.loadtxt(text.split("\n")[lines[0] - 1 :], float, None, delimiter.strip(" ") or None, ndmin=2)
            return Rows.of(plain[:, used]).data
    lines, cells, used = _layout(text, delimiter, columns)
    return _without_total(_numbers(lines, {at: cells[at] for at in used}, finite), lines, cells[0])


def _delimiter(lines: list[str]) -> str:
    """Of the marks that most lines have, the one that leaves the most digits in numbers."""
    uneven = len({line.count(",") for line in lines}) > 1 and "," in "".join(lines[1:])
    if uneven and all(re.fullmatch(r"[+-]?\d+(,\d+)?", line.strip()) for line in lines[1:]):
        raise InputError("this may be one column with decimal commas, or two columns; save it with decimal points")
    sample = [re.sub(r'"[^"]*"', "0", line[:1000]) for line in lines[-50:]]
    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)]
    numbers = {mark: "".join(filter(_is_number, re.split(rf" *[{mark}\n] *", "\n".join(sample)))) for mark in common}
    return max(common, key=lambda mark: sum(map(str.isdigit, numbers[mark])), default=" ")


def _layout(text: str, delimiter: str, columns: _Columns) -> tuple[list[int], list[list[str]], list[int]]:
    """The line of each row of data, the cells of each column, and the columns that hold coordinates."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    table = [
        (reader.line_num, row)
        for row in reader  # a row that starts with # and goes on with numbers has a label, such as #1
        if any(row) and (row[0][:1] != "#" or (row[0] != "#" and any(_is_number(cell.strip()) for cell in row)))
    ]
    header, table = _split_header(table)
    lines = [line for line, _ in table]
    cells = [list(map(str.strip, column)) for column in zip_longest(*(row for _, row in table), fillvalue="")]
    used = [at for at, column in enumerate(cells) if any(column)]
    if header and len(header) == used[-1]:  # R gives no heading to its row names
        if text.split("\n", lines[0])[lines[0] - 1].startswith('"') or not any(map(_is_number, cells[0][:_HEAD])):
            header = ["", *header]
        elif all(map(str.isdigit, cells[0])) and len(set(cells[0])) == len(lines):
            raise InputError(f"line {lines[0]} has a cell too many, so column 1 may hold row numbers; name each column")
    if len(header) <= used[-1] or (delimiter == " " and any(header[used[-1] + 1 :])):
        header = []  # a title, whose words are not the columns' names
    if columns:
        return lines, cells, _positions(columns, (header + [""] * len(cells))[: len(cells)])
    numbered = not header and len(cells) > 1 and all(column[0] == str(at) for at, column in enumerate(cells))
    if numbered and len(lines) > 1 and all("." in cell for column in cells for cell in column[1:]):
        raise InputError(f"line {lines[0]} may be a point or the column numbers; name the columns, or write 0.0, 1.0")
    if header:  # an index has no name, and a column of labels has no number
        used = [at for at in used if (at or header[0]) and any(map(_NUMERAL.search, cells[at]))] or used
    return lines, cells, used


def _split_header(table: _Table) -> tuple[list[str], _Table]:
    """A leading row is a heading if it has no numbers, or is a title: words first, and narrower than the data."""
    width = Counter(sum(map(bool, row)) for _, row in table[:_HEAD][::-1]).most_common(1)[0][0] if table else 0
    header: list[str] = []
    for start, (_, row) in enumerate(table):
        row = [cell.strip() for cell in row]
        numbers = [bool(_is_number(cell)) for cell in row if cell]
        numbered = row == ["", *map(str, range(len(row) - 1))] and len(row) == width
        under_header = sum(map(bool, header)) >= max(width, 2)
        if any(numbers) and (numbers[0] or len(numbers) >= width or under_header) and not numbered:
            return header, table[start:]
        header = row
    raise InputError("there is no row of numbers")


def _numbers(lines: list[int], columns: dict[int, list[str]], finite: bool) -> Array:
    """The values, with whichever decimal mark fits every cell."""
    comma = next((cell for column in columns.values() for cell in column if "," in cell), None)
    misfits = {point: _first_misfit(columns, _NUMBERS[point][0], finite) for point in (".," if comma else ".")}
    fitting = [point for point, misfit in misfits.items() if not misfit]
    if not fitting:
        row, at, cell = max(filter(None, misfits.values()))
        problem = f"holds {cell[:40]!r}, which is not a number" if cell else "is empty"
        raise InputError(f"line {lines[row]}, column {at + 1} {problem}; mend it, or choose others with --columns")
    if len(fitting) == 2:
        raise InputError(f"the comma in {comma!r} may mark decimals or thousands; save it without")
    to_python = _NUMBERS[fitting[0]][1]
    return np.array(["\n".join(column).translate(to_python).split("\n") for column in columns.values()], float).T


def _first_misfit(columns: dict[int, list[str]], number: str, finite: bool) -> tuple[int, int, str] | None:
    fits = re.compile(number if finite else f"{number}|{_NOT_FINITE}").fullmatch
    firsts = {at: next(filterfalse(fits, column), None) for at, column in columns.items()}
    return min(((columns[at].index(cell), at, cell) for at, cell in firsts.items() if cell is not None), default=None)


def _without_total(values: Array, lines: list[int], labels: list[str]) -> Array:
    """A last row that is called a total, and is one, is no point. A row that is only one of the two is refused."""
    named = [labels.index(label) for label, count in Counter(labels).items() if count == 1 and _SUMMARY.match(label)]
    adds_up = not _is_number(labels[-1]) and np.allclose(values[:-1].sum(axis=0), values[-1], rtol=1e-3, atol=0)
    if adds_up and named == [len(values) - 1]:
        return values[:-1]
    if named or (adds_up and len(values) > 3 and values[-1].all()):
        row = named[0] if named else -1
        raise InputError(f"line {lines[row]} ({labels[row][:40]!r}) may sum up other rows; remove or rename it")
    return values
