"""Read a user's numbers from a .npy, .npz or .mat file, or from a table as spreadsheets, pandas and R save it."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import filterfalse, islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mercer.errors import InputError
from mercer.runtime.loading import require_file
from mercer.subject.domains import Array, Rows

MAX_MIB = {".npy": 4096, "text": 64}  # a table takes some twenty times its size while it is read
ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
_NAMED_ARRAY = re.compile(r"(?is)(.+\.(?:npz|mat)):(\w+)")
_HEAD = 200  # lines that show a long table's layout
_Columns = Sequence[str | int]
_Table = list[tuple[int, list[str]]]  # each row with its line number
_NUMBER = r"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{1} '’]\d{{3}})+)(?:[{0}]\d*)?|[{0}]\d+)(?:[eE][+-]?\d+)?"
_MARKS = ".,", ",."  # for decimals, and for thousands
_NOT_FINITE = "(?i:nan|-?inf)"
_MISSING = r"(?i:n/a|null)|NA|#N/A|#[A-Z/0]+[!?]"  # a number's place, never a heading or a comment
_is_number = re.compile("|".join([*(_NUMBER.format(*marks) for marks in _MARKS), _NOT_FINITE, _MISSING])).fullmatch
_NUMERAL = re.compile(rf"(?<![#\d])\d|^{_NOT_FINITE}$")
_SUMMARY = re.compile(r"(?i)(?:grand |sub-?)?(?:totals?|sum|mean|average)\b")
_IDENTIFIER = re.compile(r"(?i:(?:.*[^a-z])?(?:id|nr)|index|idx|no|row|key|#|unnamed: \d+|id[^a-z].*)\.?|.*[a-z]I[dD]")
_AXIS = re.compile(r"(?i)[a-z]_?\d*|time")  # such a column may well count from 0 or 1
_NO_UNIT = re.compile(r"[\[(]?[-–]?[\])]?")  # in a row of units, under a column that has none
_is_missing = re.compile(f"{_MISSING}|").fullmatch
_MIRRORED = 1e-3  # of the largest entry: a table that was cut in the wrong place is far less symmetric
_OTHER_COLUMNS = "mend it, or choose others with --columns"
_COUNTED = 5  # rows; fewer may count by chance


def read_points(data: Any, columns: _Columns = ()) -> Rows:
    return Rows.of(*coordinates(data, columns))


def coordinates(data: Any, columns: _Columns = (), finite: bool = True) -> tuple[Any, list[str]]:
    """The points of a file, a data frame or an array, and what the columns are called if that is worth saying.

    `columns` chooses them, by their names or their positions from 1.
    """
    names: list[str] = []
    if isinstance(data, str | PathLike):
        data, names = _read(Path(data), partial(_points_in_text, columns=columns, finite=finite), square=False)
    elif hasattr(data, "iloc") and hasattr(data, "columns"):  # its other columns need not hold numbers
        names = list(map(str, data.columns))
        used = positions_of(columns, names) if columns else list(range(len(names)))
        data, names = data.iloc[:, used].to_numpy(), [names[at] for at in used]
    if names and not columns:
        _refuse_identifiers(data, names)
    if columns and not names:
        data = data if hasattr(data, "shape") else Rows.of(data).data
        if len(data.shape) not in (1, 2):
            raise InputError(f"data must have a row for each point, not shape {tuple(data.shape)}")
        data = data[:, None] if len(data.shape) == 1 else data
        used = positions_of(columns, [""] * data.shape[1])
        data, names = data[:, used], [str(at + 1) for at in used]
    return data, names


def _refuse_identifiers(values: NDArray[Any], names: list[str]) -> None:
    """As a coordinate, a row's number would move every point, and keep repeated ones apart."""
    doubtful = [name for name in names if _IDENTIFIER.fullmatch(name)]
    if len(names) > 1 and len(values) >= _COUNTED and not _AXIS.fullmatch(names[0]):
        counts = np.arange(len(values))
        if np.array_equal(values[:, 0], counts) or np.array_equal(values[:, 0], counts + 1):
            doubtful.append(names[0])
    if doubtful:
        raise InputError(
            f"column {doubtful[0]!r} may label the rows, and not be a coordinate. Choose the coordinates with "
            f"--columns, or columns= in Python, from {', '.join(names[:30])}"
        )


