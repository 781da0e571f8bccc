"""Read a user's points from a .npy file, or from a table as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from pathlib import Path

import numpy as np

from mercer.counterexamples.domains import Array, Rows
from mercer.kernels.errors import InputError

MAX_BYTES = 1 << 30
_Table = list[tuple[int, list[str]]]  # each row with its line number


def _number_pattern(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?")


# For each decimal mark: what a number looks like, and how to make it one that Python reads.
_NUMBERS = {
    point: (_number_pattern(point, group), str.maketrans(point, ".", f"{group} '’")) for point, group in (".,", ",.")
}
_TYPESET = str.maketrans("−\xa0\u202f", "-  ")


def read_points(path: Path) -> Rows:
    """One point for each row. Titles, a header, blank rows and columns, and pandas's index are skipped."""
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a data file" if path.is_dir() else f"{path} does not exist")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB; search a sample of its rows")
    try:
        return Rows.of(_from_npy(path) if path.suffix.lower() == ".npy" else _from_text(path))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _from_npy(path: Path) -> Array:
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))  # never unpickles
    except (ValueError, EOFError) as error:
        raise InputError(f"not a .npy array of numbers ({error})") from None


def _from_text(path: Path) -> Array:
    text = path.read_text(encoding="utf-8-sig", errors="replace")  # only titles can hold other characters
    if "\0" in text:
        raise InputError("this is not UTF-8 text; save it as CSV UTF-8, or as .npy")
    table = _without_headings(_cells(text.translate(_TYPESET)))
    readings = [_numbers(table, point) for point in _NUMBERS]
    fitting = [reading for reading in readings if isinstance(reading, np.ndarray)]
    if not fitting:
        line, column, cell = max(reading for reading in readings if isinstance(reading, tuple))
        problem = f"holds {cell[:40]!r}, which is not a number" if cell else "is empty"
        raise InputError(f"line {line}, column {column} {problem}; every column must be a coordinate")
    if len(fitting) == 2 and (both := next(((n, c) for n, row in table for c in row if "," in c), None)):
        raise InputError(f"line {both[0]}: the comma in {both[1]!r} may mark decimals or thousands; save it without")
    return fitting[0]


def _cells(text: str) -> _Table:
    lines = [line for line in re.sub(r'"[^"]*"', "x", text).splitlines() if line.strip()]
    sample = lines[-50:]
    delimiter = next((mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)), " ")
    if delimiter == "," and all(re.fullmatch(r"[+-]?\d+(,\d+)?", line.strip()) for line in lines[1:]):
        counts = {line.count(",") for line in lines}
        if len(counts) > 1:
            raise InputError("this may be one column with decimal commas, or two columns; save it with decimal points")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    table = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(line, row) for line, row in table if any(row) and not row[0].startswith("#")]


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern, _ in _NUMBERS.values())


def _without_headings(table: _Table) -> _Table:
    """A leading row is a heading if it has no numbers, or has words and is not as wide as the data."""
    width = Counter(sum(map(bool, row)) for _, row in reversed(table)).most_common(1)[0][0] if table else 0
    header: list[str] = []
    for start, (_, row) in enumerate(table):
        numbers = [_is_number(cell) or cell.lower() in ("nan", "inf", "-inf") for cell in row if cell]
        numbered = row == ["", *map(str, range(len(row) - 1))] and len(row) == width
        if any(numbers) and (numbers[0] or len(numbers) == width) and not numbered:
            return _used_columns(table[start:], header)
        header = row
    raise InputError("there is no row of numbers")


def _used_columns(table: _Table, header: list[str]) -> _Table:
    (line, first), rest = table[0], table[1:]
    columns_numbered = not header and len(first) > 1 and first == list(map(str, range(len(first))))
    if columns_numbered and rest and all("." in cell for _, row in rest for cell in row):
        raise InputError(f"line {line} may be a point or the column numbers; name the columns, or write it as 0.0, 1.0")
    used = sorted({column for _, row in table for column, cell in enumerate(row) if cell})
    if header and used[0] == 0 and not header[0] and any(header[1:]):
        used = used[1:] or used  # an index, as pandas and R write it
    return [(line, [row[column] if column < len(row) else "" for column in used]) for line, row in table]


def _numbers(table: _Table, point: str) -> Array | tuple[int, int, str]:
    """The values with this decimal mark, or the line, column and text of the first cell that does not fit."""
    pattern, to_python = _NUMBERS[point]
    for line, row in table:
        for column, cell in enumerate(row, 1):
            if not pattern.fullmatch(cell):
                return line, column, cell
    return np.array([[float(cell.translate(to_python)) for cell in row] for _, row in table])
