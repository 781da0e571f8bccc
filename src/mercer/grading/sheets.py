"""A CSV file that an instructor has exported or typed. Cells can be changed, and every other byte stays."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from mercer.errors import InputError

MAX_BYTES = 64 << 20
_TITLE_ROWS = 20  # that may stand above the header


@dataclass(frozen=True)
class Sheet:
    path: Path
    delimiter: str
    records: tuple[str, ...]  # as they are in the file, with their line endings
    cells: tuple[tuple[str, ...], ...]
    top: int  # the position of the header

    @property
    def headings(self) -> list[str]:
        """In lower case, with single spaces."""
        return [plain(cell) for cell in self.cells[self.top]]

    @property
    def rows(self) -> list[int]:
        """The positions of those below the header that are not empty."""
        return [row for row in range(self.top + 1, len(self.cells)) if any(map(str.strip, self.cells[row]))]

    def cell(self, row: int, column: int) -> str:
        return "".join(self.cells[row][column : column + 1]).strip()

    def column(self, column: int) -> dict[int, str]:
        return {row: self.cell(row, column) for row in self.rows}

    def with_cells(self, column: int, values: Mapping[int, str]) -> str:
        """The file's text, with these values, which hold no quotes, in one column."""
        records = list(self.records)
        field = re.compile(rf'(?:^|(?<={self.delimiter}))(?:"(?:[^"]|"")*")?[^{self.delimiter}]*')
        for row, value in values.items():
            text = records[row].rstrip("\r\n")
            fields = field.findall(text)
            fields += [""] * (column + 1 - len(fields))
            fields[column] = f'"{value}"' if self.delimiter in value or fields[column].startswith('"') else value
            records[row] = self.delimiter.join(fields) + records[row][len(text) :]
        return "".join(records)


def readings(path: Path) -> Iterator[Sheet]:
    """With each delimiter and each row that may be the header. The caller knows the right one by its headings."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB")
    try:
        lines = io.StringIO(path.read_bytes().decode(), newline="").readlines()
        for delimiter in ",;\t":
            reader = csv.reader([line.removeprefix("\ufeff") for line in lines], delimiter=delimiter)
            ends = {reader.line_num: tuple(cells) for cells in reader}  # noqa: B035 - it advances as it reads
            records = tuple("".join(lines[start:end]) for start, end in zip([0, *ends], ends, strict=False))
            for top in range(min(len(records), _TITLE_ROWS)):
                yield Sheet(path, delimiter, records, tuple(ends.values()), top)
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not CSV in UTF-8 ({error}): export it again, or save it as CSV UTF-8") from None


def plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).split()).casefold()