def read_array(path: Path) -> NDArray[Any]:
    """A matrix, without its labels. An entry that is missing is NaN."""
    return _read(path, lambda text: (_matrix_in_text(text), []), square=True)[0]


def split_name(path: Path) -> tuple[Path, str | None]:
    """saved.npz:K is the array K of that file."""
    named = _NAMED_ARRAY.fullmatch(str(path))
    return (Path(named[1]), named[2]) if named else (path, None)


def _read(path: Path, parse: Callable[[str], tuple[Array, list[str]]], square: bool) -> tuple[NDArray[Any], list[str]]:
    """An array keeps its dtype, and a .npy file is mapped, not copied. Nothing is ever unpickled."""
    path, name = split_name(path)
    require_file(path, "a data file")
    suffix = path.suffix.lower()
    if path.stat().st_size > (limit := MAX_MIB[".npy" if suffix in ARRAY_SUFFIXES else "text"]) << 20:
        raise InputError(f"{path} is over the limit of {limit:,} MiB; save it, or a sample of its rows, as .npy")
    try:
        if suffix not in ARRAY_SUFFIXES:
            return parse(_text_of(path))
        if suffix != ".npy":
            return _chosen(_arrays_in(path), name, square), []
        with suppress(EOFError, ValueError):
            return np.asarray(np.lib.format.open_memmap(path, mode="r")), []
        raise InputError("not a .npy array of numbers")
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _text_of(path: Path) -> str:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("this is not UTF-8 text; save it as CSV UTF-8, or as .npy")
    return text.replace("−", "-").replace("\xa0", " ").replace("\u202f", " ")


def _arrays_in(path: Path) -> dict[str, Any]:
    """The arrays of numbers in a .npz or .mat file, dense or sparse."""
    from scipy import sparse
    from scipy.io import loadmat

    arrays: dict[str, Any] = {}
    try:
        if path.suffix.lower() == ".mat":
            arrays = dict(loadmat(str(path)))
        elif not zipfile.is_zipfile(path):
            raise ValueError("it is no zip archive")
        else:
            with np.load(path) as archive:
                if {"format", "shape", "data"} <= set(archive):
                    return {"sparse": sparse.load_npz(path)}
                for name in archive:
                    with suppress(ValueError):  # it holds objects, such as labels
                        arrays[name] = archive[name]
    except NotImplementedError:
        raise InputError("MATLAB's format 7.3 is not read; save it with -v7") from None
    except Exception as error:  # a damaged file raises errors of many kinds
        raise InputError(f"not a {path.suffix} file that can be read: {error}") from None
    return {name: array for name, array in arrays.items() if hasattr(array, "dtype") and array.dtype.kind in "biufc"}


def _chosen(arrays: dict[str, Any], name: str | None, square: bool) -> NDArray[Any]:
    if name is None:
        fitting = [each for each, array in arrays.items() if np.prod(array.shape) > 1]  # MATLAB's scalars are 1 × 1
        if square:
            fitting = [each for each in fitting if arrays[each].shape == (arrays[each].shape[0],) * 2]
        if len(fitting) == 1 or len(arrays) == 1:
            name = (fitting or list(arrays))[0]
    if name not in arrays:
        held = ", ".join(f"{each} {array.shape}" for each, array in islice(arrays.items(), 30))
        raise InputError(f"choose an array, as FILE:NAME, from {held}" if held else "it holds no array of numbers")
    try:
        return np.asarray(arrays[name].toarray() if hasattr(arrays[name], "toarray") else arrays[name])
    except (MemoryError, ValueError):
        raise InputError(f"a sparse matrix of shape {arrays[name].shape} is too large to fill in") from None


