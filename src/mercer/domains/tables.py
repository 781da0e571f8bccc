"""Read a user's points from a .npy file, or from a table as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mercer.domains import Array, Rows
from mercer.errors import InputError

MAX_MIB = {".npy": 1024, "text": 64}  # a table takes some twenty times its size while it is read
_HEAD = 200  # lines that show a long table's layout
_Table = list[tuple[int, list[str]]]  # each row with its line number


def _number_pattern(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?")


# For each decimal mark: what a number looks like, and how to make it one that Python reads.
_NUMBERS = {
    point: (_number_pattern(point, group), str.maketrans(point, ".", f"{group} '’")) for point, group in (".,", ",.")
}
_MISSING = re.compile(
    r"(?i:nan|-?inf|n/a|null)|NA|#N/A|#[A-Z/0]+[!?]"
)  # a number's place, never a heading or a comment
_TYPESET = str.maketrans("−\xa0\u202f", "-  ")


def read_points(path: Path, columns: Sequence[str | int] = ()) -> Rows:
    """One point for each row. Titles, a header, blank rows and columns, labels and pandas's index are skipped.

    `columns` chooses the coordinates, by their names in the header or their positions from 1.
    """
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a data file" if path.is_dir() else f"{path} does not exist")
    is_npy = path.suffix.lower() == ".npy"
    if path.stat().st_size > (limit := MAX_MIB[".npy" if is_npy else "text"]) << 20:
        raise InputError(f"{path} is over the limit of {limit:,} MiB; save a sample of its rows as .npy")
    try:
        return rows_of(_from_npy(path), columns) if is_npy else Rows.of(_from_text(path, columns))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def rows_of(data: ArrayLike, columns: Sequence[str | int] = ()) -> Rows:
    rows = Rows.of(data)
    return Rows.of(rows.data[:, _positions(columns, [""] * rows.dim)]) if columns else rows


def _positions(columns: Sequence[str | int], header: list[str]) -> list[int]:
    known = {str(at + 1): at for at in range(len(header))} | {name: at for at, name in enumerate(header) if name}
    for name in map(str, columns):
        if name not in known:
            names = "".join(f"{each}, " for each in header[:30] if each)
            raise InputError(f"there is no column {name!r}; choose from {names}1 to {len(header)}")
        if header.count(name) > 1:
            raise InputError(f"several columns are called {name!r}; choose by position")
    return [known[str(name)] for name in columns]


def _from_npy(path: Path) -> Array:
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))  # never unpickles
    except (ValueError, EOFError) as error:
        raise InputError(f"not a .npy array of numbers ({error})") from None


def _from_text(path: Path, columns: Sequence[str | int]) -> Array:
    text = path.read_text(encoding="utf-8-sig", errors="replace")  # only titles can hold other characters
    if "\0" in text:
        raise InputError("this is not UTF-8 text; save it as CSV UTF-8, or as .npy")
    with suppress(InputError, ValueError, IndexError, csv.Error):
        return _from_plain_text(text.split("\n"), columns)
    table, used = _layout(text.translate(_TYPESET), columns)
    table = [(line, [row[column] if column < len(row) else "" for column in used]) for line, row in table]
    readings = [_numbers(table, point) for point in _NUMBERS]
    fitting = [reading for reading in readings if isinstance(reading, np.ndarray)]
    if not fitting:
        line, column, cell = max(reading for reading in readings if isinstance(reading, tuple))
        problem = f"holds {cell[:40]!r}, which is not a number" if cell else "is empty"
        raise InputError(f"line {line}, column {used[column] + 1} {problem}; mend it, or choose others with --columns")
    if len(fitting) == 2 and (both := next(((n, c) for n, row in table for c in row if "," in c), None)):
        raise InputError(f"line {both[0]}: the comma in {both[1]!r} may mark decimals or thousands; save it without")
    return fitting[0]


def _from_plain_text(lines: list[str], columns: Sequence[str | int]) -> Array:
    """A long, full table of plain numbers, which NumPy reads ten times faster. Anything else raises."""
    if len(lines) <= _HEAD:
        raise ValueError("short enough to read with care")
    table, used = _layout(head := "\n".join(lines[:_HEAD]), columns)
    values = np.loadtxt(lines[table[0][0] - 1 :], delimiter=_delimiter(head).strip() or None, comments=None, ndmin=2)
    return Rows.of(values[:, used]).data


def _layout(text: str, columns: Sequence[str | int]) -> tuple[_Table, list[int]]:
    """The rows of data, and the columns that hold coordinates."""
    header, table = _split_header(_cells(text))
    width = max(len(row) for _, row in table)
    return table, _positions(columns, (header + [""] * width)[:width]) if columns else _used_columns(table, header)


def _delimiter(text: str) -> str:
    lines = [line for line in re.sub(r'"[^"]*"', "x", text).splitlines() if line.strip()]
    sample = lines[-50:]
    delimiter = next((mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)), " ")
    if delimiter == "," and all(re.fullmatch(r"[+-]?\d+(,\d+)?", line.strip()) for line in lines[1:]):
        counts = {line.count(",") for line in lines}
        if len(counts) > 1:
            raise InputError("this may be one column with decimal commas, or two columns; save it with decimal points")
    return delimiter


def _cells(text: str) -> _Table:
    reader = csv.reader(io.StringIO(text), delimiter=_delimiter(text), skipinitialspace=True)
    table = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [
        (line, row) for line, row in table if any(row) and (not row[0].startswith("#") or _MISSING.fullmatch(row[0]))
    ]


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern, _ in _NUMBERS.values())


def _split_header(table: _Table) -> tuple[list[str], _Table]:
    """A leading row is a heading if it has no numbers, or is a title: words first, and narrower than the data."""
    width = Counter(sum(map(bool, row)) for _, row in reversed(table)).most_common(1)[0][0] if table else 0
    header: list[str] = []
    for start, (_, row) in enumerate(table):
        numbers = [_is_number(cell) or bool(_MISSING.fullmatch(cell)) for cell in row if cell]
        numbered = row == ["", *map(str, range(len(row) - 1))] and len(row) == width
        under_header = sum(map(bool, header)) >= max(width, 2)
        if any(numbers) and (numbers[0] or len(numbers) >= width or under_header) and not numbered:
            return header, table[start:]
        header = row
    raise InputError("there is no row of numbers")


def _used_columns(table: _Table, header: list[str]) -> list[int]:
    (line, first), rest = table[0], table[1:]
    columns_numbered = not header and len(first) > 1 and first == list(map(str, range(len(first))))
    if columns_numbered and rest and all("." in cell for _, row in rest for cell in row):
        raise InputError(f"line {line} may be a point or the column numbers; name the columns, or write it as 0.0, 1.0")
    used = sorted({column for _, row in table for column, cell in enumerate(row) if cell})
    if header and used[0] == 0 and not header[0] and any(header[1:]):
        used = used[1:] or used  # an index, as pandas and R write it
    if header:  # a named column without one digit holds labels
        used = [at for at in used if any(re.search(r"\d", "".join(row[at : at + 1])) for _, row in table)] or used
    return used


def _numbers(table: _Table, point: str) -> Array | tuple[int, int, str]:
    """The values with this decimal mark, or the line, column and text of the first cell that does not fit."""
    pattern, to_python = _NUMBERS[point]
    for line, row in table:
        for column, cell in enumerate(row):
            if not pattern.fullmatch(cell):
                return line, column, cell
    return np.array([[float(cell.translate(to_python)) for cell in row] for _, row in table])