def positions_of(columns: _Columns, header: list[str]) -> list[int]:
    known = {str(at + 1): at for at in range(len(header))} | {name: at for at, name in enumerate(header) if name}
    for name in map(str, columns):
        if name not in known:
            names = "".join(f"{each}, " for each in header[:30] if each)
            raise InputError(f"there is no column {name!r}; choose from {names}1 to {len(header)}")
        if header.count(name) > 1:
            raise InputError(f"several columns are called {name!r}; choose by position")
    return [known[str(name)] for name in columns]


def _points_in_text(text: str, columns: _Columns, finite: bool) -> tuple[Array, list[str]]:
    """Titles, labels and blanks are skipped."""
    head = text.split("\n", _HEAD)[:_HEAD]
    delimiter = _delimiter([line for line in head if line.strip()])
    if len(head) == _HEAD:  # NumPy reads a long, full table of plain numbers ten times faster
        with suppress(InputError, ValueError, IndexError):
            lines, _, used, names = _layout("\n".join(head), delimiter, columns)
            plain = np.loadtxt(text.split("\n")[lines[0] - 1 :], float, None, delimiter.strip(" ") or None, ndmin=2)
            return _without_total(Rows.of(plain[:, used]).data, []), names
    lines, cells, used, names = _layout(text, delimiter, columns)
    return _without_total(_numbers(lines, {at: cells[at] for at in used}, finite), cells[0]), names


def _delimiter(lines: list[str]) -> str:
    """Of the marks that most lines have, the one that leaves the most digits in numbers."""
    uneven = len({line.count(",") for line in lines}) > 1 and "," in "".join(lines[1:])
    if uneven and all(re.fullmatch(r"[+-]?\d+(,\d+)?", line.strip()) for line in lines[1:]):
        raise InputError("this may be one column with decimal commas, or two columns; save it with decimal points")
    sample = [re.sub(r'"[^"]*"', "0", line[:1000]) for line in lines[-50:]]
    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)]
    numbers = {mark: "".join(filter(_is_number, re.split(rf" *[{mark}\n] *", "\n".join(sample)))) for mark in common}
    return max(common, key=lambda mark: sum(map(str.isdigit, numbers[mark])), default=" ")


def _rows(text: str, delimiter: str) -> _Table:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return [
        (reader.line_num, row)
        for row in reader  # a row that starts with # and goes on with numbers has a label, such as #1
        if any(row) and (row[0][:1] != "#" or (row[0] != "#" and any(_is_number(cell.strip()) for cell in row)))
    ]


def _layout(text: str, delimiter: str, columns: _Columns) -> tuple[list[int], list[list[str]], list[int], list[str]]:
    """The line of each row of data, the cells of each column, and the places and names of the coordinates."""
    header, table = _split_header(_rows(text, delimiter))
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
    headings = (header + [""] * len(cells))[: len(cells)]
    names = [" ".join(heading.split()) or str(at + 1) for at, heading in enumerate(headings)]
    if columns:
        used = positions_of(columns, headings)
        return lines, cells, used, [names[at] for at in used]
    numbered = not header and len(cells) > 1 and all(column[0] == str(at) for at, column in enumerate(cells))
    if numbered and len(lines) > 1 and all("." in cell for column in cells for cell in column[1:]):
        raise InputError(f"line {lines[0]} may be a point or the column numbers; name the columns, or write 0.0, 1.0")
    if header:  # an index has no name, and a column of labels has no number
        used = [at for at in used if (at or header[0]) and any(map(_NUMERAL.search, cells[at]))] or used
    return lines, cells, used, [names[at] for at in used]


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
        is_units = len(set(header)) == len(row) and all(header) and any(map(_NO_UNIT.fullmatch, row))
        if not (under_header and is_units):
            header = row
    raise InputError("there is no row of numbers")


def _numbers(lines: list[int], columns: dict[int, list[str]], finite: bool, advice: str = _OTHER_COLUMNS) -> Array:
    """The values, with whichever decimal mark fits every cell."""
    comma = next((cell for column in columns.values() for cell in column if "," in cell), None)
    misfits = {}
    for marks in _MARKS if comma else _MARKS[:1]:
        fits = re.compile(_NUMBER.format(*marks) + f"|{_NOT_FINITE}" * (not finite)).fullmatch
        firsts = ((at, cell) for at, column in columns.items() for cell in islice(filterfalse(fits, column), 1))
        misfits[marks] = min(((columns[at].index(cell), at, cell) for at, cell in firsts), default=None)
    if not (fitting := [marks for marks, misfit in misfits.items() if not misfit]):
        row, at, cell = max(filter(None, misfits.values()))
        problem = f"holds {cell[:40]!r}, which is not a number" if cell else "is empty"
        raise InputError(f"line {lines[row]}, column {at + 1} {problem}; {advice}")
    if len(fitting) == 2:
        raise InputError(f"the comma in {comma!r} may mark decimals or thousands; save it without")
    to_python = str.maketrans(fitting[0][0], ".", f"{fitting[0][1]} '’")
    return np.array(["\n".join(column).translate(to_python).split("\n") for column in columns.values()], float).T


def _without_total(values: Array, labels: list[str]) -> Array:
    """A last row that is called a total, and is one, is no point. A row that is only one of the two is refused."""
    named = [label for label, count in Counter(labels).items() if count == 1 and _SUMMARY.match(label)]
    adds_up = np.allclose(values[:-1].sum(axis=0), values[-1], rtol=1e-3, atol=0)
    if adds_up and named and named == labels[-1:]:
        return values[:-1]
    terms = np.count_nonzero(values[:-1, values[-1] != 0], axis=0).max(initial=0)  # two may be chance, as in 0, 1, 2, 3
    if named or (adds_up and terms > 2):
        row = f"the row {named[0][:40]!r}" if named else "the last row"
        raise InputError(f"{row} may sum up other rows; remove it or, if it is a point, rename it or move it up")
    return values


def _matrix_in_text(text: str) -> Array:
    """A matrix is square, so its labels are what is left over."""
    delimiter = _delimiter([line for line in text.split("\n", _HEAD)[:_HEAD] if line.strip()])
    table = [(line, _trimmed(row)) for line, row in _rows(text, delimiter)]
    table = [(line, row) for line, row in table if row]
    margin = min((next(at for at, cell in enumerate(row) if cell) for _, row in table), default=0)
    table = [(line, row[margin:]) for line, row in table]
    if body := _under_own_labels(table):
        return _entries(body, margin, range(1, len(body) + 1))
    header, body = _body(table)
    longest = max(len(row) for _, row in body)
    holding = [at for at in range(longest) if any(_is_number(row[at]) for _, row in body if at < len(row))]
    width = holding[-1] + 1  # any further columns are notes
    has_index = delimiter != " " and header[:1] == [""] and width > 1  # which has no heading
    first = max(holding[0], 1) if has_index else holding[0]
    is_named = len(header) >= width and all(header[first:])
    if is_named and delimiter != " " and width == longest:
        width = len(header)  # the last columns may be empty
    if not is_named and len(body) == width - first > 1 and all(map(_is_corner, body[0][1][first : first + 1])):
        header, body, first = body[0][1], body[1:], first + 1  # the corner between labels that are numbers
    columns = range(first, width)
    if len(body) == len(columns):
        across = header[first:width] if is_named else header[-len(body) :]
        for at in {*range(longest)} - {*columns}:
            _refuse_other_order(across, [cell for _, row in body for cell in row[at : at + 1]])
        return _entries(body, margin, columns)
    # One row or column too many holds labels that are numbers, or else part of the matrix has been lost.
    if len(body) == len(columns) + 1 and not is_named:
        labels, values = body[0][1][first:], _entries(body[1:], margin, columns)
        _refuse_other_order(labels, [row[0] for _, row in body[1:]])
    elif len(columns) == len(body) + 1 and first == 0:
        labels, values = [row[0] for _, row in body], _entries(body, margin, columns[1:])
    else:
        labels, values = [], np.empty(0)
    if len(values) > 1 and _are_labels(labels, values):
        return values
    raise InputError(
        f"the matrix must be square, but lines {body[0][0]} to {body[-1][0]} hold {len(body):,} rows of "
        f"{len(columns):,} numbers; if these are points, give the kernel too"
    )


def _trimmed(row: list[str]) -> list[str]:
    cells = list(map(str.strip, row))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_corner(cell: str) -> bool:
    """Is it blank or a name? A number that is mistyped, as in "about 0.5", is neither."""
    return not _is_number(cell) and not re.search(r"\d\W\d", cell)


def _under_own_labels(table: _Table) -> _Table:
    """The rows under a header that lists their first cells, whatever those look like."""
    for start, (_, header) in enumerate(table[:_HEAD]):
        below = table[start + 1 :]
        if below and len(below[0][1]) == 1 and below[0][1][0] not in header:
            below = below[1:]  # pandas gives the index's name a line of its own
        has_corner = _is_corner(header[0])  # or this may be the first row of a symmetric matrix
        for labels in (header[1:], header) if has_corner else (header,):  # R leaves the corner out
            body = below[: len(labels)]
            is_repeated = len(set(labels)) == len(labels) > 1 and [row[0] for _, row in body] == labels
            if is_repeated and max(len(row) for _, row in body) <= len(labels) + 1:
                has_more = any(len(row) > len(labels) for _, row in body)
                if (has_corner and labels is not header) or has_more:
                    return [] if _goes_on(below[len(labels) :], len(labels)) else body
    return []


def _goes_on(rest: _Table, width: int) -> bool:
    """Is the next row one more of the matrix, whose column has then been lost?"""
    if not rest:
        return False
    label, *cells = rest[0][1]
    return len(cells) >= width and all(map(_is_number, cells)) and not _SUMMARY.match(label)


def _body(table: _Table) -> tuple[list[str], _Table]:
    """The rows from the first of numbers to the last, and the one before them."""

    def holds_numbers(row: list[str]) -> bool:
        return 2 * sum(map(bool, map(_is_number, row))) >= sum(map(bool, row))

    start = next((at for at, (_, row) in enumerate(table) if holds_numbers(row)), None)
    if start is None:
        raise InputError("there is no row of numbers")
    end = next(at for at in range(len(table), start, -1) if any(map(_is_number, table[at - 1][1])))
    return table[start - 1][1] if start else [], table[start:end]


def _are_labels(labels: list[str], values: Array) -> bool:
    if len(set(labels)) != len(values):
        return False
    known = np.nan_to_num(values, posinf=0, neginf=0)
    is_symmetric = np.abs(known - known.T).max() <= _MIRRORED * np.abs(known).max()
    return bool(is_symmetric or (all(map(str.isdigit, labels)) and (known % 1).any()))


def _refuse_other_order(across: list[str], down: list[str]) -> None:
    if across != down and sorted(across) == sorted(down):
        raise InputError("the rows and the columns have the same labels in different orders; sort them alike")


def _entries(body: _Table, margin: int, columns: range) -> Array:
    """These columns of the rows. If one triangle is missing, it mirrors the other."""
    cells = [(row + [""] * (columns.stop - len(row)))[columns.start : columns.stop] for _, row in body]
    with suppress(ValueError):  # plain numbers are read ten times faster
        return _mirrored(np.array([[cell or "nan" for cell in row] for row in cells], float), cells)
    by_column = zip(columns, zip(*cells, strict=True), strict=True)
    known = {margin + at: ["nan" if _is_missing(cell) else cell for cell in column] for at, column in by_column}
    return _mirrored(_numbers([line for line, _ in body], known, finite=False, advice="mend it"), cells)


def _mirrored(values: Array, cells: list[list[str]]) -> Array:
    if len(values) == 2 and cells[0][1] and cells[1][0]:  # one NA is no triangle
        return values
    is_upper = ~np.tri(len(values), dtype=bool)
    for half in (values, values.T):
        if np.isnan(half[is_upper]).all():
            half[is_upper] = half.T[is_upper]
    return values
